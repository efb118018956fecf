"""Designs that make other tools leak or go wrong without an error."""

import numpy as np
import pytest

import unpooled
from tests.correct.studies import assert_same, by_least_squares, joined, sites_of, study
from unpooled.errors import InputError


def refusal(data, samples, **settings):
    with pytest.raises(InputError) as caught:
        unpooled.correct(sites_of(data, samples), **settings)
    return str(caught.value)


def both_ways(data, samples, **settings):
    yield unpooled.correct(sites_of(data, samples), **settings)
    yield unpooled.correct((data, samples), batch="site", **settings)


@pytest.mark.parametrize("jitter", [0, 1e-13, 1e-9, 1e-5, 1e-2])
def test_a_covariate_that_is_constant_or_nearly_so_within_sites_is_refused(jitter):
    data, samples = study()
    samples["dose"] = samples.site.str[-1].astype(int) + jitter * np.sin(np.arange(36))
    message = refusal(data, samples, keep="condition,dose")
    assert all(part in message for part in ("At lab0", "'dose'", "out of --keep"))
    with pytest.raises(InputError, match="'dose' cannot be told"):
        unpooled.correct((data, samples), batch="site", keep="condition,dose")


def test_levels_that_are_spelled_in_two_ways_are_refused():
    data, samples = study()
    samples.loc[samples.site == "lab03", "condition"] = ["healthy", "sick"] * 6
    assert "spell its levels alike" in refusal(data, samples, keep="condition")


def test_case_and_spacing_of_levels_do_not_count():
    data, samples = study()
    expected = by_least_squares(data, samples, ["condition"])
    samples.loc[samples.site == "lab03", "condition"] = ["Control", "CASE "] * 6
    assert_same(joined(unpooled.correct(sites_of(data, samples), keep="Condition")), expected)


def test_levels_may_differ_between_sites():
    data, samples = study()
    samples.loc[samples.site == "lab02", "condition"] = ["control", "other"] * 6
    samples.loc[samples.site == "lab03", "condition"] = "case"
    for result in both_ways(data, samples, keep="condition"):
        assert_same(joined(result), by_least_squares(data, samples, ["condition"]))


def test_confounding_in_one_feature_withholds_that_feature_alone():
    data, samples = study()
    data.loc["f00", (samples.site == "lab01") == (samples.condition == "case")] = np.nan
    for result in both_ways(data, samples, keep="condition"):
        assert "cannot be told from batch" in result.features.reason["f00"]
        assert_same(joined(result), by_least_squares(data[1:], samples, ["condition"]))
        assert_same(joined(result, "uncorrected"), data[:1], 0)


def test_near_confounding_in_one_feature_withholds_it():
    data, samples = study([16] * 3)
    steady = np.arange(48) % 16 < 10
    samples["age"] = samples.age.where(
        ~steady, np.arange(48) // 16 * 20 + 30 + np.arange(48) % 2 / 100
    )
    data.loc["f00", ~steady] = np.nan
    for result in both_ways(data, samples, keep="age"):
        assert list(joined(result, "uncorrected").index) == ["f00"]
        assert "cannot be told from batch" in result.features.reason["f00"]


@pytest.mark.parametrize("value", [0, 2.5, 10])
def test_a_covariate_that_is_constant_on_a_features_values_drops_out(value):
    data, samples = study([18] * 3)
    samples["dose"] = [0, 2.5, 10] * 18
    data.loc["f00", samples.dose != value] = np.nan
    for result in both_ways(data, samples, keep="dose,condition"):
        assert_same(joined(result)[:1], by_least_squares(data[:1], samples, ["condition"]))


def test_columns_that_add_nothing_are_named():
    data, samples = study()
    samples = samples.assign(tissue="liver", ill=samples.condition == "case", machine=samples.site)
    result = unpooled.correct(
        sites_of(data, samples), keep="condition,ill,tissue", remove="machine"
    )
    assert_same(joined(result), by_least_squares(data, samples, ["condition"]))
    assert [text.split("'")[1] for text in result.summary["cautions"]] == [
        "ill",
        "tissue",
        "machine",
    ]
    assert "Take it out of --remove" in refusal(data, samples, keep="condition", remove="ill")


@pytest.mark.parametrize(("unit", "origin"), [(1e-9, 0), (1e9, 0), (86_400, 1.7e9)])
def test_a_covariates_unit_does_not_matter(unit, origin):
    data, samples = study()
    expected = by_least_squares(data, samples, ["condition", "age"])
    samples["age"] = samples.age * unit + origin
    assert_same(joined(unpooled.correct(sites_of(data, samples), keep="condition,age")), expected)


def test_numbers_can_name_groups():
    data, samples = study()
    samples["stage"] = ["1", "2", "7"] * 8 + ["1.0", "2.0", "7.0"] * 4
    result = unpooled.correct(sites_of(data, samples), keep="stage", categorical="stage")
    assert_same(
        joined(result), by_least_squares(data, samples.assign(stage=[*"abc"] * 12), ["stage"])
    )


def test_a_missing_covariate_value_is_refused():
    data, samples = study()
    samples.loc["s013", "condition"] = None
    message = refusal(data, samples, keep="condition")
    assert all(part in message for part in ("lab02", "'condition'", "'s013'", "Fill it in"))


