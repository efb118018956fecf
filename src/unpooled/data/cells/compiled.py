"""`numpy.add.at`, compiled. It is in a file of its own because importing numba is slow."""

import numba

from unpooled.arrays import Integers, Vector


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def add_at(sums: Vector, positions: Integers, values: Vector) -> None:
    """Add each value at its position. The positions must have been checked."""
    for entry in range(len(values)):
        sums[positions[entry]] += values[entry]
