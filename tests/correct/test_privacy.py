"""What members see, from the recorded traffic of whole runs."""

from dataclasses import replace

import numpy as np
import pytest

from tests.correct.studies import sites_of, study
from unpooled.analyses.correct import BATCH_OPENINGS, remove_batch_effects
from unpooled.data.sites import open_sites
from unpooled.federation.crypto import fixed_point
from unpooled.federation.link import Terms
from unpooled.federation.trial import run_trial
from unpooled.settings.correct import Correct
from unpooled.study.steps.correct import STEP


def recorded(data, samples, **given):
    settings = Correct(**given)
    sites = {site.name: site for site in open_sites(sites_of(data, samples))}
    terms = STEP.terms(settings, None, pooled=False)
    return run_trial(
        lambda site, among: STEP.work(site, settings, among), sites, terms, record=True
    )


def leaves(value):
    if isinstance(value, dict | list | tuple):
        for part in value.values() if isinstance(value, dict) else value:
            yield from leaves(part)
    else:
        yield value


def floats_seen(trial, member, without=()):
    """The totals, which all sites learn, and the parts of sums that this one was sent, decoded."""
    view = [seen for seen in trial.views["lab02"] + trial.views[member] if seen.name not in without]
    arrays = [np.asarray(leaf) for seen in view for leaf in leaves(seen.value)]
    totals = [array.ravel() for array in arrays if array.dtype.kind == "f"]
    parts = [array for array in arrays if array.dtype == np.uint64 and len(array) == 2]
    assert parts or member != "lab01"
    return np.concatenate([*totals, *(fixed_point.decode(words, 0) for words in parts)])


def total(trial, name):
    return next(seen.value for seen in trial.views["lab02"] if seen.name == name)


def found_among(secrets, numbers):
    secrets = np.ravel(secrets)
    return int(np.isclose(secrets[:, None], numbers, rtol=0, atol=1e-9).any(axis=1).sum())


def gappy_study(seed=0):
    data, samples = study([16] * 4, seed=seed)
    samples["run"] = samples.site + (["a", "a", "b", "b"] * 16)
    data = data.mask(np.random.default_rng(seed).random(data.shape) < 0.1)
    data.loc[["f00", "f01"], samples.site == "lab04"] = np.nan
    return data, samples


@pytest.mark.parametrize("covariates", [{}, {"keep": "condition", "remove": "age"}])
def test_no_view_holds_another_sites_values_means_or_ids(covariates):
    data, samples = gappy_study()
    trial = recorded(data, samples, batch="run", level="mean", **covariates)
    for member, view in trial.views.items():
        others = samples[samples.site != member]
        values, numbers = data[others.index].T, floats_seen(trial, member)
        assert len(numbers) >= len(data)
        assert found_among(values, numbers) == 0
        for groups in (others.run, others.site):
            assert found_among(values.groupby(groups).mean(), numbers) == 0
            assert found_among(values.groupby(groups).sum().replace(0, np.nan), numbers) == 0
        words = " ".join(
            leaf for seen in view for leaf in leaves(seen.value) if isinstance(leaf, str)
        )
        assert "f00" in words
        assert not any(name in words for name in [*samples.index, *samples.run])


def test_limmas_level_opens_one_batch_for_the_marked_features_and_nothing_else():
    data, samples = gappy_study()
    trial = recorded(data, samples, batch="run")
    means = data.T.groupby(samples.run).mean()
    np.testing.assert_allclose(total(trial, "batch_single_level"), means.loc["lab03b", :"f01"])
    assert len(total(trial, "batch_mean_level")) == len(data) - 2
    assert found_among(means, floats_seen(trial, "lab01", ["batch_single_level"])) == 0


def test_three_sites_cannot_solve_for_each_others_means():
    """Two studies in which the other two sites' means differ on every feature look the same."""
    data, samples = study([8, 12, 20])
    centred = data - data.T.groupby(samples.site).transform("mean").T
    direction = samples.site.map({"lab01": 0, "lab02": 1, "lab03": -1})
    amounts = np.linspace(-2, 2, len(data))
    first, second = (
        recorded(centred + 20 + np.outer(shift, direction), samples, keep="condition")
        for shift in (amounts, np.roll(amounts, 7))
    )
    np.testing.assert_allclose(floats_seen(first, "lab02"), floats_seen(second, "lab02"), atol=1e-9)
    assert total(first, "variance")[0, 0] > 0


