"""What can go wrong, and how much of it other members may be told."""

from collections.abc import Iterable
from difflib import get_close_matches


class UnpooledError(Exception):
    """A failure with a message for users, shown without a traceback."""

    exit_status = 1


class InputError(UnpooledError):
    """Bad input. The message may quote samples and values, so it never leaves the site."""

    exit_status = 2


class SharedInputError(InputError):
    """Bad input, described from settings and opened values alone. Other members are told why."""


class DisclosureError(SharedInputError):
    """The disclosure rules forbid what was asked."""


class ProtocolError(UnpooledError):
    """A message was not the one expected, or failed its checks."""


class MemberStoppedError(UnpooledError):
    """Another member stopped the run."""

    def __init__(self, member: str, reason: str, exit_status: int = 1) -> None:
        super().__init__(f"{member} stopped the run: {reason}")
        self.member = member
        self.exit_status = exit_status


def listing(names: Iterable[str], most: int = 8) -> str:
    """Quote names for a message, cutting a long list short."""
    quoted = [f"'{name}'" for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """The sentence that follows an unknown name: its nearest match, or else the choices."""
    by_folded = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), by_folded, n=1):
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"The choices are {listing(by_folded.values())}." if by_folded else "There are none."
