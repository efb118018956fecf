"""Floats as 128-bit integers, held as a row of low words and a row of high words.

Window w holds magnitudes below 2^(39 + 48 w) in steps of 2^(48 w - 79). That leaves eight bits
for the carries of 256 sites. An array whose largest entry lies in the window keeps at least 70
bits below that entry, where float64 has 53. Window 0 spans 0.002 to 5e11.
"""

import math

import numpy as np

from unpooled.arrays import Array, Vector

WINDOWS = range(-20, 21)
_WIDTH, _TOP_OF_ZERO = 48, 39
LARGEST = 2.0 ** (_TOP_OF_ZERO + _WIDTH * WINDOWS[-1])


def window_of(largest: float) -> int:
    """The lowest window that holds a positive magnitude."""
    _, exponent = math.frexp(largest)
    return max(WINDOWS[0], math.ceil((exponent - _TOP_OF_ZERO) / _WIDTH))


def encode(values: Vector, window: int) -> Array:
    """Two's complement words of values that lie within the window."""
    scaled = values * _scale(window)
    whole = np.rint(scaled)
    fraction = np.rint((scaled - whole) * 2.0**63).astype(np.int64)
    words = np.empty((2, len(values)), np.int64)
    np.left_shift(fraction, 1, out=words[0])
    np.subtract(whole.astype(np.int64), fraction < 0, out=words[1])
    return words.view(np.uint64)


def decode(words: Array, window: int) -> Vector:
    """The floats nearest to these words."""
    low, high = words.view(np.int64)
    # Reading the low word as signed keeps small negative values from cancelling against -1.
    values: Vector = ((high + (low < 0)) + low * 2.0**-64) / _scale(window)
    return values


def add(total: Array, words: Array) -> None:
    """Add in place, modulo the width of one or two rows of words."""
    total += words
    if len(total) == 2:
        total[1] += total[0] < words[0]


def subtract(total: Array, words: Array) -> None:
    """Subtract in place, modulo the width of one or two rows of words."""
    if len(total) == 2:
        total[1] -= total[0] < words[0]
    total -= words


def _scale(window: int) -> float:
    return 2.0 ** (55 - _TOP_OF_ZERO - _WIDTH * window)
