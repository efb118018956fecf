"""A member's folder during a study, in a state from which any restart can go on.

    ledger.jsonl            everything that left the site, in every attempt
    .study/journal.json     what has been saved and finished, and whose data it rested on
    .study/ATTEMPT/         a step's results, until every member is known to have saved its own

The journal changes in one rename, and always before the results that it names are moved.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from unpooled.errors import InputError, UnpooledError, listing
from unpooled.federation.ledger import Entry, Form, Ledger, read_ledger
from unpooled.federation.openings import Kind
from unpooled.federation.transports.nats.attendance import DisagreementError
from unpooled.federation.transports.nats.notices import Standing
from unpooled.study.studies import LEDGER_FILE, Study, StudyStep

JOURNAL_FORMAT = 1
_WORK, _JOURNAL, _LOCK = ".study", "journal.json", "lock"


class _Version(msgspec.Struct):
    format: int


class _State(_Version):
    study: bytes
    member: str
    inputs: dict[str, bytes] = {}  # each member's checksum of its data
    saved: dict[str, bytes] = {}  # for each step, the attempt whose results are here
    finished: list[str] = []
    onward: dict[str, bytes] = {}  # for each step that put out data, their digest


class Journal:
    """One member's progress in one study."""

    def __init__(self, study: Study, member: str, out: Path) -> None:
        self._study, self._out, self._work = study, out, out / _WORK
        self._ledger_path = out / LEDGER_FILE
        self._earlier = _whole_entries(self._ledger_path)
        self._ledgers: dict[str, Ledger] = {}
        self.state = self._resumed(_State(JOURNAL_FORMAT, study.digest, member))
        self._tidy()

    def ledger(self, step: StudyStep) -> Ledger:
        """The step's part of the ledger, with its earlier attempts."""
        if step.name not in self._ledgers:
            self._ledgers[step.name] = Ledger(self._ledger_path)
            self._ledgers[step.name].entries += [e for e in self._earlier if e.step == step.name]
        return self._ledgers[step.name]

    def pin(self, inputs: Mapping[str, bytes]) -> None:
        """Note whose data the study rests on. Once measurements have left, none may change."""
        pinned = self.state.inputs
        changed = [name for name, checksum in inputs.items() if pinned.get(name) != checksum]
        if (again := [name for name in changed if name in pinned]) and self._committed():
            raise DisagreementError(
                f"The data or rules of {listing(again)} have changed since this study began. "
                "The difference between two runs could show single samples. Restore them as they "
                "were. If all members accept that risk, each can start again in a new folder."
            )
        if self.state.member in changed:
            self.state.saved.clear()  # of steps that this site ran alone
        if changed:
            pinned.update(inputs)
            self._write()

    def pending(self, attempt: bytes) -> Path:
        """Where an attempt's results wait."""
        return self._work / attempt.hex()

    def location(self, step: StudyStep) -> Path:
        """Where a saved step's results are now."""
        if step.name in self.state.finished:
            return self._study.folder(step, self._out)
        return self.pending(self.state.saved[step.name])

    def standing(self) -> Standing:
        """What the other members are told."""
        joint = {step.name for step in self._study.steps if step.federated}
        saved = {name: attempt for name, attempt in self.state.saved.items() if name in joint}
        finished = tuple(name for name in self.state.finished if name in joint)
        return Standing(self.state.inputs.get(self.state.member, b""), saved, finished)

    def save(self, step: StudyStep, attempt: bytes, onward: bytes | None) -> None:
        """Note that an attempt's results are on disk, in place of any earlier attempt's."""
        self.state.saved[step.name] = attempt
        if onward is not None:
            self.state.onward[step.name] = onward
        self._write()
        self._tidy()

    def finish(self, step: StudyStep) -> None:
        """Put the step's results where users find them."""
        self.state.finished.append(step.name)
        self._write()
        self._tidy()

    def _committed(self) -> bool:
        recent = (entry for ledger in self._ledgers.values() for entry in ledger.entries)
        return bool(self.standing().saved) or any(map(_rests_on_data, [*self._earlier, *recent]))

    def _resumed(self, fresh: _State) -> _State:
        path = self._work / _JOURNAL
        state = _read_state(path) if path.exists() else fresh
        if (state.study, state.member) != (fresh.study, fresh.member):
            if state.finished or any(map(_rests_on_data, self._earlier)):
                raise InputError(
                    f"{self._out} belongs to another study or member, or to an earlier version of "
                    "this study's file. Choose another folder."
                )
            state = fresh
        for step in self._study.steps:
            for part in ("shared", "sites"):
                taken = self._study.folder(step, self._out) / part
                if step.name not in state.finished and taken.exists():
                    raise InputError(f"{taken} exists, and is not replaced. Choose another folder.")
        return state

    def _write(self) -> None:
        draft = self._work / f"{_JOURNAL}.new"
        with _writing(self._out):
            with draft.open("wb") as file:
                file.write(msgspec.json.encode(self.state))
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._work / _JOURNAL)
            _flush_names(self._work)

    def _tidy(self) -> None:
        """Make the folder agree with the journal."""
        with _writing(self._out):
            for step in self._study.steps:
                if step.name in self.state.finished:
                    self._publish(step)
            wanted = {self.pending(attempt) for attempt in self.state.saved.values()}
            for entry in self._work.iterdir():
                if entry.is_dir() and entry not in wanted:
                    shutil.rmtree(entry)

    def _publish(self, step: StudyStep) -> None:
        source = self.pending(self.state.saved[step.name])
        target = self._study.folder(step, self._out)
        if not source.exists():
            return
        if not target.exists():
            source.rename(target)
            return
        # shared/ comes last: it is what marks a folder as holding results.
        for part in ("sites", "shared"):
            if (source / part).exists():
                (source / part).rename(target / part)
        source.rmdir()


@contextmanager
def open_journal(study: Study, member: str, out: Path) -> Iterator[Journal]:
    """The journal in `out`, for this process alone."""
    lock = FileLock(out / _WORK / _LOCK, timeout=0)
    try:
        (out / _WORK).mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout as error:
        raise InputError(f"Another `unpooled join` is at work in {out}.") from error
    except OSError as error:
        raise InputError(f"{out} cannot hold results: {error.strerror}.") from error
    try:
        yield Journal(study, member, out)
    finally:
        lock.release()


def _flush_names(folder: Path) -> None:
    """The others are about to rely on these renames, so a power cut must not undo them."""
    with suppress(OSError):  # Windows and some network drives cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _rests_on_data(entry: Entry) -> bool:
    return entry.kind is Kind.MEASUREMENTS or entry.form is Form.SHARE


def _read_state(path: Path) -> _State:
    try:
        if msgspec.json.decode(path.read_bytes(), type=_Version).format > JOURNAL_FORMAT:
            raise InputError(f"{path} was written by a newer unpooled. Upgrade to go on.")
        return msgspec.json.decode(path.read_bytes(), type=_State)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}. Choose another folder.") from error


def _whole_entries(path: Path) -> list[Entry]:
    """A ledger's entries. A line that a crash cut short describes nothing that was sent."""
    if not path.exists():
        return []
    with _writing(path.parent):
        content = path.read_bytes()
        if not content.endswith(b"\n"):
            os.truncate(path, content.rfind(b"\n") + 1)
    return read_ledger(path)


@contextmanager
def _writing(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UnpooledError(
            f"{out} cannot be written: {error.strerror}. Put that right, then join again."
        ) from error
