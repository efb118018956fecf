"""Charts as compact SVG. They know nothing of the analyses, and colour never speaks alone."""

from unpooled.report.charts.axes import Axis
from unpooled.report.charts.canvas import HALF, Drawing
from unpooled.report.charts.heat_map import heat_map
from unpooled.report.charts.points import line, scatter
from unpooled.report.charts.rows import bars, intervals, stacked_bars, strips

__all__ = [
    "HALF",
    "Axis",
    "Drawing",
    "bars",
    "heat_map",
    "intervals",
    "line",
    "scatter",
    "stacked_bars",
    "strips",
]
