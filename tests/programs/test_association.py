import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.stats import mannwhitneyu
from sklearn.metrics import roc_auc_score
from statsmodels.stats.multitest import multipletests

import unpooled
from tests.programs.cohorts import STEPS_OFF, cohort, metadata, scores_of, unfolded, with_column
from unpooled.data.simulate import deal

COHORT = cohort(90, disease_effect=1.5)
DONORS = metadata(COHORT.pooled).astype({"age": float})
DONORS["stage"] = np.random.default_rng(0).choice(["early", "middle", "late"], 90)


def run(donors, **options):
    table = COHORT.pooled
    for name in donors:
        table = with_column(table, name, donors[name].to_dict())
    return unpooled.programs(deal(table, table.samples.text("site")), rank=3, **options)


def assert_equals_statsmodels(result, donors, adjust):
    data = scores_of(result).join(donors)
    for (program, column), row in result.associations.iterrows():
        rows = data.dropna(subset=[column, *adjust])
        without = smf.ols(f"{program} ~ {' + '.join(['1', *adjust])}", rows).fit()
        full = smf.ols(f"{program} ~ {' + '.join([*adjust, column])}", rows).fit()
        assert row.donors == len(rows)
        assert row.p == pytest.approx(full.compare_f_test(without)[1], rel=1e-7)
        assert row.r_squared == pytest.approx(1 - full.ssr / without.ssr, rel=1e-7)
        if column != "stage":
            effect = full.params.filter(like=column).item() * (-1 if row.higher_in == "case" else 1)
            assert row.effect == pytest.approx(effect, rel=1e-7)
    expected = multipletests(result.associations.p, method="fdr_bh")[1]
    assert result.associations.fdr.to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize("adjust", [[], ["sex"]])
def test_statistics_equal_statsmodels(adjust):
    result = run(DONORS, label="disease", associate="age,stage", adjust=adjust)
    assert len(result.associations) == 9
    assert_equals_statsmodels(result, DONORS, adjust)


def test_donors_with_gaps_are_left_out():
    donors = DONORS.copy()
    donors.loc[donors.index[::9], "disease"] = None
    donors.loc[donors.index[4::15], "age"] = np.nan
    result = run(donors, label="disease", adjust="age")
    assert_equals_statsmodels(result, donors, ["age"])


def test_auc_equals_scikit_learn():
    result = run(DONORS, label="disease")
    scores = scores_of(result)
    for (program, _), row in result.associations.iterrows():
        expected = roc_auc_score(DONORS.disease == row.higher_in, scores[program])
        assert row.auc == pytest.approx(expected, abs=0.004)


def test_a_single_gap_is_filled_because_leaving_it_out_would_open_that_donor():
    donors = DONORS.copy()
    donors.loc["donor_05", "disease"] = None
    result = run(donors, label="disease")
    assert any("count a few missing values as average" in c for c in result.summary["cautions"])
    control = (donors.disease == "control").where(donors.disease.notna()).astype(float)
    data = scores_of(result).assign(control=control.fillna(control.mean()))
    expected = smf.ols("program_1 ~ control", data).fit().f_pvalue
    assert result.associations.p.iloc[0] == pytest.approx(expected, rel=1e-7)


def test_a_class_at_two_sites_gets_a_rank_test_only():
    study = cohort(90, case_fractions=[0, 0.5, 0.9], disease_effect=1)
    result = unpooled.programs(study.sites, rank=3, label="disease", compare=True)
    scores = scores_of(result)
    for (program, _), row in result.associations.iterrows():
        cases, controls = (scores[program][study.cases == flag] for flag in (1, 0))
        assert (row.test, np.isnan(row.r_squared)) == ("rank", True)
        assert np.log(row.p) == pytest.approx(
            np.log(mannwhitneyu(cases, controls).pvalue), rel=0.05, abs=0.05
        )
    assert "comparison" not in result.summary


def test_codes_are_classes_however_they_are_written():
    codes = (DONORS.disease == "case").astype(int).astype(str)
    codes[:30] += ".0"
    result = run(DONORS.assign(sick=codes), label="sick", associate="disease")
    areas = result.associations.auc.unstack()
    assert areas.sick.to_numpy() == pytest.approx(areas.disease.to_numpy())


def test_a_column_that_its_covariates_explain_is_not_tested():
    result = run(DONORS.assign(months=DONORS.age * 12), associate="months", adjust="age")
    assert "cannot be told apart" in result.summary["withheld"][-1]


def test_cross_validation_equals_refitting_without_each_donor():
    study = cohort(90, counts=False, disease_effect=1.5)
    result = unpooled.programs(study.sites, rank=3, label="disease", compare=True, **STEPS_OFF)
    matrix, labels = unfolded(study.pooled), study.cases - study.cases.mean()
    for name, row in result.comparison.iterrows():
        part = matrix if name == "all cell types" else matrix[name]
        features = np.linalg.svd(part, full_matrices=False)[0][:, :3]
        predictions = [
            features[i] @ (np.delete(labels, i) @ np.delete(features, i, axis=0)) for i in range(90)
        ]
        assert row.auc == pytest.approx(roc_auc_score(study.cases, predictions), abs=0.005)


def compared(**options):
    study = cohort(200, 8, 200, 2, counts=False, site_effect=0, **options)
    result = unpooled.programs(study.pooled, rank=4, label="disease", compare=True, **STEPS_OFF)
    return pd.Series(result.summary["comparison"])


def test_a_thin_signal_over_many_cell_types_beats_the_best_one():
    assert compared(strength=0.06).gap_low > 0


def test_a_signal_in_one_cell_type_gives_parity():
    found = compared(disease_cell_types=1)
    assert found.best_cell_type == "type_1"
    assert found.gap_low < 0 < found.gap_high
    assert abs(found.gap) < 0.02


def test_a_column_that_the_correction_keeps_is_not_tested():
    result = run(DONORS, label="disease", associate="age", correct=True, keep="Disease")
    assert set(result.associations.index.unique("column")) == {"age"}
    assert "no test of 'disease'" in " ".join(result.summary["withheld"])
    assert "disease" not in result.finding
