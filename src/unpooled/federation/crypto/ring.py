"""Exact matrix products modulo 2^64, which BLAS does not offer."""

import numpy as np

from unpooled.arrays import Array

# Multiplications. With fewer, loading the compiled kernel takes longer than it saves.
_WORTH_COMPILING = 100_000_000


def product(left: Array, right: Array, *, lower: bool = False) -> Array:
    """left @ right.T on unsigned words. With `lower`, only the lower triangle is meaningful."""
    if left.size * len(right) < _WORTH_COMPILING:
        words: Array = np.einsum("ik,jk->ij", left, right)
        return words
    from unpooled.federation.crypto.ring_kernel import tiled_product

    return tiled_product(left, right, lower=lower)
