"""The questions that a tree may ask, and a site's answers to them.

A question is whether a feature lies below a threshold. Thresholds follow from the feature's mean
and deviation over all sites, never from a sample's value. A set of samples is a column of 64-bit
words with a bit for each sample, so that counting an overlap is an AND and a population count.
"""

from statistics import NormalDist

import numpy as np

from unpooled.analyses.learning import Spread
from unpooled.arrays import Array, Integers, Mask, Matrix

THRESHOLDS = 16
# Values in a piece that stays in the processor's cache while it is worked on.
_PIECE = 1 << 16


def thresholds(spread: Spread, signed: Mask) -> Matrix:
    """Evenly spaced quantiles of each feature, as thresholds by features.

    A feature without negative values is taken as log-normal. That suits raw counts and
    intensities, and comes to the same as normal where the deviation is small beside the mean.
    """
    steps = (np.arange(THRESHOLDS) + 0.5) / THRESHOLDS
    z = np.array([NormalDist().inv_cdf(step) for step in steps])[:, None]
    quantiles: Matrix = spread.means + spread.deviations * z
    means = spread.means[~signed]
    variance = np.log1p(np.square(spread.deviations[~signed] / means))
    quantiles[:, ~signed] = means * np.exp(np.sqrt(variance) * z - variance / 2)
    return quantiles


def as_sets(members: Mask) -> Array:
    """Masks, with samples along the last axis, as words along the first."""
    packed = np.packbits(members, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return np.moveaxis(words, -1, 0)


class Answers:
    """For each question, which of a site's samples are below; for each feature, which lack it.

    Question q is about feature q % features and has threshold `thresholds.flat[q]`.
    """

    def __init__(self, values: Matrix, columns: Integers, thresholds: Matrix) -> None:
        self.thresholds = thresholds
        self.features = len(columns)
        words = -(-len(values) // 64)
        below = np.empty((words, *thresholds.shape), np.uint64)
        self.missing = np.empty((words, self.features), np.uint64)
        width = max(1, _PIECE // len(values))
        for start in range(0, self.features, width):
            piece = slice(start, start + width)
            block = values.T[columns[piece]]
            below[:, :, piece] = as_sets(block < thresholds[:, piece, None])
            self.missing[:, piece] = as_sets(np.isnan(block))
        self.below = below.reshape(words, -1)


def overlaps(sets: Array, table: Array, entries: Integers, dtype: type[np.integer]) -> Array:
    """How many samples each of the sets shares with each of its row of entries in a table."""
    counts = np.zeros(entries.shape, dtype)
    height = max(1, _PIECE // entries.shape[1])
    for start in range(0, len(entries), height):
        rows = slice(start, start + height)
        for own, words in zip(sets[:, rows, None], table, strict=True):
            counts[rows] += np.bitwise_count(words.take(entries[rows]) & own)
    return counts
