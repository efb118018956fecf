"""One member's part in one step, over any transport."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from unpooled.errors import (
    InputError,
    MemberStoppedError,
    ProtocolError,
    SharedInputError,
    UnpooledError,
)
from unpooled.federation.crypto.solver import deal
from unpooled.federation.federation import Federation
from unpooled.federation.link import Link
from unpooled.federation.transports import TransportError

T = TypeVar("T")


def take_part(link: Link, work: Callable[[Federation], T] | None) -> T | None:
    """Connect, then do a site's `work`; with None, assist as a member without data.

    A failure stops the other members too, and tells them no more than they may know.
    """
    link.roster.check(vertical=link.terms.vertical)
    try:
        link.connect()
        if work is None:
            _assist(link)
            return None
        result = work(Federation(link))
        # Whoever still waits for this site gets this in place of its message, and stops.
        link.send(link.roster.names, {"finished": True})
        return result
    except (MemberStoppedError, TransportError):
        raise
    except BaseException as error:
        # A broken transport must not hide the failure that came first.
        with suppress(UnpooledError, OSError):
            link.stop(_shareable_reason(error), getattr(error, "exit_status", 1))
        if isinstance(error, InputError) and not isinstance(error, SharedInputError):
            raise InputError(f"Site {link.name}: {error}") from error
        raise


def _assist(link: Link) -> None:
    """Deal for the sealed solver whenever asked. Such a member sees no sums and no names."""
    while size := link.receive_any(link.roster.sites[0]).get("solver_size"):
        link.exchange += 1
        deal(link, size)


def _shareable_reason(error: BaseException) -> str:
    if isinstance(error, SharedInputError | ProtocolError):
        return str(error)
    if isinstance(error, InputError):
        return "its input was refused. The details are shown at that site only."
    if isinstance(error, KeyboardInterrupt):
        return "it was interrupted."
    return "it failed. The details are shown at that site only."
