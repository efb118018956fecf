"""Frames cut into letters, kept until their recipient confirms them, and put together again.

A lane is the recipient's session followed by an attempt's id. Chunks are numbered within a lane,
so repeats and those of another attempt do no harm. Nothing here touches a socket.

    chunk   lane (24), number (4), size of the whole frame (8), up to CHUNK bytes of the frame
"""

import struct
from collections import defaultdict, deque
from dataclasses import dataclass, field

import numpy as np

from unpooled.errors import ProtocolError
from unpooled.federation.messages import Buffer

# Small enough that even a slow link shows signs of life every few seconds.
CHUNK = 128 * 1024
LETTER_LIMIT = CHUNK + 1024
FRAME_LIMIT = 4 * 1024**3
NOTICE, FRAME = "notice", "frame"

_HEADER = struct.Struct("!24sIQ")

Mark = tuple[bytes, int]  # a lane, and how many of its chunks


@dataclass(frozen=True)
class Letter:
    """One message for the hub to store: a notice, or a chunk of a frame."""

    recipient: str
    kind: str
    header: bytes
    body: Buffer
    mark: Mark = (b"", 0)


class Outbox:
    """Letters that are yet to be sent, and those that would have to be sent again."""

    def __init__(self) -> None:
        self.unsent: deque[Letter] = deque()
        self._notices: dict[str, Letter] = {}
        self._unconfirmed: dict[str, deque[Letter]] = defaultdict(deque)
        self._numbers: dict[bytes, int] = defaultdict(int)

    def add_notice(self, recipient: str, notice: bytes) -> None:
        """Only the latest notice to each member is ever repeated."""
        self._notices[recipient] = Letter(recipient, NOTICE, b"", notice)
        self.unsent.append(self._notices[recipient])

    def add_frame(self, recipient: str, lane: bytes, frame: Buffer) -> None:
        view = memoryview(frame)
        for start in range(0, max(len(view), 1), CHUNK):
            number = self._numbers[lane]
            self._numbers[lane] += 1
            header = _HEADER.pack(lane, number, len(view))
            chunk = Letter(recipient, FRAME, header, view[start:][:CHUNK], (lane, number + 1))
            self._unconfirmed[recipient].append(chunk)
            self.unsent.append(chunk)

    def confirm(self, recipient: str, received: Mark) -> None:
        """Let go of the chunks that have arrived."""
        kept = self._unconfirmed[recipient]
        while kept and kept[0].mark[0] == received[0] and kept[0].mark <= received:
            kept.popleft()

    def drop_frames(self) -> None:
        """Give up the frames of an attempt that is over."""
        self._unconfirmed.clear()
        self.unsent = deque(letter for letter in self.unsent if letter.kind == NOTICE)

    def rewind(self) -> None:
        """Send again whatever the hub may have lost: it writes to disk only now and then."""
        chunks = (chunk for kept in self._unconfirmed.values() for chunk in kept)
        self.unsent = deque([*self._notices.values(), *chunks])


@dataclass
class _Lane:
    count: int = 0
    ahead: dict[int, bytes] = field(default_factory=dict)
    frame: memoryview | None = None
    filled: int = 0


class Inbox:
    """The chunks that came for one session."""

    def __init__(self, session: bytes) -> None:
        self.latest: dict[str, Mark] = {}
        self._session = session
        self._lanes: dict[tuple[str, bytes], _Lane] = defaultdict(_Lane)

    def add(self, sender: str, chunk: bytes) -> list[tuple[bytes, Buffer]]:
        """The frames that this chunk completes, each with its attempt."""
        if len(chunk) < _HEADER.size or not chunk.startswith(self._session):
            return []
        name, number, size = _HEADER.unpack_from(chunk)
        if size > FRAME_LIMIT or len(chunk) > _HEADER.size + CHUNK:
            raise ProtocolError(f"A message from {sender} is larger than a study allows.")
        lane = self._lanes[sender, name]
        if number >= lane.count:
            lane.ahead[number] = chunk
        frames = []
        while lane.count in lane.ahead:
            if (frame := _extend(lane, lane.ahead.pop(lane.count), sender)) is not None:
                frames.append((name[len(self._session) :], frame))
            lane.count += 1
            self.latest[sender] = name, lane.count
        return frames

    def lacks(self, sender: str, stored: Mark) -> bool:
        """Whether chunks that the hub took from a sender have not arrived."""
        name, count = stored
        return name.startswith(self._session) and self._lanes[sender, name].count < count


def _extend(lane: _Lane, chunk: bytes, sender: str) -> Buffer | None:
    size, body = _HEADER.unpack_from(chunk)[2], memoryview(chunk)[_HEADER.size :]
    frame = np.empty(size, np.uint8).data if lane.frame is None else lane.frame
    if size != len(frame) or len(body) != min(CHUNK, size - lane.filled):
        raise ProtocolError(f"A message from {sender} was altered on the way.")
    frame[lane.filled : lane.filled + len(body)] = body
    lane.frame, lane.filled = frame, lane.filled + len(body)
    if lane.filled < size:
        return None
    lane.frame, lane.filled = None, 0
    return frame
