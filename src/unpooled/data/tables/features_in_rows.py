"""A data file with a row for each feature, and perhaps annotations beside its samples."""

import numpy as np

from unpooled.data.features import aliases_among
from unpooled.data.headings import describes_features, names_features
from unpooled.data.manifest import Layout
from unpooled.data.spelling import NUMBER, VALUE_GAPS
from unpooled.data.table import Sheet, Table, fold
from unpooled.data.tables import accounting
from unpooled.data.tables.axes import SampleAxis
from unpooled.data.tables.grid import Grid, Numbers, is_numbering
from unpooled.data.tables.ids import check_features
from unpooled.data.tables.matching import MAXQUANT_PREFIXES
from unpooled.data.tables.sheets import with_columns
from unpooled.errors import InputError


def read_features_in_rows(data: Grid, samples: Sheet, axis: SampleAxis, layout: Layout) -> Table:
    """The table of the samples that were found among the columns."""
    columns = list(axis.match.pairs)
    others = [at for at in range(len(data.header)) if at not in axis.match.pairs]
    id_column = _feature_column(data, others, layout)
    others.remove(id_column)
    _check_annotations(data, others, samples, axis.match.prefix, layout)
    annotations = [data.header[at] for at in others if data.header[at]]
    notes = accounting.left_out(data, "these columns are not samples", annotations)

    ids, cells = data.text(id_column), data.numbers(columns)
    wanted = {fold(name) for name in layout.covariates if not samples.has(name)}
    declared = [row for row, name in enumerate(ids) if fold(name) in wanted] if wanted else []
    covariates = {row: data.row(row) for row in declared}
    facts = {ids[row]: [texts[at] for at in columns] for row, texts in covariates.items()}
    rows = list(range(data.height))
    if skipped := {*covariates, *accounting.ignored_features(ids, layout)}:
        notes += accounting.left_out(
            data, "these rows are not features", [ids[row] for row in sorted(skipped)]
        )
        rows = [row for row in rows if row not in skipped]
        cells, ids = Numbers(cells.values[rows], cells.words[rows]), [ids[row] for row in rows]
    accounting.check_words(data, cells, rows, columns, id_column)

    offered = {data.header[at]: data.text(at) for at in others if names_features(data.header[at])}
    aliases = aliases_among({n: [texts[row] for row in rows] for n, texts in offered.items()}, ids)
    notes += check_features(data.source, ids, lambda n: data.place(rows[n]), aliases, layout)
    values = cells.values.T
    if _is_maxquant(data, axis) and (zeros := values == 0).any():
        values = np.where(zeros, np.nan, values)
        notes.append(f"{zeros.sum():,} zeros are read as missing, which they mean in MaxQuant.")
    return Table(
        values, ids, with_columns(samples, facts, data), data.source, tuple(notes), aliases
    )


def _is_maxquant(data: Grid, axis: SampleAxis) -> bool:
    return all(data.header[at].startswith(MAXQUANT_PREFIXES) for at in axis.match.pairs)


def _feature_column(data: Grid, others: list[int], layout: Layout) -> int:
    if layout.feature_id is not None and data.find(layout.feature_id) in others:
        return data.find(layout.feature_id)
    if others[:2] == [0, 1] and not data.header[0] and is_numbering(data.text(0)):
        return int(names_features(data.header[1]) or not _holds_numbers(data, 1))
    if others[:1] == [0]:
        return 0
    for at in others:
        if data.header[at] and (names_features(data.header[at]) or not _holds_numbers(data, at)):
            return at
    raise InputError(
        f"{data.source}: the first column is named '{data.header[0]}', like a sample, but must "
        "hold the feature ids. Add that column, or its name if the names are shifted by one."
    )


def _holds_numbers(data: Grid, column: int) -> bool:
    cells = [cell for cell in data.text(column) if cell.lower() not in VALUE_GAPS]
    return 2 * sum(bool(NUMBER.fullmatch(cell.replace(",", "."))) for cell in cells) > len(cells)


def _check_annotations(
    data: Grid, others: list[int], samples: Sheet, prefix: str, layout: Layout
) -> None:
    """A column that is no sample must be plainly an annotation, or a sample would be lost."""
    if "*" in layout.ignore:
        return
    # Beside MaxQuant's columns of one kind are dozens of others; only that kind can be a sample.
    prefix = next((p for p in MAXQUANT_PREFIXES if samples.ids[0].startswith(p)), prefix)
    for at in others:
        name = data.header[at]
        is_row_number = at == 0 and not name
        suspect = name.startswith(prefix) and not describes_features(name) and not is_row_number
        if suspect and _holds_numbers(data, at):
            accounting.check_unlisted(data, name, accounting.column_place(at), samples, layout)
