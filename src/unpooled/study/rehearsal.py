"""The `nats` engine: a real study on one machine, with a hub on loopback and a process a member."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread
from typing import IO, Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled import errors
from unpooled.data.sites import Site
from unpooled.federation.ledger import Entry
from unpooled.federation.roster import Member, Roster
from unpooled.federation.transports.nats.route import Address, Hub
from unpooled.progress import advance
from unpooled.record import Record
from unpooled.settings.options import Settings
from unpooled.study.certificates import HUB_KEY_FILE, certify_hub
from unpooled.study.hub import LOOPBACK, find_server, free_ports, running_hub
from unpooled.study.parcels import read_parcel, write_parcel
from unpooled.study.step import settings_digest
from unpooled.study.studies import Study, named_steps
from unpooled.study.study_file import step_files, study_text

_Report = tuple[str, Any]  # a member's name, and what its process said


def rehearse(sites: Sequence[Site], settings: Settings, assistants: Sequence[str]) -> Record:
    """Run one federated step as a real study would."""
    find_server()
    data = {site.name: site for site in sites}
    secrets = {name: Ed25519PrivateKey.generate() for name in [*data, *assistants]}
    members = tuple(
        Member(name, secret.public_key().public_bytes_raw(), name in data)
        for name, secret in secrets.items()
    )
    with TemporaryDirectory(prefix="unpooled-") as temporary, ExitStack() as stack:
        folder = Path(temporary).resolve()
        address = Address("tls", LOOPBACK, free_ports(1)[0])
        hub = Hub((address,), certify_hub(folder / HUB_KEY_FILE, []))
        study = Study("rehearsal", members, named_steps([_brought_along(settings, folder)]), hub)
        study.check_steps()
        (folder / "study.toml").write_text(study_text(study, folder), encoding="utf-8")
        advance("Starting a process for each site")
        reports: SimpleQueue[_Report] = SimpleQueue()
        processes = {name: _start(name, len(members), reports, stack) for name in secrets}
        stack.enter_context(
            running_hub(study, folder / HUB_KEY_FILE, folder / "hub", temporary=folder)
        )
        for name, process in processes.items():
            site = _portable(data[name], folder) if name in data else None
            job = str(folder / "study.toml"), name, secrets[name].private_bytes_raw(), site
            with suppress(BrokenPipeError):  # its end is reported below
                write_parcel(process, job)
        outcomes = _outcomes(reports, study.roster.names)
    return _record(settings, study.roster, outcomes)


def _brought_along(settings: Settings, folder: Path) -> Settings:
    """The same settings, with copies of their files beside the study file."""
    settings_digest(settings)  # refuses a file that cannot be read
    copies: dict[str, Any] = {}
    for name, file in step_files(settings).items():
        (folder / name).mkdir()
        copies[name] = shutil.copy(file, folder / name)
    return replace(settings, **copies)


def _start(name: str, members: int, reports: SimpleQueue[_Report], stack: ExitStack) -> IO[bytes]:
    """Start a member's process, which ends with `stack`, and return its input."""
    threads = str(max(1, (os.cpu_count() or 1) // members))
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "OPENBLAS_NUM_THREADS": threads,
        "MKL_NUM_THREADS": threads,
    }
    command = [sys.executable, "-P", "-m", "unpooled.study.rehearsal_member"]
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    )
    to_member, from_member = process.stdin, process.stdout
    assert to_member is not None and from_member is not None  # noqa: PT018

    def listen() -> None:
        with from_member:
            while (report := read_parcel(from_member)) is not None:
                reports.put((name, report))
        reports.put((name, ("ended", process.wait())))

    def end() -> None:
        process.kill()
        listener.join()
        with suppress(OSError):
            to_member.close()

    listener = Thread(target=listen, daemon=True)
    listener.start()
    stack.callback(end)
    return to_member


def _portable(site: Site, folder: Path) -> dict[str, Any]:
    source = site.portable(folder)
    return {
        "source": str(source) if isinstance(source, Path) else source,
        "instructions": msgspec.json.encode(site.instructions),
        "is_anndata": site.is_anndata,
        "min_samples": site.min_samples,
        "max_leverage": site.max_leverage,
        "history": site.history,
    }


def _outcomes(reports: SimpleQueue[_Report], names: Sequence[str]) -> dict[str, Any]:
    """What each member ended with. A failure is raised as the member that caused it saw it."""
    outcomes: dict[str, Any] = {}
    while len(outcomes) < len(names):
        name, (kind, content) = reports.get()
        if kind == "progress" and name == names[0]:
            advance(*content)
        elif kind == "failed":
            raise getattr(errors, content[0], errors.UnpooledError)(content[1])
        elif kind in ("done", "stopped"):
            outcomes[name] = content
        elif kind == "ended" and name not in outcomes:
            raise errors.UnpooledError(f"The process of {name} ended early, with status {content}.")
    for outcome in outcomes.values():
        if isinstance(outcome, str):
            raise errors.UnpooledError(outcome)
    return outcomes


def _record(settings: Settings, roster: Roster, outcomes: Mapping[str, Any]) -> Record:
    outputs = {name: outcomes[name]["output"] for name in roster.sites}
    decode = msgspec.json.Decoder(Entry).decode_lines
    ledgers = {name: decode(outcomes[name]["ledger"]) for name in roster.names}
    first = roster.sites[0]
    rules = outcomes[first]["rules"]
    return Record(settings, roster.sites, outputs[first], outputs, ledgers, rules, engine="nats")
