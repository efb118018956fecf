import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import subspace_angles

from tests.federation.harness import decomposed, planted
from unpooled.errors import DisclosureError, ProtocolError, SharedInputError
from unpooled.federation.crypto import solver
from unpooled.federation.crypto.ring_kernel import tiled_product


def sine(first, second):
    return np.sin(subspace_angles(first, second).max())


def gathered(trial, part):
    return np.concatenate([getattr(result, part) for result in trial.results.values()])


@given(st.integers(1, 9), st.integers(1, 140), st.integers(1, 600), st.integers(0, 99))
def test_ring_product_is_exact(rows, other_rows, inner, seed):
    rng = np.random.default_rng(seed)
    left, right = (rng.integers(0, 2**64, (n, inner), np.uint64) for n in (rows, other_rows))
    np.testing.assert_array_equal(tiled_product(left, right, lower=False), left @ right.T)
    np.testing.assert_array_equal(
        np.tril(tiled_product(right, right, lower=True)), np.tril(right @ right.T)
    )


@pytest.mark.parametrize(
    ("sites", "assistants"), [(1, []), (3, []), (3, ["dealer"]), (4, ["dealer", "idle"]), (7, [])]
)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_horizontal_solver_matches_lapack(sites, assistants, scale):
    matrix = planted() * scale
    _, values, right = np.linalg.svd(matrix, full_matrices=False)
    trial = decomposed(matrix, sites=sites, assistants=assistants)
    for result in trial.results.values():
        assert sine(result.loadings, right[:3].T) < 1e-6
        np.testing.assert_allclose(result.singular_values, values[:3], rtol=1e-6)
    scores = gathered(trial, "scores")
    np.testing.assert_allclose(abs(scores), abs(matrix @ right[:3].T), atol=1e-5 * scale)


@pytest.mark.parametrize(("sites", "assistants"), [(2, ["dealer"]), (3, []), (5, [])])
def test_vertical_solver_matches_lapack(sites, assistants):
    matrix = planted()
    _, _, right = np.linalg.svd(matrix, full_matrices=False)
    trial = decomposed(matrix, sites=sites, vertical=True, assistants=assistants)
    assert sine(gathered(trial, "loadings"), right[:3].T) < 1e-6
    for result in trial.results.values():
        np.testing.assert_allclose(abs(result.scores), abs(matrix @ right[:3].T), atol=1e-4)


@pytest.mark.parametrize("vertical", [False, True])
def test_a_dominant_donor_is_shrunk_as_in_the_pooled_run(vertical):
    matrix = planted(30)
    matrix[17] = np.random.default_rng(1).normal(0, 8, 200)
    matrix -= matrix.mean(axis=0)
    assert np.square(np.linalg.svd(matrix)[0][17, :3]).sum() > 0.9

    pooled = decomposed(matrix, sites=1).results["site_1"]
    shrunk = matrix * pooled.weights[:, None]
    left, _, right = np.linalg.svd(shrunk - shrunk.mean(axis=0), full_matrices=False)
    assert np.square(left[:, :3]).sum(axis=1).max() <= 0.5
    assert pooled.weights[17] < 0.5
    assert np.count_nonzero(pooled.weights < 1) >= 3

    trial = decomposed(matrix, vertical=vertical)
    loadings = gathered(trial, "loadings") if vertical else trial.results["site_2"].loadings
    assert sine(loadings, right[:3].T) < 1e-5
    scores = trial.results["site_2"].scores if vertical else gathered(trial, "scores")
    np.testing.assert_allclose(abs(scores), abs(matrix @ right[:3].T), atol=1e-3)


@pytest.mark.parametrize("vertical", [False, True])
@pytest.mark.parametrize(("donors", "rank", "size"), [(10, 1, 20), (30, 1, 100), (300, 1, 40)])
def test_a_lone_outlier_is_never_shrunk_alone(donors, rank, size, vertical):
    matrix = planted(donors, 60, rank)
    matrix[2] = np.random.default_rng(1).normal(0, size, 60)
    trial = decomposed(matrix - matrix.mean(axis=0), rank=rank, vertical=vertical)
    weights = trial.results["site_1"].weights if vertical else gathered(trial, "weights")
    assert weights.argmin() == 2
    assert np.count_nonzero(weights < weights.max()) >= 3


def spanned(profile, loadings):
    basis = np.linalg.qr(loadings)[0]
    return np.square(profile @ basis).sum() / np.square(profile).sum()


def test_an_outlier_does_not_come_back_through_the_mean():
    matrix = np.random.default_rng(0).normal(size=(30, 2000))
    matrix[4] *= 30
    matrix -= matrix.mean(axis=0)
    assert spanned(matrix[4], decomposed(matrix).results["site_3"].loadings) < 0.6


@pytest.mark.parametrize("seed", range(4))
def test_shrinking_ends_when_most_programs_are_noise_of_uneven_size(seed):
    rng = np.random.default_rng(seed)
    matrix = planted(40, 3000, seed=seed) + rng.normal(size=(40, 3000)) * rng.uniform(0, 2, (40, 1))
    result = decomposed(matrix - matrix.mean(axis=0), sites=1, rank=None).results["site_1"]
    assert result.loadings.shape[1] == 8
    assert result.passes > 1


def test_a_large_site_cannot_single_out_the_donors_of_small_ones():
    with pytest.raises(DisclosureError, match=r"only 6 donors are outside site_1.*at most 2"):
        decomposed(planted(50), sites=[44, 47], rank=10)
    result = decomposed(planted(50), sites=[44, 47], rank=None).results["site_2"]
    assert result.loadings.shape[1] == 2
    assert "The rank is 2 rather than 10" in result.cautions[0]


def test_a_matrix_large_enough_for_the_compiled_kernel():
    matrix = planted(200, 3000)
    right = np.linalg.svd(matrix, full_matrices=False)[2]
    assert sine(decomposed(matrix).results["site_3"].loadings, right[:3].T) < 1e-6


def test_rank_is_at_most_a_fifth_of_the_donors():
    with pytest.raises(DisclosureError, match="Ask for at most 2"):
        decomposed(planted(14), rank=3)


def test_a_column_that_two_donors_express_is_refused():
    matrix = planted()
    matrix[2:, 0] = 0
    with pytest.raises(DisclosureError, match="some of the genes"):
        decomposed(matrix)


def test_more_programs_than_the_data_hold_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(SharedInputError, match="only 2 programs"):
        decomposed(rng.normal(size=(60, 2)) @ rng.normal(size=(2, 50)), max_leverage=1)


@pytest.mark.parametrize("vertical", [False, True])
def test_a_wrong_answer_from_the_dealer_is_noticed(monkeypatch, vertical):
    right_answer = solver.leading_eigenvectors
    monkeypatch.setattr(solver, "leading_eigenvectors", lambda *given: right_answer(*given) + 1e-4)
    with pytest.raises(ProtocolError, match="accuracy check"):
        decomposed(planted(), vertical=vertical)
