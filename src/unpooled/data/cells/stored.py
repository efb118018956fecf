"""AnnData on disk, as .h5ad or .zarr, in the layouts of anndata 0.6 and later.

Reading the format here, and not through anndata, is what lets a file be larger than memory.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from unpooled.data.cells.dataset import Assay, Axis, Cells
from unpooled.data.cells.inflating import sliceable
from unpooled.data.cells.matrices import CellMatrix, Compressed, DamagedMatrixError, Dense
from unpooled.data.files import kind_of, reading
from unpooled.data.grouping import Column, categorical, column_of
from unpooled.data.spelling import as_text
from unpooled.errors import InputError


@contextmanager
def open_stored(path: Path) -> Iterator[Cells]:
    """The cells of an .h5ad file or a .zarr folder."""
    damage = DamagedMatrixError, KeyError, IndexError, ValueError, RuntimeError
    with reading(path, *damage), open_store(path) as root:
        if "obs" not in root or "var" not in root:
            raise InputError(f"{path} is not AnnData: it lacks obs or var. Save it with anndata.")
        places = {"X": ("X", "var"), "raw": ("raw/X", "raw/var")}
        if "raw.X" in root:
            places["raw"] = "raw.X", "raw.var"
        layers = root["layers"].keys() if "layers" in root else ()
        places |= {f"layers/{name}": (f"layers/{name}", "var") for name in layers}
        assays = {n: partial(_assay, root, *at) for n, at in places.items() if _has(root, at[0])}
        yield Cells(str(path), _axis(root, "obs"), assays)


@contextmanager
def open_store(path: Path) -> Iterator[Any]:
    """The root group. h5py's and zarr's have the same interface."""
    if kind_of(path) == ".zarr":
        import zarr

        yield zarr.open_group(path, mode="r")
        return
    import h5py

    # Each chunk is read once, so a cache would only add a copy. Network drives may refuse locks.
    with h5py.File(path, "r", rdcc_nbytes=0, locking="best-effort") as file:
        yield file


def _is_group(element: Any) -> bool:
    return hasattr(element, "keys")


def _has(root: Any, place: str) -> bool:
    parent = place.rpartition("/")[0]
    if parent and not (parent in root and _is_group(root[parent])):
        return False
    return place in root and root[place].attrs.get("encoding-type") != "null"


def _assay(root: Any, matrix: str, genes: str) -> Assay:
    return Assay(_matrix(root[matrix]), _axis(root, genes))


def _matrix(element: Any) -> CellMatrix:
    if not _is_group(element):
        return Dense(sliceable(element))
    attributes = element.attrs
    layout = as_text(attributes.get("encoding-type", attributes.get("h5sparse_format")))
    cells, genes = map(int, attributes.get("shape", attributes.get("h5sparse_shape", ())))
    if not layout.startswith(("csr", "csc")):
        raise DamagedMatrixError(f"its matrix has the unknown layout '{layout}'")
    return stored_sparse(element, (cells, genes), by_cell=layout.startswith("csr"))


def stored_sparse(group: Any, shape: tuple[int, int], *, by_cell: bool) -> Compressed:
    """The sparse matrix whose three arrays are in a group."""
    data, indices = sliceable(group["data"]), sliceable(group["indices"])
    return Compressed(data, indices, group["indptr"][:], shape, by_cell)


def _axis(root: Any, place: str) -> Axis:
    frame = root[place]
    read: Callable[[str, int | None], Column]
    if _is_group(frame):
        index = as_text(frame.attrs["_index"])
        names = [
            name.decode() if isinstance(name, bytes) else name
            for name in frame.attrs["column-order"]
        ]
        read = partial(_column, frame)
    else:
        index, *names = frame.dtype.names
        read = partial(_record_column, root, frame)
    columns = {as_text(name): partial(read, name) for name in names}
    return Axis(partial(_ids, frame, index), columns)


def _ids(frame: Any, index: str) -> list[str]:
    element = frame[index]
    if not _is_group(element):
        return list(map(as_text, element[:].tolist()))
    if "codes" in element:
        return list(map(as_text, _strings(element["categories"])[element["codes"][:]].tolist()))
    return list(map(as_text, _strings(element).tolist()))


def _strings(element: Any) -> Any:
    """Text, whether it is stored plain or with a mask."""
    return (element["values"] if _is_group(element) else element)[:]


def _column(frame: Any, name: str, stop: int | None) -> Column:
    element = frame[name]
    if not _is_group(element):
        if "categories" in element.attrs:  # anndata 0.7
            return categorical(element[:stop], frame["__categories"][name][:])
        return column_of(element[:stop])
    if "codes" in element:
        return categorical(element["codes"][:stop], _strings(element["categories"]))
    return column_of(element["values"][:stop], element["mask"][:stop].astype(bool))


def _record_column(root: Any, records: Any, name: str, stop: int | None) -> Column:
    """anndata 0.6 kept a frame as one array of records, and its categories under uns."""
    values, categories = records[name][:stop], f"uns/{name}_categories"
    if categories in root and values.dtype.kind == "i":
        return categorical(values, np.atleast_1d(root[categories][...]))
    return column_of(values)
