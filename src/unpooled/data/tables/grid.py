"""A header and rows of cells, before it is known which are ids, samples or features."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from unpooled.arrays import Mask, Matrix
from unpooled.data.headings import names_features, names_samples
from unpooled.data.spelling import NUMBER, VALUE_GAPS
from unpooled.data.table import fold
from unpooled.errors import InputError, suggestion


class Numbers(NamedTuple):
    """Cells as numbers. A gap is NaN; so is a word, which `words` marks."""

    values: Matrix
    words: Mask


class Grid(ABC):
    """The cells of one file or data frame. `source` names it in messages."""

    source: str
    header: list[str]
    height: int
    indexed: bool = False  # whether the first column surely holds ids
    separator: str | None = None
    decimal: str | None = None
    notes: tuple[str, ...] = ()

    @cached_property
    def _known(self) -> dict[int, list[str]]:
        return {}

    def text(self, column: int) -> list[str]:
        """A column's cells, with "" where one is empty."""
        if column not in self._known:
            self._known[column] = self._read(column)
        return self._known[column]

    @abstractmethod
    def _read(self, column: int) -> list[str]: ...

    @abstractmethod
    def row(self, row: int) -> list[str]:
        """A row's cells."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Numbers:
        """These columns, which are in ascending order, as numbers."""

    def texts(self) -> list[list[str]]:
        """Every column's cells."""
        return [self.text(column) for column in range(len(self.header))]

    def place(self, row: int) -> str:
        """Where the user finds a row."""
        return f"row {row + 1}"

    def find(self, column: str | int) -> int:
        """The position of a column that is given by name, or by number from 0."""
        if isinstance(column, int) and 0 <= column < len(self.header):
            return column
        name = str(column)
        if name in self.header:
            return self.header.index(name)
        if fold(name) in (folded := [fold(other) for other in self.header]):
            return folded.index(fold(name))
        raise InputError(f"{self.source} has no column '{name}'. {suggestion(name, self.header)}")

    def first_column(self) -> int:
        """The first column, or the second if the first is the row numbers that R and pandas add."""
        if self.header[0] or len(self.header) < 2:
            return 0
        if not is_numbering(self.text(0)):
            return 0
        heading, following = self.header[1], self.text(1)
        if names_features(heading) or fold(heading).startswith("sample"):
            return 1
        are_names = names_samples(heading) or not any(map(NUMBER.fullmatch, following))
        return int(are_names and len(set(following)) == self.height)


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether cells count up from 0 or 1."""
    return cells[0] in ("0", "1") and all(
        cell == str(number) for number, cell in enumerate(cells, int(cells[0]))
    )


def parse_numbers(cells: pl.Series, decimal: str = ".") -> Numbers:
    """Text cells as a flat array of numbers."""
    if decimal == ",":
        # A point must then make a word of its cell: 1.234 could be a thousand and more.
        cells = cells.str.replace_many([",", "."], [".", ".."])
    parsed = cells.cast(pl.Float64, strict=False)
    values, words = parsed.to_numpy(writable=True), np.zeros(len(cells), bool)
    if parsed.has_nulls():
        odd = (parsed.is_null() & (cells != "NA") & (cells != "")).arg_true()
        rest = cells.gather(odd).str.strip_chars().str.replace("\N{MINUS SIGN}", "-", literal=True)
        again = rest.cast(pl.Float64, strict=False)
        gaps = [gap.replace(".", "..") for gap in VALUE_GAPS] if decimal == "," else VALUE_GAPS
        values[odd.to_numpy()] = again.to_numpy()
        words[odd.to_numpy()] = (again.is_null() & ~rest.str.to_lowercase().is_in(gaps)).to_numpy()
    return Numbers(values, words)
