"""The shares of variance due to batch and to each covariate, before and after correction.

Only totals over many features are opened. One feature's sum of squares between batches, beside
its common level, would let one of three sites solve for the other two sites' levels. So would its
mean over samples, which is why batches count equally here, as they do in the common level.
"""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.effects import Effects
from unpooled.analyses.correct.fates import Fate
from unpooled.analyses.correct.layout import Layout
from unpooled.analyses.correct.model import Correction
from unpooled.arrays import Mask, Matrix, Vector
from unpooled.federation import Federation
from unpooled.stats.elimination import reciprocal

LEAST_FEATURES = 10


@dataclass(frozen=True)
class Share:
    """One source's share of the variance. Its role is batch, kept, removed or residual."""

    source: str
    role: str
    before: float
    after: float


@dataclass(frozen=True)
class Variance:
    """The shares, if they can be given, and how many features they describe."""

    shares: tuple[Share, ...] = ()
    features: int = 0
    own_spread: float = 1.0  # this site's deviation within batches, relative to the study's


def variance_shares(correction: Correction, federation: Federation) -> Variance:
    """Split the sum of squares of the features that were brought to their batches' mean level."""
    counts = correction.counts
    chosen = correction.corrected & (correction.fates != Fate.BATCH_LEVEL)
    if chosen.sum() < (1 if federation.pooled else LEAST_FEATURES):
        return Variance()
    freedom = max(1, (counts.support.samples - counts.batches)[chosen].sum())
    within, own_freedom = _within_batches(correction, chosen)
    # Every site knows these already. They join the sum so that all get the same last digits.
    explained = _explained(correction.layout, correction.effects, chosen) / len(federation.sites)
    residual = np.full(2, within - explained[:, 0].sum())
    own = np.vstack([_between_batches(correction, chosen), explained, residual])
    (squares,) = federation.sum(variance=counts.everyone.backs(own / freedom))

    squares = np.maximum(squares, 0)
    totals = squares.sum(axis=0)
    if not totals.all():
        return Variance()
    covariates = correction.layout.design.covariates
    sources = [
        ("batch", "batch"),
        *((each.name, "kept" if each.kept else "removed") for each in covariates),
        ("residual", "residual"),
    ]
    shares = tuple(
        Share(*source, *np.round(row / totals, 12).tolist())
        for source, row in zip(sources, squares, strict=True)
    )
    study = squares[1:, 0].sum()
    spread = np.sqrt(max(within, 0) / own_freedom / study) if own_freedom and study else 1.0
    return Variance(shares, int(chosen.sum()), float(spread))


def _within_batches(correction: Correction, chosen: Mask) -> tuple[float, int]:
    """This site's sum of squares about its batches' means, and its degrees of freedom."""
    squares, freedom = 0.0, 0
    for batch in correction.batches:
        counts = batch.counts[:-1]
        squares += (batch.squares - counts * np.square(batch.means))[chosen].sum()
        freedom += (counts - batch.has)[chosen].sum()
    return squares, freedom


def _between_batches(correction: Correction, chosen: Mask) -> Vector:
    counts, common = correction.counts, correction.level[chosen]
    mean_size = counts.support.samples[chosen] / counts.batches[chosen]
    squares = np.zeros(2)
    for batch, level, shift in zip(
        correction.batches, correction.batch_levels, correction.shifts, strict=True
    ):
        levels = np.array([level[chosen], (level - shift)[chosen]])
        squares += np.square(levels - common) @ (mean_size * batch.has[chosen])
    return squares


def _explained(layout: Layout, fit: Effects | None, chosen: Mask) -> Matrix:
    """What each covariate explains within batches beyond those before it, before and after."""
    squares = np.zeros((len(layout.design.covariates), 2))
    if fit is None:
        return squares
    geometry = fit.geometry
    weights = geometry.by_feature(reciprocal(geometry.pivots)) * chosen
    owners = [layout.design.covariates.index(column.covariate) for column in layout.columns]
    for when, effects in enumerate([fit.effects, fit.effects * fit.kept[:, None]]):
        parts = geometry.apply(geometry.transform, geometry.apply(geometry.products, effects))
        np.add.at(squares[:, when], owners, np.einsum("jf,jf,jf->j", parts, parts, weights))
    return squares
