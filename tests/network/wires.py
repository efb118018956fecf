"""A slow or failing link, and an HTTPS proxy. Both listen on loopback and lead only to loopback."""

import asyncio
import base64
import time
from contextlib import suppress
from threading import Thread

LOOPBACK = "127.0.0.1"


class Wire:
    """Leads to a port, with a round-trip `delay` and `rate` bytes a second each way.

    Once `cut_after` bytes have crossed, the connections of that moment are dropped, or with
    `silently` left open while nothing passes.
    """

    def __init__(self, target, *, delay=0.0, rate=None, cut_after=None, silently=False):
        self.target, self.delay, self.rate = target, delay, rate
        self.cut_after, self.silently = cut_after, silently
        self.sent = self.received = self.connections = 0

    def __enter__(self):
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._server = self._runner.run(asyncio.start_server(self._serve, LOOPBACK, 0))
        self.port = self._server.sockets[0].getsockname()[1]
        self._closing = asyncio.Event()
        self._thread = Thread(target=self._run, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._runner.get_loop().call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self):
        with self._runner:
            self._runner.run(self._closing.wait())
            self._server.close()

    async def _admit(self, reader, writer):
        return True

    async def _serve(self, near_reader, near_writer):
        writers = [near_writer]
        with suppress(OSError, EOFError, asyncio.CancelledError):
            if await self._admit(near_reader, near_writer):
                far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self.target)
                writers.append(far_writer)
                self.connections += 1
                await asyncio.sleep(self.delay)  # TCP's own handshake
                ways = (near_reader, far_writer, "sent"), (far_reader, near_writer, "received")
                tasks = [asyncio.create_task(self._carry(*way)) for way in ways]
                done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
                for task in pending:
                    task.cancel()
                if "cut" in [task.result() for task in done] and self.silently:
                    await self._closing.wait()
        for writer in writers:
            writer.close()

    async def _carry(self, reader, writer, counter):
        under_way = asyncio.Queue(256)

        async def take():
            free = 0.0
            with suppress(OSError):
                while data := await reader.read(1 << 16):
                    free = max(free, time.monotonic()) + (len(data) / self.rate if self.rate else 0)
                    await under_way.put((free + self.delay / 2, data))
            await under_way.put((0, b""))

        taking = asyncio.create_task(take())
        try:
            with suppress(OSError):
                while (piece := await under_way.get())[1]:
                    await asyncio.sleep(piece[0] - time.monotonic())
                    setattr(self, counter, getattr(self, counter) + len(piece[1]))
                    if self.cut_after is not None and self.sent + self.received > self.cut_after:
                        self.cut_after = None
                        return "cut"
                    writer.write(piece[1])
                    await writer.drain()
        finally:
            taking.cancel()


class Proxy(Wire):
    """Answers CONNECT for one port, and perhaps only with a `login` of the form name:password."""

    def __init__(self, target, login=None):
        super().__init__(target)
        self.login = login

    async def _admit(self, reader, writer):
        request = await reader.readuntil(b"\r\n\r\n")
        status = b"200 OK"
        if self.login and base64.b64encode(self.login.encode()) not in request:
            status = b"407 Proxy Authentication Required"
        elif not request.startswith(f"CONNECT {LOOPBACK}:{self.target} ".encode()):
            status = b"403 Forbidden"
        writer.write(b"HTTP/1.1 " + status + b"\r\n\r\n")
        return status == b"200 OK"
