"""Samples as marks whose colour and shape tell their group."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from unpooled.arrays import Array, Integers
from unpooled.report.charts.canvas import Canvas, colour, outline
from unpooled.report.wording import natural_order, plain

MOST_GROUPS = 12
# Beyond this many samples the marks overlap, and a tip for each would only add weight.
MOST_TIPS = 300


def group_legend(canvas: Canvas, groups: Sequence[str | None] | None, count: int) -> Integers:
    """Draw the legend and give each sample's series. Of many groups, the smallest share one."""
    if groups is None:
        return np.zeros(count, np.int64)
    named = ["no value" if group is None else group for group in _in_thirds(groups)]
    sizes = Counter(named)
    shown = len(sizes) if len(sizes) <= MOST_GROUPS else MOST_GROUPS - 1
    names = sorted((name for name, _ in sizes.most_common(shown)), key=natural_order)
    series = {name: place for place, name in enumerate(names)}
    canvas.legend(names + [f"{len(sizes) - shown} others"] * (shown < len(sizes)))
    return np.array([series.get(name, shown) for name in named], np.int64)


def _in_thirds(groups: Sequence[str | None]) -> Sequence[str | None]:
    """Many different numbers, such as ages, become three ranges."""
    if len(set(groups)) <= MOST_GROUPS:
        return groups
    try:
        numbers = np.array([np.nan if group is None else float(group) for group in groups])
    except ValueError:
        return groups
    edges = np.nanquantile(numbers, [0, 1 / 3, 2 / 3, 1], method="nearest")
    ranges = [f"{plain(low)} to {plain(high)}" for low, high in pairwise(edges)]
    thirds = np.searchsorted(edges[1:3], numbers)
    return [
        None if group is None else ranges[third]
        for group, third in zip(groups, thirds, strict=True)
    ]


def draw_samples(
    canvas: Canvas, x: Array, y: Array, series: Integers, names: Sequence[str]
) -> None:
    """A marker at each pair of pixels that is defined."""
    drawn = np.isfinite(x) & np.isfinite(y)
    # The largest group goes underneath.
    for each, _ in Counter(series.tolist()).most_common():
        members = np.flatnonzero(drawn & (series == each))
        if len(x) <= MOST_TIPS:
            shape = outline(each, 4 if len(x) <= 100 else 3)
            for i in members.tolist():
                path = f"M{x[i]:.1f} {y[i]:.1f}{shape}"
                canvas.add("path", d=path, fill=colour(each), opacity=".8", tip=names[i])
        else:
            # Samples on the same spot are drawn once, which bounds the size of the plot.
            spot = 1 if len(x) <= 2000 else 2
            pixels = (np.column_stack([x[members], y[members]]) / spot).round() * spot
            shape = outline(each, 2)
            path = "".join(
                f"M{a:.0f} {b:.0f}{shape}" for a, b in np.unique(pixels, axis=0).tolist()
            )
            canvas.add("path", d=path, fill=colour(each), opacity=".6")
