"""A data file with a row for each sample, and perhaps facts about them beside its features."""

import numpy as np

from unpooled.data import limits
from unpooled.data.manifest import Layout
from unpooled.data.table import Sheet, Table, fold
from unpooled.data.tables import accounting
from unpooled.data.tables.axes import SampleAxis
from unpooled.data.tables.grid import Grid, Numbers
from unpooled.data.tables.ids import check_features
from unpooled.data.tables.sheets import with_columns


def read_features_in_columns(data: Grid, samples: Sheet, axis: SampleAxis, layout: Layout) -> Table:
    """The table of the samples that were found among the rows."""
    rows = list(axis.match.pairs)
    unlisted = {row: name for row, name in enumerate(axis.names) if row not in axis.match.pairs}
    for row, name in unlisted.items():
        accounting.check_unlisted(data, name, data.place(row), samples, layout)
    notes = accounting.left_out(data, "these rows are ignored", list(unlisted.values()))

    ignored = accounting.ignored_features(data.header, layout)
    row_numbers = [0] if axis.id_column and not data.header[0] else []
    skipped = {axis.id_column, *row_numbers, *ignored}
    columns = [at for at in range(len(data.header)) if at not in skipped]
    limits.check_shape(data.source, len(rows), len(columns))
    cells = data.numbers(columns)
    cells = Numbers(cells.values[rows], cells.words[rows]) if unlisted else cells

    facts = _facts(data, cells, rows, columns, samples, layout)
    names = [data.header[at] for at in (*ignored, *facts) if data.header[at]]
    notes += accounting.left_out(data, "these columns are not features", names)
    if facts:
        kept = [n for n, at in enumerate(columns) if at not in facts]
        cells = Numbers(cells.values[:, kept], cells.words[:, kept])
        columns = [columns[n] for n in kept]
    accounting.check_words(data, cells, rows, columns, axis.id_column)

    ids = [data.header[at] for at in columns]
    notes += check_features(
        data.source, ids, lambda n: accounting.column_place(columns[n]), {}, layout
    )
    named = {data.header[at]: texts for at, texts in facts.items() if data.header[at]}
    new = {name: texts for name, texts in named.items() if not samples.has(name)}
    return Table(cells.values, ids, with_columns(samples, new, data), data.source, tuple(notes))


def _facts(
    data: Grid, cells: Numbers, rows: list[int], columns: list[int], samples: Sheet, layout: Layout
) -> dict[int, list[str]]:
    """The columns that are not features: words, declared covariates, and copies from the sheet."""
    numberless = {columns[n] for n in np.flatnonzero(np.isnan(cells.values).all(axis=0)).tolist()}
    wordy = {columns[n] for n in np.flatnonzero(cells.words.any(axis=0)).tolist()} & numberless
    covariates, facts = set(map(fold, layout.covariates)), {}
    for at in columns:
        name = data.header[at]
        declared = bool(covariates) and fold(name) in covariates
        padding = not name and at in numberless
        if declared or padding or at in wordy or name in samples.columns:
            whole = data.text(at)
            texts = [whole[row] for row in rows]
            copied = texts == [entry or "" for entry in samples.columns.get(name, ())]
            words = at in wordy and any(map(str.isalpha, "".join(texts)))
            if declared or padding or copied or words:
                facts[at] = texts
    return facts
