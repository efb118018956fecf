"""Gaussian elimination on many small cross-product matrices at once."""

import numpy as np

from unpooled.arrays import Matrix

# A column is dependent if the earlier ones leave less than this share of its sum of squares.
_TOLERANCE = 1e-11


def eliminate(products: Matrix) -> tuple[Matrix, Matrix]:
    """Unit lower triangular W and pivots d with W S W' = diag(d), for each S on the last axis.

    Row j of W takes from column j what earlier columns explain, and d_j is the sum of squares that
    is left. For a dependent column it is exactly zero. Only elementwise arithmetic is used, so
    every machine finds the same dependent columns.
    """
    size = len(products)
    rest, pivots = products.copy(), np.zeros(products.shape[1:])
    transform = np.zeros_like(products)
    transform[range(size), range(size)] = 1
    for j in range(size):
        pivots[j] = rest[j, j] * (rest[j, j] > _TOLERANCE * products[j, j])
        factors = rest[j + 1 :, j, None] * reciprocal(pivots[j])
        rest[j + 1 :, j + 1 :] -= factors * rest[j, j + 1 :]
        transform[j + 1 :, : j + 1] -= factors * transform[j, : j + 1]
    return transform, pivots


def reciprocal(pivots: Matrix) -> Matrix:
    """1 / d, and 0 for dependent columns, which thereby get no effect."""
    return np.asarray((pivots > 0) / np.where(pivots > 0, pivots, 1))
