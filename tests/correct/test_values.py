"""Odd values, scales, sheets and batches."""

import numpy as np
import pytest

import unpooled
from tests.correct.studies import assert_same, by_least_squares, joined, sites_of, study
from unpooled.errors import InputError


def correct(data, samples, **settings):
    return unpooled.correct(sites_of(data, samples), keep="condition", **settings)


def expected(data, samples, **keywords):
    return by_least_squares(data, samples, ["condition"], **keywords)


def test_the_log_of_zero_is_missing():
    data, samples = study()
    data.iloc[0, 0] = -np.inf
    assert_same(joined(correct(data, samples)), expected(data.replace(-np.inf, np.nan), samples))


def test_empty_samples_and_features_and_constant_features():
    data, samples = study()
    data.loc["f00"], data.loc["f01"], data.loc["f02"], data["s005"] = np.nan, 17.3, 20.0, np.nan
    result = correct(data, samples)
    assert result.features.reason["f00"] == "no sample has a value"
    assert_same(joined(result), expected(data[1:], samples))
    assert_same(joined(result, "uncorrected"), data[:1])


def test_constant_data_have_no_shares_of_variance():
    data, samples = study()
    result = correct(data * 0 + 1.5, samples)
    assert_same(joined(result), data * 0 + 1.5)
    assert result.variance.empty


def test_log2_takes_the_logarithm_first():
    data, samples = study()
    raw = 2**data - 1
    assert_same(joined(correct(raw, samples, log2=True)), expected(data, samples))


def test_raw_values_are_refused_without_log2():
    data, samples = study()
    with pytest.raises(InputError, match=r"Site lab01.*raw counts or intensities.*--log2"):
        correct(2**data, samples)
    counts = data * 0 + np.random.default_rng(0).poisson(8, data.shape)
    with pytest.raises(InputError, match=r"whole numbers.*--log2"):
        correct(counts, samples)
    assert_same(joined(correct(counts, samples, check_scale=False)), expected(counts, samples))


def test_one_site_on_another_scale_is_named():
    data, samples = study()
    data.loc[:, samples.site != "lab02"] = 2 ** data.loc[:, samples.site != "lab02"]
    with pytest.raises(InputError, match=r"Site lab02.*logarithms already"):
        correct(data, samples, log2=True)
    with pytest.raises(InputError, match=r"Site lab01.*take log2 here too"):
        correct(data, samples)


def test_another_base_of_logarithm_is_pointed_out():
    data, samples = study()
    data.loc[:, samples.site == "lab02"] *= np.log10(2)
    notes = {name: " ".join(site.notes) for name, site in correct(data, samples).sites.items()}
    assert [name for name, text in notes.items() if "base of logarithm" in text] == ["lab02"]


def test_negative_values_have_no_logarithm():
    data, samples = study()
    data = 2**data
    data.loc["f03", "s020"] = -5
    with pytest.raises(InputError, match=r"lab02.*-5 for 'f03' in sample 's020'"):
        correct(data, samples, log2=True)


@pytest.mark.parametrize("log2", [False, True])
def test_zeros_that_stand_for_gaps_need_a_decision(log2):
    data, samples = study()
    data.iloc[[2, 5], [1, 20]] = np.nan
    given = (2**data - 1 if log2 else data).fillna(0)
    with pytest.raises(InputError, match=r"Site lab01.*--zeros missing"):
        correct(given, samples, log2=log2)
    assert_same(
        joined(correct(given, samples, log2=log2, zeros="missing")), expected(data, samples)
    )
    measured = correct(given, samples, log2=log2, zeros="measured")
    assert_same(joined(measured), expected(data.fillna(0), samples))


@pytest.mark.parametrize("offset", [1, 0.5])
def test_true_zeros_pass_but_a_gene_of_one_patient_is_withheld(offset):
    data, samples = study()
    counts = data * 0 + np.random.default_rng(0).poisson(3, data.shape)
    counts.loc[["f00", "f01", "f02"]] = 0
    counts.loc["f02", ["s001", "s002", "s003", "s030"]] = 40
    counts.loc["f01", "s007"] = 250
    logs = np.log2(counts + offset)
    result = correct(logs, samples)
    assert set(result.features.reason[["f01", "f02"]]) == {"above zero in too few samples"}
    assert_same(joined(result), expected(logs.drop(["f01", "f02"]), samples))


def test_the_sheet_may_be_in_another_order():
    data, samples = study()
    sites = {
        name: (values, sheet[::-1]) for name, (values, sheet) in sites_of(data, samples).items()
    }
    assert_same(joined(unpooled.correct(sites, keep="condition")), expected(data, samples))


@pytest.mark.parametrize("names", [["run 1", "run 2", "run  1"], [2, 10, 2], ["a|b", "'", "A|B"]])
def test_batch_names_are_free_and_belong_to_their_site(names):
    data, samples = study([18] * 3)
    samples["run"] = names * 18
    samples["truth"] = samples.site + (["x", "y", "x"] * 18)
    result = correct(data, samples, batch="run")
    assert result.summary["batches"] == 6
    assert_same(joined(result), expected(data, samples, batch="truth"))


def test_a_batch_of_one_sample_is_refused_unless_pooled():
    data, samples = study()
    samples["run"] = samples.site.where(samples.index != "s014", "redo")
    with pytest.raises(InputError, match=r"lab02.*'run', batch 'redo'.*'s014'.*Merge"):
        correct(data, samples, batch="run")
    pooled = unpooled.correct((data, samples), keep="condition", batch="run")
    assert_same(joined(pooled), expected(data, samples, batch="run"))
    assert any("'s014'" in note for site in pooled.sites.values() for note in site.notes)


def test_runs_without_a_useful_result_are_refused():
    data, samples = study()
    with pytest.raises(InputError, match="--batch"):
        unpooled.correct((data, samples))
    with pytest.raises(InputError, match="Every sample is a batch of its own"):
        unpooled.correct((data, samples.assign(run=range(36))), batch="run")
    data.loc[:, samples.site == "lab03"] = data.loc[:, samples.site == "lab03"][:1].reindex(
        data.index
    )
    data.loc["f00", samples.site == "lab01"] = np.nan
    with pytest.raises(InputError, match=r"No feature can be corrected.*fewer than three sites"):
        correct(data, samples)


def test_one_batch_can_still_have_a_covariate_removed():
    data, samples = study([20])
    age = samples.age - samples.age.mean()
    result = unpooled.correct((data, samples), remove="age")
    assert_same(joined(result), data - np.outer(data @ age / (age @ age), age))


def test_the_callers_values_are_not_changed():
    data, samples = study([12] * 4)
    data.iloc[0, :30] = np.nan
    sites = sites_of(data, samples)
    unpooled.correct(sites, keep="condition", remove="age")
    for values, sheet in sites.values():
        assert_same(values, data[sheet.index], 0)
