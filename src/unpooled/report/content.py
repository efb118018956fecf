"""What a report is made of, before it is laid out. All text here is plain."""

from collections.abc import Sequence
from dataclasses import dataclass

from unpooled.report.figure import Figure


@dataclass(frozen=True)
class Listing:
    """A table. The columns named in `numbers` are set to the right; a `folded` one starts shut."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    numbers: Sequence[str] = ()
    folded: str | None = None


@dataclass(frozen=True)
class Heading:
    """A heading within a section."""

    text: str


@dataclass(frozen=True)
class Points:
    """A list of sentences."""

    sentences: Sequence[str]


@dataclass(frozen=True)
class Quote:
    """Text that is meant to be copied."""

    text: str


# A string is a paragraph, and None is left out.
Block = str | Heading | Points | Quote | Listing | Figure | None


@dataclass(frozen=True)
class Section:
    """A titled part of a report."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Account:
    """What every member's report says about an analysis.

    `numbers` pairs each headline number with what it counts. `methods` is prose for a paper.
    `rules` are the disclosure rules that applied, and `remarks` tell what some members learn that
    the ledgers of others do not show.
    """

    title: str
    numbers: Sequence[tuple[str, str]] = ()
    sections: Sequence[Section] = ()
    methods: str = ""
    rules: Sequence[str] = ()
    remarks: Sequence[str] = ()
