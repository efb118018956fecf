"""A ledger's account as plain text, for a terminal or a letter."""

import textwrap
from collections.abc import Iterator, Sequence
from datetime import UTC

from unpooled.federation.ledger import Entry
from unpooled.report.ledger import Line, account, overview
from unpooled.report.wording import counted, in_words, size

_WIDTH = 100
_CLOSING = (
    "Each item was written down before it was sent. All but the greeting travelled encrypted for "
    "its recipients alone. Who learns what assumes that members do not pool what they received."
)


def ledger_text(title: str, entries: Sequence[Entry]) -> str:
    """What left, step by step, with the most telling kinds first."""
    parts = [_printable(title), _wrapped(overview(entries))]
    for step in dict.fromkeys(entry.step for entry in entries):
        parts += _step(step, [entry for entry in entries if entry.step == step])
    return "\n\n".join(parts + [_wrapped(_CLOSING)] * bool(entries))


def _step(step: str, entries: Sequence[Entry]) -> Iterator[str]:
    start, end = (f"{entries[at].time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" for at in (0, -1))
    heading = _printable(f"Step {step}, {start} to {end} UTC")
    yield f"{heading}\n{'=' * len(heading)}"
    for group in account(entries):
        yield _wrapped(f"{group.heading.upper()}. {group.explanation}")
        yield from map(_item, group.lines)


def _item(line: Line) -> str:
    learners = in_words(line.learned_by, most=len(line.learned_by)) or "no single recipient"
    recipients = in_words(line.sent_to, most=len(line.sent_to))
    amount = f"{counted(line.values, 'value')} in {counted(line.messages, 'message')}"
    facts = [
        f"{line.protection}. Learned by {learners}.",
        f"Sent to {recipients}: {amount}, {size(line.bytes)}.",
    ]
    return "\n".join(
        [_wrapped(f"{line.meaning} [{line.name}]", 2), *(_wrapped(fact, 6) for fact in facts)]
    )


def _wrapped(text: str, indent: int = 0) -> str:
    return textwrap.indent(textwrap.fill(_printable(text), _WIDTH - indent), " " * indent)


def _printable(text: str) -> str:
    """A ledger may come from elsewhere, and must not steer the terminal that shows it."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
