"""Plots of how samples fall into groups, which several analyses share."""

from collections.abc import Mapping, Sequence

import numpy as np

from unpooled.report import charts
from unpooled.report.charts import Axis, Drawing
from unpooled.report.charts.canvas import COLOURS
from unpooled.report.wording import whole


def composition(counts: Mapping[str, Sequence[float | None]], groups: Sequence[str]) -> Drawing:
    """Each row's samples by group: stacked bars, or a table where colours would repeat."""
    values = np.array(list(counts.values()), float)
    if len(groups) > len(COLOURS):
        return charts.heat_map(values, list(counts), groups, "Samples", write=whole)
    series = dict(zip(groups, values.T, strict=True))
    return charts.stacked_bars(list(counts), series, Axis("Samples", whole, whole_numbers=True))
