"""Charts with two axes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Array, Matrix
from unpooled.report.charts.axes import Axis, Scale, draw_x_axis, draw_y_axis
from unpooled.report.charts.canvas import BLUE, HALF, MUTED, Canvas, Drawing, colour
from unpooled.report.charts.groups import draw_samples, group_legend
from unpooled.report.charts.labels import text_width

_HEIGHT = 220


def scatter(
    x: Array,
    y: Array,
    samples: Sequence[str],
    groups: Sequence[str | None] | None,
    axes: tuple[Axis, Axis],
) -> Drawing:
    """A point for each sample."""
    canvas = Canvas(HALF)
    series = group_legend(canvas, groups, len(samples))
    up, left = _upright_axis(canvas, axes[1], y)
    across = Scale(axes[0], x, left, HALF - 20)
    draw_x_axis(canvas, across, up.end, up.start)
    draw_samples(canvas, across.place(x), up.place(y), series, samples)
    return canvas.finish()


def line(values: Sequence[float] | Array, title: str, axis: Axis) -> Drawing:
    """Values of the items numbered from 1, joined by a line. `title` says what the items are."""
    canvas = Canvas(HALF)
    up, left = _upright_axis(canvas, axis, values)
    places, heights = _slots(canvas, up, left, len(values), title), up.place(values)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(places, heights, strict=True))
    canvas.add("polyline", points=points, fill="none", stroke=BLUE, stroke_width=1.5)
    every = -(-len(values) // 12)
    for item, (value, x, y) in enumerate(zip(values, places, heights, strict=True), 1):
        canvas.marker(x, y, 0, f"{title} {item}: {axis.write(value)}")
        if (item - 1) % every == 0:
            canvas.text(x, up.start + 11, str(item), fill=MUTED)
        if len(values) <= 10:
            canvas.text(x + 4, y - 13, axis.write(value))
    return canvas.finish()


def spreads(
    quartiles: Matrix, samples: Sequence[str], groups: Sequence[str | None] | None, axis: Axis
) -> Drawing:
    """For each sample, a box from its lower to its upper quartile, with a marker at its median."""
    canvas = Canvas(HALF)
    series = group_legend(canvas, groups, len(samples))
    up, left = _upright_axis(canvas, axis, quartiles)
    order = np.argsort(series, kind="stable")
    places = np.empty(len(samples))
    places[order] = _slots(canvas, up, left, len(samples), "Samples", ticks=False)
    low, median, high = up.place(quartiles).T
    thickness = min(max(0.7 * (HALF - left) / len(samples), 0.5), 18)
    for each in sorted(set(series.tolist())):
        members = np.flatnonzero((series == each) & np.isfinite(low + high))
        boxes = dict.fromkeys(f"M{places[i]:.1f} {low[i]:.0f}V{high[i]:.0f}" for i in members)
        path = "".join(boxes)
        canvas.add("path", d=path, stroke=colour(each), stroke_width=thickness, opacity=".35")
    draw_samples(canvas, places, median, series, samples)
    return canvas.finish()


def _upright_axis(canvas: Canvas, axis: Axis, values: ArrayLike) -> tuple[Scale, float]:
    """Draw the y axis, and give its scale and where the plot begins."""
    scale = Scale(axis, values, canvas.bottom + 16 + _HEIGHT, canvas.bottom + 16)
    left = 28 + max(text_width(axis.write(tick)) for tick in scale.ticks)
    draw_y_axis(canvas, scale, left, canvas.width - 20)
    return scale, left


def _slots(
    canvas: Canvas, up: Scale, left: float, count: int, title: str, *, ticks: bool = True
) -> Array:
    """Name the x axis, and give the middles of `count` equal parts of it."""
    right = canvas.width - 20
    canvas.bottom = up.start + (38 if ticks else 24)
    canvas.text((left + right) / 2, canvas.bottom - 9, title)
    return left + (right - left) * (np.arange(count) + 0.5) / count
