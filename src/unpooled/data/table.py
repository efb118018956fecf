"""A site's data in memory: a matrix of samples by features, and a sheet about the samples."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from unpooled.arrays import Array, Matrix, Vector
from unpooled.data.spelling import NUMBER
from unpooled.errors import InputError, listing, suggestion


def fold(name: str) -> str:
    """The form in which column names and levels are compared: case and spacing do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


@dataclass(frozen=True)
class Sheet:
    """Facts about samples, kept as the text that was written; None is a gap.

    `source` names the file in messages. `unusable` says, of each column that the file has but
    that has no single value for these samples, why not.
    """

    ids: list[str]
    columns: dict[str, list[str | None]] = field(default_factory=dict)
    source: str = "the sample sheet"
    unusable: dict[str, str] = field(default_factory=dict)

    def has(self, column: str) -> bool:
        """Whether there is such a column, whatever its case and spacing."""
        return any(fold(name) == fold(column) for name in self.columns)

    def text(self, column: str) -> list[str | None]:
        """A column's entries."""
        return self.columns[self.spelling(column)]

    def spelling(self, column: str) -> str:
        """A column's name as this sheet has it."""
        if column in self.columns:
            return column
        for name in self.columns:
            if fold(name) == fold(column):
                return name
        for name, reason in self.unusable.items():
            if fold(name) == fold(column):
                raise InputError(f"{self.source}: column '{name}' {reason}")
        raise InputError(
            f"{self.source} has no column '{column}'. {suggestion(column, self.columns)}"
        )

    def complete(self, column: str) -> list[str]:
        """A column's entries, refusing gaps."""
        entries = self.text(column)
        gaps = [sample for sample, entry in zip(self.ids, entries, strict=True) if entry is None]
        if gaps:
            raise InputError(
                f"{self.source}: column '{column}' has no value for {listing(gaps)}. "
                "Fill it in, or leave those samples out."
            )
        return [entry for entry in entries if entry is not None]

    def numbers(self, column: str) -> Vector | None:
        """A column as numbers with NaN in its gaps, or None if it holds words."""
        entries = self.text(column)
        if not all(entry is None or NUMBER.fullmatch(entry) for entry in entries):
            return None
        return np.array([np.nan if entry is None else float(entry) for entry in entries])

    def take(self, rows: Sequence[int] | Array) -> "Sheet":
        """The samples at these positions."""
        columns = {name: [entries[row] for row in rows] for name, entries in self.columns.items()}
        return replace(self, ids=[self.ids[row] for row in rows], columns=columns)


@dataclass(frozen=True)
class Table:
    """Values of samples (rows) by features (columns): finite, or NaN where missing.

    Sample and feature ids are unique. `values` may be the caller's own array: never write to it.
    `notes` tell the site what was understood or left out while reading. They may name samples,
    so they stay at the site. `aliases` are other ids of the features, by the column that held
    them, with "" for a gap: sites whose own ids differ are matched through them.
    """

    values: Matrix
    features: list[str]
    samples: Sheet
    source: str = "the data"
    notes: tuple[str, ...] = ()
    aliases: dict[str, list[str]] = field(default_factory=dict)

    def take(self, rows: Sequence[int] | Array) -> "Table":
        """The samples at these positions."""
        return replace(self, values=self.values[np.asarray(rows)], samples=self.samples.take(rows))
