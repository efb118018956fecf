"""Batch effects add up on a log scale. Each site checks that its values are on one."""

from dataclasses import replace

import numpy as np

from unpooled.analyses.correct.batches import glimpse
from unpooled.arrays import Matrix, Vector
from unpooled.data.table import Table
from unpooled.data.values import are_counts
from unpooled.errors import InputError
from unpooled.settings.correct import Correct

# No logarithm of a measurement comes near this.
_BEYOND_LOGS = 100
# Fewer whole numbers than this may be a table typed by hand, rather than counts.
_ENOUGH_COUNTS = 200
_NEAR_ZERO = 3
_OVERRIDE = "If the values are as you want them, add --no-check-scale."


def on_log_scale(table: Table, settings: Correct) -> Table:
    """The table as it will be corrected, or a refusal if its values do not fit the settings."""
    values = table.values
    if settings.zeros == "missing":
        values = np.where(values == 0, np.nan, values)
    if settings.log2:
        _refuse_negative(table)
    if settings.check_scale and (some := glimpse(values)).any():
        check = _refuse_logged if settings.log2 else _refuse_raw
        check(some, table.source)
    if settings.log2:
        values = values + 1
        np.log2(values, out=values)
    if settings.check_scale and settings.zeros is None:
        _refuse_zeros_for_gaps(values, table.source)
    return replace(table, values=values)


def _refuse_raw(some: Vector, source: str) -> None:
    if np.mean(some > _BEYOND_LOGS) > 0.01:
        sign = f"reach {some.max():.3g}, so they look like raw counts or intensities"
    elif len(some) >= _ENOUGH_COUNTS and are_counts(some, fractional=False):
        sign = "are all whole numbers, so they look like raw counts"
    else:
        return
    raise InputError(
        f"{source}: the values {sign}, but batch correction needs logarithms. If all sites have "
        f"raw values, add --log2; if the others have logarithms, take log2 here too. {_OVERRIDE}"
    )


def _refuse_logged(some: Vector, source: str) -> None:
    if some.max() < _BEYOND_LOGS and not are_counts(some, fractional=False):
        raise InputError(
            f"{source}: the values are fractions of up to about {some.max():.3g}, so they look "
            "like logarithms already, and --log2 would take them twice. Leave out --log2, or give "
            f"this site's raw values if the other sites have raw values. {_OVERRIDE}"
        )


def _refuse_negative(table: Table) -> None:
    if (negative := table.values < 0).any():
        row, column = np.unravel_index(negative.argmax(), negative.shape)
        raise InputError(
            f"{table.source}: --log2 cannot be used with negative values, such as "
            f"{table.values[row, column]:g} for '{table.features[column]}' in sample "
            f"'{table.samples.ids[row]}'. If the values are logarithms already, leave out --log2."
        )


def _refuse_zeros_for_gaps(values: Matrix, source: str) -> None:
    """True zeros have small values beside them. Zeros that stand for gaps lie far from the rest."""
    some = np.abs(glimpse(values))
    if not some.any():
        return
    zeros = np.count_nonzero(values == 0)
    if np.mean((some > 0) & (some < _NEAR_ZERO)) < zeros / values.size / 10:
        raise InputError(
            f"{source}: there are zeros ({zeros:,}) far from the other values, whose logarithms "
            f"are around {np.median(some[some > 0]):.3g}. If they stand for values that were not "
            "measured, add --zeros missing. If they were measured, add --zeros measured."
        )
