"""Which attempt at a step is the current one, when any member may restart at any time.

Each start of a member is a session with a random name. An attempt's id is a hash of the step and
everyone's session, so a restart ends the attempt for all, and nobody has to lead. Invariants:

- An attempt begins only when every member has answered this session with the same study.
- A step is done only when every member has saved the results of one and the same attempt.
- A member's notices precede its later frames. So whoever has all the greetings of a new attempt
  has also seen who saved the old one, and two attempts cannot both be done.
"""

import hashlib
import time
from collections import defaultdict, deque
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

import msgspec

from unpooled.errors import MemberStoppedError, UnpooledError
from unpooled.federation.messages import Buffer
from unpooled.federation.transports import TransportError
from unpooled.federation.transports.nats.attendance import Attendance
from unpooled.federation.transports.nats.mailbox import Mailbox
from unpooled.progress import advance

_LOOK_SECONDS = 0.25
_QUIET_SECONDS = 0.5  # a shorter wait is not worth a word
_MISSED_SECONDS = 4
_PARTING_SECONDS = 3


class LeftError(UnpooledError):
    """The user has stopped waiting."""


class SupersededError(TransportError):
    """The attempt is over, because a member has restarted."""


@dataclass(frozen=True)
class Patience:
    """How long a member or the hub may be gone, and a way to stop waiting sooner."""

    seconds: float
    cancel: Event | None = None


@dataclass(frozen=True)
class Attempt:
    """One try at a step, and its `Transport`."""

    meeting: "Meeting"
    step: str
    id: bytes
    sessions: dict[str, bytes]

    def send(self, recipient: str, frame: Buffer) -> None:
        self.meeting.mailbox.post_frame(recipient, self.sessions[recipient] + self.id, frame)

    def receive(self, waiting_for: str) -> tuple[str, Buffer]:
        return self.meeting.next_frame(self, waiting_for)


class Meeting:
    """One session of one member. Leaving it with an error stops the members that are there."""

    def __init__(self, mailbox: Mailbox, attendance: Attendance, patience: Patience) -> None:
        self.mailbox = mailbox
        self.attendance = attendance
        self._patience = patience
        self._frames: dict[bytes, deque[tuple[str, Buffer]]] = defaultdict(deque)
        self._attempting = False

    def __enter__(self) -> "Meeting":
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            if error is not None and not isinstance(error, TransportError | MemberStoppedError):
                self._part(error)
            if not isinstance(error, TransportError):
                self.mailbox.flush(_PARTING_SECONDS)
        finally:
            self.mailbox.close()

    def next_attempt(self, step: str) -> Attempt | None:
        """Wait for everyone. Return the attempt to make, or None once the step is done."""
        self._attempting, started, attendance = False, time.monotonic(), self.attendance
        while not attendance.all_saved(step):
            attendance.check()
            sessions = attendance.sessions()
            if sessions and (current := _attempt_id(step, sessions)) != attendance.saved(step):
                self.mailbox.drop_frames()
                self._attempting = True
                return Attempt(self, step, current, sessions)
            self._wait(attendance.absent() or attendance.unsaved(step), started)
        # The others are waiting for this member's notice, and it may be about to leave.
        while not self.mailbox.flush(_LOOK_SECONDS):
            self._wait([], started)
        return None

    def next_frame(self, attempt: Attempt, waiting_for: str) -> tuple[str, Buffer]:
        """The next frame of an attempt, for as long as that is the current one."""
        frames, started, attendance = self._frames[attempt.id], time.monotonic(), self.attendance
        while not frames:
            self._wait([waiting_for], started)
            if attendance.sessions() != attempt.sessions or attendance.all_saved(attempt.step):
                self.mailbox.drop_frames()
                del self._frames[attempt.id]
                raise SupersededError("A member has restarted.")
            attendance.check()
        return frames.popleft()

    def _wait(self, needed: list[str], started: float) -> None:
        """Take in one delivery, or else say who is awaited, or give up."""
        if self._patience.cancel is not None and self._patience.cancel.is_set():
            raise LeftError("You have left the study. Join again to go on.")
        delivery = self.mailbox.take(_LOOK_SECONDS)
        if delivery is None:
            self._give_up_if_overdue()
            if time.monotonic() - started > _QUIET_SECONDS:
                advance(f"Waiting for {self._awaited(needed)}")
        elif delivery.attempt is None:
            self.attendance.hear(delivery.sender, delivery.content)
        else:
            self._frames[delivery.attempt].append((delivery.sender, delivery.content))

    def _awaited(self, needed: list[str]) -> str:
        if self.mailbox.outage():
            return f"the hub at {self.mailbox.trouble()}"
        # The member that is needed next may itself be waiting for one that has gone.
        return self.attendance.describe(self.mailbox.silent(_MISSED_SECONDS) or needed) or "the hub"

    def _give_up_if_overdue(self) -> None:
        seconds = self._patience.seconds
        if self.mailbox.outage() > seconds:
            missing = f"the hub at {self.mailbox.trouble()}"
        elif self.mailbox.silent(seconds):
            # Members that went at one time are named together.
            missing = self.attendance.describe(self.mailbox.silent(seconds - 1))
        else:
            return
        raise TransportError(
            f"Nothing came from {missing} for {seconds:g} seconds. Finished steps are kept: join "
            "again, with the same folder, to go on."
        )

    def _part(self, error: BaseException) -> None:
        if isinstance(error, KeyboardInterrupt | LeftError) and not self._attempting:
            return
        # The full reason is in an encrypted frame, which should arrive first.
        self.mailbox.flush(_PARTING_SECONDS)
        self.mailbox.drop_frames()
        with suppress(UnpooledError):
            self.attendance.stop(error)


def _attempt_id(step: str, sessions: dict[str, bytes]) -> bytes:
    return hashlib.sha256(msgspec.msgpack.encode([step, sessions], order="sorted")).digest()[:16]
