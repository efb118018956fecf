"""Charts with two axes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Array
from unpooled.report.charts.axes import Axis, Scale, draw_x_axis, draw_y_axis
from unpooled.report.charts.canvas import BLUE, HALF, MUTED, Canvas, Drawing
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
    right, heights = HALF - 20, up.place(values)
    places = left + (right - left) * (np.arange(len(values)) + 0.5) / len(values)
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(places, heights, strict=True))
    canvas.add("polyline", points=points, fill="none", stroke=BLUE, stroke_width=1.5)
    every = -(-len(values) // 12)
    for item, (value, x, y) in enumerate(zip(values, places, heights, strict=True), 1):
        canvas.marker(x, y, 0, f"{title} {item}: {axis.write(value)}")
        if (item - 1) % every == 0:
            canvas.text(x, up.start + 11, str(item), fill=MUTED)
        if len(values) <= 10:
            canvas.text(x + 7, y - 13, axis.write(value))
    canvas.text((left + right) / 2, up.start + 29, title)
    canvas.bottom = up.start + 38
    return canvas.finish()


def _upright_axis(canvas: Canvas, axis: Axis, values: ArrayLike) -> tuple[Scale, float]:
    """Draw the y axis, and give its scale and where the plot begins."""
    scale = Scale(axis, values, canvas.bottom + 16 + _HEIGHT, canvas.bottom + 16)
    left = 28 + max(text_width(axis.write(tick)) for tick in scale.ticks)
    draw_y_axis(canvas, scale, left, canvas.width - 20)
    return scale, left
