"""Artifacts as files, data frames and AnnData."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from unpooled.data.artifacts import Annotated, Artifact, Document, Frame
from unpooled.data.table import Table

if TYPE_CHECKING:
    import pandas as pd


def write_artifact(artifact: Artifact, path: Path) -> None:
    """Write TSV, JSON or .h5ad, whichever the artifact is meant for."""
    if isinstance(artifact, Document):
        encoded = msgspec.json.encode(artifact.content, enc_hook=lambda array: array.tolist())
        path.write_bytes(msgspec.json.format(encoded) + b"\n")
    elif isinstance(artifact, Annotated):
        to_anndata(artifact).write_h5ad(path)
    else:
        if isinstance(artifact, Table):
            columns = dict(zip(artifact.samples.ids, artifact.values, strict=True))
            artifact = Frame({"feature": artifact.features, **columns})
        frame = pl.DataFrame(dict(artifact.columns), strict=False).fill_nan(None)
        frame.write_csv(path, separator="\t", null_value="NA")


def to_pandas(artifact: Frame | Table) -> "pd.DataFrame":
    """A data frame indexed by its ids. A table has its features in rows, as its file does."""
    import pandas as pd

    if isinstance(artifact, Table):
        index = pd.Index(artifact.features, name="feature")
        return pd.DataFrame(artifact.values.T, index, artifact.samples.ids, copy=False)
    frame = pd.DataFrame(dict(artifact.columns))
    return frame.set_index(list(frame.columns[: artifact.keys])) if artifact.keys else frame


def to_anndata(artifact: Annotated) -> Any:
    """The AnnData that an artifact describes."""
    import anndata

    obs, var = (to_pandas(Frame(frame.columns)) for frame in (artifact.obs, artifact.var))
    parts = {key: dict(getattr(artifact, key)) for key in ("obsm", "varm", "layers", "uns")}
    return anndata.AnnData(artifact.values, obs, var, **parts)
