"""The process of one member in a rehearsal. It reads a job, and reports until it is ended."""

import os
import signal
import sys
from dataclasses import replace
from pathlib import Path
from threading import Lock, Thread
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.data.manifest import Manifest
from unpooled.data.sites import Site, open_site
from unpooled.errors import MemberStoppedError, UnpooledError
from unpooled.federation.ledger import Ledger, encode_ledger
from unpooled.federation.transports.nats.meeting import Patience
from unpooled.federation.transports.nats.notices import Standing
from unpooled.federation.transports.nats.route import Route
from unpooled.progress import listening
from unpooled.study.attending import Attending
from unpooled.study.identity import Identity
from unpooled.study.parcels import read_parcel, write_parcel
from unpooled.study.study_file import read_study

# A process that dies is noticed at once by its parent; this is for a hub that does.
_PATIENCE = Patience(120)


def _take_part(path: str, name: str, secret: bytes, site: dict[str, Any] | None) -> dict[str, Any]:
    study, ledger = read_study(Path(path)), Ledger()
    (step,) = study.steps
    identity = Identity(name, Ed25519PrivateKey.from_private_bytes(secret))
    attending = Attending(study, identity, Route(), _PATIENCE, lambda step: ledger)
    record = None
    with attending.meeting as meeting:
        attending.announce(step, Standing())
        while attempt := meeting.next_attempt(step.name):
            record = attending.run(step, attempt, None if site is None else _reopened(name, **site))
            attending.announce(step, Standing(saved={step.name: attempt.id}))
    outcome = {"output": record.common, "rules": record.rules} if record else {}
    return {**outcome, "ledger": encode_ledger(ledger.entries)}


def _reopened(name: str, source: object, instructions: bytes, **carried: Any) -> Site:
    manifest = msgspec.json.decode(instructions, type=Manifest)
    return replace(open_site(source, name), instructions=manifest, **carried)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    # Whatever a library prints must not end up among the reports.
    pipe, lock = os.fdopen(os.dup(sys.stdout.fileno()), "wb"), Lock()
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def report(kind: str, content: object) -> None:
        with lock:
            write_parcel(pipe, (kind, content))

    if (job := read_parcel(sys.stdin.buffer)) is None:
        return
    Thread(target=_end_with_parent, daemon=True).start()
    try:
        with listening(lambda *progress: report("progress", progress)):
            report("done", _take_part(*job))
    except MemberStoppedError as error:
        report("stopped", str(error))
    except UnpooledError as error:
        known = next(kind for kind in type(error).__mro__ if kind.__module__ == "unpooled.errors")
        report("failed", (known.__name__, str(error)))


if __name__ == "__main__":
    _main()
