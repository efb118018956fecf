"""Facts about rows, and which of them hold for whole groups of rows, such as a donor's cells."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Array, Integers, Mask
from unpooled.data.spelling import SHEET_GAPS, as_text
from unpooled.data.table import Sheet

_GLANCE = 20_000  # rows


@dataclass(frozen=True)
class Column:
    """Numbers, or codes into distinct `levels`. Only the values that are `present` count."""

    values: Array
    present: Mask
    levels: list[str] | None = None

    def text(self, value: Array) -> str:
        """How one of the values is written."""
        return as_text(value) if self.levels is None else self.levels[value]

    def coded(self) -> tuple[Integers, list[str]]:
        """Codes, with -1 for a gap, and their levels. Some levels may be unused."""
        codes = np.full(len(self.values), -1)
        if self.levels is not None:
            np.copyto(codes, self.values, where=self.present)
            return codes, self.levels
        distinct, codes[self.present] = np.unique(self.values[self.present], return_inverse=True)
        return codes, list(map(as_text, distinct))


# A column is read when it is needed: up to the given row, or whole.
Columns = Mapping[str, Callable[[int | None], Column]]


def categorical(codes: Array, categories: Sequence[object] | Array) -> Column:
    """A column from codes, in which -1 is a gap. So is a category such as "nan"."""
    levels: dict[str, int] = {}
    texts = map(as_text, categories)
    recode = [-1 if text in SHEET_GAPS else levels.setdefault(text, len(levels)) for text in texts]
    values = np.array([*recode, -1], np.int32)[codes]
    return Column(values, values >= 0, list(levels))


def column_of(values: Sequence[object] | Array, gaps: Mask | None = None) -> Column:
    """A column from numbers, or from anything that reads as text."""
    if isinstance(values, np.ndarray) and values.dtype.kind in "iufb":
        present = values == values
        return Column(values, present if gaps is None else present & ~gaps)
    seen: dict[object, int] = {}
    entries = values.tolist() if isinstance(values, np.ndarray) else values
    codes = np.array([seen.setdefault(entry, len(seen)) for entry in entries], np.int32)
    return categorical(codes if gaps is None else np.where(gaps, -1, codes), list(seen))


def sheet_columns(sheet: Sheet) -> Columns:
    """A sheet's columns."""

    def reader(entries: list[str | None]) -> Callable[[int | None], Column]:
        return lambda stop: column_of(entries[:stop])

    return {name: reader(entries) for name, entries in sheet.columns.items()}


@dataclass(frozen=True)
class Groups:
    """Each row's group, where `len(names)` stands for none. `owners` name them in messages."""

    of_row: Integers
    names: list[str]
    owners: list[str]


def group_sheet(columns: Columns, groups: Groups, source: str, unusable: dict[str, str]) -> Sheet:
    """A row for each group. A column whose values differ within a group becomes unusable."""
    sheet = Sheet(groups.names, {}, source, dict(unusable))
    # Most columns about single cells show within the first rows that they vary.
    stops = [_GLANCE, None] if len(groups.of_row) > _GLANCE else [None]
    for name, read in columns.items():
        try:
            sheet.columns[name] = [_per_group(read(stop), groups) for stop in stops][-1]
        except _VariesError as error:
            sheet.unusable[name] = str(error)
    return sheet


class _VariesError(Exception):
    pass


def _per_group(column: Column, groups: Groups) -> list[str | None]:
    """Each group's value. A gap in some of its rows does not hide what the others agree on."""
    count, of_row = len(groups.names), groups.of_row[: len(column.values)]
    counted = column.present & (of_row < count)
    of_row, values = of_row[counted], column.values[counted]
    common, known = np.zeros(count, values.dtype), np.zeros(count, bool)
    common[of_row], known[of_row] = values, True
    if (differs := common[of_row] != values).any():
        row = differs.argmax()
        raise _VariesError(
            f"varies within donor '{groups.owners[of_row[row]]}', which has both "
            f"'{column.text(values[row])}' and '{column.text(common[of_row[row]])}'. Choose a "
            "column with one value for each donor, or a donor column that tells its samples apart."
        )
    return [column.text(value) if seen else None for value, seen in zip(common, known, strict=True)]
