from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

import unpooled
from tests.programs.cohorts import STEPS_OFF, cohort, scores_of, sine, unfolded, where, with_column
from unpooled.data.simulate import deal, simulate_cells, simulate_cohort, write_sites
from unpooled.errors import DisclosureError, InputError

COHORT = cohort(missing=0.08)


@pytest.fixture(scope="module")
def pooled():
    return unpooled.programs(COHORT.pooled, rank=4, genes=40, label="disease", compare=True)


def test_with_its_steps_off_it_is_lapacks_svd():
    study = cohort(counts=False, missing=0.1)
    result = unpooled.programs(study.sites, rank=3, **STEPS_OFF)
    matrix = unfolded(study.pooled)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    assert list(result.loadings.index) == list(matrix.columns)
    assert sine(result.loadings, right[:3].T) < 1e-5
    assert np.abs(scores_of(result).to_numpy()) == pytest.approx(
        np.abs(left * values)[:, :3], abs=1e-4
    )
    assert result.programs.explained.to_numpy() == pytest.approx(values[:3] ** 2 / sum(values**2))


def test_counts_per_million_at_unit_variance_equal_the_textbook():
    table = COHORT.pooled
    levels = np.log1p(1e4 * table.values / table.values.sum(axis=1, keepdims=True))
    matrix = unfolded(replace(table, values=levels))
    matrix /= matrix.replace(0, np.nan).std()
    options = STEPS_OFF | {"normalize": "cpm", "scale": "unit"}
    result = unpooled.programs(COHORT.sites, rank=3, **options)
    assert sine(result.loadings, np.linalg.svd(matrix)[2][:3].T) < 1e-5
    rebuilt = np.outer(scores_of(result).program_1, result.loadings.program_1["type_2"])
    share = np.sum(rebuilt**2) / np.sum(matrix["type_2"].to_numpy() ** 2)
    assert result.variance.program_1["type_2"] == pytest.approx(share)


@settings(max_examples=8)
@given(sites=st.integers(3, 5), seed=st.integers(0, 1000))
def test_results_do_not_depend_on_how_donors_are_dealt(pooled, sites, seed):
    rng = np.random.default_rng(seed)
    homes = dict(zip(COHORT.donors, rng.permutation(60) % sites, strict=True))
    tables = deal(COHORT.pooled, [f"site_{homes[d]}" for d in COHORT.pooled.samples.text("donor")])
    for name, table in tables.items():
        genes, rows = rng.permutation(120), rng.permutation(len(table.values))
        features = [table.features[gene] for gene in genes]
        tables[name] = replace(table, values=table.values[:, genes], features=features).take(rows)
    result = unpooled.programs(tables, rank=4, genes=40, label="disease", compare=True)
    for name in ("loadings", "signature", "variance", "associations", "comparison"):
        pd.testing.assert_frame_equal(
            getattr(result, name), getattr(pooled, name), rtol=1e-4, atol=1e-5
        )
    pd.testing.assert_frame_equal(scores_of(result), scores_of(pooled), atol=1e-4)


@pytest.mark.parametrize("rotation", ["varimax", "hybrid"])
def test_planted_programs_are_found_and_counted(rotation):
    study = cohort(90, genes=300, site_effect=0, active=0.08)
    result = unpooled.programs(study.sites, rank=5, rotation=rotation)
    correlations = np.corrcoef(study.scores.T, scores_of(result).T)[:3, 3:]
    assert np.abs(correlations).max(axis=1).min() > 0.95
    assert result.summary["suggested_rank"] == 3
    assert result.programs.explained.is_monotonic_decreasing
    assert (result.loadings.max() > -result.loadings.min()).all()


def test_spare_programs_do_not_split_the_planted_ones():
    study = simulate_cohort(200, 4, 600, site_effect=0)
    correlations = np.corrcoef(study.scores.T, scores_of(unpooled.programs(study.pooled)).T)[:3, 3:]
    assert list(np.sum(np.abs(correlations) > 0.97, axis=1)) == [1, 1, 1]


def test_a_large_site_lowers_the_default_rank():
    assert unpooled.programs(cohort([51, 5, 4]).sites).summary["rank"] == 3


def test_noise_suggests_no_programs():
    summary = unpooled.programs(cohort(programs=0, site_effect=0).pooled).summary
    assert summary["suggested_rank"] == 0
    assert "stronger than noise" in summary["cautions"][0]


