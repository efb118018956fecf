"""The covariates' effects g: least squares on values and covariates centred within batches."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.batches import Batch
from unpooled.analyses.correct.counts import Counts
from unpooled.analyses.correct.diagnoses import (
    confounding,
    dominant_sample,
    exposed_covariates,
    idle_covariates,
)
from unpooled.analyses.correct.fates import Fate, corrected, withhold
from unpooled.analyses.correct.geometry import (
    Geometry,
    high_leverage,
    sum_products,
    times,
)
from unpooled.analyses.correct.layout import Layout
from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.errors import InputError, SharedInputError
from unpooled.federation import Federation
from unpooled.stats.elimination import reciprocal

# A covariate is confounded with batch if the error of its effect leaves a batch's level uncertain
# by more than this many standard deviations of a single value.
MOST_UNCERTAINTY = 2.0
# The pivot given to a dependent column: any real difference between batches then counts.
_NO_INFORMATION = 1e-16


@dataclass(frozen=True)
class Effects:
    """Effects are columns by features, for covariates in the geometry's units."""

    geometry: Geometry
    kept: Mask
    effects: Matrix
    fates: Integers
    cautions: tuple[str, ...]

    def batch_levels(self) -> list[Vector]:
        """Each batch's mean, as it would be if its covariates were at the study's mean."""
        return [
            spread.batch.means
            - np.einsum("jf,jf->f", self.geometry.by_feature(spread.offsets), self.effects)
            for spread in self.geometry.spreads
        ]


def fit_effects(
    batches: list[Batch], layout: Layout, counts: Counts, federation: Federation
) -> Effects:
    """Solve S g = sum of (x - mean x) y for every feature on which that is safe and sound."""
    geometry = sum_products(batches, layout, counts, federation)
    kept = np.array([column.covariate.kept for column in layout.columns])
    dominated, offsets = _check_samples(geometry, layout, kept, federation)
    fates = withhold(counts.fates, dominated, Fate.LEVERAGE)

    uncertainty = _uncertainty(geometry, offsets, kept)
    confounded = uncertainty.sum(axis=0) > MOST_UNCERTAINTY**2
    if confounded[-1]:
        raise SharedInputError(confounding(layout, uncertainty[:, -1], federation.name))
    cautions = idle_covariates(geometry, layout)
    if len(geometry.gappy) and not federation.pooled:
        cautions += exposed_covariates(layout)

    fitted = corrected(fates)
    products = np.zeros((len(kept), len(fates)))
    flags, products.T[fitted] = federation.sum(
        batch_confounding_flags=confounded,
        batch_value_products=counts.support[fitted].backs(_value_products(geometry).T[fitted]),
    )
    fates = withhold(fates, geometry.by_feature(flags) > 0, Fate.CONFOUNDED)
    scaled = geometry.transform * reciprocal(geometry.pivots)[:, None]
    effects = geometry.apply(geometry.transform.swapaxes(0, 1), geometry.apply(scaled, products))
    return Effects(geometry, kept, effects, fates, cautions)


def _check_samples(
    geometry: Geometry, layout: Layout, kept: Mask, federation: Federation
) -> tuple[Mask, list[Matrix]]:
    """The features that one sample at any site dominates, and each own batch's offset W (x - c).

    The centre c is the study's mean, since a feature's own mean would give away the covariates of
    a sample that lacks it. Its own is opened only for a kept column that does not vary within
    batches, which is harmless just if it does not vary between them either.
    """
    dominated = high_leverage(geometry, federation.rules.max_leverage)
    if dominated[-1]:
        raise InputError(dominant_sample(geometry, layout, federation.rules.max_leverage))
    recentred = kept[:, None] & ((geometry.pivots == 0) | federation.pooled)
    needed = recentred.any(axis=0)
    offsets = [times(geometry.transform, spread.offsets) for spread in geometry.spreads]
    total = sum(spread.counts * z for spread, z in zip(geometry.spreads, offsets, strict=True))
    share = total * recentred / geometry.support.samples
    centres = np.zeros(recentred.shape)
    flags, centres.T[needed] = federation.sum(
        batch_leverage_flags=dominated,
        batch_constant_covariates=geometry.support[needed].backs(share.T[needed]),
    )
    return geometry.by_feature(flags) > 0, [offset - centres for offset in offsets]


def _value_products(geometry: Geometry) -> Matrix:
    products = np.zeros((len(geometry.unit), len(geometry.pattern_of)))
    for spread in geometry.spreads:
        batch = spread.batch
        products += batch.products / geometry.unit[:, None]
        products -= geometry.by_feature(spread.means) * (batch.means * batch.counts[:-1])
    return products


def _uncertainty(geometry: Geometry, offsets: list[Matrix], kept: Mask) -> Matrix:
    """Each column's term in the variance of the least certain level among this site's batches.

    A removed column that depends on the batches has none: it goes when they go.
    """
    weights = reciprocal(geometry.pivots) + (geometry.pivots == 0) * kept[:, None] / _NO_INFORMATION
    worst = np.zeros(weights.shape)
    for spread, offset in zip(geometry.spreads, offsets, strict=True):
        terms = np.square(offset) * weights * (spread.counts > 0)
        worst = np.where(terms.sum(axis=0) > worst.sum(axis=0), terms, worst)
    return worst
