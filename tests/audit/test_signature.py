import numpy as np
import pytest

from unpooled.analyses.programs.signature import signature, strongest_signs


def fitted(effects, donors, rank, seed=0):
    """The signature's arguments, from an SVD of scores @ effects plus unit noise."""
    rng = np.random.default_rng(seed)
    matrix = rng.normal(size=(donors, len(effects))) @ effects
    matrix += rng.normal(size=matrix.shape)
    matrix -= matrix.mean(axis=0)
    _, values, axes = np.linalg.svd(matrix, full_matrices=False)
    covariance = np.diag(values[:rank] ** 2 / (donors - 1))
    return axes[:rank].T, covariance, matrix.var(axis=0, ddof=1), donors


def sparse(strength=2.0):
    effects = np.zeros((1, 1500))
    effects[0, :60] = strength * np.resize([1, -1], 60)
    return effects


def test_a_clear_program_is_listed_whole_and_programs_of_noise_not_at_all():
    signs = signature(*fitted(sparse(), 150, 5))
    np.testing.assert_array_equal(signs[:, 0] * signs[0, 0], np.sign(sparse()[0]))
    assert not signs[:, 1:].any()


@pytest.mark.parametrize("donors", [5, 20, 200])
def test_pure_noise_has_no_signature(donors):
    for seed in range(5):
        assert not signature(*fitted(sparse(0), donors, min(donors // 5, 10), seed)).any()


def test_a_dense_program_lists_its_strongest_genes_and_more_with_more_donors():
    effects = np.random.default_rng(1).normal(0, 0.7, (1, 600))
    sizes = []
    for donors in (20, 100, 500):
        loadings, *rest = fitted(effects, donors, 1)
        signs = signature(loadings, *rest)
        listed = signs != 0
        assert np.abs(loadings[listed]).min(initial=1) > np.abs(loadings[~listed]).max()
        np.testing.assert_array_equal(signs[listed], np.sign(loadings[listed]))
        sizes.append(listed.sum())
    assert sizes[0] <= 3
    assert sizes[0] < sizes[1] < sizes[2]


def test_the_signature_does_not_depend_on_units():
    loadings, covariance, variances, donors = fitted(sparse(1), 80, 3)
    signs = signature(loadings, covariance, variances, donors)
    assert signs.any()
    np.testing.assert_array_equal(
        signature(loadings, covariance * 1e-12, variances * 1e-12, donors), signs
    )


def test_each_program_may_have_its_own_length():
    loadings = np.array([[0.1, -0.9], [-0.5, 0.2], [0.3, 0.0]])
    assert strongest_signs(loadings, np.array([2, 1])).tolist() == [[0, -1], [-1, 0], [1, 0]]
