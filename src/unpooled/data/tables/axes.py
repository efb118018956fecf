"""Which way a data file lies: its samples are on the axis that holds the sheet's ids."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unpooled.data.headings import describes_features, names_features, names_samples
from unpooled.data.manifest import Layout
from unpooled.data.spelling import NUMBER
from unpooled.data.table import Sheet, fold
from unpooled.data.tables.grid import Grid, is_numbering
from unpooled.data.tables.matching import Match, match_samples
from unpooled.data.tables.sheets import read_sheet
from unpooled.errors import InputError, listing

_FEATURES_IN = 'put features_in = "rows" or "columns" under [data] in site.toml'


@dataclass(frozen=True)
class SampleAxis:
    """The names along the axis of samples, and which of them are in the sheet.

    With samples in rows, `id_column` is the column that the names come from, if one does.
    """

    in_columns: bool
    names: list[str]
    id_column: int | None = None
    match: Match = field(default_factory=lambda: Match({}))


def find_samples(data: Grid, sheet: Grid, layout: Layout) -> tuple[Sheet, SampleAxis]:
    """The sheet, and the axis of the data that holds its ids."""
    choices = [SampleAxis(True, data.header), _rows(data, layout, sheet)]
    if layout.features_in:
        choices = [choices[layout.features_in == "columns"]]
    first = _id_column(sheet, layout)
    for column in dict.fromkeys([first, *range(len(sheet.header))]):
        ids = sheet.text(column)
        if column != first and len(set(ids)) < len(ids):
            continue
        axis = _best(data, ids, choices, layout.column_prefix)
        if len(axis.match.pairs) > (0 if column == first else len(ids) // 2):
            return read_sheet(sheet, column), axis
    shown = " or ".join(
        f"{'columns' if axis.in_columns else 'rows'} ({listing(filter(None, axis.names), 3)})"
        for axis in choices
    )
    raise InputError(
        f"None of the samples in {sheet.source} ({listing(sheet.text(first), 3)}) are among the "
        f"{shown} of {data.source}. Use the same sample ids in both, in the first column of the "
        "sheet and in the header or first column of the data."
    )


def _id_column(sheet: Grid, layout: Layout) -> int:
    if (named := _named(sheet, layout.sample_id)) is not None:
        return named
    first = sheet.first_column()
    if first and not fold(sheet.header[1]).startswith("sample"):
        numbers, ids = sheet.text(0), sheet.text(1)
        if numbers != ids and set(numbers) == set(ids):
            raise InputError(
                f"{sheet.source}: the sample ids could be its row numbers or its column "
                f"'{sheet.header[1]}'. Name the one that holds them 'sample'."
            )
    return first


def _best(
    data: Grid, ids: Sequence[str], choices: list[SampleAxis], prefix: str | None
) -> SampleAxis:
    """The axis whose names agree most with the ids."""
    known = set(ids) - {""}
    # Matching along a million feature ids is slow, and needless after a good match.
    short = [axis for axis in choices if len(axis.names) <= 2 * len(known) + 10]
    if any(2 * len(known.intersection(axis.names)) > len(known) for axis in short):
        choices = short
    scored = []
    for axis in choices:
        match = match_samples(ids, axis.names, prefix if axis.in_columns else None)
        names = len(axis.names) - axis.in_columns
        agreement = len(match.pairs) / max(1, len(known) + names - len(match.pairs))
        exact = len(known.intersection(axis.names))
        scored.append(
            ((agreement, exact), SampleAxis(axis.in_columns, axis.names, axis.id_column, match))
        )
    if len(scored) == 2 and scored[0][0] == scored[1][0] > (0, 0):
        raise InputError(
            f"{data.source} has the sample ids both as its rows and as its columns. "
            f"Give the features ids of their own, or {_FEATURES_IN}."
        )
    return max(scored, key=lambda pair: pair[0])[1]


def own_samples(data: Grid, layout: Layout) -> tuple[Sheet, SampleAxis]:
    """The samples of data that come without a sheet."""
    features_in = layout.features_in or _evident_orientation(data)
    if features_in == "columns":
        axis = _rows(data, layout, None)
        positions = list(range(data.height))
    else:
        axis = SampleAxis(True, data.header)
        ids = data.first_column() if layout.feature_id is None else data.find(layout.feature_id)
        named = [at for at, name in enumerate(data.header) if name and at != ids]
        candidates = [at for at in named if not describes_features(data.header[at])]
        cells = data.numbers(candidates) if candidates else None
        positions = [
            at for n, at in enumerate(candidates) if cells and cells.words[:, n].mean() <= 0.5
        ]
    match = Match({at: row for row, at in enumerate(positions)})
    sheet = Sheet([axis.names[at] for at in positions], {}, data.source)
    return sheet, SampleAxis(axis.in_columns, axis.names, axis.id_column, match)


def _evident_orientation(data: Grid) -> str:
    first = data.first_column()
    if names_features(data.header[first]):
        return "rows"
    if names_samples(data.header[first]) or (data.indexed and is_numbering(data.text(first))):
        return "columns"
    raise InputError(
        f"{data.source} has no sample sheet, so its samples could be its rows or its columns. "
        "Add a sheet (in Python, give a pair: data, samples), or name the column or index that "
        "holds the ids 'feature' or 'sample'."
    )


def _named(grid: Grid, column: str | int | None) -> int | None:
    known = isinstance(column, str) and fold(column) in map(fold, grid.header)
    return grid.find(column) if known and column else None


def _rows(data: Grid, layout: Layout, sheet: Grid | None) -> SampleAxis:
    given = layout.sample_id
    if given is not None and (sheet is None or _named(sheet, given) is None):
        column = data.find(given)
    else:
        column = _named(data, given) or data.first_column()
    names, heading = data.text(column), data.header[column]
    if sheet or given is not None or data.indexed or not heading or names_samples(heading):
        return SampleAxis(False, names, column)
    if heading in layout.covariates or all(map(NUMBER.fullmatch, filter(None, names))):
        return SampleAxis(False, list(map(str, range(data.height))))
    return SampleAxis(False, names, column)
