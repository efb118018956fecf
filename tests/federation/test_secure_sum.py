import math

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tests.federation.harness import total, trial
from unpooled.errors import InputError, ProtocolError

seeds = st.integers(0, 2**32 - 1)


@given(st.floats(-12, 20), st.integers(3, 7), seeds)
@example(-12, 3, 0)
@example(20, 3, 0)
@example(-250, 3, 0)
@example(250, 3, 0)
def test_sum_is_as_accurate_as_float64_on_any_scale(exponent, sites, seed):
    parts = np.random.default_rng(seed).normal(size=(sites, 200)) * 10.0**exponent
    exact = np.array([math.fsum(column) for column in parts.T])
    for result in trial(total, parts).results.values():
        assert np.all(np.abs(result - exact) <= np.spacing(np.abs(parts).max(axis=0)) * sites / 2)


@given(st.lists(st.integers(-12, 20), min_size=3, max_size=5), seeds)
def test_sites_may_be_on_different_scales(exponents, seed):
    rng = np.random.default_rng(seed)
    parts = np.array([rng.uniform(1, 2, 20) * 10.0**exponent for exponent in exponents])
    exact = [math.fsum(column) for column in parts.T]
    np.testing.assert_allclose(trial(total, parts).results["site_2"], exact, rtol=3e-16)


def test_each_named_array_has_its_own_scale():
    def analysis(values, federation):
        (samples,) = federation.count(samples=5)
        return federation.sum(
            values=samples.backs(values * 1e-12), others=samples.backs(values * 1e20)
        )

    tiny, huge = trial(analysis, [np.array([1.5]), np.array([2.5]), np.array([-1.0])]).results[
        "site_3"
    ]
    np.testing.assert_allclose([tiny[0], huge[0]], [3e-12, 3e20], rtol=1e-15)


def test_values_at_the_top_of_a_window_do_not_wrap_when_many_sites_add_them():
    top = np.nextafter(2.0**39, 0)
    result = trial(total, [np.array([top, -top])] * 20).results["site_1"]
    assert list(result) == [20 * top, -20 * top]


def test_long_arrays_keep_their_shape_and_order():
    parts = np.random.default_rng(0).integers(-99, 99, (3, 301, 257)).astype(float)
    transposed = [part.T for part in parts]
    np.testing.assert_array_equal(trial(total, transposed).results["site_2"], parts.sum(axis=0).T)


@pytest.mark.parametrize("sites", [1, 3])
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf, 1e308])
def test_what_cannot_be_summed_is_refused(bad, sites):
    parts = [np.ones(3)] * (sites - 1) + [np.array([1, bad, 1])]
    with pytest.raises(InputError, match=f"Site site_{sites}: 'values' holds a value"):
        trial(total, parts)


def test_counts_that_could_overflow_their_width_are_refused():
    def analysis(count, federation):
        return federation.sum(samples=np.array([count], np.int16))[0]

    assert trial(analysis, [10_000, 10_000, -3]).results["site_2"] == 19_997
    with pytest.raises(InputError, match="too large"):
        trial(analysis, [12_000] * 3)


def test_arrays_of_different_shapes_stop_the_run():
    with pytest.raises(ProtocolError, match="differ in shape"):
        trial(total, [np.ones((2, 3)), np.ones((2, 3)), np.ones((3, 2))])
