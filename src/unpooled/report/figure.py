"""A finished plot."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """A plot as SVG, which notebooks show as it is."""

    svg: str

    def _repr_svg_(self) -> str:
        return self.svg
