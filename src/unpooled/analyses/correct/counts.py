"""Counts come first, since they decide which sums of measurements may be opened."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.batches import Batch, observed_sums
from unpooled.analyses.correct.fates import Fate, withhold
from unpooled.analyses.correct.layout import Column, Layout
from unpooled.analyses.correct.levels import limma_choice, limma_counts
from unpooled.arrays import Array, Integers, Mask
from unpooled.errors import DisclosureError, listing
from unpooled.federation import Federation, Support
from unpooled.federation.rules import MIN_SITES


@dataclass(frozen=True)
class Counts:
    """Totals over all sites, and each feature's fate as far as they decide it."""

    support: Support  # of each feature
    everyone: Support  # of a feature without gaps
    batches: Integers
    fates: Integers
    last_site: Integers  # the rank of the site whose batch limma may take the level from


def count_values(
    batches: list[Batch], layout: Layout, federation: Federation, *, as_limma: bool
) -> Counts:
    """Count the values behind every sum, and withhold the features that have too few."""
    least = federation.rules.min_samples
    samples = np.sum([batch.counts for batch in batches], axis=0)
    present = np.sum([batch.counts > 0 for batch in batches], axis=0)
    detected = np.minimum(np.sum([batch.off_floor for batch in batches], axis=0), least)
    own = {
        "batch_feature_counts": np.array([samples, samples > 0, present], np.int32),
        "batch_detected_counts": detected.astype(np.int32),
    }
    if layout.columns and least > 1:
        own["batch_group_counts"] = _group_sizes(batches, layout)
    if as_limma:
        own |= limma_counts(batches, layout, federation)
    totals = dict(zip(own, federation.sum(**own), strict=True))

    samples, sites, present = totals["batch_feature_counts"].astype(np.int64)
    support, everyone = Support(samples[:-1], sites[:-1]), Support(samples[-1], sites[-1])
    federation.require(everyone, "batch correction")
    fates = last_site = np.zeros(len(detected), np.int64)
    if as_limma:
        fates, last_site = limma_choice(
            totals["batch_places"], totals["batch_holders"], present[:-1]
        )
    fates = withhold(fates, support.samples == 0, Fate.NO_VALUES)
    if not federation.pooled:
        fates = withhold(fates, support.sites < MIN_SITES, Fate.FEW_SITES)
        fates = withhold(fates, support.sites < layout.min_sites, Fate.FEWER_SITES_THAN_ASKED)
    fates = withhold(fates, ~federation.allows(support), Fate.FEW_SAMPLES)
    fates = withhold(fates, _too_few(totals["batch_detected_counts"], least), Fate.FEW_DETECTED)
    if "batch_group_counts" in totals:
        rare = _too_few(totals["batch_group_counts"], least)
        _refuse_rare_groups(rare[..., -1], layout, least)
        fates = withhold(fates, np.asarray(rare.any(axis=(0, 1)))[:-1], Fate.RARE_LEVEL)
    return Counts(support, everyone, present[:-1], fates, last_site)


def _too_few(counts: Integers, least: int) -> Mask:
    return (counts > 0) & (counts < least)


def _group_sizes(batches: list[Batch], layout: Layout) -> Array:
    """For each column and feature, the values above and below the column's mean in their batch.

    For a level, those are the samples inside and outside it. A batch with only one of the two
    groups says nothing about the column's effect, so it must not make a rare level look common.
    """
    matrix = np.hstack([layout.matrix, layout.unmodelled_matrix])
    sizes = np.zeros((2, matrix.shape[1], len(batches[0].counts)), np.int32)
    for batch in batches:
        x = matrix[batch.rows] - matrix[batch.rows[0]]
        above = observed_sums((x > x.mean(axis=0)) * 1.0, batch.seen).astype(np.int32)
        below = batch.counts.astype(np.int32) - above
        sizes[0] += above * (below > 0)
        sizes[1] += below * (above > 0)
    return sizes


def _refuse_rare_groups(rare: Mask, layout: Layout, least: int) -> None:
    columns = [*layout.columns, *layout.unmodelled]
    if rare.any():
        side, number = np.argwhere(rare)[0]
        raise DisclosureError(_rare_group(columns[number], bool(side), least))


def _rare_group(column: Column, outside: bool, least: int) -> str:
    name = column.covariate.name
    if column.level is None:
        return (
            f"Fewer than {least} samples stand apart from the rest of their batch in column "
            f"'{name}', so its effect would open their values. Check the column for a mistyped "
            "value, or leave it out."
        )
    group = (
        f"are compared with level '{column.level}'" if outside else f"have level '{column.level}'"
    )
    return (
        f"Fewer than {least} samples {group} of column '{name}' (at {listing(column.sites)}) in "
        "batches that hold more than one level, so its effect would open their values. Check the "
        "spelling, merge rare levels, or leave out those samples or the column."
    )
