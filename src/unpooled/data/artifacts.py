"""What a step puts out, before it becomes files or data frames.

These are plain records, so that they can be encoded as messages are.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from unpooled.arrays import Array, Matrix
from unpooled.data.table import Table


@dataclass(frozen=True)
class Frame:
    """Columns of one length, written as TSV. The first `keys` columns identify a row."""

    columns: Mapping[str, Sequence[Any] | Array]
    keys: int = 1


@dataclass(frozen=True)
class Document:
    """Nested plain values, written as JSON."""

    content: Mapping[str, Any]


@dataclass(frozen=True)
class Annotated:
    """The parts of an AnnData, written as .h5ad. The first column of a frame is its index."""

    values: Matrix
    obs: Frame
    var: Frame
    obsm: Mapping[str, Array] = field(default_factory=dict)
    varm: Mapping[str, Array] = field(default_factory=dict)
    layers: Mapping[str, Array] = field(default_factory=dict)
    uns: Mapping[str, Any] = field(default_factory=dict)


# A Table is written as TSV with features in rows; its sheet is a Frame of its own.
Artifact = Frame | Table | Document | Annotated


@dataclass(frozen=True)
class Output:
    """One site's output of one step. Artifacts are keyed by file name.

    The first five fields are the same at every site and describe no single sample. The rest stay
    at the site.
    """

    finding: str  # the result in a sentence
    summary: dict[str, Any] = field(default_factory=dict)  # plain values, for summary.json
    shared: dict[str, Artifact] = field(default_factory=dict)
    cautions: tuple[str, ...] = ()  # what a reader must know before relying on the finding
    withheld: tuple[str, ...] = ()  # what was left out: a sentence for each reason
    local: dict[str, Artifact] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    onward: Table | None = None  # what a following step reads; `local` holds it as files


def sheet_frame(table: Table) -> Frame:
    """A table's sample sheet, as samples.tsv holds it."""
    id_column = "sample"
    while table.samples.has(id_column):
        id_column += "_id"
    return Frame({id_column: table.samples.ids, **table.samples.columns})


def table_files(table: Table, *, annotated: bool) -> dict[str, Artifact]:
    """The files that make a folder a site. With `annotated`, the same comes as .h5ad too."""
    sheet = sheet_frame(table)
    files: dict[str, Artifact] = {"data.tsv": table, "samples.tsv": sheet}
    features = Frame({"feature": table.features, **table.aliases})
    if table.aliases:
        files["aliases.tsv"] = features
    if annotated:
        files["data.h5ad"] = Annotated(table.values, sheet, features)
    return files
