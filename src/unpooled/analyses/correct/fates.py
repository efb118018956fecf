"""What becomes of a feature, and why."""

from enum import IntEnum

import numpy as np

from unpooled.arrays import Integers, Mask


class Fate(IntEnum):
    """The first three are corrected, and the rest withheld."""

    MEAN_LEVEL = 0
    BATCH_LEVEL = 1
    MEAN_INSTEAD = 2
    NO_VALUES = 3
    FEW_SITES = 4
    FEWER_SITES_THAN_ASKED = 5
    FEW_SAMPLES = 6
    FEW_DETECTED = 7
    RARE_LEVEL = 8
    LEVERAGE = 9
    CONFOUNDED = 10

    @property
    def status(self) -> str:
        return "corrected" if self < Fate.NO_VALUES else "withheld"

    @property
    def reason(self) -> str:
        return _REASONS[self]


_REASONS = {
    Fate.MEAN_LEVEL: "brought to the mean level of its batches",
    Fate.BATCH_LEVEL: "brought to one batch's level, as limma does when some batches lack it",
    Fate.MEAN_INSTEAD: "brought to the mean level, since limma's batch has too few values to open",
    Fate.NO_VALUES: "no sample has a value",
    Fate.FEW_SITES: "measured at fewer than three sites",
    Fate.FEWER_SITES_THAN_ASKED: "measured at fewer sites than min_clients asks for",
    Fate.FEW_SAMPLES: "measured in too few samples",
    Fate.FEW_DETECTED: "above zero in too few samples",
    Fate.RARE_LEVEL: "too few values in a group that a covariate compares",
    Fate.LEVERAGE: "one sample would decide a covariate's effect",
    Fate.CONFOUNDED: "a covariate cannot be told from batch on the samples that have a value",
}


def corrected(fates: Integers) -> Mask:
    """Which features are not withheld."""
    return fates < Fate.NO_VALUES


def withhold(fates: Integers, where: Mask, fate: Fate) -> Integers:
    """The fates with more features withheld. A feature keeps its first reason."""
    return np.where(where & corrected(fates), fate, fates)


def tally(fates: Integers) -> dict[Fate, int]:
    """How many features have each fate that occurs."""
    return {Fate(code): int(count) for code, count in enumerate(np.bincount(fates)) if count}


def withheld_sentences(fates: Integers) -> tuple[str, ...]:
    """A sentence for each reason why features were left uncorrected."""
    return tuple(
        f"{count:,} feature{' was' if count == 1 else 's were'} not corrected: {fate.reason}."
        for fate, count in tally(fates).items()
        if fate.status == "withheld"
    )
