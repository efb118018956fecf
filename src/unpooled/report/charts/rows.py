"""Charts with a named row for each item. They grow downwards, so any number of names fits."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Array, Matrix
from unpooled.report.charts.axes import Axis, Scale, draw_x_axis
from unpooled.report.charts.canvas import HALF, MUTED, PAPER, WASH, Canvas, Drawing, colour, ink_on
from unpooled.report.charts.groups import draw_samples, group_legend
from unpooled.report.charts.labels import LINE_HEIGHT, fits, text_width, wrapped

Values = Sequence[float | None] | Array


def bars(
    names: Sequence[str],
    series: Mapping[str, Values],
    axis: Axis,
    *,
    fills: Sequence[str] | None = None,
) -> Drawing:
    """A bar from zero for each name and series, with its value. Series keep the legend's order.

    `fills` has a colour for each series or, if there is only one, for each name.
    """
    canvas, values = Canvas(HALF), _matrix(series)
    if len(series) > 1:
        fills = fills or [colour(each) for each in range(len(series))]
        canvas.legend(list(series), fills)
    else:
        fills = fills or [colour(0)] * len(names)
    thickness = 16 if len(series) == 1 and len(names) <= 20 else 13
    room = 10 + max((text_width(axis.write(value)) for value in values.flat), default=0)
    pitch = len(series) * thickness + 9
    scale, middles = _rows(canvas, names, axis, [0, *values.flat], pitch, room)
    for each, (title, own) in enumerate(zip(series, values, strict=True)):
        offset = (each - (len(series) - 1) / 2) * thickness
        for row, (name, value, y) in enumerate(zip(names, own, middles + offset, strict=True)):
            left, right = sorted([scale(0), scale(np.nan_to_num(value))])
            box = {
                "x": left,
                "y": y - thickness / 2,
                "width": right - left,
                "height": thickness - 1,
            }
            fill = fills[each if len(series) > 1 else row]
            canvas.add("rect", fill=fill, tip=f"{name}: {title}", **box)
            canvas.text(right + 5, y, axis.write(value), "start")
    return canvas.finish()


def stacked_bars(
    names: Sequence[str],
    series: Mapping[str, Values],
    axis: Axis,
    *,
    fills: Sequence[str] | None = None,
) -> Drawing:
    """A bar for each name, made of its series in the legend's order. Gaps count as nothing."""
    canvas, values = Canvas(HALF), np.nan_to_num(_matrix(series)).clip(0)
    fills = fills or [colour(each) for each in range(len(series))]
    canvas.legend(list(series), fills)
    ends = values.cumsum(axis=0)
    thickness = 34 if len(names) <= 3 else 19
    scale, middles = _rows(canvas, names, axis, [0, *ends.flat], thickness * 1.35)
    for each, row in zip(*np.nonzero(values), strict=True):
        left, right = scale(ends[each, row] - values[each, row]), scale(ends[each, row])
        written, y = axis.write(values[each, row]), middles[row]
        box = {"x": left, "y": y - thickness / 2, "width": right - left, "height": thickness}
        tip = f"{names[row]}: {list(series)[each]}, {written}"
        canvas.add("rect", fill=fills[each], stroke=PAPER, tip=tip, **box)
        texts = f"{list(series)[each]}: {written}", written
        if fitting := [text for text in texts if text_width(text) + 2 < right - left]:
            canvas.text((left + right) / 2, y, fitting[0], fill=ink_on(fills[each]))
    return canvas.finish()


def intervals(
    names: Sequence[str],
    series: Mapping[str, Values],
    axis: Axis,
    *,
    bounds: Mapping[str, tuple[Values, Values]] | None = None,
) -> Drawing:
    """A point for each name and series, on a line between its `bounds` where they are known."""
    canvas, values = Canvas(HALF), _matrix(series)
    if len(series) > 1:
        canvas.legend(list(series))
    unknown = [None] * len(names)
    lows, highs = (
        _matrix({title: (bounds or {}).get(title, (unknown, unknown))[side] for title in series})
        for side in (0, 1)
    )
    pitch = 14 * len(series) + 10
    scale, middles = _rows(canvas, names, axis, [values, lows, highs], pitch, 52, striped=True)
    for each, row in zip(*np.nonzero(np.isfinite(values)), strict=True):
        value, low, high = values[each, row], lows[each, row], highs[each, row]
        y = middles[row] + 14 * (each - (len(series) - 1) / 2)
        if np.isfinite(low + high):
            canvas.rule(scale(low), y, scale(high), y, colour(each), stroke_width=2)
        canvas.marker(scale(value), y, each, f"{names[row]}: {list(series)[each]}")
        canvas.text(HALF - 2, y, axis.write(value), "end", MUTED)
    return canvas.finish()


def strips(
    names: Sequence[str],
    values: Matrix,
    samples: Sequence[str],
    groups: Sequence[str | None] | None,
    axis: Axis,
) -> Drawing:
    """A row of points for each column of `values`, with a lane in it for each group."""
    canvas = Canvas(HALF)
    series = group_legend(canvas, groups, len(samples))
    lanes = int(series.max(initial=0)) + 1
    lane = max(30 / lanes, 7)
    scale, middles = _rows(canvas, names, axis, values, lane * lanes + 16, striped=True)
    # Multiples of the golden ratio spread points evenly, and the same way each time.
    jitter = 0.7 * (np.arange(len(samples)) * 0.618034 % 1 - 0.5)
    offsets = lane * (series - (lanes - 1) / 2 + jitter)
    for column, middle in zip(values.T, middles, strict=True):
        draw_samples(canvas, scale.place(column), middle + offsets, series, samples)
    return canvas.finish()


def _matrix(series: Mapping[str, Values]) -> Matrix:
    return np.array(list(series.values()), float)


def _rows(
    canvas: Canvas,
    names: Sequence[str],
    axis: Axis,
    values: ArrayLike,
    pitch: float,
    room: float = 20,
    *,
    striped: bool = False,
) -> tuple[Scale, Array]:
    """Draw names and axis, leaving `room` on the right. Gives the scale and the rows' middles.

    Names stand to the left of their rows, or above them if they would have to be cut.
    """
    widest = max(map(text_width, names), default=0)
    margin, above = min(widest, 0.42 * HALF), np.zeros(len(names))
    if not all(fits(name, margin) for name in names):
        margin, above = 0, np.array([6 + LINE_HEIGHT * len(wrapped(n, HALF - 20)) for n in names])
    elif widest > margin:
        pitch = max(pitch, 32)
    top = canvas.bottom + (18 if axis.mark and axis.mark[1] else 0)
    ends = top + np.cumsum(above + pitch)
    starts = ends - pitch - above
    fills = [WASH if striped and row % 2 else PAPER for row in range(len(names))]
    for start, end, fill in zip(starts, ends, fills, strict=True):
        if fill == WASH:
            canvas.add("rect", y=start, width=HALF, height=end - start, fill=fill)
    scale = Scale(axis, values, margin + 16, HALF - max(room, 20))
    draw_x_axis(canvas, scale, top, ends.max(initial=top))
    for name, start, height, fill in zip(names, starts, above, fills, strict=True):
        if height:
            # This hides the grid, which would cross the name.
            canvas.add("rect", y=start, width=HALF, height=height, fill=fill)
            canvas.label(16, start + height / 2 + 1, name, HALF - 20, anchor="start")
        else:
            canvas.label(margin + 4, start + pitch / 2, name, margin)
    return scale, ends - pitch / 2
