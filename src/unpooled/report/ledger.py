"""A ledger in plain words, for reports and for the terminal."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from unpooled.federation import Kind
from unpooled.federation.ledger import Entry, Form
from unpooled.report.wording import counted, in_words, size

_KINDS = {
    Kind.MEASUREMENTS: (
        "Results computed from measurements",
        "Each passed the disclosure rules before it was sent.",
    ),
    Kind.PSEUDONYMS: (
        "Donors' pseudonyms",
        "Compared under encryption, to find the donors that the sites have in common.",
    ),
    Kind.COUNTS: (
        "Counts",
        "Numbers of samples or sites. Some count samples by a measured value, such as those that "
        "express a gene.",
    ),
    Kind.NAMES: ("Names", "Of features, cell types, columns or groups; never of samples."),
    Kind.AGREED: (
        "Decisions",
        "Computed by one site from what all sites already knew, so that all go on alike.",
    ),
    Kind.PROTOCOL: ("Protocol messages", "Keys, random shares and signals."),
}
_PROTECTION = {
    Form.MASKED: "Masked: only the total over all sites can be read",
    Form.TOTAL: "Only as the total over all sites",
    Form.SHARE: "Random on its own",
    Form.CLEAR: "Readable by its recipients",
}


@dataclass(frozen=True)
class Line:
    """All entries of one step that have the same name and protection."""

    step: str
    name: str
    meaning: str
    protection: str
    sent_to: tuple[str, ...]
    learned_by: tuple[str, ...]
    messages: int
    values: int
    bytes: int


@dataclass(frozen=True)
class Group:
    """The lines of one kind."""

    kind: Kind
    heading: str
    explanation: str
    lines: tuple[Line, ...]


def account(entries: Iterable[Entry]) -> list[Group]:
    """Entries gathered by kind, the most telling kind first. Lines are in order of first use."""
    alike: dict[Kind, dict[tuple[str, str, Form], list[Entry]]] = {kind: {} for kind in _KINDS}
    for entry in entries:
        alike[entry.kind].setdefault((entry.step, entry.name, entry.form), []).append(entry)
    return [
        Group(kind, *_KINDS[kind], tuple(map(_line, lines.values())))
        for kind, lines in alike.items()
        if lines
    ]


def overview(entries: Sequence[Entry]) -> str:
    """How much left the site and for whom, in a sentence."""
    if not entries:
        return "Nothing left this site."
    total = _line(entries)
    return (
        f"{counted(total.messages, 'item')} left this site, {size(total.bytes)} in all, "
        f"for {in_words(total.sent_to)}."
    )


def _line(entries: Sequence[Entry]) -> Line:
    first = entries[0]
    return Line(
        first.step,
        first.name,
        first.meaning,
        _PROTECTION[first.form],
        sent_to=tuple(dict.fromkeys(name for entry in entries for name in entry.sent_to)),
        learned_by=tuple(dict.fromkeys(name for entry in entries for name in entry.learned_by)),
        messages=len(entries),
        values=sum(math.prod(entry.shape) for entry in entries),
        bytes=sum(entry.bytes for entry in entries),
    )
