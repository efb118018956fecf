"""Every row, column and cell of a data file is used, left out on purpose, or refused."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

import numpy as np

from unpooled.data.manifest import Layout
from unpooled.data.table import Sheet
from unpooled.data.tables.grid import Grid, Numbers
from unpooled.errors import InputError, listing


def column_place(position: int) -> str:
    """Where the user finds a column."""
    return f"column {position + 1}"


def check_unlisted(data: Grid, name: str, place: str, samples: Sheet, layout: Layout) -> None:
    """Refuse values that belong to no sample in the sheet, unless site.toml ignores them."""
    if any(name == pattern or fnmatchcase(name, pattern) for pattern in layout.ignore):
        return
    if not name:
        raise InputError(f"{data.source}, {place} has values but no sample id. Name it.")
    raise InputError(
        f"{data.source}, {place}: '{name}' is not a sample in {samples.source}. Add it there or "
        f'correct its id. To leave it out, delete it or put ignore = ["{name}"] under [data] in '
        "site.toml."
    )


def ignored_features(ids: Sequence[str], layout: Layout) -> list[int]:
    """Features are ignored by their whole id only, so that a pattern like QC* takes no gene."""
    return [at for at, name in enumerate(ids) if name in layout.ignore] if layout.ignore else []


def left_out(data: Grid, what: str, names: Sequence[str]) -> list[str]:
    """A note on rows or columns that are not read as values, if there are any."""
    return [f"{data.source}: {what}: {listing(names)}."] if names else []


def check_words(
    data: Grid, cells: Numbers, rows: list[int], columns: list[int], id_column: int | None
) -> None:
    """Refuse a cell that is neither a number nor a gap."""
    if not cells.words.any():
        return
    n, m = np.unravel_index(cells.words.argmax(), cells.words.shape)
    row, more = data.row(rows[n]), cells.words.sum() - 1
    name = "" if id_column is None else f" ('{row[id_column]}')"
    raise InputError(
        f"{data.source}, {data.place(rows[n])}{name}, column '{data.header[columns[m]]}': "
        f"'{row[columns[m]]}' is not a number{f', nor are {more:,} more cells' if more else ''}. "
        "Write numbers with one kind of decimal mark and none between thousands, and NA or "
        "nothing for a missing value."
    )
