"""The compiled form of `ring.product`, in a file of its own because importing numba is slow."""

from typing import Any

import numba
import numpy as np

from unpooled.arrays import Array

# A tile of 4 x 4 sums stays in registers, and a panel of the right factor stays in cache.
_TILE, _PANEL_ROWS, _PANEL_COLUMNS = 4, 128, 512


def tiled_product(left: Array, right: Array, *, lower: bool) -> Array:
    """left @ right.T. With `lower`, tiles above the diagonal are skipped."""
    padded = [len(factor) + -len(factor) % _TILE for factor in (left, right)]
    result = np.zeros(padded, np.uint64)
    # One layout for both factors means one compiled kernel.
    left, right = (np.require(factor, np.uint64, ["C", "W"]) for factor in (left, right))
    _multiply(left, right, lower, result)
    return result[: len(left), : len(right)]


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _four_rows(matrix: Array, row: int, start: int) -> Any:
    # Past the last row, it is read again; those sums fall into the result's padding.
    last, end = len(matrix) - 1, start + _PANEL_COLUMNS
    return (
        matrix[row, start:end],
        matrix[min(row + 1, last), start:end],
        matrix[min(row + 2, last), start:end],
        matrix[min(row + 3, last), start:end],
    )


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def _add_products(sums: Any, x: Any, ys: Any) -> Any:
    return sums[0] + x * ys[0], sums[1] + x * ys[1], sums[2] + x * ys[2], sums[3] + x * ys[3]


@numba.njit(cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _multiply(left: Array, right: Array, lower: bool, result: Array) -> None:
    zero = np.uint64(0)
    for start in range(0, left.shape[1], _PANEL_COLUMNS):
        for panel in range(0, len(right), _PANEL_ROWS):
            for i in range(0, len(left), _TILE):
                x0, x1, x2, x3 = _four_rows(left, i, start)
                end = min(panel + _PANEL_ROWS, i + 1 if lower else len(right))
                for j in range(panel, min(end, len(right)), _TILE):
                    y0, y1, y2, y3 = _four_rows(right, j, start)
                    sums0 = sums1 = sums2 = sums3 = (zero, zero, zero, zero)
                    for k in range(len(x0)):
                        ys = y0[k], y1[k], y2[k], y3[k]
                        sums0 = _add_products(sums0, x0[k], ys)
                        sums1 = _add_products(sums1, x1[k], ys)
                        sums2 = _add_products(sums2, x2[k], ys)
                        sums3 = _add_products(sums3, x3[k], ys)
                    for offset in range(_TILE):
                        result[i, j + offset] += sums0[offset]
                        result[i + 1, j + offset] += sums1[offset]
                        result[i + 2, j + offset] += sums2[offset]
                        result[i + 3, j + offset] += sums3[offset]
