"""What clustering and classification begin with: common features, their spread, and a label."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.data.names import feature_catalogue, match_features, unify_levels
from unpooled.data.table import Sheet, Table, fold
from unpooled.errors import InputError
from unpooled.federation import Federation, Kind, Opening, Openings, Support

OPENINGS: Openings = {
    "features": Opening(Kind.NAMES, "The ids of the features that this site measured."),
    "label_levels": Opening(
        Kind.NAMES, "The names of this site's groups in the label, such as 'case' and 'control'."
    ),
    "feature_counts": Opening(
        Kind.COUNTS, "For each feature, how many samples and sites have a value."
    ),
    "detected_counts": Opening(
        Kind.COUNTS,
        "For each feature, how many samples and sites have a value other than zero or the "
        "detection limit. Each site stops counting at the minimum that the rules ask for.",
    ),
    "feature_sums": Opening(Kind.MEASUREMENTS, "Each feature's sum over the samples of all sites."),
    "feature_squares": Opening(
        Kind.MEASUREMENTS, "Each feature's variance over the samples of all sites."
    ),
}

REASONS = {
    "missing": "some samples have no value",
    "scarce": "too few samples or sites have a value above zero or the detection limit",
    "constant": "all values are equal",
}

_FEW_LEVELS = 5
_MOST_LEVELS = 100
# A deviation this far below the mean is rounding error.
_CONSTANT = 1e-12


@dataclass(frozen=True)
class Spread:
    """Each feature's mean and standard deviation over all sites; NaN where they are withheld."""

    means: Vector
    deviations: Vector

    @property
    def varies(self) -> Mask:
        """Which features are neither withheld nor constant."""
        return self.deviations > _CONSTANT * np.abs(self.means)

    @property
    def unusable(self) -> dict[str, int]:
        """How many features are withheld or constant, by their key in `REASONS`."""
        scarce = int(np.isnan(self.means).sum())
        return {"scarce": scarce, "constant": int((~self.varies).sum()) - scarce}


def common_features(table: Table, federation: Federation) -> tuple[Table, tuple[str, ...]]:
    """The table with every site's features in order of id, and notes on how ids were matched."""
    (catalogues,) = federation.catalogue(features=feature_catalogue(table))
    match = match_features(catalogues)
    features = sorted(set().union(*match.ids.values()))
    values = in_order(table.values, match.ids[federation.name], features)
    return replace(table, values=values, features=features, aliases={}), match.notes


def in_order(values: Matrix, own: list[str], wanted: list[str]) -> Matrix:
    """The wanted columns of values whose columns are `own`, with NaN for those that are absent."""
    if own == wanted:
        return values
    position = {feature: column for column, feature in enumerate(own)}
    columns = np.array([position.get(feature, -1) for feature in wanted], np.int64)
    ordered = values.take(columns, axis=1)
    ordered[:, columns < 0] = np.nan
    return ordered


def count_values(values: Matrix, federation: Federation) -> Support:
    """How many samples and sites have a value of each feature."""
    return federation.count(feature_counts=len(values) - np.isnan(values).sum(axis=0))[0]


def centre(values: Matrix, support: Support, federation: Federation) -> tuple[Matrix, Spread]:
    """The values less their means over all sites, with zeros for gaps, and their spread."""
    gaps = np.isnan(values)
    centred = np.where(gaps, 0, values) if (gappy := gaps.any()) else values.copy()
    samples = np.maximum(support.samples, 1)
    support = _detected(values, gaps, support, federation)
    (sums,) = federation.sum(feature_sums=support.backs(centred.sum(axis=0)))
    centred -= sums / samples
    if gappy:
        centred[gaps] = 0
    own = np.einsum("ij,ij->j", centred, centred)
    (squares,) = federation.sum(feature_squares=support.backs(own))
    return centred, Spread(sums / samples, np.sqrt(squares / samples))


def _detected(values: Matrix, gaps: Mask, support: Support, federation: Federation) -> Support:
    """What each feature's sums really rest on: with one value among zeros, they are that value.

    A site's lowest value of a feature counts as zero if it repeats. A feature with no other
    values is constant, and keeps its support.
    """
    seen = len(values) - gaps.sum(axis=0, dtype=np.int32)
    lowest = (values == np.fmin.reduce(values)).sum(axis=0, dtype=np.int32)
    blank = np.maximum((values == 0).sum(axis=0, dtype=np.int32), lowest * (lowest > 1))
    own = np.minimum(seen - blank, federation.rules.min_samples)
    (detected,) = federation.count(detected_counts=own)
    some = detected.samples > 0
    return Support(
        np.where(some, detected.samples, support.samples),
        np.where(some, detected.sites, support.sites),
    )


def left_out(counts: Mapping[str, int]) -> tuple[str, ...]:
    """A sentence for each of the `REASONS` that applies to some features."""
    return tuple(
        f"{count:,} {'feature' if count == 1 else 'features'} for which {REASONS[reason]}."
        for reason, count in counts.items()
        if count
    )


def read_label(sheet: Sheet, column: str) -> list[str | None]:
    """A label's entries. The other sites will see its levels, so ids and measures are refused."""
    entries = [entry and level_name(entry) for entry in sheet.text(column)]
    given = [fold(entry) for entry in entries if entry]
    if (levels := len(set(given))) > min(max(_FEW_LEVELS, len(given) / 2), _MOST_LEVELS):
        raise InputError(
            f"{sheet.source}: column '{column}' has {levels:,} different values for "
            f"{len(given):,} samples, so it holds ids or measurements. Give --label a column of "
            "groups, such as case and control."
        )
    return entries


def level_name(entry: str) -> str:
    """A level as written, except that 1.0, from a spreadsheet at one site, is another's 1."""
    whole, point, decimals = entry.partition(".")
    return whole if point and whole.lstrip("-").isdigit() and not decimals.strip("0") else entry


def common_levels(entries: list[str | None], federation: Federation) -> tuple[list[str], Integers]:
    """A label's levels at all sites, and each sample's place among them, or -1 for a gap."""
    (catalogues,) = federation.catalogue(label_levels=sorted({e for e in entries if e}))
    common = unify_levels(catalogues)
    levels = sorted(set(common.values()), key=fold)
    return levels, np.array([levels.index(common[e]) if e else -1 for e in entries], np.int64)
