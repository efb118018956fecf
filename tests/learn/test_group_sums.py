"""No combination of opened group sums gives away a sample or a site."""

from itertools import combinations

import numpy as np
import pytest
from scipy.linalg import orth

from tests.learn.cohorts import blobs, dealt, recorded, z_scores
from unpooled.data.simulate import pool, simulate_bulk
from unpooled.federation import Rules, groups
from unpooled.federation.groups import GroupSums
from unpooled.federation.link import Terms
from unpooled.federation.trial import run_trial
from unpooled.settings import Cluster

VALUES = np.random.default_rng(0).normal(size=(60, 4))


def opened(*requests, sites=3, min_samples=3):
    """Ask for one group after another. Sample i lives at site i % sites."""
    members = np.array([np.isin(np.arange(60), list(request)) for request in requests])

    def ask(site, federation):
        sums = GroupSums(VALUES[site::sites], federation)
        return np.concatenate([sums.means(row[None, site::sites])[0] for row in members])

    terms = Terms("test", groups.OPENINGS, Rules(min_samples))
    means = run_trial(ask, {f"site_{n}": n for n in range(sites)}, terms).results["site_0"]
    allowed = ~np.isnan(means[:, 0])
    for mean, row in zip(means[allowed], members[allowed], strict=True):
        np.testing.assert_allclose(mean, VALUES[row].mean(axis=0))
    return allowed.tolist()


@pytest.mark.parametrize("sites", [1, 3])
def test_a_group_that_differs_by_one_or_two_samples_waits(sites):
    sizes = [30, 31, 32, 39, 30]
    assert opened(*map(range, sizes), sites=sites) == [True, False, False, True, True]


def test_the_complement_of_a_group_counts_too():
    assert opened(range(59), range(58), range(57)) == [False, False, True]


def test_three_groups_that_differ_widely_in_pairs_cannot_isolate_a_sample():
    assert opened(range(15), range(15, 30), range(31)) == [True, True, False]


def test_a_stricter_site_widens_the_gap():
    assert opened(range(30), range(36), range(42), min_samples=10) == [True, False, True]


def test_a_site_cannot_subtract_its_own_samples_to_reach_another():
    mostly_one_site = [*range(30), 30, 33, 36, 39, 31]
    assert opened(range(30), mostly_one_site, sites=1) == [True, True]
    assert opened(range(30), mostly_one_site) == [True, False]


def test_no_combination_is_one_or_two_sites_alone():
    two_of_five = [row for row in range(60) if row % 5 < 2]
    the_other_three = set(range(60)) - set(two_of_five)
    assert opened(two_of_five, the_other_three, sites=5) == [False, False]
    assert opened(range(30), [*range(30), 30, 33, 36, 31, 34, 37]) == [True, False]


def test_a_site_with_a_few_strays_is_still_that_site():
    assert opened([*range(0, 60, 3), 1, 2]) == [False]


def span_of_opened_sums(sites, k, seed=0):
    """An orthonormal basis, as weights on the samples, of all that a site was sent."""
    trial = recorded(sites, Cluster(k=k, seed=seed, starts=10))
    view = trial.views[list(sites)[-1]]
    sums = np.concatenate([seen.value for seen in view if seen.name == "group_sums"])
    scores = z_scores(pool(sites.values()).values)
    # There are more features than samples, so a sum tells which samples are in it.
    weights = sums @ np.linalg.pinv(scores, rcond=1e-9)
    np.testing.assert_allclose(weights @ scores, sums, atol=1e-8)
    return orth(np.vstack([np.ones(len(scores)), weights]).T, rcond=1e-8)


def leverages(basis):
    """1 for a sample whose profile is a combination of the sums."""
    return np.square(orth(basis, rcond=1e-8)).sum(axis=1)


@pytest.mark.parametrize(("k", "count", "seed"), [(2, 3, 0), (3, 3, 1), (3, 5, 2), (4, 4, 3)])
def test_no_combination_of_all_opened_sums_recovers_a_sample(k, count, seed):
    sites = dealt(blobs(80, 100, k, 0.25, seed), count)
    basis = span_of_opened_sums(sites, k, seed)
    homes = np.repeat(range(count), [len(table.values) for table in sites.values()])
    assert basis.shape[1] > k
    assert leverages(basis).max() < 0.5
    for curious in range(count):
        assert leverages(basis[homes != curious]).max() < 0.5 + 1e-6
    for pair in combinations(range(count), 2):
        assert np.linalg.matrix_rank(basis[~np.isin(homes, pair)], 1e-8) == basis.shape[1]


def test_without_the_rule_the_same_attack_recovers_samples(monkeypatch):
    monkeypatch.setattr(GroupSums, "_vote", lambda *_: (False, False))
    basis = span_of_opened_sums(dealt(blobs(80, 100, 3, 0.25, 1)), 3)
    assert leverages(basis).max() == pytest.approx(1)


@pytest.mark.parametrize(("count", "k"), [(3, 3), (5, 2)])
def test_clusters_that_are_sites_do_not_open_a_sites_mean(count, k):
    sites = simulate_bulk(20 * count, 150, sites=count).sites
    basis = span_of_opened_sums(sites, k)
    for site in np.repeat(np.eye(count), 20, axis=1):
        site -= site.mean()
        assert np.square(site @ basis).sum() / (site @ site) < 0.75
