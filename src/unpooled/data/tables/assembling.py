"""A data grid and a sheet as one table, with every column and row accounted for."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from unpooled.data import features, limits
from unpooled.data.headings import describes_features, names_features
from unpooled.data.manifest import Layout
from unpooled.data.spelling import NUMBER
from unpooled.data.table import Sheet, Table, fold
from unpooled.data.tables.axes import Axis, find_samples, own_samples
from unpooled.data.tables.grid import Grid, Numbers, is_numbering
from unpooled.data.tables.ids import check_features, check_ids
from unpooled.data.tables.matching import MAXQUANT_PREFIXES
from unpooled.data.tables.sheets import with_columns
from unpooled.data.values import without_infinities
from unpooled.errors import InputError, listing


def assemble(data: Grid, sheet: Grid | None, layout: Layout) -> Table:
    """The table, with its samples in the order of the data."""
    limits.check_size(
        data.source, data.height * len(data.header), limits.MOST_VALUES, "cells", "Filter it first."
    )
    listed, axis = find_samples(data, sheet, layout) if sheet else own_samples(data, layout)
    positions = list(axis.match.pairs)
    place = _column if axis.in_columns else data.place
    check_ids(
        data.source, "sample", [axis.names[at] for at in positions], lambda n: place(positions[n])
    )
    samples = listed.take(list(axis.match.pairs.values()))
    build = _features_in_rows if axis.in_columns else _features_in_columns
    table = build(data, samples, axis, layout)
    limits.check_shape(data.source, *table.values.shape)
    notes = (*data.notes, *(sheet.notes if sheet else ()), *_matching_notes(listed, axis))
    table = replace(table, values=np.ascontiguousarray(table.values), notes=notes + table.notes)
    return without_infinities(features.sum_repeats(table))


def _column(position: int) -> str:
    return f"column {position + 1}"


def _matching_notes(sheet: Sheet, axis: Axis) -> list[str]:
    notes = []
    used = set(axis.match.pairs.values())
    if absent := [sample for row, sample in enumerate(sheet.ids) if row not in used]:
        notes.append(f"{sheet.source} lists samples that have no data: {listing(absent)}.")
    pairs = ((axis.names[at], sheet.ids[row]) for at, row in axis.match.pairs.items())
    if altered := [(name, sample) for name, sample in pairs if name != sample]:
        notes.append(
            f"{len(altered):,} samples are spelled otherwise in the data than in the sheet: "
            "'{}' is read as '{}'.".format(*altered[0])
        )
    return notes


def _features_in_rows(data: Grid, samples: Sheet, axis: Axis, layout: Layout) -> Table:
    columns = list(axis.match.pairs)
    others = [at for at in range(len(data.header)) if at not in axis.match.pairs]
    id_column = _feature_column(data, others, layout)
    ids = data.text(id_column)
    others.remove(id_column)
    notes = _annotation_notes(data, others, samples, axis, layout)

    wanted = {fold(name) for name in layout.covariates if not samples.has(name)}
    covariates = [row for row, name in enumerate(ids) if wanted and fold(name) in wanted]
    found = {ids[row]: data.row(row) for row in covariates}
    samples = with_columns(
        samples, {n: [row[at] for at in columns] for n, row in found.items()}, data
    )
    skipped = {*covariates, *_dropped(data, ids, layout, notes)}
    rows = [row for row in range(data.height) if row not in skipped]
    cells = data.numbers(columns)
    if skipped:
        cells, ids = Numbers(cells.values[rows], cells.words[rows]), [ids[row] for row in rows]
    _refuse_words(data, cells, rows, columns, id_column)

    offered = {data.header[at]: data.text(at) for at in others if names_features(data.header[at])}
    aliases = features.aliases_among({n: [c[row] for row in rows] for n, c in offered.items()}, ids)
    notes += check_features(data.source, ids, lambda n: data.place(rows[n]), aliases, layout)
    values = cells.values.T
    if axis.match.prefix in MAXQUANT_PREFIXES and (zeros := values == 0).any():
        values = np.where(zeros, np.nan, values)
        notes.append(f"{zeros.sum():,} zeros are read as missing, which they mean in MaxQuant.")
    return Table(values, ids, samples, data.source, tuple(notes), aliases)


def _feature_column(data: Grid, others: list[int], layout: Layout) -> int:
    if layout.feature_id is not None and data.find(layout.feature_id) in others:
        return data.find(layout.feature_id)
    if others and others[0] == 0:
        numbered = not data.header[0] and is_numbering(data.text(0))
        if not (numbered and others[1:2] == [1] and not _holds_numbers(data, 1)):
            return data.first_column() if data.first_column() in others else 0
        return 1
    for at in others:
        if data.header[at] and (names_features(data.header[at]) or not _holds_numbers(data, at)):
            return at
    raise InputError(
        f"{data.source}: the first column is named '{data.header[0]}', like a sample, but must "
        "hold the feature ids. Add that column, or its name if the names are shifted by one."
    )


def _holds_numbers(data: Grid, column: int) -> bool:
    cells = [cell for cell in data.text(column) if cell not in ("", "NA")]
    return 2 * sum(bool(NUMBER.fullmatch(cell.replace(",", "."))) for cell in cells) > len(cells)


def _annotation_notes(
    data: Grid, others: list[int], samples: Sheet, axis: Axis, layout: Layout
) -> list[str]:
    """A column that is no sample must be plainly an annotation. Else a sample would be lost."""
    ignored = _ignored(data.header, layout)
    # Beside MaxQuant's columns of one kind are dozens of others; only that kind can be a sample.
    suspects = [
        at
        for at in others
        if at not in ignored
        and data.header[at].startswith(axis.match.prefix)
        and not describes_features(data.header[at])
        and (data.header[at] or at)
    ]
    for at in suspects:
        if _holds_numbers(data, at):
            _refuse_unlisted(data, axis, at, samples, _column)
    names = [data.header[at] for at in others if data.header[at]]
    return [f"{data.source}: these columns are not samples: {listing(names)}."] if names else []


def _features_in_columns(data: Grid, samples: Sheet, axis: Axis, layout: Layout) -> Table:
    rows, ignored = list(axis.match.pairs), _ignored(axis.names, layout)
    for row in range(data.height):
        if row not in axis.match.pairs and row not in ignored:
            _refuse_unlisted(data, axis, row, samples, data.place)
    notes = []
    if len(rows) < data.height:
        left = (name for row, name in enumerate(axis.names) if row not in axis.match.pairs)
        notes.append(f"{data.source}: these rows are ignored: {listing(left)}.")

    def own(column: int) -> list[str]:
        cells = data.text(column)
        return [cells[row] for row in rows]

    skipped = {axis.id_column, *_dropped(data, data.header, layout, notes)}
    skipped.update(at for at in range(axis.id_column or 0) if not data.header[at])
    columns = [at for at in range(len(data.header)) if at not in skipped]
    limits.check_shape(data.source, len(rows), len(columns))
    values, words = data.numbers(columns)
    if len(rows) < data.height:
        values, words = values[rows], words[rows]
    empty, wordy = np.isnan(values).all(axis=0), words.any(axis=0)
    covariates = set(map(fold, layout.covariates))
    about, kept = {}, []
    for n, at in enumerate(columns):
        name = data.header[at]
        is_text = empty[n] and wordy[n] and any(map(str.isalpha, "".join(own(at))))
        in_sheet = name in samples.columns and own(at) == [e or "" for e in samples.columns[name]]
        if is_text or in_sheet or (covariates and fold(name) in covariates):
            about[name] = own(at)
        elif name or not empty[n]:
            kept.append(n)
    if about:
        notes.append(f"{data.source}: these columns are not features: {listing(about)}.")
    if len(kept) < len(columns):
        values, words, columns = values[:, kept], words[:, kept], [columns[n] for n in kept]
    _refuse_words(data, Numbers(values, words), rows, columns, axis.id_column)
    ids = [data.header[at] for at in columns]
    notes += check_features(data.source, ids, lambda n: _column(columns[n]), {}, layout)
    new = {name: cells for name, cells in about.items() if name and not samples.has(name)}
    return Table(values, ids, with_columns(samples, new, data), data.source, tuple(notes))


def _dropped(data: Grid, ids: Sequence[str], layout: Layout, notes: list[str]) -> list[int]:
    """Features are ignored by their whole id only, so that a pattern like QC* takes no gene."""
    found = [at for at, name in enumerate(ids) if name in layout.ignore]
    if found:
        notes.append(f"{data.source}: site.toml leaves out {listing(ids[at] for at in found)}.")
    return found


def _ignored(names: Sequence[str], layout: Layout) -> set[int]:
    return {
        at
        for pattern in layout.ignore
        for at, name in enumerate(names)
        if name == pattern or fnmatchcase(name, pattern)
    }


def _refuse_unlisted(
    data: Grid, axis: Axis, position: int, samples: Sheet, place: Callable[[int], str]
) -> None:
    name = axis.names[position]
    if not name:
        raise InputError(f"{data.source}, {place(position)} has values but no sample id. Name it.")
    raise InputError(
        f"{data.source}, {place(position)}: '{name}' is not a sample in {samples.source}. Add it "
        f'there or correct its id. To leave it out, delete it or put ignore = ["{name}"] under '
        "[data] in site.toml."
    )


def _refuse_words(
    data: Grid, cells: Numbers, rows: list[int], columns: list[int], id_column: int | None
) -> None:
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
