"""Add up the rows of a matrix by group."""

from collections.abc import Callable

import numpy as np

from unpooled import progress
from unpooled.arrays import Array, Integers, Matrix, Vector
from unpooled.data.cells.matrices import CellMatrix, Entries, Part
from unpooled.data.threads import in_order

# Below this many values, loading the compiled loop takes longer than it saves.
_WORTH_COMPILING = 150_000_000


class RejectedError(Exception):
    """A matrix holds values that were not accepted."""


def sum_rows(
    matrix: CellMatrix, group_of_row: Integers, groups: int, accept: Callable[[Array], bool] | None
) -> Matrix:
    """Each group's sum. Rows of the group numbered `groups` are left out."""
    genes = matrix.shape[1]
    sums = np.zeros((groups + 1) * genes)

    def read(part: Part) -> Entries:
        positions, values = part()
        if accept and not accept(values):
            raise RejectedError
        return positions, values.astype(np.float64, copy=False)

    add_at, done = _adder(matrix.size), 0
    for positions, values in in_order(read, matrix.parts(group_of_row * genes)):
        add_at(sums, positions, values)
        done += len(values)
        progress.advance("Reading cells", done, matrix.size)
    return sums.reshape(-1, genes)[:groups]


def _adder(size: int) -> Callable[[Vector, Integers, Vector], None]:
    if size < _WORTH_COMPILING:
        return np.add.at
    from unpooled.data.cells.compiled import add_at

    return add_at  # type: ignore[no-any-return]
