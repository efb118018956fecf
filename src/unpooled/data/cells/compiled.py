"""`numpy.add.at` without the interpreter's lock, so that other threads can read meanwhile.

It is in a file of its own because importing numba is slow.
"""

import numba

from unpooled.arrays import Array, Integers


@numba.njit(nogil=True, cache=True)  # type: ignore[untyped-decorator]
def add_at(sums: Array, positions: Integers, values: Array) -> None:
    """Add each value at its position. The positions must have been checked."""
    for entry in range(len(values)):
        sums[numba.uint64(positions[entry])] += values[entry]
