"""Checks on the values of a table, whichever format they came in."""

from dataclasses import replace

import numpy as np

from unpooled.arrays import Array, Mask
from unpooled.data.table import Table
from unpooled.errors import InputError


def without_infinities(table: Table) -> Table:
    """-Inf is the log of 0, so nothing was measured there. +Inf has no such meaning."""
    infinite = np.isinf(table.values)
    if not infinite.any():
        return table
    if (positive := table.values == np.inf).any():
        raise InputError(
            f"{table.source}: {first_value(table, positive)}. Correct it, or make it NA."
        )
    note = f"{infinite.sum():,} values of -Inf, the log of 0, are read as missing."
    values = np.where(infinite, np.nan, table.values)
    return replace(table, values=values, notes=(*table.notes, note))


def are_counts(values: Array, *, fractional: bool) -> bool:
    """Whether all values are finite, not negative and, unless `fractional`, whole."""
    if not values.size or values.dtype.kind in "ub":
        return True
    if values.dtype.kind == "i":
        return bool(values.min() >= 0)
    in_range = values.min() >= 0 and values.max() < np.inf
    return bool(in_range and (fractional or (np.rint(values) == values).all()))


def check_counts(table: Table, *, fractional: bool) -> None:
    """Refuse a table that does not hold raw counts."""
    values = table.values
    if all(are_counts(row, fractional=fractional) for row in values):
        return
    wrong = ~(values >= 0) if fractional else ~(values >= 0) | (np.rint(values) != values)
    raise InputError(
        f"{table.source} does not hold raw counts: {first_value(table, wrong)}. Give raw counts. "
        "Values that are already normalised need one row for each donor and cell type, and "
        "--normalize none. For estimated counts, put fractional_counts = true under [data] in "
        "site.toml."
    )


def first_value(table: Table, marked: Mask) -> str:
    """Words for the first marked value and its place."""
    row, column = np.unravel_index(marked.argmax(), marked.shape)
    value = table.values[row, column]
    return (
        f"'{table.features[column]}' of sample '{table.samples.ids[row]}' is "
        f"{'missing' if np.isnan(value) else f'{value:g}'}"
    )
