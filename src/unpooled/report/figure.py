"""A finished plot."""

from dataclasses import dataclass, field
from pathlib import Path

from markupsafe import Markup

from unpooled.errors import InputError
from unpooled.report.charts import Drawing
from unpooled.report.charts.labels import FONT_SIZE
from unpooled.report.markup import tag


@dataclass(frozen=True)
class Figure:
    """A plot, which notebooks show as it is. `name` is its key in `plots()`."""

    name: str
    title: str
    caption: str = field(repr=False)
    drawing: Drawing = field(repr=False)

    @property
    def svg(self) -> Markup:
        """The plot alone, as an SVG document whose text stays editable."""
        width, height = self.drawing.width, self.drawing.height
        return tag(
            "svg",
            tag("title", self.title),
            tag("desc", self.caption),
            tag("rect", width=width, height=height, fill="#fff"),
            self.drawing.body,
            xmlns="http://www.w3.org/2000/svg",
            viewBox=f"0 0 {width} {height}",
            width=width,
            height=height,
            role="img",
            font_family="Helvetica, Arial, sans-serif",
            font_size=FONT_SIZE,
        )

    def save(self, path: str | Path) -> Path:
        """Write the plot to an .svg file."""
        path = Path(path)
        if path.suffix.lower() != ".svg":
            raise InputError(f"Plots are saved as SVG, so {path.name} needs to end in .svg.")
        path.write_text(self.svg, encoding="utf-8")
        return path

    def _repr_svg_(self) -> str:
        return str(self.svg)

    def _repr_html_(self) -> str:
        title, caption = tag("p", tag("b", self.title)), tag("p", self.caption)
        return str(tag("div", title, self.svg, caption, style=f"max-width:{self.drawing.width}px"))
