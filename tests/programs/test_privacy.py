"""What members receive in a recorded run."""

from dataclasses import replace

import numpy as np
import pytest

from tests.federation.harness import arrays_in
from tests.programs.cohorts import STEPS_OFF, cohort, metadata, recorded, unfolded, with_column
from unpooled.data.simulate import deal

COHORT = cohort(counts=False, site_effect=0.2)
DONORS = metadata(COHORT.pooled)


def numbers_in(view):
    arrays = [a.ravel() for seen in view for a in arrays_in(seen.value) if a.dtype.kind == "f"]
    return np.sort(np.abs(np.concatenate([np.zeros(1), *arrays])))


def share_found(secrets, numbers):
    secrets = np.abs(np.ravel(secrets))
    return np.mean(numbers.searchsorted(secrets + 1e-10) > numbers.searchsorted(secrets - 1e-10))


def opened(trial, name):
    return [seen.value for seen in trial.views["hospital_2"] if seen.name == name]


def run(columns=(), table=COHORT.pooled, **options):
    for name, by_donor in dict(columns).items():
        table = with_column(table, name, dict(by_donor))
    return recorded(deal(table, table.samples.text("site")), rank=3, **STEPS_OFF | options)


@pytest.mark.parametrize("options", [{}, {"correct": True}])
def test_no_view_holds_another_sites_values_means_or_scores(options):
    trial = run(label="disease", associate="age", compare=True, **options)
    for member, view in trial.views.items():
        numbers = numbers_in(view)
        assert (
            share_found(trial.results[member].shared["loadings.tsv"].columns["program_1"], numbers)
            == 1
        )
        for other, table in COHORT.sites.items():
            if other == member:
                continue
            blocks, scores = table.values.reshape(20, -1), trial.results[other].onward.values
            secrets = [blocks, blocks.mean(axis=0), blocks.sum(axis=0), scores]
            if not options:
                secrets += [scores.mean(axis=0), scores.sum(axis=0)]
            assert max(share_found(secret, numbers) for secret in secrets) < 0.001
            assert not any(
                d in repr([s.value for s in view]) for d in table.samples.text("donor")[:3]
            )


def test_no_panel_sees_another_panels_values_or_the_gram_matrix():
    panels = COHORT.panels(2)
    trial = recorded(panels, ["dealer"], layout="vertical", rank=3, label="disease", **STEPS_OFF)
    matrix = unfolded(COHORT.pooled).to_numpy()
    gram = matrix @ matrix.T
    for view in trial.views.values():
        for secret in (COHORT.pooled.values, matrix, gram, gram / np.trace(gram) * 0.99**2):
            assert share_found(secret, numbers_in(view)) < 0.001


def test_the_site_flag_is_too_coarse_to_solve_for_site_means():
    trial = run()
    (shares,) = opened(trial, "group_share")
    scores = np.array([output.onward.values for output in trial.results.values()])
    exact = 20 * np.square(scores.mean(axis=1)).sum(axis=0) / np.square(scores).sum(axis=(0, 1))
    assert shares == pytest.approx(shares.round(1))
    assert shares == pytest.approx(exact, abs=0.15)


@pytest.mark.parametrize("changed", [1, 2])
def test_a_column_that_nearly_repeats_another_is_not_summed_over(changed):
    revised = DONORS.disease.copy()
    revised.iloc[:changed] = revised.iloc[:changed].map({"case": "control", "control": "case"})
    trial = run({"revised": revised}, label="disease", associate="revised")
    assert len(opened(trial, "score_sums")) == len(opened(trial, "rank_sums")) == 1
    assert "'revised' was not tested" in trial.results["hospital_1"].withheld[-1]


def test_a_column_that_differs_from_another_at_one_site_only_is_not_summed_over():
    revised = DONORS.disease.where(DONORS.site != "hospital_1", "control")
    revised.iloc[:20:2] = "case"
    trial = run({"revised": revised}, label="disease", associate="revised")
    assert len(opened(trial, "score_sums")) == 1


@pytest.mark.parametrize(
    "values",
    [
        [999, *range(21, 80)],
        [7.5] + [0] * 59,
        np.repeat([10, 20, 40], 20),
        np.repeat(["north", "south", "west"], 20),
        ["rare"] * 2 + ["common"] * 58,
        [f"patient_{number}" for number in range(60)],
    ],
    ids=["outlier", "one dose", "site's code", "site's name", "two donors", "ids"],
)
def test_columns_that_would_single_out_donors_or_sites_open_no_scores(values):
    trial = run({"column": zip(COHORT.donors, values, strict=True)}, label="column")
    assert not opened(trial, "score_sums")
    assert not opened(trial, "rank_sums")
    assert "patient_" not in repr(opened(trial, "levels"))
    assert "'column' was not tested" in trial.results["hospital_1"].withheld[-1]


def test_a_gene_that_one_donor_outside_a_large_site_expresses_is_not_summed():
    table = cohort([40, 10, 10], counts=False).pooled
    table.values[41 * 3 :, 0] = 0
    trial = run(table=table)
    assert [len(totals) for totals in opened(trial, "gene_totals")] == [3 * 119]
    assert "3 pairs of cell type and gene that a pooled" in " ".join(
        trial.results["hospital_1"].withheld
    )


def test_score_bins_are_never_split_by_class():
    trial = run(label="disease", compare=True)
    assert [set(bins.sum(axis=1)) for bins in opened(trial, "score_bins")] == [{60}, {60}]


def test_the_comparison_opens_no_further_loadings():
    assert len(opened(run(label="disease", compare=True), "loadings")) == 1


def test_variances_and_strengths_do_not_add_up_to_a_shrunk_donors_scores():
    values = COHORT.pooled.values.copy()
    values[:3] += np.random.default_rng(0).normal(0, 2, (3, 120))
    trial = run(table=replace(COHORT.pooled, values=values), max_leverage=0.5)
    (loadings,), (total,), (squares,) = (
        opened(trial, name) for name in ("loadings", "total_squares", "score_squares")
    )
    difference = squares - np.square(loadings).sum(axis=0) * total / 0.99**2
    ratios = np.sort(difference) / np.sort(trial.results["hospital_1"].onward.values[0] ** 2)
    assert ratios.max() > 1.2 * ratios.min()
