"""A member's letters, moved by a thread of their own through every loss of the hub."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from unpooled.errors import SharedInputError
from unpooled.federation.messages import Buffer
from unpooled.federation.roster import Roster
from unpooled.federation.transports.nats.chunks import FRAME_LIMIT
from unpooled.federation.transports.nats.connection import PASSING, RefusedError, Way
from unpooled.federation.transports.nats.courier import Courier, Delivery
from unpooled.federation.transports.nats.room import Room, tag
from unpooled.federation.transports.nats.route import Hub, Route

_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 5.0
_CLOSE_SECONDS = 3


class Mailbox:
    """One member's end of the hub. Its methods are for one thread, and return at once or soon."""

    def __init__(
        self,
        room: Room,
        roster: Roster,
        name: str,
        identity: Ed25519PrivateKey,
        hub: Hub,
        route: Route,
    ) -> None:
        tls = route.tls(hub)
        addresses = [route.address] if route.address else hub.addresses
        self._ways = [Way(address, tls, route.proxy_for(address)) for address in addresses]
        self._arrived: SimpleQueue[Delivery] = SimpleQueue()
        tags = {member.name: tag(member.public_key or b"") for member in roster.members}
        self._courier = Courier(room, name, identity, tags, self._arrived.put)
        self.session = self._courier.session
        self._failure: Exception | None = None
        self._troubles = dict.fromkeys(self._ways, "no answer yet")
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._closing = asyncio.Event()
        self._thread = Thread(target=self._run, name="mailbox", daemon=True)
        self._thread.start()

    def post_notice(self, recipient: str, notice: bytes) -> None:
        self._in_loop(self._courier.outbox.add_notice, recipient, notice)

    def post_frame(self, recipient: str, lane: bytes, frame: Buffer) -> None:
        if len(frame) > FRAME_LIMIT:
            raise SharedInputError(
                f"A message of {len(frame) / 2**30:.1f} GiB is more than the "
                f"{FRAME_LIMIT / 2**30:g} GiB that a study allows. Use fewer features."
            )
        self._in_loop(self._courier.outbox.add_frame, recipient, lane, frame)

    def drop_frames(self) -> None:
        self._in_loop(self._courier.outbox.drop_frames)

    def take(self, seconds: float) -> Delivery | None:
        """The next delivery, if one comes in time."""
        with suppress(Empty):
            return self._arrived.get(timeout=seconds)
        if self._failure is not None:
            raise self._failure
        return None

    def flush(self, seconds: float) -> bool:
        """Wait for the hub to have stored everything, and say whether it has."""
        courier, stored, deadline = self._courier, Event(), time.monotonic() + seconds

        def look() -> None:
            if not (courier.outbox.unsent or courier.in_flight):
                stored.set()
            elif time.monotonic() < deadline:
                self._loop.call_later(0.002, look)

        self._in_loop(look)
        return self._failure is None and stored.wait(seconds)

    def silent(self, seconds: float) -> list[str]:
        """The members that have shown no sign of life for longer than this."""
        return [name for name, silence in self._courier.silence.items() if silence > seconds]

    def outage(self) -> float:
        """For how many seconds the hub has been out of reach."""
        return 0 if self._courier.working else time.monotonic() - self._courier.last_worked

    def trouble(self) -> str:
        """Why, at each of its addresses."""
        return ", ".join(f"{way.address} ({why})" for way, why in self._troubles.items())

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join(_CLOSE_SECONDS)

    def _in_loop(self, action: Callable[..., None], *arguments: Any) -> None:
        def act() -> None:
            action(*arguments)
            self._courier.wake.set()

        self._loop.call_soon_threadsafe(act)

    def _run(self) -> None:
        async def until_closed() -> None:
            work = asyncio.create_task(self._keep_connected())
            await self._closing.wait()
            while not work.done():
                work.cancel()
                await asyncio.wait([work], timeout=1.5)

        with self._runner:
            self._runner.run(until_closed())

    async def _keep_connected(self) -> None:
        refused: dict[Way, RefusedError] = {}
        for way in cycle(self._ways):
            try:
                await self._courier.serve(way)
            except RefusedError as error:
                refused[way], self._troubles[way] = error, str(error)
                if len(refused) == len(self._ways):
                    self._failure = RefusedError(" ".join(map(str, refused.values())))
                    return
            except PASSING as error:
                self._troubles[way] = _cause(error)
            except Exception as error:
                self._failure = error
                return
            await asyncio.sleep(min(_FIRST_PAUSE + self.outage() / 4, _LONGEST_PAUSE))


def _cause(error: Exception) -> str:
    cause = getattr(error, "os_error", error)  # aiohttp wraps it
    if isinstance(cause, ConnectionRefusedError):
        return "connection refused"
    # These may be the hub's own words, and they end up in a terminal.
    return "".join(filter(str.isprintable, str(cause)[:200])).removeprefix("nats: ") or "no answer"