def test_the_limit_for_numeric_covariates_is_as_the_caution_says():
    data, samples = study()
    assert not recorded(data, samples, keep="age").results["lab01"].cautions
    data.loc["f00", "s030"] = np.nan
    samples["smoker"] = np.arange(36) % 3 // 2
    assert not recorded(data, samples, keep="condition,smoker").results["lab01"].cautions
    trial = recorded(data, samples, keep="age")
    assert "'age'" in trial.results["lab01"].cautions[0]

    without, complete = total(trial, "batch_covariate_products").ravel()
    unit = 2 ** np.ceil(np.log2(total(trial, "batch_covariate_means")[1, 0]))
    distance = abs(samples.age["s030"] - samples.age[samples.site == "lab03"].mean())
    assert np.sqrt((complete - without) * 11 / 12) * unit == pytest.approx(distance)


def test_nothing_measured_is_summed_for_withheld_features():
    data, samples = study()
    data.loc["f00", samples.site == "lab03"] = np.nan
    data.loc["f01", samples.index[samples.condition == "case"][1:]] = np.nan
    changed = data.copy()
    changed.loc[["f00", "f01"]] += np.arange(36) / 10
    first, second = (recorded(each, samples, keep="condition") for each in (data, changed))
    np.testing.assert_array_equal(floats_seen(first, "lab02"), floats_seen(second, "lab02"))
    assert first.results["lab02"].summary["withheld_features"] == 2


def test_shares_of_variance_are_not_opened_for_a_few_features():
    trial = recorded(*study(features=9))
    assert "variance" not in {seen.name for seen in trial.views["lab02"]}
    assert "Shares of variance are not given" in trial.results["lab01"].withheld[0]


def test_exchanges_are_few_and_sums_do_not_grow_with_batches():
    data, samples = study([48] * 3)
    data.iloc[:, ::5] = data.iloc[:, ::5].mask(np.eye(30, 29, dtype=bool))
    shapes = []
    for batches in (1, 8):
        samples["run"] = np.arange(144) // 2 % batches
        trial = recorded(data, samples, batch="run", keep="condition", remove="age")
        assert max(entry.exchange for entry in trial.ledgers["lab01"]) <= 8
        totals = [each for each in trial.views["lab02"] if isinstance(each.value, np.ndarray)]
        shapes.append({each.name: each.value.shape for each in totals})
    assert shapes[0] == shapes[1]
    assert shapes[0]["batch_value_products"] == (30, 2)


def test_all_sites_get_the_same_shared_output():
    data, samples = gappy_study()
    first, *rest = recorded(
        data, samples, batch="run", keep="condition", remove="age"
    ).results.values()
    for output in rest:
        for field in ("finding", "summary", "cautions", "withheld"):
            assert getattr(output, field) == getattr(first, field)
        np.testing.assert_equal(
            {name: dict(frame.columns) for name, frame in output.shared.items()},
            {name: dict(frame.columns) for name, frame in first.shared.items()},
        )


@pytest.mark.parametrize("weighted", [False, True])
def test_other_analyses_can_correct_a_matrix(weighted):
    data, samples = study([6, 12, 20])
    data.loc["f00", samples.site == "lab01"] = np.nan
    tables = {site.name: site.table() for site in open_sites(sites_of(data, samples))}

    def analysis(table, federation):
        sheet = replace(table.samples, columns={})
        return remove_batch_effects(table.values, sheet, federation, weighted=weighted)

    results = run_trial(analysis, tables, Terms("test", BATCH_OPENINGS)).results
    level = data.mean(axis=1) if weighted else data.T.groupby(samples.site).mean().mean()
    level["f00"] = np.nan
    for name, correction in results.items():
        own = tables[name].values
        np.testing.assert_allclose(correction.level, level)
        np.testing.assert_allclose(correction.values, own - own.mean(axis=0) + level.to_numpy())