def test_the_chosen_genes_are_the_over_dispersed_ones_of_any_cell_type():
    study = cohort(genes=300, active=0.02, strength=1)
    loadings = unpooled.programs(study.pooled, rank=3, genes=10).loadings
    planted = np.array(study.pooled.features)[study.loadings.any(axis=(0, 2))]
    genes = loadings.index.unique("gene")
    assert 10 < len(genes) <= 30
    assert set(genes) <= set(planted)
    assert len(loadings) == 3 * len(genes)


def test_a_site_without_cases_does_not_weaken_the_disease_program():
    study = cohort(90, case_fractions=[0, 0.5, 0.9])

    def best_auc(**options):
        scores = scores_of(unpooled.programs(study.sites, rank=3, **options))
        return max(abs(roc_auc_score(study.cases, scores[name]) - 0.5) + 0.5 for name in scores)

    assert best_auc() > 0.93
    assert best_auc(correct=True) < best_auc() - 0.05


def test_a_site_effect_is_flagged_and_can_be_removed():
    study = cohort(site_effect=0.5, counts=False)
    plain = unpooled.programs(study.sites, rank=4, **STEPS_OFF)
    assert plain.programs.site_share.iloc[0] > 0.7
    assert any("program_1" in each and "sites" in each for each in plain.summary["cautions"])

    corrected = unpooled.programs(study.sites, rank=3, correct=True, **STEPS_OFF)
    matrix = unfolded(study.pooled)
    within = matrix - matrix.groupby(np.repeat(range(3), 20)).transform("mean")
    assert sine(corrected.loadings, np.linalg.svd(within)[2][:3].T) < 1e-5
    assert corrected.programs.site_share.max() == 0


def test_a_batch_effect_is_flagged_and_removed_in_both_layouts():
    study = cohort(site_effect=0.5)
    assert unpooled.programs(study.pooled, rank=3, batch="site").programs.batch_share.max() > 0.7
    options = {"rank": 3, "correct": True, "keep": "disease"}
    expected = unpooled.programs(study.pooled, batch="site", **options)
    assert expected.programs.batch_share.max() < 0.2
    panels = unpooled.programs(study.panels(3), layout="vertical", batch="site", **options)
    for result in (unpooled.programs(study.sites, **options), panels):
        assert sine(result.loadings, expected.loadings) < 1e-5


def test_a_local_rank_approximates_and_a_full_one_is_exact():
    exact = unpooled.programs(COHORT.sites, rank=3, max_leverage=1).loadings
    cut, full = (
        unpooled.programs(COHORT.sites, rank=3, max_leverage=1, local_rank=local).loadings
        for local in (3, 20)
    )
    assert 1e-3 < sine(cut, exact) < 0.3
    assert sine(full, exact) < 1e-5


def test_an_outlier_does_not_become_a_program():
    study = cohort(counts=False)
    values = study.pooled.values.copy()
    values[:3] += np.random.default_rng(0).normal(0, 3, (3, 120))
    table = replace(study.pooled, values=values)
    profile = unfolded(table).iloc[0]

    def spanned(limit):
        options = STEPS_OFF | {"max_leverage": limit}
        loadings = unpooled.programs(
            deal(table, table.samples.text("site")), rank=3, **options
        ).loadings
        return np.sum((profile @ loadings) ** 2) / (profile @ profile)

    assert spanned(1) > 0.95
    assert spanned(0.5) < 0.8


def test_thin_blocks_count_as_missing():
    table = COHORT.pooled
    cells = ["4", "5", *table.samples.text("n_cells")[2:]]
    thin = replace(
        table, samples=replace(table.samples, columns=table.samples.columns | {"n_cells": cells})
    )
    result = unpooled.programs(thin, rank=3)
    expected = unpooled.programs(table.take(range(1, len(cells))), rank=3)
    pd.testing.assert_frame_equal(result.loadings, expected.loadings)
    assert any("under 5 cells" in note for note in result.sites["site_1"].notes)


def test_rare_cell_types_are_left_out_with_their_reasons():
    study = cohort(cell_types=100, genes=30)
    number = {donor: at for at, donor in enumerate(study.donors)}

    def kept(sheet):
        kind, donor = sheet.cell_type.str[5:].astype(int), sheet.donor.map(number)
        rare = (kind > 12) & (donor % 20 == kind % 20)
        return (
            (kind <= 10)
            | rare
            | ((kind == 11) & (donor < 40))
            | ((kind == 12) & ((donor <= 20) | (donor == 40)))
        )

    table = where(study.pooled, kept)
    result = unpooled.programs(deal(table, table.samples.text("site")), rank=4)
    assert result.cell_types.reason.value_counts().to_dict() == {
        "in fewer than 8 donors": 88,
        "at fewer than 3 sites": 1,
        "nearly all at one site": 1,
    }
    assert result.summary["cell_types"] == study.cell_types[:10]
    assert "'type_011'" in " ".join(result.summary["withheld"])


