"""Results against limma's own, from the files that limma/make.R wrote."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unpooled
from tests.correct.studies import assert_same, by_least_squares, joined, limma_case, sites_of, study

PATTERNS = [f"patterns_{batches}" for batches in range(2, 7)]
RANDOM = [f"random_{number}" for number in range(1, 7)]
TOLERANCE = 2.5e-13


@pytest.mark.parametrize("case", PATTERNS + RANDOM)
def test_one_site_equals_limma_on_every_feature(case):
    data, samples, limma, settings = limma_case(case)
    result = unpooled.correct((data, samples), batch="batch", **settings)
    assert_same(joined(result), limma, TOLERANCE)
    assert not any(site.ledger for site in result.sites.values())


@pytest.mark.parametrize("case", PATTERNS[1:])
def test_sites_equal_limma_on_every_pattern_with_three_sites(case):
    data, samples, limma, settings = limma_case(case)
    result = unpooled.correct(sites_of(data, samples), **settings)
    assert_same(joined(result), limma[data.count(axis=1) >= 12], TOLERANCE)


@pytest.mark.parametrize("homes", ["aabbcc", "abbbbc", "aaaabc", "abcccc", "aabcdd"])
def test_patterns_equal_limma_when_sites_hold_several_batches(homes):
    data, samples, limma, settings = limma_case("patterns_6")
    samples["site"] = [homes[batch - 1] for batch in samples.batch]
    result = unpooled.correct(sites_of(data, samples), batch="batch", **settings)
    sites = data.notna().T.groupby(samples.site).any().sum()
    assert_same(joined(result), limma[sites >= 3], TOLERANCE)


@pytest.mark.parametrize("case", RANDOM)
def test_unbalanced_sites_equal_limma(case):
    data, samples, limma, settings = limma_case(case)
    result = unpooled.correct(sites_of(data, samples), batch="batch", **settings)
    found = joined(result)
    assert len(found) >= 12
    marked = result.features.reason.str.contains("too few values to open")[found.index]
    assert_same(found[~marked], limma.loc[found.index][~marked], TOLERANCE)


def test_a_small_batch_does_not_set_the_level():
    data, samples, _, settings = limma_case("patterns_4")
    feature = data.index[data.notna().T.groupby(samples.batch).any().T.eq([1, 1, 1, 0]).all(axis=1)]
    pooled = unpooled.correct((data, samples), batch="batch", **settings)
    assert "one batch's level" in pooled.features.reason[feature].item()

    data.loc[feature, samples.index[samples.batch == 3][:2]] = np.nan
    result = unpooled.correct(sites_of(data, samples), **settings)
    expected = by_least_squares(data.loc[feature], samples, ["condition"])
    assert_same(joined(result).loc[feature], expected)
    assert "too few values to open" in result.features.reason[feature].item()
    assert any("differ from limma's by one constant" in text for text in result.summary["cautions"])


def test_the_mean_level_is_the_mean_of_the_batches_that_have_a_feature():
    data, samples, _, settings = limma_case("patterns_5")
    result = unpooled.correct(sites_of(data, samples), level="mean", **settings)
    expected = by_least_squares(data[data.count(axis=1) >= 12], samples, ["condition"])
    assert_same(joined(result), expected)


def test_limmas_level_is_found_among_many_sites():
    data, samples = study([4] * 27, features=12)
    last = {"f00": "lab26", "f01": "lab25", "f02": "lab24", "f03": "lab03"}
    for feature, site in last.items():
        data.loc[feature, samples.site > site] = np.nan
    found = joined(unpooled.correct(sites_of(data, samples)))
    for feature, site in last.items():
        level = data.loc[feature, samples.site == site].mean()
        assert found.loc[feature].groupby(samples.site).mean().dropna().to_numpy() == pytest.approx(
            level
        )


@given(st.randoms(use_true_random=False), st.sampled_from(["limma", "mean"]))
def test_results_do_not_depend_on_how_batches_are_dealt_to_sites(random, level):
    data, samples, _, settings = limma_case("random_4")
    pooled = unpooled.correct((data, samples), batch="batch", level=level, **settings)

    batches = sorted(set(samples.batch))
    cuts = sorted(random.sample(range(1, len(batches)), random.randint(2, len(batches) - 1)))
    homes = np.searchsorted(cuts, range(len(batches)), side="right")
    if level == "mean":
        random.shuffle(homes)
    samples["site"] = samples.batch.map(pd.Series([f"lab{home}" for home in homes], batches))
    samples = samples.sample(frac=1, random_state=random.randrange(1000))
    result = unpooled.correct(sites_of(data, samples), batch="batch", level=level, **settings)

    alike = result.features.index[result.features.reason == pooled.features.reason]
    assert len(alike) >= 10
    assert_same(joined(result).loc[alike], joined(pooled).loc[alike])
