"""A member's traffic with the hub: letters stored and fetched, and pulses. It runs in one loop."""

import asyncio
import hashlib
import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from nats.aio.client import Client
from nats.aio.msg import Msg

from unpooled.federation.messages import Buffer
from unpooled.federation.transports import TransportError
from unpooled.federation.transports.nats.chunks import NOTICE, Inbox, Letter, Mark, Outbox
from unpooled.federation.transports.nats.connection import RefusedError, Way, connection
from unpooled.federation.transports.nats.room import Room

PULSE_SECONDS = 1
# A link on which not even the hub's heartbeat comes for this long is taken to be dead.
QUIET_SECONDS = 30
_WINDOW = 32  # letters in flight, each way
_REPLY_SECONDS = 600  # a whole window must fit through the slowest link


@dataclass(frozen=True)
class Delivery:
    """A notice, or with `attempt` a frame."""

    sender: str
    content: Buffer
    attempt: bytes | None = None


class _Pulse(msgspec.Struct, array_like=True):
    session: bytes
    age: float
    received: Mark  # of the recipient's chunks
    stored: Mark  # of the sender's


class Courier:
    """The state that outlives connections. `tags` holds every member's, by name."""

    def __init__(
        self,
        room: Room,
        name: str,
        identity: Ed25519PrivateKey,
        tags: Mapping[str, str],
        deliver: Callable[[Delivery], None],
    ) -> None:
        self.session = secrets.token_bytes(8)
        self.outbox = Outbox()
        self.wake = asyncio.Event()
        self.in_flight = 0
        self.working = False  # whether the present connection has got a letter stored
        # Counted only while the hub is there, so that its absence is blamed on no member.
        self.silence = {peer: 0 for peer in tags if peer != name}
        self._room, self._identity, self._deliver = room, identity, deliver
        self._tags, self._tag = tags, tags[name]
        self._names = {tag: peer for peer, tag in tags.items() if peer != name}
        self._inbox = Inbox(self.session)
        self._stored: dict[str, Mark] = {}
        self.last_worked = self._born = self._last_letter = time.monotonic()
        self._quiet = 0

    async def serve(self, way: Way) -> None:
        """Work over one connection until it fails, and raise the cause."""
        failures: asyncio.Queue[Exception] = asyncio.Queue()

        async def fail() -> None:
            error = await failures.get()
            if "permissions violation" in str(error):
                raise RefusedError(
                    f"The hub at {way.address} serves another study than '{self._room.study}'. "
                    "Check your study file, or have the hub restarted with it."
                )
            raise error

        inbox = self._room.inbox(self._tag)
        try:
            async with connection(way, self._identity, inbox, failures.put) as client:
                try:
                    async with asyncio.TaskGroup() as tasks:
                        tasks.create_task(fail())
                        tasks.create_task(self._pulse(client))
                        await self._listen(client)
                        await self._post(client, tasks)
                except ExceptionGroup as group:
                    raise group.exceptions[0] from None
        finally:
            self.outbox.rewind()
            if self.working:
                self.last_worked = time.monotonic()
            self.working, self.in_flight, self._quiet = False, 0, 0

    async def _listen(self, client: Client) -> None:
        """Have the hub deliver, from the start, every letter that has not been acknowledged."""
        notices: dict[str, Msg] = {}

        async def fetch(message: Msg) -> None:
            await self._fetch(message, notices)

        room = self._room
        await client.subscribe(room.pulse(self._tag, "*"), cb=self._hear)
        await _ask(client, *room.create_stream())
        await client.request(room.delete_consumer(self._tag), timeout=_REPLY_SECONDS)
        # Any sooner, the old consumer would deliver new letters ahead of older ones.
        await client.subscribe(room.deliveries(self._tag), cb=fetch)
        await _ask(client, *room.create_consumer(self._tag, _WINDOW + len(self._tags)))

    async def _fetch(self, message: Msg, notices: dict[str, Msg]) -> None:
        self._quiet = 0
        if not message.reply:  # the hub's heartbeat
            return
        self._last_letter = time.monotonic()
        *_, tag, kind = message.subject.split(".")
        sender = self._names.get(tag)
        if sender is not None and kind == NOTICE:
            # A member's latest notice is left at the hub, where a restart finds it again.
            earlier, notices[sender] = notices.get(sender), message
            self._deliver(Delivery(sender, message.data))
            if earlier is not None:
                await earlier.ack()
            return
        await message.ack()
        if sender is not None:
            self.silence[sender] = 0
            for attempt, frame in self._inbox.add(sender, message.data):
                self._deliver(Delivery(sender, frame, attempt))

    async def _post(self, client: Client, tasks: asyncio.TaskGroup) -> None:
        while True:
            self.wake.clear()
            while self.outbox.unsent and self.in_flight < _WINDOW:
                self.in_flight += 1
                tasks.create_task(self._store(client, self.outbox.unsent.popleft()))
            await self.wake.wait()

    async def _store(self, client: Client, letter: Letter) -> None:
        subject = self._room.post(self._tags[letter.recipient], self._tag, letter.kind)
        # The hub drops a repeat of a letter that it still has.
        unique = hashlib.sha256(subject.encode() + (letter.header or letter.body)).hexdigest()[:32]
        await _ask(client, subject, letter.header + letter.body, {"Nats-Msg-Id": unique})
        if letter.kind != NOTICE:
            self._stored[letter.recipient] = letter.mark
        self.working = True
        self.in_flight -= 1
        self.wake.set()

    async def _pulse(self, client: Client) -> None:
        while self._quiet < QUIET_SECONDS:
            age = time.monotonic() - self._born
            for name, tag in self._tags.items():
                marks = self._inbox.latest.get(name, (b"", 0)), self._stored.get(name, (b"", 0))
                pulse = msgspec.msgpack.encode(_Pulse(self.session, age, *marks))
                await client.publish(self._room.pulse(tag, self._tag), pulse)
            await asyncio.sleep(PULSE_SECONDS)
            self._quiet += PULSE_SECONDS
            if self.working and self._quiet <= QUIET_SECONDS / 6:
                for peer in self.silence:
                    self.silence[peer] += PULSE_SECONDS
        raise TimeoutError("it stopped answering")

    async def _hear(self, message: Msg) -> None:
        tag, now = message.subject.rpartition(".")[2], time.monotonic()
        with suppress(msgspec.DecodeError):
            pulse = msgspec.msgpack.decode(message.data, type=_Pulse)
            if tag == self._tag and pulse.session != self.session and pulse.age < now - self._born:
                raise TransportError("This member has joined again elsewhere, and goes on there.")
            if (sender := self._names.get(tag)) is not None:
                self.outbox.confirm(sender, pulse.received)
                # A member whose letters the hub loses is as good as gone.
                idle = now - self._last_letter > PULSE_SECONDS
                if not (idle and self._inbox.lacks(sender, pulse.stored)):
                    self.silence[sender] = 0


async def _ask(
    client: Client,
    subject: str,
    content: bytes | dict[str, Any],
    headers: dict[str, str] | None = None,
) -> None:
    payload = content if isinstance(content, bytes) else msgspec.json.encode(content)
    reply = await client.request(subject, payload, _REPLY_SECONDS, headers=headers)
    if error := msgspec.json.decode(reply.data).get("error"):
        raise ConnectionError(f"it reports: {error.get('description')}")
