"""What reports say about each analysis: a module for each, under the analysis's name."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from unpooled.data.artifacts import Artifact, Frame, Output
from unpooled.data.table import fold


def columns_of(artifacts: Mapping[str, Artifact], name: str) -> Mapping[str, Any]:
    """The columns of a TSV file among the artifacts."""
    return cast(Frame, artifacts[name]).columns


def rows_of(artifacts: Mapping[str, Artifact], name: str) -> list[dict[str, Any]]:
    """The same, row by row."""
    columns = columns_of(artifacts, name)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def sheet_column(output: Output, name: str) -> Sequence[str] | None:
    """A column of the site's samples.tsv, whatever its case and spacing, if it has one."""
    columns = columns_of(output.local, "samples.tsv")
    return columns.get(name) or {fold(title): columns[title] for title in columns}.get(fold(name))
