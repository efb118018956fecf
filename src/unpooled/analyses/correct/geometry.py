"""The covariates' own cross-products, and what they say about each feature before it is fitted.

They depend only on which samples have a value. So they are worked out for each feature with gaps,
and once for all the others: that last pattern also stands for the design as a whole.
"""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.batches import Batch, observed_sums, pieces, take_features
from unpooled.analyses.correct.counts import Counts
from unpooled.analyses.correct.fates import corrected
from unpooled.analyses.correct.layout import Layout
from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.errors import SharedInputError
from unpooled.federation import Federation, Support
from unpooled.stats.elimination import eliminate, reciprocal

# The most features with gaps times columns squared: 800 MB for each array of that size.
MOST_PRODUCTS = 10**8
# Sums of squares below this share of their uncentred sum are rounding error.
_ROUNDING = 1e-13


@dataclass(frozen=True)
class Spread:
    """The covariates of one batch in the study's units, and their mean on each pattern."""

    batch: Batch
    seen: Mask
    counts: Integers
    x: Matrix  # about the batch's centre, as `means` are
    means: Matrix
    offsets: Matrix  # the same means, about the study's mean


@dataclass(frozen=True)
class Geometry:
    """The summed cross-products S of each pattern, with W S W' = diag(pivots)."""

    gappy: Integers  # the features that have a pattern of their own
    pattern_of: Integers
    support: Support
    mean: Vector
    unit: Vector
    spreads: list[Spread]
    products: Matrix
    transform: Matrix
    pivots: Matrix

    def apply(self, matrices: Matrix, vectors: Matrix) -> Matrix:
        """Each feature's vector times the matrix of its pattern."""
        result = matrices[..., -1] @ vectors
        result[:, self.gappy] = times(matrices[..., :-1], vectors.take(self.gappy, axis=1))
        return result

    def by_feature(self, by_pattern: Matrix) -> Matrix:
        """Values of the patterns, repeated for the features."""
        return by_pattern.take(self.pattern_of, axis=-1)


def times(matrices: Matrix, vectors: Matrix) -> Matrix:
    """Matrix times vector, for each position on the last axis."""
    return np.asarray(np.einsum("ijf,jf->if", matrices, vectors))


def sum_products(
    batches: list[Batch], layout: Layout, counts: Counts, federation: Federation
) -> Geometry:
    """Sum the cross-products of the covariates, centred on each batch's observed samples."""
    gappy = np.flatnonzero(
        corrected(counts.fates) & (counts.support.samples < counts.everyone.samples)
    )
    size, features = len(layout.columns), len(counts.fates)
    if len(gappy) * size**2 > MOST_PRODUCTS:
        raise SharedInputError(
            f"The covariates take {size} columns, and with {len(gappy):,} features that have gaps "
            f"at most {int((MOST_PRODUCTS / len(gappy)) ** 0.5)} can be fitted. Merge levels, or "
            "leave out a covariate."
        )
    pattern_of = np.full(features, len(gappy))
    pattern_of[gappy] = np.arange(len(gappy))
    support = Support(
        np.append(counts.support.samples[gappy], counts.everyone.samples),
        np.append(counts.support.sites[gappy], counts.everyone.sites),
    )
    mean, unit = _mean_and_unit(batches, layout, counts.everyone, federation)
    spreads = [_spread(batch, np.append(gappy, features), mean, unit) for batch in batches]
    own = _products(spreads[0])
    for spread in spreads[1:]:
        own += _products(spread)
    (total,) = federation.sum(batch_covariate_products=support.backs(own.T))
    products = np.empty((size, size, len(total)))
    first, second = np.triu_indices(size)
    products[first, second] = products[second, first] = total.T
    return Geometry(gappy, pattern_of, support, mean, unit, spreads, products, *eliminate(products))


def _mean_and_unit(
    batches: list[Batch], layout: Layout, everyone: Support, federation: Federation
) -> tuple[Vector, Vector]:
    """Each column's mean, and a power of two near its spread, so that no column drowns another."""
    deviations = np.sum([np.abs(batch.x).sum(axis=0) for batch in batches], axis=0)
    own = np.array([layout.matrix.sum(axis=0), deviations]) / everyone.samples
    ((mean, deviation),) = federation.sum(batch_covariate_means=everyone.backs(own))
    return mean, np.ldexp(1.0, np.frexp(np.where(deviation > 0, deviation, mean))[1])


def _spread(batch: Batch, patterns: Integers, mean: Vector, unit: Vector) -> Spread:
    whole = len(patterns) == len(batch.counts)
    seen = batch.seen if whole else take_features(batch.seen, patterns)
    counts, x = batch.counts[patterns], batch.x / unit
    means = observed_sums(x, seen) / np.maximum(counts, 1)
    return Spread(batch, seen, counts, x, means, means + ((batch.centre - mean) / unit)[:, None])


def _products(spread: Spread) -> Matrix:
    """The upper triangle of one batch's centred cross-products."""
    first, second = np.triu_indices(spread.x.shape[1])
    if len(spread.counts) == 1:
        raw = (spread.x.T @ spread.x)[first, second, None]
    else:
        raw = observed_sums(spread.x[:, first] * spread.x[:, second], spread.seen)
    centred = raw - spread.counts * spread.means[first] * spread.means[second]
    varies = centred[first == second] > _ROUNDING * raw[first == second]
    return np.asarray(centred * (varies[first] & varies[second]))


def high_leverage(geometry: Geometry, limit: float) -> Mask:
    """The patterns on which one of this site's samples has a leverage of `limit` or more."""
    flagged = np.zeros(geometry.pivots.shape[1], bool)
    if limit >= 1:
        return flagged
    # A sample that is exactly at the limit must not pass by rounding.
    limit -= 1e-9
    weights, reach = reciprocal(geometry.pivots), np.abs(geometry.transform)
    for spread in geometry.spreads:
        lowest, highest = spread.x.min(axis=0)[:, None], spread.x.max(axis=0)[:, None]
        farthest = np.maximum(highest - spread.means, spread.means - lowest)
        bound = (np.square(times(reach, farthest)) * weights).sum(axis=0)
        doubtful = np.flatnonzero((bound >= limit) & (spread.counts > 1))
        for piece in pieces(len(doubtful), spread.x.size // 8):
            patterns = doubtful[piece]
            flagged[patterns] |= (
                leverages(geometry, spread, patterns).sum(axis=1).max(axis=1) >= limit
            )
    return flagged


def leverages(geometry: Geometry, spread: Spread, patterns: Integers) -> Matrix:
    """The terms of (x - mean)' inverse(S) (x - mean), as patterns by columns by samples."""
    centred = spread.x.T - spread.means[:, patterns].T[:, :, None]
    whitened = geometry.transform[..., patterns].transpose(2, 0, 1) @ centred
    weights = reciprocal(geometry.pivots[:, patterns]).T[:, :, None]
    return np.asarray(np.square(whitened) * weights * spread.seen[:, patterns].T[:, None])
