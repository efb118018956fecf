"""One client's run, from the platform's set-up to saved results."""

import logging
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.errors import InputError, MemberStoppedError, SharedInputError, UnpooledError
from unpooled.featurecloud import fedrbe_files
from unpooled.featurecloud.config import Plan, read_plan
from unpooled.featurecloud.introductions import (
    agreed_roster,
    agreed_settings,
    introduce,
    read_introductions,
)
from unpooled.featurecloud.post import Post, Topic
from unpooled.featurecloud.transport import PlatformTransport
from unpooled.federation.crypto.channel import Seat
from unpooled.federation.ledger import Ledger
from unpooled.progress import advance, listening
from unpooled.record import Record
from unpooled.study.folders import staged
from unpooled.study.member_step import run_member_step
from unpooled.study.result import Result
from unpooled.study.saving import check_destination

ERROR_FILE = "error.txt"
_SEE_LOG = f"The details are in this site's log and in {ERROR_FILE}."

log = logging.getLogger(__name__)


class Setup(msgspec.Struct, frozen=True):
    """What the platform says of a client when it starts the run."""

    id: str
    coordinator: bool
    clients: list[str]

    def __post_init__(self) -> None:
        if self.id not in self.clients or len(set(self.clients)) < len(self.clients):
            raise ValueError("clients must list each client once, including this one")


@dataclass(frozen=True)
class Status:
    """How a run stands. The platform and its users see this, so it holds no patient data."""

    state: Literal["running", "done", "error"] = "running"
    message: str = "Waiting for the platform"
    progress: float = 0.0
    details: str = ""


class Run:
    """One client's part. `perform` blocks, and never raises: `status` says how it ended."""

    def __init__(self, post: Post, source: Path, out: Path) -> None:
        self.status = Status()
        self._post, self._source, self._out = post, source, out
        self._ledger = Ledger(out / "ledger.jsonl")

    def perform(self, setup: Setup) -> None:
        peers = [client for client in setup.clients if client != setup.id]
        transport = PlatformTransport(self._post, peers, self._ledger)
        try:
            with listening(self._hear):
                finding = self._take_part(setup, peers, transport)
        except BaseException as error:
            # Whoever stopped the run has told everyone, and is the one to be named.
            if not isinstance(error, MemberStoppedError):
                transport.signal_failure()
            self._fail(error)
        else:
            log.info("%s", finding)
            self.status = Status("done", "Finished", 1.0, finding)

    def _take_part(self, setup: Setup, peers: list[str], transport: PlatformTransport) -> str:
        advance("Reading the data")
        self._prepare_output()
        plan = read_plan(self._source, setup.id)
        transport.step = plan.settings.analysis
        loaded = plan.site and plan.step.load(plan.site, plan.settings)

        advance("Waiting for the other clients")
        own = introduce(plan, setup.clients, coordinator=setup.coordinator)
        transport.signal(peers, Topic.INTRODUCTION, own)
        said = read_introductions({setup.id: own, **transport.await_signal(Topic.INTRODUCTION)})
        roster = agreed_roster(list(said.values()))
        settings = agreed_settings(plan.settings, list(said.values()))
        transport.name_peers({client: each.name for client, each in said.items()})

        seat = Seat(plan.name, Ed25519PrivateKey.generate(), roster, transport)
        record = run_member_step(
            seat, plan.site, settings, self._ledger, engine="featurecloud", loaded=loaded
        )
        # The coordinator finishes last, in case that ends the other clients' containers.
        coordinator = [client for client in peers if said[client].coordinator]
        transport.record(coordinator, Topic.SAVED)
        if record is not None:
            self._save(replace(record, ledgers={plan.name: list(self._ledger.entries)}), plan)
        self._post.send(coordinator, Topic.SAVED)
        if setup.coordinator:
            advance("Waiting for the others to save")
            transport.await_signal(Topic.SAVED)
        return record.common.finding if record else "This member has no data, so it has no results."

    def _prepare_output(self) -> None:
        names = ("shared", "sites", *fedrbe_files.FILE_NAMES)
        if any(os.path.lexists(self._out / name) for name in names):
            raise InputError(f"{self._out} holds earlier results. Give the app an empty folder.")
        check_destination(self._out, [], overwrite=False)
        self._out.mkdir(parents=True, exist_ok=True)
        (self._out / ERROR_FILE).unlink(missing_ok=True)

    def _save(self, record: Record, plan: Plan) -> None:
        assert plan.site is not None
        with staged(self._out) as folder:
            Result(record, [plan.site]).save(folder)
            if plan.as_fedrbe:
                layout = plan.site.instructions.data
                fedrbe_files.write_fedrbe_files(record, plan.name, layout, folder)

    def _hear(self, task: str, done: int, total: int | None) -> None:
        if task != self.status.message:
            log.info("%s", task)
        self.status = Status("running", task, min(done / total, 1.0) if total else 0.0)

    def _fail(self, error: BaseException) -> None:
        if not isinstance(error, UnpooledError):
            message, details = "The app failed: see this site's log", _SEE_LOG
        elif isinstance(error, InputError) and not isinstance(error, SharedInputError):
            message, details = "Input refused: see this site's log", _SEE_LOG
        elif isinstance(error, MemberStoppedError):
            message, details = "Another client stopped the run", str(error)
        else:
            message, details = "The run stopped: see this site's log", str(error)
        expected = isinstance(error, UnpooledError)
        log.error("Error: %s", error, exc_info=not expected)
        with suppress(OSError):
            text = str(error) if expected else repr(error)
            (self._out / ERROR_FILE).write_text(f"{text}\n", encoding="utf-8", errors="replace")
        self.status = Status("error", message, self.status.progress, details)
