"""From the scores of one attack over repeated splits to an AUC with an interval."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Integers, Vector

# A false-positive rate of 1% cannot be told from 0 with fewer people who took no part.
OUTSIDERS_FOR_RATE = 100
_Z = 1.96


@dataclass(frozen=True)
class Guesses:
    """One attack's scores in one split, for the members and then the outsiders."""

    members: Integers
    outsiders: Integers
    scores: Vector

    @property
    def groups(self) -> tuple[Vector, Vector]:
        return self.scores[: len(self.members)], self.scores[len(self.members) :]


@dataclass(frozen=True)
class Evidence:
    """The mean AUC, its 95% interval, and the members found at 1% false alarms (or NaN)."""

    auc: float
    low: float
    high: float
    true_positive_rate: float


def weigh(splits: Sequence[Guesses]) -> Evidence:
    """Sum up an attack. The splits share donors, so they are not independent trials.

    The variance is that of DeLong et al., with each donor's terms added over all splits before
    they are squared, plus the variance between splits. Wilson's interval keeps the result from
    being certain when an attack happens to be perfect on a few donors.
    """
    donors = np.unique(np.concatenate([np.r_[s.members, s.outsiders] for s in splits]))
    influence, aucs = np.zeros(donors[-1] + 1), []
    for split in splits:
        inside, outside = split.groups
        wins, losses = _share_below(inside, outside), 1 - _share_below(outside, inside)
        aucs.append(wins.mean())
        influence[split.members] += (wins - aucs[-1]) / len(wins)
        influence[split.outsiders] += (losses - aucs[-1]) / len(losses)
    auc = float(np.mean(aucs))
    between = np.var(aucs, ddof=1) / len(aucs) if len(aucs) > 1 else 0
    variance = np.square(influence / len(splits)).sum() + between
    trials = (auc * (1 - auc) + 1 / len(donors)) / (variance + 1 / len(donors) ** 2)
    return Evidence(auc, *_wilson(auc, trials), _found_at_one_percent(splits))


def _share_below(values: Vector, others: Vector) -> Vector:
    """The share of the others that each value exceeds. A tie counts half."""
    ordered = np.sort(others)
    places = np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")
    return places / (2 * len(others))


def _wilson(share: float, trials: float) -> tuple[float, float]:
    prior = _Z**2 / trials
    reach = np.sqrt(prior * share * (1 - share) + prior**2 / 4)
    low, high = ((share + prior / 2 + side) / (1 + prior) for side in (-reach, reach))
    return float(np.clip(low, 0, share)), float(np.clip(high, share, 1))


def _found_at_one_percent(splits: Sequence[Guesses]) -> float:
    if len(np.unique(np.concatenate([split.outsiders for split in splits]))) < OUTSIDERS_FOR_RATE:
        return np.nan
    inside, outside = map(np.concatenate, zip(*(split.groups for split in splits), strict=True))
    return float(np.mean(inside > np.quantile(outside, 0.99, method="higher")))
