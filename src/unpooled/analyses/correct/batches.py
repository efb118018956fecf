"""One pass over a site's values, which leaves each batch's sums. None of them leaves the site.

Features run along the last axis. Masks and counts have one column more than there are features:
a feature without gaps, on which the design as a whole is checked.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from unpooled.analyses.correct.layout import Layout
from unpooled.arrays import Integers, Mask, Matrix, Vector

T = TypeVar("T", bound=np.generic)

# Values in a piece that stays in the processor's cache while it is worked on.
_PIECE = 1 << 16
_GLIMPSE = 20_000


@dataclass(frozen=True)
class Batch:
    """Sums over the observed values y of each feature, with x the covariates less `centre`."""

    name: str
    rows: Integers
    centre: Vector
    x: Matrix
    seen: Mask
    counts: Integers
    off_floor: Integers  # how many values are not the site's floor
    means: Vector  # 0 where there are no values
    products: Matrix  # the sum of x y
    squares: Vector  # the sum of y y

    @property
    def has(self) -> Mask:
        """Which features have a value in this batch."""
        return self.counts[:-1] > 0


def summarise_batches(values: Matrix, layout: Layout) -> list[Batch]:
    """The sums of each of the site's batches, in their order."""
    floor = _floor(values)
    return [
        _summarise(name, values, rows, layout.matrix[rows], floor)
        for name, rows in layout.design.batches.items()
    ]


def _summarise(name: str, values: Matrix, rows: Integers, x: Matrix, floor: float) -> Batch:
    features = values.shape[1]
    # About the median, a constant column is exactly zero and an outlier costs no precision.
    centre = np.sort(x, axis=0)[len(x) // 2]
    weights = np.vstack([np.ones(len(rows)), (x - centre).T])
    seen = np.ones_like(values, bool, shape=(len(rows), features + 1))
    counts, on_floor = np.full(features + 1, len(rows)), np.zeros(features, np.int64)
    sums, squares = np.empty((len(weights), features)), np.empty(features)
    selected = as_slice(rows)
    for piece in pieces(features, len(rows)):
        block = values[selected, piece]
        if (floored := block == floor).any():
            on_floor[piece] = floored.sum(axis=0, dtype=np.int32)
        if not (observed := block == block).all():
            seen[:, piece] = observed
            counts[piece] = observed.sum(axis=0, dtype=np.int32)
            # Clearing the bits of NaN is several times as fast as np.where.
            block = (block.view(np.int64) * observed).view(np.float64)
        sums[:, piece] = weights @ block
        squares[piece] = np.einsum("sf,sf->f", block, block)
    means = sums[0] / np.maximum(counts[:-1], 1)
    off_floor = counts[:-1] - on_floor
    return Batch(name, rows, centre, x - centre, seen, counts, off_floor, means, sums[1:], squares)


def _floor(values: Matrix) -> float:
    """The value that stands for nothing detected: the lowest if it is common, or else zero."""
    some = glimpse(values)
    lowest = some.min(initial=np.inf)
    return float(lowest) if np.count_nonzero(some == lowest) > max(10, some.size / 100) else 0.0


def glimpse(values: Matrix) -> Vector:
    """Observed values of evenly spaced features: enough to tell what kind of data this is."""
    step = min(values.size // _GLIMPSE, values.shape[1] // 100)
    some = values[:, :: max(1, step)].ravel()
    return some[~np.isnan(some)]


def observed_sums(weights: Matrix, seen: Mask) -> Matrix:
    """For each column of `weights` and of `seen`, the weights' sum over the observed samples."""
    if seen.all():
        return np.repeat(weights.sum(axis=0)[:, None], seen.shape[1], axis=1)
    sums = np.empty((weights.shape[1], seen.shape[1]))
    for piece in pieces(seen.shape[1], len(seen)):
        sums[:, piece] = weights.T @ seen[:, piece].astype(np.float64)
    return sums


def pieces(features: int, depth: int) -> Iterator[slice]:
    """Runs of features that fit the cache, where each feature has `depth` values."""
    width = max(64, _PIECE // max(1, depth))
    return (slice(start, min(start + width, features)) for start in range(0, features, width))


def take_features(values: NDArray[T], places: Integers) -> NDArray[T]:
    """A copy of some columns, made in the way that is quick for the array's order in memory."""
    return values.take(places, axis=1) if values.flags.c_contiguous else values[:, places]


def as_slice(rows: Integers) -> slice | Integers:
    """Consecutive rows as a slice, which selects them without a copy."""
    consecutive = len(rows) and rows[-1] - rows[0] + 1 == len(rows)
    return slice(rows[0], rows[-1] + 1) if consecutive else rows
