"""Artifacts as files, data frames and AnnData."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl

from unpooled.arrays import Array
from unpooled.data.artifacts import Annotated, Artifact, Document, Frame
from unpooled.data.spelling import defused, typed
from unpooled.data.table import Table

if TYPE_CHECKING:
    import pandas as pd


def write_artifact(artifact: Artifact, path: Path) -> None:
    """Write TSV, JSON or .h5ad, whichever the artifact is meant for."""
    if isinstance(artifact, Document):
        encoded = msgspec.json.encode(artifact.content, enc_hook=lambda array: array.tolist())
        path.write_bytes(msgspec.json.format(encoded) + b"\n")
    elif isinstance(artifact, Annotated):
        from unpooled.data.h5ad import write_h5ad

        write_h5ad(artifact, path)
    elif isinstance(artifact, Table):
        _write_table(artifact, path)
    else:
        _write_tsv(list(artifact.columns), list(map(_series, artifact.columns.values())), path)


def _write_table(table: Table, path: Path) -> None:
    rows = table.values
    # Counts are written as 12, not 12.0.
    whole = all(map(_is_whole, rows))
    columns = [_series(row.astype(np.int32) if whole else row) for row in rows]
    heading = "feature"
    while heading in table.samples.ids:
        heading += "_id"
    _write_tsv([heading, *table.samples.ids], [_series(table.features), *columns], path)


def _is_whole(row: Array) -> bool:
    return bool((np.rint(row) == row).all() and np.abs(row).max(initial=0) < 2**31)


def _series(entries: Sequence[Any] | Array) -> pl.Series:
    if isinstance(entries, np.ndarray) and entries.dtype.kind in "iufb":
        return pl.Series(values=np.ascontiguousarray(entries), nan_to_null=True)
    cells = [defused(entry) if isinstance(entry, str) else entry for entry in entries]
    series = pl.Series(values=cells, strict=False)
    return series.fill_nan(None) if series.dtype.is_float() else series


def _write_tsv(names: list[str], columns: list[pl.Series], path: Path) -> None:
    frame = pl.DataFrame(dict(zip(map(defused, names), columns, strict=True)))
    with path.open("wb") as file:
        frame.write_csv(file, separator="\t", null_value="NA")


def to_pandas(artifact: Frame | Table) -> "pd.DataFrame":
    """A data frame indexed by its ids. A table has its features in rows, as its file does."""
    import pandas as pd

    if isinstance(artifact, Table):
        index = pd.Index(artifact.features, name="feature")
        return pd.DataFrame(artifact.values.T, index, artifact.samples.ids, copy=False)
    frame = pd.DataFrame(dict(artifact.columns))
    return frame.set_index(list(frame.columns[: artifact.keys])) if artifact.keys else frame


def to_anndata(artifact: Annotated) -> Any:
    """The AnnData that an artifact describes, as its file would give it."""
    import anndata

    parts = {key: dict(getattr(artifact, key)) for key in ("obsm", "varm", "layers", "uns")}
    return anndata.AnnData(
        artifact.values, _annotations(artifact.obs), _annotations(artifact.var), **parts
    )


def _annotations(frame: Frame) -> "pd.DataFrame":
    import pandas as pd

    (heading, ids), *others = frame.columns.items()
    columns = {
        name: pd.Categorical(column) if isinstance(column := typed(name, entries), list) else column
        for name, entries in others
    }
    return pd.DataFrame(columns, pd.Index(list(map(str, ids)), name=heading))
