"""Allowing for many tests."""

import numpy as np

from unpooled.arrays import Vector


def false_discovery_rates(p_values: Vector) -> Vector:
    """Benjamini and Hochberg's adjusted p-values. A NaN is no test, and stays NaN."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    scaled = p_values[order] * len(order) / np.arange(1, len(order) + 1)
    rates = np.full(len(p_values), np.nan)
    rates[order] = np.minimum.accumulate(scaled[::-1])[::-1]
    return rates
