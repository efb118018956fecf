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
    detected = np.sum([batch.off_floor for batch in batches], axis=0)
    # The first row is for the detected values, and two for each column's groups follow.
    groups = np.vstack([np.append(detected, 0), *_group_sizes(batches, layout, least)])
    groups = np.minimum(groups, least).astype(np.int32)
    own: dict[str, Array] = {
        "batch_feature_counts": np.array([samples, samples > 0, present], np.int32),
        "batch_group_counts": groups,
        "batch_group_sites": _site_code(groups),
    }
    if as_limma:
        own |= limma_counts(batches, layout, federation)
    (samples, sites, present), all_groups, codes, *for_limma = federation.sum(**own)

    whole = Support(samples.astype(np.int64), sites.astype(np.int64))
    support, everyone, present = whole[:-1], whole[-1], present[:-1].astype(np.int64)
    federation.require(everyone, "batch correction")
    _refuse_rare_groups(all_groups[1:, -1], groups[1:, -1], layout, federation)

    fates = last_site = np.zeros(len(detected), np.int64)
    if as_limma:
        fates, last_site = limma_choice(for_limma[0], for_limma[1], present)
    fates = withhold(fates, support.samples == 0, Fate.NO_VALUES)
    if not federation.pooled:
        fates = withhold(fates, support.sites < MIN_SITES, Fate.FEW_SITES)
        fates = withhold(fates, support.sites < layout.min_sites, Fate.FEWER_SITES_THAN_ASKED)
    fates = withhold(fates, ~federation.allows(support), Fate.FEW_SAMPLES)
    rare = (_too_few(all_groups, least) | _one_outside_a_site(codes))[:, :-1]
    fates = withhold(fates, rare[0], Fate.FEW_DETECTED)
    fates = withhold(fates, np.asarray(rare[1:].any(axis=0)), Fate.RARE_LEVEL)
    return Counts(support, everyone, present, fates, last_site)


def _too_few(counts: Array, least: int) -> Mask:
    return (counts > 0) & (counts < least)


def _site_code(counts: Array) -> Array:
    """0 for no values, 2 for one and 3 for more."""
    return np.asarray((counts > 0) * np.int16(2) + (counts > 1), np.int16)


def _one_outside_a_site(codes: Array) -> Mask:
    """Where just two sites have values, and one has a single value that the other can isolate."""
    return np.asarray((codes == 2 + 2) | (codes == 2 + 3))


def _group_sizes(batches: list[Batch], layout: Layout, least: int) -> Array:
    """For each column and feature, the values above and below the column's mean in their batch.

    For a level, those are the samples inside and outside it. A batch with only one of the two
    groups says nothing about the column's effect, so it must not make a rare level look common.
    """
    matrix = np.hstack([layout.matrix, layout.unmodelled_matrix])
    sizes = np.zeros((2, matrix.shape[1], len(batches[0].counts)), np.int32)
    if least == 1 or not matrix.size:
        return sizes
    for batch in batches:
        x = matrix[batch.rows] - matrix[batch.rows[0]]
        above = observed_sums((x > x.mean(axis=0)) * 1.0, batch.seen).astype(np.int32)
        below = batch.counts.astype(np.int32) - above
        sizes[0] += above * (below > 0)
        sizes[1] += below * (above > 0)
    return sizes


def _refuse_rare_groups(total: Array, own: Array, layout: Layout, federation: Federation) -> None:
    """This site can subtract its own samples from a group, and must not be left with one."""
    least, columns = federation.rules.min_samples, [*layout.columns, *layout.unmodelled]
    outside = total - own, least - 1, f" outside {federation.name}"
    for counts, needed, where in [(total, least, ""), outside]:
        if (rare := _too_few(counts, needed)).any():
            # A level's own samples come first, so the rare level is the one that is named.
            side, number = divmod(int(rare.argmax()), len(columns))
            few = f"Fewer than {needed} samples{where}"
            raise DisclosureError(_rare_group(columns[number], few, outside=bool(side)))


def _rare_group(column: Column, few: str, *, outside: bool) -> str:
    name = column.covariate.name
    if column.level is None:
        return (
            f"{few} stand apart from the rest of their batch in column '{name}', so its effect "
            "would open their values. Check the column for a mistyped value, or leave it out."
        )
    verb = "are compared with" if outside else "have"
    return (
        f"{few} {verb} level '{column.level}' of column '{name}' (at {listing(column.sites)}) in "
        "batches that hold more than one level, so its effect would open their values. Check the "
        "spelling, merge rare levels, or leave out those samples or the column."
    )
