"""One member's way through a study, from wherever it last stood."""

import hmac
import secrets
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event
from typing import Any

import msgspec

from unpooled.data.sites import Site, open_site
from unpooled.errors import InputError
from unpooled.federation.roster import Member
from unpooled.federation.transports.nats.meeting import Patience, SupersededError
from unpooled.federation.transports.nats.route import Route
from unpooled.progress import advance
from unpooled.record import Record
from unpooled.study.attending import Attending
from unpooled.study.checking import blaming, next_site, try_loading
from unpooled.study.identity import Identity
from unpooled.study.journal import Journal, open_journal
from unpooled.study.result import Result
from unpooled.study.step import FederatedStep, LocalStep
from unpooled.study.studies import Study, StudyStep

DEFAULT_TIMEOUT = 3600.0

Finished = Callable[[StudyStep, Record | None], None]


def join_study(
    study: Study,
    identity: Identity,
    site: Site | None,
    out: Path,
    *,
    route: Route | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cancel: Event | None = None,
    finished: Finished | None = None,
) -> None:
    """Take part in a study to its end. With the same `out` again, go on from where it stopped.

    `timeout` is how many seconds a member or the hub may be gone. `finished` hears of each step
    once its results are in place, with its record if this call computed it.
    """
    member = admitted(study, identity, site)
    site = site and study.bind(site, member.name)
    patience = Patience(timeout, cancel)
    with open_journal(study, member.name, out) as journal, ExitStack() as stack:

        def attend() -> Attending:
            attending = Attending(study, identity, route or Route(), patience, journal.ledger)
            stack.enter_context(attending.meeting)
            return attending

        advance("Reading the data")
        digest = site.digest() if site else b""
        journal.pin({member.name: _checksum(study, identity, site, digest)})
        _Participant(study, site, digest, journal, attend, finished).go_through()


def admitted(study: Study, identity: Identity, site: Site | None) -> Member:
    """The member that this key stands for, if it can take part with this data or none."""
    study.meeting_place()
    study.check_steps()
    member = study.member_of(identity)
    if member.has_data and site is None:
        raise InputError(f"{member.name} is a site in this study. Give its data.")
    if site is not None and not member.has_data:
        raise InputError(f"{member.name} is a member without data in this study. Give none.")
    return member


def _checksum(study: Study, identity: Identity, site: Site | None, digest: bytes) -> bytes:
    """Keyed with the member's secret, so that nobody can test a guess at the data against it."""
    own = site and [digest, site.min_samples, site.max_leverage]
    message = msgspec.msgpack.encode(["unpooled inputs", study.digest, own])
    return hmac.digest(identity.secret.private_bytes_raw(), message, "sha256")[:16]


class _Participant:
    """A member on its way. `_site` is what the next step reads, and `_digest` that of its files."""

    def __init__(
        self,
        study: Study,
        site: Site | None,
        digest: bytes,
        journal: Journal,
        attend: Callable[[], Attending],
        finished: Finished | None,
    ) -> None:
        self._study, self._site, self._journal = study, site, journal
        self._attend, self._finished = attend, finished
        self._digest = digest
        self._stored: StudyStep | None = None  # the step whose results on disk are `_site`
        self._attending: Attending | None = None
        self._unreported: list[tuple[StudyStep, Record | None]] = []

    def go_through(self) -> None:
        steps, state = self._study.steps, self._journal.state
        for position, step in enumerate(steps):
            record = None
            if isinstance(step.code, LocalStep):
                if step.name not in state.saved:
                    record = self._alone(step, step.code)
            elif step.name not in state.finished:
                record = self._together(step, step.code, steps[position + 1 :])
            # What a site did alone is shown only with the joint step that rests on it.
            self._unreported.append((step, record))
            if step.federated or step is steps[-1]:
                self._finish()
            if self._site is not None and step is not steps[-1]:
                self._site = self._following(step, record, self._site)
        if self._attending is None:
            # All was done before. A member that still waits to hear so gets a new notice.
            self._attend().announce(steps[-1], self._journal.standing())

    def _alone(self, step: StudyStep, code: LocalStep[Any]) -> Record | None:
        record = None
        if self._site is not None:
            with blaming(self._site, step):
                record = code.run([self._site], step.settings)
                self._check_unchanged(self._site)
        self._save(step, secrets.token_bytes(16), record)
        return record

    def _together(
        self, step: StudyStep, code: FederatedStep[Any, Any], later: Sequence[StudyStep]
    ) -> Record | None:
        loaded = record = None
        if self._attending is None:
            # Nobody is kept waiting for, or stopped by, data that could have been refused here.
            if self._site is not None and step.name not in self._journal.state.saved:
                loaded = self._load(step, code)
                try_loading(later, self._site)
            self._attending = self._attend()
        attending, meeting = self._attending, self._attending.meeting
        attending.announce(step, self._journal.standing())
        while attempt := meeting.next_attempt(step.name):
            self._journal.pin(meeting.attendance.inputs())
            advance(f"Running {step.name}")
            with suppress(SupersededError):
                # An analysis may change what it was given, so a later attempt loads it again.
                given, loaded = self._load(step, code) if loaded is None else loaded, None
                record = attending.run(step, attempt, self._site, given)
                self._save(step, attempt.id, record)
                attending.announce(step, self._journal.standing())
        return record

    def _load(self, step: StudyStep, code: FederatedStep[Any, Any]) -> object:
        if self._site is None:
            return None
        with blaming(self._site, step):
            loaded = code.load(self._site, step.settings)
            self._check_unchanged(self._site)
        return loaded

    def _check_unchanged(self, site: Site) -> None:
        """What was just read must be what the checksum stands for."""
        if site.path is not None and site.digest() != self._digest:
            since = "this member joined" if self._stored is None else "they were written"
            raise InputError(f"The data in {site.path} have changed since {since}. Restore them.")

    def _save(self, step: StudyStep, attempt: bytes, record: Record | None) -> None:
        onward = None
        if record is not None and self._site is not None:
            folder, name = self._journal.pending(attempt), self._site.name
            Result(record, [self._site]).save(folder)
            if record.outputs[name].onward is not None and step is not self._study.steps[-1]:
                onward = open_site(folder / "sites" / name).digest()
        self._journal.save(step, attempt, onward)

    def _finish(self) -> None:
        for step, record in self._unreported:
            if step.name not in self._journal.state.finished:
                self._journal.finish(step)
            if self._finished is not None:
                self._finished(step, record)
        self._unreported.clear()

    def _following(self, step: StudyStep, record: Record | None, site: Site) -> Site:
        """What the next step reads: from memory, or from disk if an earlier session made it."""
        onward = self._journal.state.onward
        if step.name in onward:
            self._stored = step if record is None else None
            site = site if record is None else next_site(record, site)
        if self._stored is None:
            return site
        # Results move when their step is finished, so they are opened anew each time.
        self._digest = onward[self._stored.name]
        return open_site(self._journal.location(self._stored) / "sites" / site.name, site.name)
