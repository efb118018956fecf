"""The attacks, on releases made here with NumPy. Theory says how well they can do."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from unpooled.analyses.audit import attacks
from unpooled.analyses.audit.reference import Knowledge
from unpooled.analyses.programs.signature import strongest_signs

MEMBERS, REFERENCE = 200, 400


def people(seed, effects):
    """Members, outsiders, another cohort, and what the attacker knows."""
    rng = np.random.default_rng(seed)
    profiles = rng.normal(size=(3 * MEMBERS + REFERENCE, len(effects))) @ effects
    profiles += rng.normal(size=profiles.shape) + 5
    targets, reference = np.arange(2 * MEMBERS), np.arange(3 * MEMBERS, len(profiles))
    other = profiles[2 * MEMBERS : 3 * MEMBERS]
    return profiles[:MEMBERS], other, Knowledge.of(profiles, targets, reference)


def auc(scores):
    return roc_auc_score(np.arange(2 * MEMBERS) < MEMBERS, scores)


def dense(programs, columns, spread=0.5):
    return np.random.default_rng(9).normal(0, spread, (programs, columns))


def directions(cohort, rank):
    _, values, axes = np.linalg.svd(cohort - cohort.mean(axis=0), full_matrices=False)
    return axes[:rank].T * values[:rank]


def test_left_out_donors_are_those_of_a_ridge_regression_without_them():
    profiles = np.random.default_rng(0).normal(3, 1, (7, 30))
    knowledge = Knowledge.of(profiles, np.array([0]), np.arange(1, 7))
    first, *others = knowledge.reference
    centre = np.mean(others, axis=0)
    ridge = Ridge(np.square(knowledge.reference).sum() / 30, fit_intercept=False)
    expected = (
        first - centre - ridge.fit((others - centre).T, first - centre).predict((others - centre).T)
    )
    np.testing.assert_allclose(knowledge.left_out[0], expected, atol=1e-9)


def test_attacks_on_means_reach_the_power_of_the_likelihood_ratio_test():
    columns = 300
    best = norm.cdf(np.sqrt(columns / MEMBERS / (1 + MEMBERS / REFERENCE) / 2))
    found = []
    for seed in range(4):
        members, _, knowledge = people(seed, np.zeros((1, columns)))
        found.append(auc(attacks.projection_on_mean(knowledge, members.mean(axis=0))))
    assert np.mean(found) == pytest.approx(best, abs=0.03)


def test_a_reference_sees_through_the_programs_that_hide_a_member_in_the_means():
    members, other, knowledge = people(0, dense(3, 2000))
    assert auc(attacks.projection_on_mean(knowledge, members.mean(axis=0))) < 0.8
    assert auc(attacks.calibrated_on_mean(knowledge, members.mean(axis=0))) > 0.93
    assert auc(attacks.calibrated_on_mean(knowledge, other.mean(axis=0))) == pytest.approx(
        0.5, abs=0.08
    )


def test_a_reference_strengthens_the_attack_on_loadings():
    members, other, knowledge = people(1, dense(3, 2000))
    assert auc(attacks.projection(knowledge.targets, directions(members, 3))) < 0.65
    assert auc(attacks.calibrated_on_directions(knowledge, directions(members, 3))) > 0.95
    control = attacks.calibrated_on_directions(knowledge, directions(other, 3))
    assert auc(control) == pytest.approx(0.5, abs=0.08)


def test_borderline_genes_give_away_as_much_as_the_signature_rule_supposes():
    found, controls, supposed = [], [], []
    for seed in range(5):
        members, other, knowledge = people(seed, dense(1, 2000))
        loadings = directions(members, 1)  # their standard error is 1
        signs = strongest_signs(loadings, 300)
        borderline = np.sum(np.abs(np.abs(loadings) - np.abs(loadings[signs != 0]).min()) < 1)
        information = 0.9 * borderline / MEMBERS / (1 + MEMBERS / REFERENCE)
        # One program: the information grows with the square of a donor's score.
        supposed.append(
            norm.cdf(np.abs(norm.ppf(np.arange(0.5, 99) / 99)) * np.sqrt(information / 2)).mean()
        )
        found.append(auc(attacks.borderline_genes(knowledge, signs, MEMBERS, 1)))
        unrelated = strongest_signs(directions(other, 1), 300)
        controls.append(auc(attacks.borderline_genes(knowledge, unrelated, MEMBERS, 1)))
    assert np.mean(supposed) > 0.64
    assert np.mean(found) == pytest.approx(np.mean(supposed), abs=0.04)
    assert np.mean(controls) == pytest.approx(0.5, abs=0.04)


def test_matching_finds_released_rows_in_any_order():
    rows = np.random.default_rng(0).normal(size=(2 * MEMBERS, 2))
    assert auc(attacks.matching(rows, rows[:MEMBERS][::-1])) == 1