def test_genes_that_few_donors_express_or_a_site_lacks_are_left_out():
    values = COHORT.pooled.values.copy()
    values[9:, 0] = 0
    sites = deal(replace(COHORT.pooled, values=values), COHORT.pooled.samples.text("site"))
    last = sites["hospital_3"]
    sites["hospital_3"] = replace(last, values=last.values[:, :-1], features=last.features[:-1])
    result = unpooled.programs(sites, rank=3)
    assert list(result.loadings.index.unique("gene")) == COHORT.pooled.features[1:-1]
    withheld = " ".join(result.summary["withheld"])
    assert "3 pairs of cell type and gene" in withheld
    assert "not every site measured" in withheld


def test_a_site_may_lack_a_cell_type_or_have_none_that_is_used():
    study = cohort(75, sites=5)
    table = where(study.pooled, lambda s: (s.site != "hospital_1") | (s.cell_type == "type_1"))
    table = where(table, lambda s: (s.site != "hospital_2") | (s.cell_type != "type_2"))
    options = {"rank": 3, "cell_types": "type_2,type_3", "label": "disease", "compare": True}
    result = unpooled.programs(deal(table, table.samples.text("site")), **options)
    assert result.summary["donors"] == 60
    assert len(result.sites["hospital_1"].scores) == 0
    assert sine(result.loadings, unpooled.programs(table, **options).loadings) < 1e-5


def test_cells_give_what_their_blocks_give_and_anndata_results():
    study = cohort(30, genes=40)
    cells = {name: simulate_cells(table) for name, table in study.sites.items()}
    result = unpooled.programs(cells, rank=2, anndata=True)
    assert sine(result.loadings, unpooled.programs(study.sites, rank=2).loadings) < 1e-5
    site = result.sites["hospital_1"]
    assert np.array_equal(site.anndata.obsm["X_programs"], site.scores)
    assert set(site.anndata.obs.disease) == {"case", "control"}
    row = result.anndata.to_df().loc["program_2|type_3"]
    assert np.array_equal(row, result.loadings.program_2["type_3"])


def test_the_command_writes_scores_that_other_commands_read(cli, tmp_path):
    sites = write_sites(COHORT.sites, tmp_path / "in")
    run = cli("programs", *sites, "--label", "disease", "--rank", 3, "--out", tmp_path / "out")
    assert run.exit_code == 0, run.output
    assert "follows disease" in run.output
    loadings = pd.read_table(tmp_path / "out/shared/loadings.tsv")
    assert list(loadings) == ["cell_type", "gene", "program_1", "program_2", "program_3"]
    homes = sorted((tmp_path / "out/sites").iterdir())
    assert list(pd.read_table(homes[0] / "scores.tsv").donor) == COHORT.donors[:20]
    assert not any("donor_0" in file.read_text() for file in (tmp_path / "out/shared").iterdir())
    assert cli("cluster", *homes, "-k", 2, "--out", tmp_path / "clusters").exit_code == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell_types": "tpye_2"}, "cell type 'tpye_2'. Did you mean 'type_2'"),
        ({"label": "desease"}, "Site hospital_.*Did you mean 'disease'"),
        ({"label": "n_cells"}, "n_cells"),
        ({"compare": True}, "--compare needs --label"),
        ({"keep": "disease"}, "--keep needs --correct"),
        ({"label": "sex", "keep": "sex", "correct": True, "compare": True}, "no part in the fit"),
        ({"correct": True, "batch": "age"}, "alone in a batch"),
        ({"min_cells": 10**6}, "no block of at least"),
        ({"layout": "vertical"}, "use --layout horizontal"),
    ],
)
def test_mistakes_get_a_remedy(options, message):
    with pytest.raises(InputError, match=message):
        unpooled.programs(COHORT.sites, **options)


def test_too_high_a_rank_is_refused():
    with pytest.raises(DisclosureError, match="at most 12"):
        unpooled.programs(COHORT.sites, rank=13)


def test_numbers_with_a_stray_word_are_refused():
    ages = {donor: 30 + at for at, donor in enumerate(COHORT.donors)} | {"donor_07": ">89"}
    with pytest.raises(InputError, match="numbers, but also '>89'"):
        unpooled.programs(with_column(COHORT.pooled, "age", ages), associate="age")


def test_a_missing_value_is_refused_by_name():
    table = cohort(counts=False).pooled
    table.values[4, 7] = np.nan
    with pytest.raises(InputError, match=r"'gene_008' of 'donor_02.type_2' is missing"):
        unpooled.programs(table, normalize="none")
