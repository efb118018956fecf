"""Write AnnData's file format. Importing anndata would take longer than most analyses do."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from unpooled.arrays import Array
from unpooled.data.artifacts import Annotated, Frame
from unpooled.data.spelling import typed


def write_h5ad(artifact: Annotated, path: Path) -> None:
    """Write the artifact as .h5ad."""
    # Through a Python file, a full disk is an ordinary OSError.
    with path.open("w+b") as target, h5py.File(target, "w") as file:
        _mark(file, "anndata", "0.1.0")
        _write(file, "X", artifact.values)
        _write_frame(file, "obs", artifact.obs)
        _write_frame(file, "var", artifact.var)
        for name in ("obsm", "varm", "layers", "uns"):
            _write(file, name, getattr(artifact, name))


def _mark(element: Any, kind: str, version: str = "0.2.0") -> Any:
    element.attrs.update({"encoding-type": kind, "encoding-version": version})
    return element


def _key(name: str) -> str:
    """HDF5 takes a slash for a group."""
    return name.replace("/", "_") if name.strip(".") else f"_{name}"


def _write(parent: Any, name: str, value: Any) -> None:
    if isinstance(value, Mapping):
        group = _mark(parent.create_group(name), "dict", "0.1.0")
        for key, item in value.items():
            if item is not None:
                _write(group, _key(str(key)), item)
        return
    array = np.asarray(value)
    if array.dtype.kind in "UO":
        dataset = parent.create_dataset(name, data=array.astype(object), dtype=h5py.string_dtype())
        _mark(dataset, "string-array" if array.ndim else "string")
    else:
        _mark(parent.create_dataset(name, data=array), "array" if array.ndim else "numeric-scalar")


def _write_frame(parent: Any, name: str, frame: Frame) -> None:
    group = _mark(parent.create_group(name), "dataframe")
    keys: list[str] = []
    for position, (column, entries) in enumerate(frame.columns.items()):
        key = _key(column)
        while key in keys:
            key += "_"
        keys.append(key)
        if position:
            _write_column(group, key, typed(column, entries))
        else:
            _write(group, key, np.array(list(map(str, entries)), object))
    group.attrs["_index"] = keys[0]
    group.attrs["column-order"] = np.array(keys[1:], h5py.string_dtype())


def _write_column(parent: Any, name: str, entries: Sequence[Any] | Array) -> None:
    if isinstance(entries, np.ndarray):
        _write(parent, name, entries)
        return
    levels = {level: code for code, level in enumerate(sorted(set(entries) - {None}))}
    group = _mark(parent.create_group(name), "categorical")
    group.attrs["ordered"] = False
    _write(group, "categories", np.array(list(levels), object))
    _write(group, "codes", np.array([levels.get(entry, -1) for entry in entries], np.int32))
