"""Work that goes on while pages come and go."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Event, Lock, Thread

from unpooled.errors import UnpooledError
from unpooled.progress import listening
from unpooled.record import Record

_PARTING_SECONDS = 5
_STOPPED = "You stopped this run."

log = logging.getLogger(__name__)


@dataclass
class Job:
    """One run. `back` is the page that started it, and `lines` is the demo's account."""

    title: str
    back: str
    with_others: bool = False
    task: str = "Reading the data"
    share: float | None = None
    error: str | None = None
    lines: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    cancel: Event = field(default_factory=Event)
    ended: Event = field(default_factory=Event)
    started: float = field(default_factory=time.monotonic)

    @property
    def running(self) -> bool:
        return not self.ended.is_set()

    def take_notes(self, record: Record) -> None:
        """Keep what a step says about each site's own data."""
        for site, output in record.outputs.items():
            self.notes += [f"{site}: {note}" for note in output.notes]

    def hear(self, task: str, done: int, total: int | None) -> None:
        """Note progress, and end a run that was stopped. A study watches `cancel` itself."""
        if self.cancel.is_set() and not self.with_others and done != total:
            raise UnpooledError(_STOPPED)
        self.task, self.share = task, done / total if total else None


class Jobs:
    """This start's jobs, by the name of their results folder."""

    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        self._lock = Lock()
        self._cores = Lock()

    def get(self, name: str) -> Job | None:
        return self._jobs.get(name)

    def running(self) -> dict[str, Job]:
        return {name: job for name, job in self._jobs.copy().items() if job.running}

    def start(self, name: str, job: Job, work: Callable[[], object]) -> None:
        """Start a job, unless one of that name is running."""
        with self._lock:
            if name not in self.running():
                self._jobs[name] = job
                Thread(target=self._run, args=[job, work], name=name, daemon=True).start()

    def close(self) -> None:
        """Stop all jobs, and give them a moment to clear up."""
        jobs, deadline = self.running().values(), time.monotonic() + _PARTING_SECONDS
        for job in jobs:
            job.cancel.set()
        for job in jobs:
            job.ended.wait(deadline - time.monotonic())

    def _run(self, job: Job, work: Callable[[], object]) -> None:
        try:
            with listening(job.hear), self._turn(job):
                work()
        except BaseException as error:
            job.error = explained(error)
        finally:
            job.ended.set()

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        """Local runs take turns, since each uses all cores. Other sites are never kept waiting."""
        if job.with_others:
            yield
            return
        while not self._cores.acquire(timeout=0.1):
            job.hear("Waiting for your earlier run to end", 0, None)
        try:
            yield
        finally:
            self._cores.release()


def explained(error: BaseException) -> str:
    """A failure in words for a page. What nobody foresaw goes to the terminal too."""
    if isinstance(error, UnpooledError):
        return str(error)
    if isinstance(error, MemoryError):
        return "This computer ran out of memory."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename} cannot be used: {error.strerror}."
    log.error("unpooled failed.", exc_info=error)
    return (
        f"unpooled has a fault ({type(error).__name__}). Please report it, with the text in the "
        "window where you started `unpooled ui`."
    )
