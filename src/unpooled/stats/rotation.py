"""Orthogonal rotations that make factors easier to read. Each returns the rotation matrix."""

from itertools import combinations

import numpy as np

from unpooled.arrays import Matrix, Vector

_TOLERANCE = 1e-8
_MAX_STEPS = 1000
# Undamped, FastICA wanders for ever among factors that are nearly Gaussian.
_DAMPING = 0.1


def fixed_signs(factors: Matrix) -> Vector:
    """The sign for each column that makes its largest entry positive."""
    largest = factors[np.abs(factors).argmax(axis=0), np.arange(factors.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)


def varimax(factors: Matrix) -> Matrix:
    """Maximise the variance of each column's squares, without row scaling (Kaiser 1958).

    Each pair of columns is turned in its plane. With z = x + iy, the best angle is a quarter of
    the argument of sum(z^4) - sum(z^2)^2 / rows.
    """
    rows, size = factors.shape
    # The identity is turned along with the factors, and so becomes the rotation.
    columns = np.hstack([factors.T, np.eye(size)]).copy(order="C")
    plane = np.empty(rows + size, np.complex128)
    for _ in range(_MAX_STEPS):
        largest = 0.0
        for first, second in combinations(range(size), 2):
            plane.real, plane.imag = columns[first], columns[second]
            squares = np.square(plane[:rows])
            angle = np.angle(squares @ squares - squares.sum() ** 2 / rows) / 4
            plane *= np.exp(-1j * angle)
            columns[first], columns[second] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < _TOLERANCE:
            break
    return columns[:, rows:].T.copy()


def independent_components(orthonormal: Matrix) -> Matrix:
    """Symmetric FastICA with the log cosh contrast (Hyvarinen 1999), started at the identity.

    The columns are white already. Whitening them again would turn them by rounding noise.
    """
    white = orthonormal * np.sqrt(len(orthonormal))
    rotation = np.eye(orthonormal.shape[1])
    for _ in range(_MAX_STEPS):
        slopes = np.tanh(white @ rotation)
        curvature = 1 - np.einsum("ij,ij->j", slopes, slopes) / len(white)
        step = rotation * (curvature + _DAMPING) - white.T @ slopes / len(white)
        left, _, right = np.linalg.svd(step)
        previous, rotation = rotation, left @ right
        if np.abs(rotation - previous).max() < _TOLERANCE:
            break
    return rotation
