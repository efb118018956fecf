from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ortho_group, rankdata
from statsmodels.multivariate.factor_rotation import rotate_factors
from statsmodels.stats.multitest import multipletests

import unpooled
from unpooled.analyses.programs.scaling import dispersions
from unpooled.analyses.ranking import placements
from unpooled.data.simulate import deal
from unpooled.data.simulate.sites import numbered, sheet_of
from unpooled.data.table import Table
from unpooled.stats.multiple import false_discovery_rates
from unpooled.stats.rotation import independent_components, varimax
from unpooled.stats.tmm import log_tmm_factors

EDGER = Path(__file__).parent / "edger"


def test_tmm_factors_equal_edger():
    counts = np.loadtxt(EDGER / "counts.tsv")
    libraries = counts.sum(axis=1)
    reference = (counts / libraries[:, None]).mean(axis=0)
    logs = log_tmm_factors(counts, libraries, reference, libraries.mean())
    assert np.exp(logs - logs.mean()) == pytest.approx(np.loadtxt(EDGER / "factors.txt"), rel=1e-12)


def test_sites_normalise_with_edgers_factors():
    counts = np.loadtxt(EDGER / "counts.tsv")
    donors = numbered("donor", len(counts))
    table = Table(
        counts,
        numbered("gene", counts.shape[1]),
        sheet_of(donors, donor=donors, cell_type=["T"] * 8),
    )
    result = unpooled.programs(deal(table, list("aaabbbcc")), genes="all", max_leverage=1)
    (panel,) = result.model["panels"]
    libraries = counts.sum(axis=1) * np.loadtxt(EDGER / "factors.txt")
    expected = np.log1p(1e4 * counts / libraries[:, None]).mean(axis=0)[panel["genes"]]
    assert panel["mean"] == pytest.approx(expected, rel=1e-12)


def test_tied_genes_are_trimmed_by_their_mean_rank():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.5, (200, 40)).astype(float)
    counts[0], counts[1, 1:] = 0, 0
    reference = rng.choice([1 / 64, 1 / 32], 40)
    libraries = np.maximum(counts.sum(axis=1), 1)
    factors = log_tmm_factors(counts, libraries, reference, 100)
    for row, library, factor in zip(counts, libraries, factors, strict=True):
        count, share = row[row > 0], reference[row > 0]
        kept = np.ones(len(count), bool)
        for key, trim in ((count / share, 0.3), (count * share, 0.05)):
            cut = int(len(count) * trim)
            kept &= (rankdata(key) >= cut + 1) & (rankdata(key) <= len(count) - cut)
        weights = 1 / (1 / count - 1 / library + (1 - share) / (100 * share))
        logs = np.log(count / library / share)
        assert factor == pytest.approx(
            np.average(logs[kept], weights=weights[kept]) if kept.any() else 0
        )


def sparse_and_mixed(size):
    rng = np.random.default_rng(size)
    sparse = np.linalg.qr(rng.normal(size=(2000, size)) * (rng.random((2000, size)) < 0.05))[0]
    return sparse, sparse @ ortho_group.rvs(size, random_state=1)


@pytest.mark.parametrize("size", [2, 5])
def test_varimax_equals_statsmodels(size):
    _, mixed = sparse_and_mixed(size)
    expected = rotate_factors(mixed * 5, "varimax", max_tries=100)[0] / 5
    assert np.abs(expected.T @ mixed @ varimax(mixed)).max(axis=0) == pytest.approx(1, abs=1e-8)


def test_independent_components_unmix_sparse_factors():
    sparse, mixed = sparse_and_mixed(5)
    assert np.abs(sparse.T @ mixed @ independent_components(mixed)).max(axis=0).min() > 0.99


def test_false_discovery_rates_equal_statsmodels_and_skip_gaps():
    p_values = np.random.default_rng(0).random(50) ** 3
    rates = false_discovery_rates(np.append(np.nan, p_values))
    assert np.isnan(rates[0])
    assert rates[1:] == pytest.approx(multipletests(p_values, method="fdr_bh")[1])


def test_dispersion_is_what_a_curved_trend_leaves():
    rng = np.random.default_rng(0)
    means, excess = np.exp(rng.normal(0, 1, 3000)), rng.normal(0, 0.3, 3000)
    found = dispersions(means, means / (1 + means**1.5) * np.exp(excess))
    assert np.corrcoef(np.log(found), excess)[0, 1] > 0.99


def test_placements_give_delongs_variance_without_each_classes_ranks():
    rng = np.random.default_rng(0)
    cases = rng.random(400) < 0.3
    scores = np.exp(rng.normal(size=400) + 1.2 * cases)
    wins = scores[cases, None] > scores[~cases]
    found = placements((rankdata(scores) - 0.5) / 400, cases, wins.mean(), cases.mean())
    assert found[cases].std() == pytest.approx(wins.mean(axis=1).std(), rel=0.1)
    assert found[~cases].std() == pytest.approx(wins.mean(axis=0).std(), rel=0.1)
