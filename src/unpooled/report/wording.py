"""Numbers and lists as they stand in a sentence or a table."""

import math
import re
from collections.abc import Iterable

UNKNOWN = "\N{EN DASH}"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Such as "1 site" and "2,000 genes"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def in_words(names: Iterable[str], most: int = 12) -> str:
    """Such as "a, b and c". A long list is cut short."""
    parts = list(names)
    if len(parts) > most + 1:
        parts[most:] = [f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def prose(*sentences: object) -> str:
    """Sentences in a row. Write `condition and sentence` for one that may not apply."""
    return " ".join(str(sentence) for sentence in sentences if sentence)


def natural_order(name: str) -> str:
    """The key that sorts batch 2 before batch 10."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name.casefold())


def whole(value: float | None) -> str:
    """A count."""
    return UNKNOWN if value is None or math.isnan(value) else f"{value:,.0f}"


def decimal(value: float | None) -> str:
    """A score such as an AUC."""
    return UNKNOWN if value is None or math.isnan(value) else _signed(f"{value:z,.2f}")


def plain(value: float) -> str:
    """A number of any size, without trailing zeros."""
    return _signed(f"{value:z,.6g}")


def percent(share: float | None) -> str:
    """A share, which reads 0% or 100% only if it is that."""
    if share is None or math.isnan(share):
        return UNKNOWN
    if 1e-9 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return _signed(f"{100 * share:z.{1 if abs(share) < 0.1 else 0}f}".removesuffix(".0")) + "%"


def probability(value: float | None) -> str:
    """A p or q value."""
    if value is None or math.isnan(value):
        return UNKNOWN
    if value < 1e-300:
        return "<1e-300"
    return f"{value:.2g}" if value >= 0.001 else f"{value:.0e}".replace("e-0", "e-")


def size(count: int) -> str:
    """A number of bytes."""
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= scale:
            return f"{count / scale:,.1f} {unit}"
    return counted(count, "byte")


def _signed(number: str) -> str:
    return "\N{MINUS SIGN}" + number[1:] if number.startswith("-") else number
