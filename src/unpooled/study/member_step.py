"""One member's part in one step, when the other members are elsewhere."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from unpooled.data.artifacts import Output
from unpooled.data.sites import Site
from unpooled.errors import SharedInputError
from unpooled.federation import Federation
from unpooled.federation.crypto.channel import Seat
from unpooled.federation.ledger import Ledger
from unpooled.federation.link import Link
from unpooled.federation.member import take_part
from unpooled.record import Record
from unpooled.settings.options import Settings
from unpooled.study.step import FederatedStep, find_step


def run_member_step(
    seat: Seat,
    site: Site | None,
    settings: Settings,
    ledger: Ledger,
    *,
    context: bytes = b"",
    engine: str = "nats",
    name: str | None = None,
    loaded: object = None,
) -> Record | None:
    """Run a step over the seat's transport. A member without data gets no record.

    All members must give the same `context`, and the same `name` if the ledger is to call the
    step otherwise than its analysis. `loaded` is the site's input, if it has been loaded already.
    """
    step = find_step(settings.analysis)
    if not isinstance(step, FederatedStep):
        raise SharedInputError(f"Each site runs {settings.analysis} on its own.")
    work: Callable[[Federation], Output] | None = None
    if loaded is not None:
        work = partial(step.analyse, loaded, settings)
    elif site is not None:
        work = partial(step.work, site, settings)
    terms = step.terms(settings, site, pooled=len(seat.roster.sites) == 1, study=context)
    link = Link(seat, replace(terms, step=name or terms.step), ledger)
    output = take_part(link, work)
    if output is None:
        return None
    return Record(
        settings,
        seat.roster.sites,
        output,
        outputs={seat.name: output},
        ledgers={seat.name: list(ledger.entries)},
        rules=link.channel.rules,
        engine=engine,
        trusted_relay=any(member.public_key is None for member in seat.roster.members),
    )
