"""The local trial: a thread for each member, with the real keys, masks and messages."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from threading import Lock, Thread
from typing import Any, Generic, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from threadpoolctl import ThreadpoolController

from unpooled.errors import MemberStoppedError
from unpooled.federation.crypto.channel import Seat
from unpooled.federation.federation import Federation
from unpooled.federation.ledger import Entry, Ledger
from unpooled.federation.link import Link, Seen, Terms
from unpooled.federation.member import take_part
from unpooled.federation.roster import Member, Roster
from unpooled.federation.rules import Rules
from unpooled.federation.transports.local import LocalNetwork, LocalTransport
from unpooled.progress import Listener, current_listener, listening

D = TypeVar("D")
T = TypeVar("T")


@dataclass(frozen=True)
class Trial(Generic[T]):
    """What came of a trial: each site's result, and each member's ledger and view."""

    results: dict[str, T]
    ledgers: dict[str, list[Entry]]
    views: dict[str, list[Seen]]  # empty unless recorded


def run_trial(
    analysis: Callable[[D, Federation], T],
    data: Mapping[str, D],
    terms: Terms,
    *,
    site_rules: Mapping[str, Rules] | None = None,
    assistants: Sequence[str] = (),
    record: bool = False,
) -> Trial[T]:
    """Run `analysis` at every site of `data`. One site runs pooled.

    `site_rules` holds the rules of sites that have their own, and `assistants` names members
    without data. With `record`, everything that each member receives is kept.
    """
    identities = {name: Ed25519PrivateKey.generate() for name in [*data, *assistants]}
    roster = Roster(
        tuple(
            Member(name, identity.public_key().public_bytes_raw(), has_data=name in data)
            for name, identity in identities.items()
        )
    )
    roster.check(vertical=terms.vertical)
    network = LocalNetwork(roster.names)
    ledgers = {name: Ledger() for name in roster.names}
    views: dict[str, list[Seen]] = {name: [] for name in roster.names if record}

    def member(name: str) -> Any:
        seat = Seat(name, identities[name], roster, LocalTransport(network, name))
        own_terms = replace(terms, rules=(site_rules or {}).get(name, terms.rules))
        link = Link(seat, own_terms, ledgers[name], views.get(name))
        return take_part(link, partial(analysis, data[name]) if name in data else None)

    results = _side_by_side(member, roster.names, network)
    entries = {name: ledger.entries for name, ledger in ledgers.items()}
    return Trial({name: results[name] for name in data}, entries, views)


def _side_by_side(
    member: Callable[[str], T], names: Sequence[str], network: LocalNetwork
) -> dict[str, T]:
    """Run every member to its end. If some fail, raise the failure that caused the others."""
    if len(names) == 1:
        return {names[0]: member(names[0])}
    results: dict[str, T] = {}
    failures: dict[str, BaseException] = {}
    progress = _JointProgress(current_listener())

    def run(name: str) -> None:
        try:
            with listening(partial(progress.hear, name)):
                results[name] = member(name)
        except BaseException as error:
            failures[name] = error
            network.close()

    threads = [Thread(target=run, args=[name], name=f"site {name}", daemon=True) for name in names]
    # Sites already keep the cores busy; BLAS threads on top of them only get in the way.
    blas_threads = max(1, (os.cpu_count() or 1) // len(names))
    try:
        with _thread_pools().limit(limits=blas_threads, user_api="blas"):
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        network.close()
    if failures:
        in_order = [failures[name] for name in names if name in failures]
        raise min(in_order, key=lambda error: isinstance(error, MemberStoppedError))
    return results


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


class _JointProgress:
    """Shows each task once, at the pace of the sites' average."""

    def __init__(self, listener: Listener | None) -> None:
        self._listener = listener
        self._tasks: dict[str, dict[str, tuple[int, int | None]]] = {}
        self._lock = Lock()

    def hear(self, site: str, task: str, done: int, total: int | None) -> None:
        if self._listener is None:
            return
        with self._lock:
            sites = self._tasks.setdefault(task, {})
            sites[site] = done, total
            totals = [total for _, total in sites.values() if total is not None]
            mean_total = sum(totals) // len(sites) if len(totals) == len(sites) else None
            self._listener(task, sum(done for done, _ in sites.values()) // len(sites), mean_total)
