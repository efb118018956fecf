"""From a site's table to the classes and features that forests are grown on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from unpooled.analyses import learning
from unpooled.analyses.classify.questions import thresholds
from unpooled.analyses.correct import BATCH_OPENINGS, read_design, remove_batch_effects
from unpooled.arrays import Integers, Matrix
from unpooled.data.table import Sheet, Table, fold
from unpooled.errors import DisclosureError, SharedInputError, listing
from unpooled.federation import Federation, Kind, Opening, Openings
from unpooled.settings.classify import Classify

OPENINGS: Openings = {
    **learning.OPENINGS,
    **BATCH_OPENINGS,
    "class_sizes": Opening(Kind.COUNTS, "How many of this site's samples are in each class."),
    "earlier_correction": Opening(
        Kind.COUNTS, "How many sites' input comes from `correct`, and from one that kept the label."
    ),
    "signed_features": Opening(
        Kind.COUNTS, "For each feature, how many sites have a negative value."
    ),
    "thresholds": Opening(
        Kind.AGREED, "The thresholds that trees choose from, set by each feature's mean and spread."
    ),
}


@dataclass(frozen=True)
class Labelled:
    """One site's input, and whether it comes from a `correct`, and from one that saw the label."""

    table: Table
    labels: list[str | None]
    corrected: bool
    label_was_kept: bool


@dataclass(frozen=True)
class Classes:
    """The label's levels, this site's samples' places among them, and each site's counts."""

    names: list[str]
    codes: Integers
    by_site: Integers


@dataclass(frozen=True)
class Features:
    """The features that trees may ask about. They are these `columns` of `values`."""

    names: list[str]
    values: Matrix
    columns: Integers
    spread: learning.Spread
    thresholds: Matrix
    has_gaps: bool
    cautions: tuple[str, ...]
    withheld: tuple[str, ...]


def read_labelled(
    table: Table, settings: Classify, corrections: Sequence[Mapping[str, Any]]
) -> Labelled:
    """Check a site's sheet offline. `corrections` are the settings of those that made the table."""
    sheet = table.samples
    sheet.complete(settings.label)
    read_design(sheet, batch=settings.batch)
    if settings.batch and fold(settings.batch) == fold(settings.label):
        raise SharedInputError(
            "--batch names the label, so correcting would remove what is to be learned. Name the "
            "column of batches."
        )
    kept = [column for earlier in corrections for column in earlier.get("keep", ())]
    label_was_kept = any(_tells_of(sheet, column, settings.label) for column in kept)
    labels = learning.read_label(sheet, settings.label)
    return Labelled(table, labels, bool(corrections), label_was_kept)


def _tells_of(sheet: Sheet, column: str, label: str) -> bool:
    """Whether a column is the label under any name, or a finer or coarser grouping of it."""
    if fold(column) == fold(label):
        return True
    if not sheet.has(column):
        return False
    first, second = sheet.text(column), sheet.text(label)
    levels = len(set(first)), len(set(second))
    pairs = len(set(zip(first, second, strict=True)))
    return min(levels) > 1 and pairs == max(levels) and 3 * pairs <= len(first)


def common_classes(data: Labelled, label: str, federation: Federation) -> Classes:
    """The classes of all sites, of which two must be large enough to learn."""
    names, codes = learning.common_levels(data.labels, federation)
    if len(names) < 2:
        raise SharedInputError(
            f"Column '{label}' is '{names[0]}' for every sample, and a classifier needs two "
            "classes or more. Choose another --label, or add samples of another class."
        )
    (sizes,) = federation.publish(class_sizes=np.bincount(codes, minlength=len(names)))
    by_site, least = np.stack(list(sizes.values())), federation.rules.min_samples
    if np.count_nonzero(by_site.sum(axis=0) >= least) < 2:
        small = [
            name for name, size in zip(names, by_site.sum(axis=0), strict=True) if size < least
        ]
        raise DisclosureError(
            f"Column '{label}' needs two classes of at least {least} samples, the fewest that the "
            f"disclosure rules allow in a leaf. Too small: {listing(small)}. Add samples."
        )
    return Classes(names, codes, by_site)


def usable_features(
    table: Table, samples: int, settings: Classify, federation: Federation
) -> Features:
    """Match the features and correct them if asked, then keep those that the rules allow.

    No label has a part in this, so it may use the samples that are later held out. Doing it for
    each fold instead would open the held-out site's means, as a difference.
    """
    table, cautions = learning.common_features(table, federation)
    values = table.values
    if settings.correct:
        values = remove_batch_effects(
            values, table.samples, federation, batch=settings.batch, weighted=True
        ).values
    support = learning.count_values(values, federation)
    _, overall = learning.centre(values, support, federation)
    columns, withheld = np.flatnonzero(overall.varies), learning.left_out(overall.unusable)
    if not columns.size:
        raise SharedInputError(f"No feature is left to learn from. Left out: {' '.join(withheld)}")
    spread = learning.Spread(overall.means[columns], overall.deviations[columns])
    (signed,) = federation.sum(signed_features=np.nanmin(values, axis=0, initial=0)[columns] < 0)
    cuts = federation.agree("thresholds", lambda: thresholds(spread, signed > 0))
    names = [table.features[column] for column in columns]
    has_gaps = bool((support.samples[columns] < samples).any())
    return Features(names, values, columns, spread, cuts, has_gaps, cautions, withheld)
