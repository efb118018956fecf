"""A matrix as coloured cells."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from unpooled.arrays import Matrix
from unpooled.report.charts.canvas import FULL, HALF, MUTED, Canvas, Drawing, ink_on
from unpooled.report.charts.labels import LINE_HEIGHT, fits, shortened, text_width, wrapped
from unpooled.report.wording import plain

_STEPS = 8
_NEUTRAL, _BLUE, _RED = (244, 246, 248), (8, 81, 156), (184, 58, 8)
_ROW_NAME, _COLUMN_NAME = 150, 190  # the room that names always get
_NARROWEST_CELL = 17


def heat_map(
    values: Matrix,
    rows: Sequence[str],
    columns: Sequence[str],
    key: str,
    *,
    write: Callable[[float], str] = plain,
    signed: bool = False,
    titles: tuple[str, str] = ("", ""),
    gap: str = "",
) -> Drawing:
    """Cells show their value if there is room; with `signed`, the strong ones show their sign.

    `key` names the values, `titles` the rows and columns, and `gap` what NaN stands for.
    """
    known = np.isfinite(values)
    largest = float(np.abs(values[known]).max(initial=0))
    canvas, margin = _layout(rows, len(columns))
    left = max(margin, text_width(titles[0]) * 1.1) + 10
    width = min((canvas.width - left - 4) / max(len(columns), 1), 84)
    height = 52 if len(rows) <= 3 else 32 if len(rows) <= 6 else 22 if len(rows) <= 12 else 16

    top = _column_names(canvas, columns, left, width, titles)
    for row, name in enumerate(rows):
        canvas.label(left - 7, top + height * (row + 0.5), name, margin, wrap=height >= 30)
    steps = np.rint(np.where(known, values, 0) / (largest or 1) * _STEPS).astype(int)
    cells: defaultdict[int | None, list[str]] = defaultdict(list)
    for (row, column), step in np.ndenumerate(steps):
        corner = f"M{left + width * column:.1f} {top + height * row:.0f}"
        cells[int(step) if known[row, column] else None].append(corner)
    for shade, corners in cells.items():
        box = f"h{width - 1:.1f}v{height - 1}h-{width - 1:.1f}z"
        if shade is None:
            dot = f"m{width / 2 - 1.5:.1f} {height / 2 - 1.5}h2v2h-2z"
            canvas.add("path", d=dot.join(corners) + dot, fill=MUTED)
        else:
            canvas.add("path", d=box.join(corners) + box, fill=_fill(shade, signed))

    numbered = not signed and text_width(write(largest)) < width - 2 and values.size <= 1500
    labelled = known & (np.abs(steps) >= 3 if signed else numbered)
    for row, column in zip(*np.nonzero(labelled), strict=True):
        value, fill = values[row, column], _fill(steps[row, column], signed)
        text = ("+" if value > 0 else "\N{MINUS SIGN}") if signed else write(value)
        x, y = left + width * (column + 0.5), top + height * (row + 0.5)
        canvas.text(x - 0.5, y - 0.5, text, fill=ink_on(fill))
    canvas.bottom = top + height * len(rows) + 10
    _key(canvas, key, [write(-largest if signed else 0), write(largest)], signed)
    if gap and not known.all():
        canvas.text(2, canvas.bottom + 9, f"\N{MIDDLE DOT} {gap}", "start", MUTED)
        canvas.bottom += 18
    return canvas.finish()


def _layout(rows: Sequence[str], columns: int) -> tuple[Canvas, float]:
    """A canvas that is wide enough, and the room for the rows' names: all that cells can spare."""
    widest = max(map(text_width, rows), default=0)
    needed = min(widest, _ROW_NAME) + _NARROWEST_CELL * columns + 20
    width = HALF if needed <= HALF else max(FULL, round(needed))
    return Canvas(width), min(widest, max(_ROW_NAME, width - 2 * _NARROWEST_CELL * columns - 60))


def _fill(step: int, signed: bool) -> str:
    full = _RED if signed and step > 0 else _BLUE
    share = abs(step) / _STEPS
    return (
        "#" + bytes(round(a + (b - a) * share) for a, b in zip(_NEUTRAL, full, strict=True)).hex()
    )


def _column_names(
    canvas: Canvas, names: Sequence[str], left: float, width: float, titles: tuple[str, str]
) -> float:
    """Write names above their columns, upright if they are too wide. Gives the cells' top."""
    if titles[1]:
        title = shortened(titles[1], canvas.width - left)
        middle = left + max(width * len(names), text_width(title)) / 2
        canvas.text(middle, canvas.bottom + 7, title, font_weight="bold")
        canvas.bottom += 18
    flat = [wrapped(name, width - 3) for name in names]
    level = all(fits(name, width - 3) for name in names)
    wrap = width >= 2 * LINE_HEIGHT + 5
    turned = [wrapped(n, _COLUMN_NAME) if wrap else [shortened(n, _COLUMN_NAME)] for n in names]
    upright = max((text_width(line) for lines in turned for line in lines), default=0)
    lines = max(map(len, flat), default=1)
    top = canvas.bottom + (6 + LINE_HEIGHT * lines if level else upright + 8)
    for column, name in enumerate(names):
        x = left + width * (column + 0.5)
        if level:
            canvas.label(x, top - 4 - LINE_HEIGHT * lines / 2, name, width - 3, anchor="middle")
        else:
            turn = f"rotate(-90 {x:.1f} {top - 6:.1f})"
            canvas.label(x, top - 6, name, _COLUMN_NAME, wrap=wrap, anchor="start", turn=turn)
    if titles[0]:
        canvas.text(left - 7, top - 11, titles[0], "end", font_weight="bold")
    return top


def _key(canvas: Canvas, title: str, ends: Sequence[str], signed: bool) -> None:
    y, x = canvas.bottom + 8, 2.0
    for text in (f"{title}:", ends[0]):
        canvas.text(x, y, text, "start", MUTED)
        x += text_width(text) + 4
    for step in range(-_STEPS if signed else 0, _STEPS + 1):
        width = 6 if signed else 11
        canvas.add("rect", x=x, y=y - 5, width=width + 0.5, height=10, fill=_fill(step, signed))
        x += width
    canvas.text(x + 6, y, ends[1], "start", MUTED)
    canvas.bottom += 18
