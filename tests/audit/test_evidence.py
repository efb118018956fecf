import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score
from statsmodels.stats.proportion import proportion_confint

from unpooled.analyses.audit.evidence import Guesses, weigh


def splits(rng, donors, count, score):
    for _ in range(count):
        members, outsiders, _ = np.split(
            rng.permutation(donors), [2 * donors // 5, 3 * donors // 5]
        )
        yield Guesses(members, outsiders, np.r_[score(members, True), score(outsiders, False)])


def test_the_auc_is_the_mean_of_scikit_learns_with_ties():
    rng = np.random.default_rng(0)
    made = list(splits(rng, 50, 4, lambda who, inside: rng.integers(4, size=len(who)) + inside))
    expected = [roc_auc_score(np.arange(30) < 20, split.scores) for split in made]
    assert weigh(made).auc == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("donors", [20, 100])
def test_the_interval_covers_the_truth_although_splits_share_their_donors(donors):
    """Some people stand out as members in every split and others never do."""
    rng = np.random.default_rng(1)
    truth = norm.cdf(1 / np.sqrt(1.5**2 + 2))

    def audit():
        exposure = rng.normal(1, 1.5, donors)

        def score(who, inside):
            return exposure[who] * inside + rng.normal(size=len(who))

        return weigh(list(splits(rng, donors, 20, score)))

    found = [audit() for _ in range(200)]
    assert np.mean([each.low <= truth <= each.high for each in found]) >= 0.93
    needed = 2 * 1.96 * np.std([each.auc for each in found])
    assert np.mean([each.high - each.low for each in found]) < 1.7 * needed


def test_repeating_a_split_does_not_narrow_the_interval():
    rng = np.random.default_rng(2)
    (split,) = splits(rng, 50, 1, lambda who, inside: rng.normal(inside, 1, len(who)))
    assert weigh([split] * 50).low == pytest.approx(weigh([split]).low)


def test_a_perfect_attack_counts_as_one_success_for_each_donor():
    made = splits(np.random.default_rng(3), 20, 30, lambda who, inside: np.full(len(who), inside))
    found = weigh(list(made))
    assert (found.auc, found.high) == (1, 1)
    assert found.low == pytest.approx(proportion_confint(20, 20, method="wilson")[0], abs=1e-4)


def test_the_true_positive_rate_needs_a_hundred_different_outsiders():
    rng = np.random.default_rng(4)

    def rate(donors, count):
        made = splits(rng, donors, count, lambda who, inside: rng.normal(2 * inside, 1, len(who)))
        return weigh(list(made)).true_positive_rate

    assert np.isnan(rate(99, 200))
    assert rate(5000, 20) == pytest.approx(norm.sf(norm.isf(0.01) - 2), abs=0.03)
