"""How clients, who have no study file, come to one roster and one set of settings."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from unpooled import __version__
from unpooled.data.site_names import checked_name
from unpooled.data.table import fold
from unpooled.errors import InputError, ProtocolError, SharedInputError
from unpooled.featurecloud.config import Plan
from unpooled.federation.roster import Member, Roster
from unpooled.settings.options import Settings, options

# This says only how a site reads its own file, and fedRBE lets it differ between sites.
_OWN_IN_FEDRBE = ("log2",)


class Introduction(msgspec.Struct, frozen=True):
    """What a client tells the others first. `clients` is the platform's list, as it got it."""

    version: str
    name: str
    position: int | None
    has_data: bool
    coordinator: bool
    clients: list[str]
    analysis: str
    settings: dict[str, Any]
    as_fedrbe: bool


def introduce(plan: Plan, clients: Sequence[str], *, coordinator: bool) -> bytes:
    """This client's introduction. Files count by content, which the greetings compare."""
    files = [option.name for option in options(type(plan.settings)) if option.role == "file"]
    settings = {k: "a file" if k in files else v for k, v in plan.settings.as_dict().items()}
    who = plan.name, plan.position, plan.site is not None, coordinator, list(clients)
    what = plan.settings.analysis, settings, plan.as_fedrbe
    return msgspec.msgpack.encode(Introduction(__version__, *who, *what))


def read_introductions(bodies: Mapping[str, bytes | memoryview]) -> dict[str, Introduction]:
    """Everyone's introduction by client id, in the order of the run.

    The order is by position, then as the coordinator's list has it: the platform does not promise
    that all clients get the list in one order.
    """
    try:
        said = {c: msgspec.msgpack.decode(body, type=Introduction) for c, body in bodies.items()}
        for introduction in said.values():
            checked_name(introduction.name)
    except (msgspec.DecodeError, InputError) as error:
        raise ProtocolError("A client's introduction could not be read.") from error
    lists = [each.clients for each in said.values() if each.coordinator]
    if len(lists) != 1 or any(set(each.clients) != set(said) for each in said.values()):
        raise ProtocolError("The platform told the clients different things about who takes part.")

    def place(client: str) -> float:
        position = said[client].position
        return math.inf if position is None else position

    return {client: said[client] for client in sorted(lists[0], key=place)}


def agreed_roster(everyone: Sequence[Introduction]) -> Roster:
    """The members. None has a pinned key, so the relay is trusted."""
    seen = set()
    for each in everyone:
        if fold(each.name) in seen:
            raise SharedInputError(
                f"Two clients are named '{each.name}'. Give each its own name in config.yml."
            )
        seen.add(fold(each.name))
    return Roster(tuple(Member(each.name, None, each.has_data) for each in everyone))


def agreed_settings(own: Settings, everyone: Sequence[Introduction]) -> Settings:
    """The settings of the run. No site takes over another's: a difference is refused."""
    free = _OWN_IN_FEDRBE if all(each.as_fedrbe for each in everyone) else ()
    first, *others = everyone
    expected = _terms(first)
    for other in others:
        terms = _terms(other)
        for name in expected | terms:
            if name not in free and expected.get(name) != terms.get(name):
                raise SharedInputError(
                    f"{first.name} and {other.name} differ in '{name}': {expected.get(name)!r} and "
                    f"{terms.get(name)!r}. Give every client the same image, and the same "
                    "analysis and settings in config.yml."
                )
    stated = {name: v for each in everyone[::-1] for name in free if (v := each.settings.get(name))}
    return replace(own, **stated)


def _terms(introduction: Introduction) -> dict[str, Any]:
    head = {"version": introduction.version, "analysis": introduction.analysis}
    return head | introduction.settings
