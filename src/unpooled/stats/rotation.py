"""Orthogonal rotations that make factors easier to read. Each returns the rotation matrix."""

from collections.abc import Callable

import numpy as np

from unpooled.arrays import Matrix, Vector

_TOLERANCE = 1e-10
_MAX_STEPS = 2000


def fixed_signs(factors: Matrix) -> Vector:
    """The sign for each column that makes its largest entry positive."""
    largest = factors[np.abs(factors).argmax(axis=0), np.arange(factors.shape[1])]
    return np.where(largest < 0, -1.0, 1.0)


def varimax(factors: Matrix) -> Matrix:
    """Maximise the variance of each column's squares (Kaiser 1958), without row scaling."""

    def gradient(rotation: Matrix) -> Matrix:
        turned = factors @ rotation
        squares = turned * turned
        squares -= np.einsum("ij->j", squares) / len(squares)
        squares *= turned
        return factors.T @ squares

    return _fixed_point(gradient, factors.shape[1])


def independent_components(orthonormal: Matrix) -> Matrix:
    """Symmetric FastICA with the log cosh contrast (Hyvarinen 1999), started at the identity.

    The columns are white already. Whitening them again would turn them by rounding noise.
    """
    white = orthonormal * np.sqrt(len(orthonormal))

    def update(rotation: Matrix) -> Matrix:
        slopes = np.tanh(white @ rotation)
        step: Matrix = white.T @ slopes / len(white) - rotation * (1 - slopes**2).mean(axis=0)
        return step

    return _fixed_point(update, orthonormal.shape[1])


def _fixed_point(update: Callable[[Matrix], Matrix], size: int) -> Matrix:
    """Repeat an update, each time taking the nearest rotation, until it no longer moves."""
    rotation = np.eye(size)
    for _ in range(_MAX_STEPS):
        left, _, right = np.linalg.svd(update(rotation))
        previous, rotation = rotation, left @ right
        rotation *= np.where((rotation * previous).sum(axis=0) < 0, -1, 1)
        if np.abs(rotation - previous).max() < _TOLERANCE:
            break
    return rotation
