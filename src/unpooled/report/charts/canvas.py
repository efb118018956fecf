"""A drawing surface that grows downwards, with the colours and markers that all charts share."""

from collections.abc import Sequence
from dataclasses import dataclass

from markupsafe import Markup

from unpooled.report.charts.labels import LINE_HEIGHT, shortened, text_width, wrapped
from unpooled.report.markup import Child, joined, tag

HALF, FULL = 430, 900
INK, MUTED, GRID, GREY = "#1c2733", "#566372", "#e3e7ec", "#b9c1cb"
PAPER, WASH = "#ffffff", "#f6f8fa"
# Okabe and Ito's colours for colour-blind readers. Six colours and five shapes give 30 pairs.
COLOURS = BLUE, ORANGE, GREEN, PURPLE, RED, SKY = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#56b4e9",
)
_SHAPES = (
    "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "m0-{R}l{R} {d}h-{D}z",
    "m-{r}-{r}h{d}v{d}h-{d}z",
    "m0-{R}l{R} {R}-{R} {R}-{R}-{R}z",
    "m0 {R}l{R}-{d}h-{D}z",
)
_SQUARE = 2


@dataclass(frozen=True)
class Drawing:
    """The inside of an svg element, and its size in pixels."""

    width: int
    height: int
    body: Markup


def colour(series: int) -> str:
    """The colour of the series with this number."""
    return COLOURS[series % len(COLOURS)]


def outline(series: int, radius: float = 4) -> str:
    """The marker of the series with this number, as a path around the current point."""
    sizes = {"r": radius, "d": 2 * radius, "R": 1.25 * radius, "D": 2.5 * radius}
    return _SHAPES[series % len(_SHAPES)].format(**{k: f"{v:g}" for k, v in sizes.items()})


def ink_on(fill: str) -> str:
    """The text colour that can be read on a fill."""
    red, green, blue = bytes.fromhex(fill[1:])
    return INK if 0.3 * red + 0.59 * green + 0.11 * blue > 125 else PAPER


class Canvas:
    """Collects marks. `bottom` is where the free space begins."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.bottom = 4.0
        self._marks: list[Markup] = []

    def add(
        self,
        element: str,
        *children: Child,
        tip: str | None = None,
        **attributes: str | float | None,
    ) -> None:
        """Add an element, with a `tip` that shows when the pointer rests on it."""
        title = tag("title", tip) if tip else None
        self._marks.append(tag(element, *children, title, **attributes))

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "middle",
        fill: str = INK,
        **attributes: str | None,
    ) -> None:
        """A line of text whose middle is at height `y`."""
        self.add("text", text, x=x, y=y + 4, text_anchor=anchor, fill=fill, **attributes)

    def label(
        self,
        x: float,
        y: float,
        name: str,
        room: float,
        *,
        wrap: bool = True,
        anchor: str = "end",
        turn: str | None = None,
    ) -> None:
        """A name that is made to fit its `room`. If it is broken or cut, its tip has all of it."""
        lines = wrapped(name, room) if wrap else [shortened(name, room)]
        for place, line in enumerate(lines):
            offset = (place - (len(lines) - 1) / 2) * LINE_HEIGHT
            self.text(
                x, y + offset, line, anchor, transform=turn, tip=None if line == name else name
            )

    def rule(
        self,
        x1: float,
        y1: float,
        x2: float,
        y2: float,
        stroke: str = GRID,
        **attributes: str | float,
    ) -> None:
        """A straight line."""
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, tip=None, **attributes)

    def marker(self, x: float, y: float, series: int, tip: str | None = None) -> None:
        """One point in the colour and shape of its series."""
        self.add("path", d=f"M{x:.1f} {y:.1f}{outline(series)}", fill=colour(series), tip=tip)

    def legend(self, names: Sequence[str], fills: Sequence[str] | None = None) -> None:
        """Rows of names, after their series' markers or after squares with these fills."""
        x = 2.0
        for series, name in enumerate(names):
            short = shortened(name, self.width - 30)
            if x > 2 and x + 16 + text_width(short) > self.width:
                x, self.bottom = 2.0, self.bottom + 18
            shape = outline(_SQUARE, 5) if fills else outline(series)
            fill = fills[series] if fills else colour(series)
            self.add("path", d=f"M{x + 5:.0f} {self.bottom + 8:.0f}{shape}", fill=fill)
            self.text(x + 15, self.bottom + 8, short, "start", tip=None if short == name else name)
            x += 28 + text_width(short)
        self.bottom += 26

    def finish(self) -> Drawing:
        return Drawing(self.width, round(self.bottom + 4), joined(self._marks))
