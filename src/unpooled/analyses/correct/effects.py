"""The covariates' effects g: least squares on values and covariates centred within batches."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.batches import Batch
from unpooled.analyses.correct.counts import Counts
from unpooled.analyses.correct.fates import Fate, corrected, withhold
from unpooled.analyses.correct.geometry import (
    Geometry,
    high_leverage,
    leverages,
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
    dominated = high_leverage(geometry, federation.rules.max_leverage)
    if dominated[-1]:
        raise InputError(_dominant_sample(geometry, layout, federation.rules.max_leverage))

    # Batches are compared with the study's mean, since a feature's own mean would give away the
    # covariates of a sample that lacks it. Its own is opened only for a column that does not vary.
    recentred = kept[:, None] & ((geometry.pivots == 0) | federation.pooled)
    needed = recentred.any(axis=0)
    offsets = [times(geometry.transform, spread.offsets) for spread in geometry.spreads]
    share = sum(spread.counts * z for spread, z in zip(geometry.spreads, offsets, strict=True))
    share = share * recentred / geometry.support.samples
    centres = np.zeros(recentred.shape)
    flags, centres.T[needed] = federation.sum(
        batch_leverage_flags=dominated,
        batch_constant_covariates=geometry.support[needed].backs(share.T[needed]),
    )
    fates = withhold(counts.fates, geometry.by_feature(flags) > 0, Fate.LEVERAGE)

    uncertainty = _uncertainty(geometry, [z - centres for z in offsets], kept)
    confounded = uncertainty.sum(axis=0) > MOST_UNCERTAINTY**2
    if confounded[-1]:
        raise SharedInputError(_confounding(layout, uncertainty[:, -1], federation.name))
    cautions = _idle_covariates(geometry, layout)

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


def _dominant_sample(geometry: Geometry, layout: Layout, limit: float) -> str:
    by_batch = [leverages(geometry, spread, np.array([-1]))[0] for spread in geometry.spreads]
    terms = np.hstack(by_batch)
    worst = terms.sum(axis=0).argmax()
    row = np.concatenate([spread.batch.rows for spread in geometry.spreads])[worst]
    covariate, sheet = layout.columns[terms[:, worst].argmax()].covariate, layout.design.sheet
    return (
        f"{sheet.source}: sample '{sheet.ids[row]}', with '{covariate.entries[row]}' in column "
        f"'{covariate.name}', would decide that column's effect almost alone (leverage "
        f"{terms[:, worst].sum():.2f}, limit {limit:g}), which would open its values. Check that "
        "entry, or leave out the sample or the column."
    )


def _confounding(layout: Layout, terms: Vector, site: str) -> str:
    column = layout.columns[terms.argmax()]
    name, flag = column.covariate.name, "--keep" if column.covariate.kept else "--remove"
    what = f"column '{name}'" if column.level is None else f"level '{column.level}' of '{name}'"
    spelling = "" if column.level is None else "Check that all sites spell its levels alike. "
    return (
        f"At {site}, the effect of {what} cannot be told from that of the batches: within batches "
        f"it is constant, or nearly so, or follows another covariate. {spelling}Add samples that "
        f"vary it within a batch, or take '{name}' out of {flag}, which lets its differences "
        "between batches go with the batch effects."
    )


def _idle_covariates(geometry: Geometry, layout: Layout) -> tuple[str, ...]:
    """Cautions about covariates that add nothing. One that cannot be removed is refused."""
    cautions = []
    for covariate in layout.design.covariates:
        own = [j for j, column in enumerate(layout.columns) if column.covariate is covariate]
        if geometry.pivots[own, -1].any():
            continue
        if covariate.kept:
            cautions.append(
                f"Keeping '{covariate.name}' changed nothing: it has one value, or follows from "
                "the columns kept before it."
            )
        elif geometry.products[own, own, -1].any():
            raise SharedInputError(
                f"Column '{covariate.name}' follows from the other covariates, so its effect "
                "cannot be told from theirs. Take it out of --remove."
            )
        else:
            cautions.append(
                f"'{covariate.name}' is constant within every batch, so its effect was removed as "
                "part of the batch effects."
            )
    return tuple(cautions)
