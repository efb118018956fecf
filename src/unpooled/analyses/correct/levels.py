"""The common level t to which a feature's batches are brought.

It is the mean of the batches' levels. limma departs from that when some batches lack a feature,
since it drops dependent columns from left to right. With L the last batch that has the feature,
the final batch apart, limma's t is the level of L if the final batch or one before L lacks it.
"""

from collections.abc import Sequence

import numpy as np

from unpooled.analyses.correct.batches import Batch
from unpooled.analyses.correct.fates import Fate, corrected
from unpooled.analyses.correct.layout import Layout
from unpooled.arrays import Array, Integers, Vector
from unpooled.federation import Federation, Support

# Each site has two bits in a word of `batch_holders`, which leaves room for a sum's carries.
_SITES_PER_WORD = 24


def limma_counts(batches: list[Batch], layout: Layout, federation: Federation) -> dict[str, Array]:
    """This site's part of the sums from which `limma_choice` finds L."""
    least, features = federation.rules.min_samples, len(batches[0].means)
    places = np.zeros((2, features), np.int32)
    mark = np.zeros(features, np.int64)
    for place, batch in enumerate(_before_final(batches, layout), layout.place.first_batch):
        places[0] += place * batch.has
        may_open = (batch.counts[:-1] >= least) & (
            (batch.off_floor >= least) | (batch.off_floor == 0)
        )
        mark = np.where(batch.has, 1 + may_open, mark)
    if layout.place.has_final:
        places[1] = batches[-1].has
    holders = np.zeros((-(-len(federation.sites) // _SITES_PER_WORD), features), np.int64)
    word, slot = divmod(layout.place.rank, _SITES_PER_WORD)
    holders[word] = mark << 2 * slot
    return {"batch_places": places, "batch_holders": holders}


def limma_choice(places: Array, holders: Array, batches: Integers) -> tuple[Integers, Integers]:
    """Each feature's kind of level, and the rank of the site that has its batch L."""
    place_sum, in_final = places
    earlier = batches - in_final
    # The places of k batches add up to 0 + 1 + ... + (k - 1) only if they are the first k.
    single = (batches > 0) & ((in_final == 0) | (place_sum != earlier * (earlier - 1) // 2))
    top_bit = np.zeros(len(batches), np.int64)
    for number, word in enumerate(holders):
        top_bit = np.where(word > 0, np.frexp(word)[1] - 1 + 2 * _SITES_PER_WORD * number, top_bit)
    last_site, may_open = top_bit >> 1, top_bit & 1
    fates = np.where(may_open, Fate.BATCH_LEVEL, Fate.MEAN_INSTEAD)
    return np.where(single, fates, Fate.MEAN_LEVEL), last_site


def common_level(
    batches: list[Batch],
    levels: Sequence[Vector],
    shares: Sequence[Vector],
    layout: Layout,
    federation: Federation,
    *,
    fates: Integers,
    support: Support,
    last_site: Integers,
) -> Vector:
    """Each feature's t from the batches' levels and shares of the mean; NaN where withheld.

    A feature opens the mean or one batch's level, never both: they would give away a third.
    """
    single = fates == Fate.BATCH_LEVEL
    averaged = corrected(fates) & ~single
    total, last = np.zeros(len(fates)), np.zeros(len(fates))
    for level, share in zip(levels, shares, strict=True):
        total += level * share
    for batch, level in zip(_before_final(batches, layout), levels, strict=False):
        last = np.where(batch.has, level, last)
    common = np.full(len(fates), np.nan)
    common[averaged], common[single] = federation.sum(
        batch_mean_level=support[averaged].backs(total[averaged]),
        batch_single_level=support[single].backs((last * (last_site == layout.place.rank))[single]),
    )
    return common


def _before_final(batches: list[Batch], layout: Layout) -> list[Batch]:
    return batches[:-1] if layout.place.has_final else batches
