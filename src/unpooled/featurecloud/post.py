"""Letters between clients, which the controller collects and delivers as parcels.

The platform promises neither order nor single delivery, so each pair of clients numbers its
letters. The controller takes one parcel at each poll, so a parcel holds all that it can.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from threading import Condition
from typing import TypeVar

import msgspec

from unpooled.errors import ProtocolError
from unpooled.federation.messages import Buffer
from unpooled.federation.transports import TransportError

T = TypeVar("T")

PARCEL_FORMAT = 1
_PARCEL_BYTES = 16 << 20
# A broadcast saves a poll for each recipient, but everyone must download all of it.
_BROADCAST_BYTES = 1 << 20


class Topic(Enum):
    INTRODUCTION = 1
    FRAME = 2  # of the encrypted channel
    SAVED = 3
    FAILED = 4


class Letter(msgspec.Struct, frozen=True, array_like=True):
    recipient: str
    number: int
    topic: Topic
    body: memoryview


class _Version(msgspec.Struct):
    format: int


class _Contents(_Version):
    letters: list[Letter]


@dataclass(frozen=True)
class Parcel:
    """A payload for one client or, from the coordinator and with no destination, for all."""

    destination: str | None
    payload: bytes


class Post:
    """One client's outbox and inboxes. The server's thread and the run's thread share it."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._client: str | None = None
        self._broadcasts = False
        self._changed = Condition()
        self._outbox: list[Letter] = []
        self._announced: Parcel | None = None
        self._sent: Counter[str] = Counter()
        self._early: dict[tuple[str, str], dict[int, Letter]] = defaultdict(dict)
        self._received: Counter[str] = Counter()
        self._inboxes: dict[str, deque[Letter]] = defaultdict(deque)
        self._unreadable = False

    def open(self, client: str, *, coordinator: bool) -> None:
        """Learn who this is. Quicker clients' letters may be here already."""
        with self._changed:
            self._client, self._broadcasts = client, coordinator
            self._sort()

    def send(self, recipients: Iterable[str], topic: Topic, body: Buffer = b"") -> None:
        with self._changed:
            for recipient in recipients:
                self._outbox.append(
                    Letter(recipient, self._sent[recipient], topic, memoryview(body))
                )
                self._sent[recipient] += 1

    def announce(self) -> Parcel | None:
        """The parcel that `collect` will give. It stays the same until then."""
        with self._changed:
            if self._announced is None and self._outbox:
                self._announced = self._pack()
            return self._announced

    def collect(self) -> Parcel | None:
        """Give up the announced parcel."""
        with self._changed:
            parcel, self._announced = self._announced, None
            return parcel

    def deliver(self, sender: str, payload: bytes) -> None:
        """Take in another client's parcel."""
        letters = _unpack(payload)
        with self._changed:
            self._unreadable |= letters is None
            for letter in letters or ():
                self._early[sender, letter.recipient][letter.number] = letter
            self._sort()

    def wait(self, take: Callable[[dict[str, deque[Letter]]], T | None], awaited: str) -> T:
        """Offer the inboxes, by sender, to `take` whenever they change, until it gives a value."""
        with self._changed:
            while (found := take(self._inboxes)) is None:
                if self._unreadable:
                    raise ProtocolError(
                        "A message could not be read. Check that every client runs the same "
                        "version of this app."
                    )
                if not self._changed.wait(self._timeout):
                    raise TransportError(
                        f"Nothing came from {awaited} for {self._timeout:,.0f} seconds. Check "
                        "that its controller is running, and start the workflow again."
                    )
            return found

    def _pack(self) -> Parcel:
        several = len({letter.recipient for letter in self._outbox}) > 1
        small = sum(len(letter.body) for letter in self._outbox) <= _BROADCAST_BYTES
        destination = None if self._broadcasts and several and small else self._outbox[0].recipient
        packed: list[Letter] = []
        left, room = [], _PARCEL_BYTES
        for letter in self._outbox:
            if room > 0 and destination in (None, letter.recipient):
                packed.append(letter)
                room -= len(letter.body)
            else:
                left.append(letter)
        self._outbox = left
        return Parcel(destination, msgspec.msgpack.encode(_Contents(PARCEL_FORMAT, packed)))

    def _sort(self) -> None:
        """Move letters whose turn has come to the inboxes. Drop repeats and others' letters."""
        if self._client is not None:
            for (sender, recipient), letters in self._early.items():
                while recipient == self._client and self._received[sender] in letters:
                    self._inboxes[sender].append(letters.pop(self._received[sender]))
                    self._received[sender] += 1
                for number in list(letters):
                    if recipient != self._client or number < self._received[sender]:
                        del letters[number]
        self._changed.notify_all()


def _unpack(payload: bytes) -> list[Letter] | None:
    try:
        if msgspec.msgpack.decode(payload, type=_Version).format != PARCEL_FORMAT:
            return None
        return msgspec.msgpack.decode(payload, type=_Contents).letters
    except msgspec.DecodeError:
        return None
