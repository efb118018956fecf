"""Leading eigenvectors and singular vectors through LAPACK."""

import numpy as np

from unpooled.arrays import Matrix

# Above this size, skipping the other eigenvectors saves more than importing scipy costs.
_SUBSET_FROM = 800


def leading_eigenvectors(symmetric: Matrix, rank: int) -> Matrix:
    """As columns, from the largest eigenvalue down."""
    size = len(symmetric)
    if size < _SUBSET_FROM:
        vectors = np.linalg.eigh(symmetric)[1][:, size - rank :]
    else:
        from scipy.linalg import eigh

        vectors = eigh(symmetric, subset_by_index=(size - rank, size - 1), check_finite=False)[1]
    return np.ascontiguousarray(vectors[:, ::-1], dtype=np.float64)


def leading_left_vectors(matrix: Matrix, rank: int) -> Matrix:
    """The first left singular vectors, from the Gram matrix of the rows."""
    return leading_eigenvectors(matrix @ matrix.T, min(rank, len(matrix)))
