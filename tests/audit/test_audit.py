from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unpooled
from unpooled.analyses.audit import releases
from unpooled.analyses.audit.analysis import audit
from unpooled.analyses.audit.exposure import expose
from unpooled.analyses.audit.output import strongest
from unpooled.analyses.audit.population import Split, gather
from unpooled.analyses.audit.profiles import Grid
from unpooled.data.simulate import simulate_cohort, write_sites
from unpooled.errors import InputError
from unpooled.federation import Kind
from unpooled.settings.programs import Programs
from unpooled.study.steps.programs import STEP


def terms(settings):
    return STEP.terms(settings, None, pooled=False)


def small(donors=30, **options):
    return simulate_cohort(donors, 3, 100, **options)


@pytest.fixture(scope="module")
def large():
    return unpooled.audit(simulate_cohort(261, 4, 500).sites, splits=5)


def test_the_papers_ordering_reappears(large):
    auc = large.audit.auc
    merged = auc["merged_subspace", "projection"]
    assert 0.5 < merged < auc["site_subspaces", "projection"] < auc["donor_gram", "matching"] == 1
    assert auc["loadings", "projection"] == pytest.approx(merged, abs=0.05)
    assert auc["loadings", "calibrated"] > 0.95
    assert large.audit.tpr_at_1pct_fpr["loadings", "calibrated"] > 0.5


def test_an_independent_cohorts_release_shows_nothing(large):
    control = large.audit.loc["independent_cohort"]
    assert ((control.auc_low < 0.5) & (control.auc_high > 0.5)).all()
    assert control.auc.to_numpy() == pytest.approx(0.5, abs=0.06)


def test_the_signature_is_safer_than_a_long_list(large):
    signature = large.summary["signature"]
    assert signature["auc"] == large.audit.auc["signature"].max() <= 0.6
    assert large.tradeoff.auc[300] > 0.8
    assert large.tradeoff.correlation[3] < large.tradeoff.correlation[100]
    assert f"{signature['auc']:.2f}" in large.finding


def test_the_signature_of_261_donors_is_safe_and_useful_over_several_seeds():
    outcomes, settings = [], Programs()
    for seed in range(3):
        rng = np.random.default_rng(seed)
        population = gather(simulate_cohort(900, seed=seed).sites, settings, rng)
        split = Split(*np.split(rng.permutation(900), [261, 500]))
        outcomes += audit(population, [split], settings, terms(settings), lengths=()).outcomes
    assert strongest([outcome.signature.guesses for outcome in outcomes]).auc <= 0.6
    assert min(outcome.signature.correlations[:3].min() for outcome in outcomes) >= 0.95


def test_every_measurement_that_programs_may_open_has_an_attack_or_a_reason(large):
    attacked = set(large.audit.index.get_level_values("release"))
    measured = {name for name, each in STEP.openings.items() if each.kind is Kind.MEASUREMENTS}
    assert not measured - attacked - releases.NOT_ATTACKED.keys()
    assert releases.NOT_ATTACKED.keys() <= STEP.openings.keys() - attacked


def test_the_releases_follow_the_ledger_of_the_same_options():
    options = {"label": "disease", "correct": True, "normalize": "cpm"}
    ran = unpooled.programs(small().sites, **options)
    opened = {e.name for s in ran.sites.values() for e in s.ledger if e.kind is Kind.MEASUREMENTS}
    result = unpooled.audit(small().sites, splits=2, **options)
    listed = {*result.audit.query("status == 'opened'").index.get_level_values("release")}
    listed |= {*result.not_attacked.index}
    assert listed - {"expressing_donors", "rotated_gram"} == opened
    assert {"score_sums", "batch_mean_level"} <= listed
    assert "depth_factors" not in listed


def test_an_opening_that_the_audit_does_not_know_is_called_out(monkeypatch):
    monkeypatch.delitem(releases.NOT_ATTACKED, "residual")
    cautions = unpooled.audit(small().sites, splits=2).summary["cautions"]
    assert f"'residual' is opened too. {releases.UNKNOWN}" in cautions


