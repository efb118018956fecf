"""Scales with round ticks, and the axes that show them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Array
from unpooled.report.charts.canvas import GRID, MUTED, Canvas
from unpooled.report.charts.labels import shortened
from unpooled.report.wording import plain


@dataclass(frozen=True)
class Axis:
    """What an axis measures. It reaches over the data and over `include`.

    `write` words a value, and `mark` is a value with a meaning of its own, such as chance.
    """

    title: str = ""
    write: Callable[[float], str] = plain
    include: tuple[float, ...] = ()
    mark: tuple[float, str] | None = None
    whole_numbers: bool = False


class Scale:
    """Places an axis's values between the pixels `start` and `end`."""

    def __init__(self, axis: Axis, values: ArrayLike, start: float, end: float) -> None:
        marked = axis.mark[:1] if axis.mark else ()
        reach = np.concatenate([np.asarray(values, float).ravel(), axis.include, marked])
        reach = reach[np.isfinite(reach)]
        low, high = (float(reach.min()), float(reach.max())) if reach.size else (0.0, 1.0)
        self.ticks = _round_ticks(low, high, axis.whole_numbers)
        self.axis, self.start, self.end = axis, start, end

    def __call__(self, value: float) -> float:
        return float(self.place(value))

    def place(self, values: ArrayLike) -> Array:
        low, high = self.ticks[0], self.ticks[-1]
        shares: Array = (np.asarray(values, float) - low) / (high - low)
        return self.start + shares * (self.end - self.start)


def _round_ticks(low: float, high: float, whole_numbers: bool) -> list[float]:
    """At most seven multiples of 1, 2 or 5 times a power of ten, from `low` or less to `high`."""
    if high - low <= 1e-9 * max(abs(low), abs(high), 1e-90):
        margin = abs(low) / 2 or 1.0
        low, high = low - margin if low else 0.0, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    for factor in (1, 2, 5, 10, 20):
        step = max(power * factor, 1) if whole_numbers else power * factor
        first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
        if last - first <= 6:
            break
    return [step * tick for tick in range(first, max(last, first + 1) + 1)]


def draw_x_axis(canvas: Canvas, scale: Scale, top: float, bottom: float) -> None:
    """Grid lines from `top` to `bottom`, and the axis below. A mark's name goes above."""
    for tick in scale.ticks:
        canvas.rule(scale(tick), top, scale(tick), bottom, GRID)
        canvas.text(scale(tick), bottom + 11, scale.axis.write(tick), fill=MUTED)
    canvas.bottom = bottom + 20
    if scale.axis.mark:
        value, name = scale.axis.mark
        canvas.rule(scale(value), top - 2, scale(value), bottom, MUTED, stroke_dasharray="3 3")
        anchor = "end" if scale(value) > scale.end - 30 else "middle"
        if name:
            canvas.text(scale(value), top - 10, name, anchor, MUTED)
    if scale.axis.title:
        middle = (scale.start + scale.end) / 2
        title = shortened(scale.axis.title, 2 * min(middle, canvas.width - middle))
        canvas.text(middle, bottom + 29, title)
        canvas.bottom += 18


def draw_y_axis(canvas: Canvas, scale: Scale, left: float, right: float) -> None:
    """Grid lines from `left` to `right`, and the axis to their left."""
    for tick in scale.ticks:
        canvas.rule(left, scale(tick), right, scale(tick), GRID)
        canvas.text(left - 6, scale(tick), scale.axis.write(tick), "end", MUTED)
    if scale.axis.mark:
        height = scale(scale.axis.mark[0])
        canvas.rule(left, height, right, height, MUTED, stroke_dasharray="3 3")
    middle = (scale.start + scale.end) / 2
    title = shortened(scale.axis.title, scale.start - scale.end + 30)
    canvas.text(9, middle, title, transform=f"rotate(-90 9 {middle:.0f})")
