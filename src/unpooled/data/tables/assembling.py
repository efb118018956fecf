"""A data grid and a sheet as one table."""

from dataclasses import replace

import numpy as np

from unpooled.data import limits
from unpooled.data.features import sum_repeats
from unpooled.data.manifest import Layout
from unpooled.data.table import Sheet, Table
from unpooled.data.tables.accounting import column_place
from unpooled.data.tables.axes import SampleAxis, find_samples, own_samples
from unpooled.data.tables.features_in_columns import read_features_in_columns
from unpooled.data.tables.features_in_rows import read_features_in_rows
from unpooled.data.tables.grid import Grid
from unpooled.data.tables.ids import check_ids
from unpooled.data.values import without_infinities
from unpooled.errors import listing


def assemble(data: Grid, sheet: Grid | None, layout: Layout) -> Table:
    """The table, with its samples in the order of the data and under the sheet's ids."""
    size = data.height * len(data.header)
    limits.check_size(data.source, size, limits.MOST_VALUES, "values", "Filter the features first.")
    listed, axis = find_samples(data, sheet, layout) if sheet else own_samples(data, layout)
    positions = list(axis.match.pairs)
    limits.check_shape(data.source, len(positions), 1)
    place = column_place if axis.in_columns else data.place
    names = [axis.names[at] for at in positions]
    check_ids(data.source, "sample", names, lambda n: place(positions[n]))
    read = read_features_in_rows if axis.in_columns else read_features_in_columns
    table = read(data, listed.take(list(axis.match.pairs.values())), axis, layout)
    limits.check_shape(data.source, *table.values.shape)
    notes = (*data.notes, *(sheet.notes if sheet else ()), *_matching_notes(listed, axis))
    table = replace(table, values=np.ascontiguousarray(table.values), notes=notes + table.notes)
    return without_infinities(sum_repeats(table) if layout.repeated_features == "sum" else table)


def _matching_notes(sheet: Sheet, axis: SampleAxis) -> list[str]:
    notes = []
    used = set(axis.match.pairs.values())
    if absent := [sample for row, sample in enumerate(sheet.ids) if row not in used]:
        notes.append(f"{sheet.source} lists samples that have no data: {listing(absent)}.")
    pairs = ((axis.names[at], sheet.ids[row]) for at, row in axis.match.pairs.items())
    if altered := [(name, sample) for name, sample in pairs if name != sample]:
        name, sample = altered[0]
        notes.append(
            f"{len(altered):,} samples are spelled otherwise in the data than in the sheet: "
            f"'{name}' is read as '{sample}'."
        )
    return notes
