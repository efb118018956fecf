"""An AnnData object, which may be a view or backed by a file."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from unpooled.data.cells.dataset import Assay, Axis, Cells
from unpooled.data.cells.matrices import CellMatrix, Compressed, Dense
from unpooled.data.cells.stored import stored_sparse
from unpooled.data.grouping import Column, categorical, column_of
from unpooled.data.spelling import as_text, as_texts


def is_anndata(source: object) -> bool:
    """Whether something is an AnnData, found out without importing anndata."""
    return hasattr(source, "obs") and hasattr(source, "layers")


@contextmanager
def open_anndata(data: Any) -> Iterator[Cells]:
    """The cells of an AnnData. It is not changed."""
    layers = [name for name in data.layers if name is not None]
    assays = {f"layers/{name}": partial(_assay, data, name) for name in layers}
    if data.raw is not None:
        assays["raw"] = partial(_assay, data.raw, None)
    if data.X is not None:
        assays["X"] = partial(_assay, data, None)
    yield Cells("the AnnData", _axis(data.obs), assays)


def _assay(data: Any, layer: str | None) -> Assay:
    return Assay(_matrix(data.layers[layer] if layer else data.X), _axis(data.var))


def _matrix(matrix: Any) -> CellMatrix:
    if not hasattr(matrix, "format"):
        return Dense(matrix)
    if hasattr(matrix, "group"):
        return stored_sparse(matrix.group, matrix.shape, by_cell=matrix.format == "csr")
    matrix = matrix if matrix.format == "csc" else matrix.tocsr()
    return Compressed(
        matrix.data, matrix.indices, matrix.indptr, matrix.shape, matrix.format == "csr"
    )


def _axis(frame: Any) -> Axis:
    columns = {as_text(name): partial(_column, series) for name, series in frame.items()}
    return Axis(lambda: as_texts(frame.index.tolist()), columns)


def _column(series: Any, stop: int | None) -> Column:
    series = series.iloc[:stop]
    if series.dtype.kind in "iufb" and not hasattr(series.dtype, "na_value"):
        return column_of(series.to_numpy())
    codes, categories = series.factorize()
    return categorical(codes, categories.tolist())