def test_a_covariate_that_one_site_lacks_is_refused():
    sites = sites_of(*study())
    data, sheet = sites["lab03"]
    sites["lab03"] = data, sheet.rename(columns={"age": "ages"})
    with pytest.raises(InputError, match=r"lab03.*no column 'age'.*'ages'"):
        unpooled.correct(sites, keep="age")


def test_words_at_one_site_and_numbers_at_another_are_refused():
    data, samples = study()
    samples.loc[samples.site == "lab02", "condition"] = ["0", "1"] * 6
    assert "numbers at 'lab02'" in refusal(data, samples, keep="condition")


def test_a_word_among_numbers_is_refused():
    data, samples = study()
    samples["age"] = samples.age.astype(str).where(samples.index != "s001", "45y")
    assert "also '45y'" in refusal(data, samples, keep="age")


def test_numbers_with_thousands_are_not_taken_for_levels():
    data, samples = study()
    samples["reads"] = ["12,000,000", "15,500,000"] * 18
    assert "such as '12,000,000'" in refusal(data, samples, keep="reads")


def test_a_column_has_one_role():
    assert "one role" in refusal(*study(), keep="age", remove="Age")


@pytest.mark.parametrize("level", ["aaa", "zzz"])
@pytest.mark.parametrize("patients", [1, 2])
def test_a_rare_level_is_refused_unless_pooled(level, patients):
    data, samples = study()
    samples.loc[samples.index[12 : 12 + patients], "condition"] = level
    message = refusal(data, samples, keep="condition")
    assert all(part in message for part in (f"'{level}'", "'condition'", "lab02", "merge"))
    pooled = unpooled.correct((data, samples), batch="site", keep="condition")
    assert_same(joined(pooled), by_least_squares(data, samples, ["condition"]))


@pytest.mark.parametrize("here", [2, 6])
def test_a_level_that_is_rare_outside_one_site_is_refused(here):
    """That site could subtract its own patients, and be left with the other one's profile."""
    data, samples = study()
    rare = [*samples.index[:here], "s012"]
    samples["condition"] = np.where(samples.index.isin(rare), "rare", "common")
    message = refusal(data, samples, keep="condition")
    assert all(part in message for part in ("outside lab0", "'rare'", "'condition'"))


def test_a_feature_with_one_case_outside_one_site_is_withheld():
    data, samples = study()
    cases = samples.index[(samples.condition == "case") & (samples.site != "lab01")]
    data.loc["f00", cases[1:]] = data.loc["f01", cases[2:]] = data.loc["f02", cases] = np.nan
    result = unpooled.correct(sites_of(data, samples), keep="condition")
    assert_same(joined(result), by_least_squares(data[1:], samples, ["condition"]))
    assert "too few values in a group" in result.features.reason["f00"]


def test_a_site_of_cases_alone_does_not_make_two_other_cases_safe():
    data, samples = study()
    samples["condition"] = ["case"] * 14 + ["control"] * 22
    assert "Fewer than 3 samples" in refusal(data, samples, keep="condition")


def test_two_patients_coded_as_numbers_are_a_rare_level_too():
    data, samples = study()
    samples["mutation"] = [2, 2] + [1] * 34
    assert "column 'mutation'" in refusal(data, samples, keep="mutation")


def test_an_extreme_value_is_refused_by_name():
    data, samples = study()
    samples.loc["s030", "age"] = 999
    message = refusal(data, samples, keep="condition,age")
    assert all(part in message for part in ("lab03", "'s030'", "'999'", "'age'", "Check"))


def test_features_on_which_few_samples_decide_an_effect_are_withheld():
    data, samples = study()
    samples["age"] = 50 + np.arange(36) % 3
    samples.loc[["s000", "s012", "s024"], "age"] = 90
    data.loc["f00", ["s000", "s012"]] = np.nan
    data.loc["f01", samples.index[samples.condition == "case"][2:]] = np.nan
    by_age = unpooled.correct(sites_of(data, samples), keep="age").features
    by_condition = unpooled.correct(sites_of(data, samples), keep="condition").features
    assert by_age.status["f00"] == "withheld"
    assert by_condition.status["f00"] == "corrected"
    assert "too few values in a group" in by_condition.reason["f01"]


def test_the_leverage_rule_agrees_with_the_hat_matrix():
    data, samples = study([12] * 3, features=200)
    samples["age"] = np.tile([18, 85, *range(45, 55)], 3)
    data = data.mask(np.random.default_rng(1).random(data.shape) < 0.4)
    reasons = unpooled.correct(sites_of(data, samples), keep="age,condition").features.reason
    columns = samples.assign(case=samples.condition == "case")[["age", "case"]].astype(float)
    judged = reasons[reasons.str.contains("brought|one sample")]
    assert 5 < judged.str.contains("one sample").sum() < len(judged) / 2
    for feature, reason in judged.items():
        seen = columns[data.loc[feature].notna()]
        centred = (seen - seen.groupby(samples.site).transform("mean")).to_numpy()
        assert ("one sample" in reason) == (
            (centred @ np.linalg.pinv(centred)).diagonal().max() >= 0.5
        )


def test_ids_are_not_sent_as_levels():
    data, samples = study()
    samples["patient"] = [f"p{number // 2}" for number in range(36)]
    samples["name"] = samples.index
    assert "Nothing was sent" in refusal(data, samples, keep="name")
    paired = unpooled.correct((data, samples), batch="condition", keep="patient")
    assert_same(joined(paired), by_least_squares(data, samples, ["patient"], batch="condition"))