def test_the_attacked_sums_are_the_members_own_means():
    cohort = small(counts=False, missing=0.1)
    cohort.pooled.values[4:, :10] = 0  # too rare to be opened
    settings = Programs(normalize="none", rank=1)
    exposure = expose(cohort.sites, Grid(cohort.cell_types, 100), settings, terms(settings))
    by_type = pd.DataFrame(cohort.pooled.values).groupby(
        np.array(cohort.pooled.samples.text("cell_type"))
    )
    for name, expected in {"gene_totals": by_type.mean(), "gene_squares": by_type.var()}.items():
        opened = exposure.means[name].reshape(3, 100)
        np.testing.assert_allclose(opened[:, 10:], expected.to_numpy()[:, 10:])
        assert np.isnan(opened[:, :10]).all()


def test_splits_try_each_donor_in_each_role_and_keep_every_site():
    rng = np.random.default_rng(0)
    population = gather(small([5, 9, 18]).sites, Programs(), rng)
    splits = list(population.splits(5, rng))
    for role, times in {"members": 2, "outsiders": 1, "reference": 2}.items():
        assert set(np.bincount(np.concatenate([getattr(s, role) for s in splits]))) == {times}
    for split in splits:
        assert sorted(np.r_[split.targets, split.reference]) == list(range(32))
        assert len(population.tables(split.members)) == 3


def test_sites_that_number_their_donors_alike_or_order_genes_otherwise_are_kept_apart():
    sites = small().sites
    expected = unpooled.audit(sites, splits=2).audit
    for turn, (name, table) in enumerate(sites.items()):
        table.samples.columns["donor"] = [f"d{row // 3}" for row in range(30)]
        order = np.roll(np.arange(100), turn)
        features = [table.features[gene] for gene in order]
        sites[name] = replace(table, values=table.values[:, order], features=features)
    pd.testing.assert_frame_equal(unpooled.audit(sites, splits=2).audit, expected, atol=0.02)


def test_the_command_on_one_small_site(cli, tmp_path):
    (site,) = write_sites({"clinic": small(20, missing=0.05).pooled}, tmp_path)
    result = cli("audit", site, "--out", tmp_path / "out", "--splits", 5, "--rank", 3)
    assert result.exit_code == 0
    assert "too few donors for a true-positive rate" in result.output
    assert "made-up sites" in result.output
    table = pd.read_csv(tmp_path / "out/shared/audit.tsv", sep="\t")
    assert list(table.columns[:3]) == ["release", "attack", "auc"]
    assert ((table.auc_low <= table.auc) & (table.auc <= table.auc_high)).all()
    assert (table.auc_high - table.auc_low > 0.1).all()
    assert table.tpr_at_1pct_fpr.isna().all()
    assert "Nothing left this site." in cli("ledger", tmp_path / "out").output
    shared = "".join(file.read_text() for file in (tmp_path / "out/shared").iterdir())
    assert "donor_0" not in shared


@pytest.mark.parametrize("panels", [1, 2, 3])
def test_in_the_vertical_layout_scores_count_as_opened(panels):
    table = unpooled.audit(small().panels(panels), layout="vertical", splits=2).audit
    assert table.loc[("scores", "matching"), ["auc", "status"]].tolist() == [1, "opened"]
    assert table.auc["gene_totals"].max() > 0.8


def test_too_few_donors_are_refused():
    with pytest.raises(InputError, match="too few donors for an audit: 14"):
        unpooled.audit(small(14).sites)


def test_a_sites_own_rules_apply_to_the_members(tmp_path):
    folders = write_sites(small().sites, tmp_path)
    (folders[0] / "site.toml").write_text("format = 1\n[rules]\nmin_samples = 15\n")
    with pytest.raises(InputError, match="it analyses 12 of the 30"):
        unpooled.audit(folders, splits=2)


def test_a_rank_that_suits_all_donors_is_lowered_for_the_members():
    result = unpooled.audit(small([40, 8, 8]).sites, rank=5, splits=2)
    assert result.summary["splits"] == 2


def test_data_that_do_not_suit_the_vertical_layout_are_refused():
    for sites in (small().sites, simulate_cohort(30, 1, 50).pooled):
        with pytest.raises(InputError, match="use --layout horizontal"):
            unpooled.audit(sites, layout="vertical")


def test_rare_genes_give_members_away_through_their_counts():
    cohort = small([24, 9, 9])
    cohort.pooled.values[:, :70] *= np.random.default_rng(0).random((126, 70)) < 0.35
    assert unpooled.audit(cohort.sites, splits=5).audit.auc["expressing_donors"].max() > 0.85
