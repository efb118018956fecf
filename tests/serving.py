"""Run aiohttp applications on loopback, in a thread of the tests' own process."""

import asyncio
from contextlib import contextmanager
from threading import Thread

from aiohttp import web


@contextmanager
def served(*applications):
    """The port of each application, while the block runs."""
    loop = asyncio.new_event_loop()
    runners = [web.AppRunner(each, shutdown_timeout=0.1) for each in applications]
    for runner in runners:
        loop.run_until_complete(runner.setup())
        loop.run_until_complete(web.TCPSite(runner, "127.0.0.1", 0).start())
    thread = Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield [runner.addresses[0][1] for runner in runners]
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        for runner in runners:
            loop.run_until_complete(runner.cleanup())
        loop.close()
