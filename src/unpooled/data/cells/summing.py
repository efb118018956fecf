"""Add up the rows of a matrix by group."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from unpooled import progress
from unpooled.arrays import Array, Integers, Matrix
from unpooled.data.cells.matrices import CellMatrix, Entries, Part
from unpooled.data.threads import in_order
from unpooled.data.values import are_counts

Expected = Literal["counts", "fractional counts", "anything"]
_WORTH_COMPILING = 150_000_000  # values; with fewer, loading numba takes longer than it saves
_EXACT_IN_FLOAT32 = 2**24


class NotCountsError(Exception):
    """A matrix that was expected to hold counts does not."""


def sum_rows(matrix: CellMatrix, group_of_row: Integers, groups: int, expected: Expected) -> Matrix:
    """Each group's sum. Rows of the group numbered `groups` are left out.

    Adding waits on memory, so float32 is faster. Sums of counts only grow, so if they end
    within its range of whole numbers, every step was exact.
    """
    if expected == "counts":
        sums = _sum(matrix, group_of_row, groups, expected, np.float32)
        if sums.max() < _EXACT_IN_FLOAT32:
            return sums.astype(np.float64)
    return _sum(matrix, group_of_row, groups, expected, np.float64)


def _sum(
    matrix: CellMatrix, group_of_row: Integers, groups: int, expected: Expected, dtype: type
) -> Array:
    def read(part: Part) -> Entries:
        positions, values = part()
        if expected != "anything" and not are_counts(values, fractional=expected != "counts"):
            raise NotCountsError
        # add.at takes its fast path only for numpy's own dtype objects, not equal ones from h5py.
        return positions, values.astype(dtype, copy=False).view(dtype)

    add_at, genes, done = _adder(matrix.size), matrix.shape[1], 0
    sums: Array = np.zeros((groups + 1) * genes, dtype)
    starts: Array = (group_of_row * genes).astype(np.int32 if sums.size < 2**31 else np.int64)
    for positions, values in in_order(read, matrix.parts(starts)):
        add_at(sums, positions, values)
        done += len(values)
        progress.advance("Reading cells", done, matrix.size)
    return sums.reshape(-1, genes)[:groups]


def _adder(size: int) -> Callable[[Array, Integers, Array], None]:
    if size < _WORTH_COMPILING:
        return np.add.at
    from unpooled.data.cells.compiled import add_at

    return add_at  # type: ignore[no-any-return]
