"""What single members can learn from all that they receive."""

import numpy as np
import pytest
from scipy.stats import chisquare
from sklearn.metrics import roc_auc_score

from tests.federation.harness import arrays_in, decomposed, planted, total, trial
from unpooled.federation.crypto import shares, solver
from unpooled.federation.crypto.keystream import Keystream

UNIFORM = {
    "padded_rows",
    "gram_share",
    "pad_product",
    "rounding",
    "blinded_product",
    "rotated_gram",
    "rotated_vectors",
    "blurred_leverage",
    "own_vectors",
}


def looks_uniform(words):
    """Whether the top four bits are spread evenly, which those of small numbers are not."""
    top = words.ravel() >> (8 * words.itemsize - 4)
    return chisquare(np.bincount(top.astype(int), minlength=16)).pvalue > 1e-12


def received(view, name, sender=None):
    return [seen.value for seen in view if seen.name == name and sender in (None, seen.sender)]


def test_the_first_site_sees_only_noise_and_never_the_same_noise():
    def twice(values, federation):
        return total(values, federation), total(values, federation)

    parts = [np.ones(2000)] * 3
    words = [
        part["words"]
        for _ in range(2)
        for part in received(trial(twice, parts, record=True).views["site_1"], "values", "site_2")
    ]
    assert len(words) == 4
    assert all(looks_uniform(each) for each in words)
    assert all(looks_uniform(each - words[0]) for each in words[1:])


@pytest.mark.parametrize("vertical", [False, True])
def test_all_shares_that_a_member_receives_are_uniform(vertical):
    checked = set()
    for view in decomposed(planted(), vertical=vertical, record=True).views.values():
        for seen in view:
            for words in arrays_in(seen.value) if seen.name in UNIFORM else ():
                assert looks_uniform(words), seen.name
                checked.add(seen.name)
    assert checked >= UNIFORM - {"gram_share", "padded_rows", "blurred_leverage"}


def test_no_single_member_can_take_the_pad_off_another_sites_rows():
    matrix = planted()
    views = decomposed(matrix, sites=4, record=True).views
    (padded,) = received(views["site_1"], "padded_rows", "site_3")
    halves = [
        Keystream(received(views[holder], "dealt_seeds")[0][3]).words(padded.shape)
        for holder in ("site_1", "site_2")
    ]
    assert all(looks_uniform(padded + half) for half in halves)
    assert not received(views["site_4"], "padded_rows")  # the dealer knows the whole pad

    # Two holders together can, which shows that these are the right pads.
    rows = (padded + halves[0] + halves[1]).view(np.int64)
    assert np.corrcoef(rows.ravel(), matrix[30:45].ravel())[0, 1] > 0.9999


def test_a_site_learns_the_scores_of_its_own_donors_only():
    views = decomposed(planted(), sites=4, record=True).views
    for view in views.values():
        assert [share.shape for share in received(view, "own_vectors")] == [(15, 3)] * 2


def test_each_pass_has_fresh_pads_and_a_fresh_rotation():
    matrix = planted(30)
    matrix[25] *= 20
    view = decomposed(matrix, record=True).views["site_2"]
    first, second, *_ = received(view, "padded_rows", "site_3")
    assert looks_uniform(first - second)
    rotations = [rotation.ravel() for _, rotation in received(view, "rotation")]
    assert abs(np.corrcoef(rotations[0], rotations[1])[0, 1]) < 0.25


def test_vertical_sites_get_eigenvectors_from_the_last_pass_only():
    matrix = planted(30)
    matrix[25] = np.random.default_rng(1).normal(0, 8, 200)
    trial = decomposed(matrix - matrix.mean(axis=0), vertical=True, record=True)
    passes = trial.results["site_1"].passes
    assert passes > 2
    for view in trial.views.values():
        assert len(received(view, "own_vectors")) == 2
        flagged = [list(np.flatnonzero(rows)) for rows in received(view, "dominant_rows")]
        assert (len(flagged), flagged[-1]) == (passes, [])
        assert 25 in flagged[0]
        assert all(len(rows) >= 3 for rows in flagged[:-1])


def test_the_dealer_learns_the_eigenvalues_but_not_the_gram_matrix():
    matrix = planted()
    gram = matrix @ matrix.T
    view = decomposed(matrix, assistants=["dealer"], record=True).views["dealer"]
    assert {seen.name for seen in view} == {
        "solver_size",
        "solver_request",
        "rotated_gram",
        "finished",
    }
    rotated = solver._unpack(sum(received(view, "rotated_gram")), 60).view(np.int64).astype(float)
    np.testing.assert_allclose(
        np.linalg.eigvalsh(rotated / np.trace(rotated)),
        np.linalg.eigvalsh(gram / np.trace(gram)),
        atol=1e-7,
    )
    off_diagonal = np.triu_indices(60, 1)
    assert abs(np.corrcoef(rotated[off_diagonal], gram[off_diagonal])[0, 1]) < 0.5


def dealers_guess(matrix):
    """The dealer's estimate of the leading eigenvector, from one solve of a rank-one matrix.

    It sees QGQ' + EQ', where E is the rounding error of QG, and E follows the low bits of the
    numbers that it dealt. What is left after the leading eigenpair (l, v) is linear in Q, so
    correlating it with those bits estimates Q, and Q'v is the eigenvector.
    """
    size = len(matrix)
    views = decomposed(
        matrix, sites=2, vertical=True, rank=1, assistants=["dealer"], record=True
    ).views
    seeds = [received(views[holder], "dealt_seeds")[0][0] for holder in ("site_1", "site_2")]
    dealt = sum(Keystream(seed).words((size, size)) for seed in seeds)
    errors = dealt % 2**shares.DROPPED_BITS / 2**shares.DROPPED_BITS - 0.5
    rotated = solver._unpack(sum(received(views["dealer"], "rotated_gram")), size).view(np.int64)
    values, vectors = np.linalg.eigh(rotated)
    leading = vectors[:, -1]
    rest = rotated - values[-1] * np.outer(leading, leading)
    return errors.T @ np.tril(rest) @ leading


def rounding_attack_auc():
    cases = np.arange(160) % 2
    matrix = np.outer(cases - 0.5, [1.0, 1.0])
    guesses = np.array([dealers_guess(matrix) for _ in range(120)])
    auc = roc_auc_score(cases, np.linalg.svd(guesses, full_matrices=False)[2][0])
    return max(auc, 1 - auc)


def test_rounding_noise_tells_the_dealer_nothing():
    # At chance the AUC has a deviation of 0.046, so this bound is over five of them away.
    assert rounding_attack_auc() < 0.75


def test_without_the_shuffle_rounding_noise_would_tell_cases_from_controls(monkeypatch):
    monkeypatch.setattr(Keystream, "permutation", lambda self, length: np.arange(length))
    assert rounding_attack_auc() > 0.8
