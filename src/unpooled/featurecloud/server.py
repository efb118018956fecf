"""The app's two servers: the controller's API, and a page that shows how the run stands."""

import asyncio
import signal
import textwrap
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from threading import Thread

import msgspec
from aiohttp import web
from markupsafe import Markup

from unpooled.errors import UnpooledError
from unpooled.featurecloud.post import Post
from unpooled.featurecloud.run import Run, Setup, Status
from unpooled.report.markup import tag
from unpooled.report.page import stylesheet

_MESSAGE_LENGTH = 40
_PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


class App:
    """One client of one run. Handlers only pass things on, so the controller never waits."""

    def __init__(self, source: Path, out: Path, timeout: float) -> None:
        self._post = Post(timeout)
        self._run = Run(self._post, source, out)
        self._setup: Setup | None = None

    def api(self) -> web.Application:
        # A payload is as large as the analysis needs.
        api = web.Application(client_max_size=0)
        api.router.add_post("/setup", self._start)
        api.router.add_get("/status", self._status)
        api.router.add_get("/data", self._outgoing, allow_head=False)
        api.router.add_post("/data", self._incoming)
        return api

    def page(self) -> web.Application:
        page = web.Application()
        page.router.add_get("/", self._show)
        return page

    async def _start(self, request: web.Request) -> web.Response:
        try:
            setup = msgspec.json.decode(await request.read(), type=Setup)
        except msgspec.DecodeError as error:
            raise web.HTTPBadRequest(text=f"This is no set-up: {error}") from error
        if self._setup is None:
            self._setup = setup
            self._post.open(setup.id, coordinator=setup.coordinator)
            Thread(target=self._run.perform, args=[setup], name="run", daemon=True).start()
        elif setup != self._setup:
            raise web.HTTPConflict(text="This app has been set up for another run.")
        return web.Response()

    async def _status(self, request: web.Request) -> web.Response:
        # In this order: a run that has ended has posted its last letter.
        status = self._run.status
        parcel = self._post.announce()
        finished = status.state != "running" and parcel is None
        return web.json_response(
            {
                "available": parcel is not None,
                "finished": finished,
                "message": textwrap.shorten(status.message, _MESSAGE_LENGTH, placeholder="..."),
                "progress": status.progress,
                "state": "error" if finished and status.state == "error" else "running",
                "destination": parcel and parcel.destination,
                "smpc": None,
                "dp": None,
                "memo": parcel and "unpooled",
            }
        )

    async def _outgoing(self, request: web.Request) -> web.Response:
        parcel = self._post.collect()
        return web.Response(body=parcel.payload if parcel else b"")

    async def _incoming(self, request: web.Request) -> web.Response:
        if "client" not in request.query:
            raise web.HTTPBadRequest(text="Name the sender, as in /data?client=ID.")
        self._post.deliver(request.query["client"], await request.read())
        return web.Response()

    async def _show(self, request: web.Request) -> web.Response:
        headers = {"Content-Security-Policy": _PAGE_POLICY, "Cache-Control": "no-store"}
        return web.Response(text=_page(self._run.status), content_type="text/html", headers=headers)


def _page(status: Status) -> str:
    running = status.state == "running"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="refresh", content="3") if running else None,
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "unpooled on FeatureCloud"),
        tag("style", Markup(stylesheet()), "progress { width: 100% }"),
    )
    done = str(status.progress) if status.progress else None
    main = tag(
        "main",
        tag("h1", "On FeatureCloud"),
        tag("p", status.message, class_="finding"),
        tag("progress", value=done, aria_label="Progress") if running else tag("p", status.details),
        tag("p", "The report is among this step's results.") if status.state == "done" else None,
    )
    body = tag("body", tag("header", tag("span", "unpooled", class_="brand")), main)
    return f"<!doctype html>\n{tag('html', head, body, lang='en')}\n"


async def serve(
    app: App, host: str, ports: tuple[int, int], ready: Callable[[int, int], None]
) -> None:
    """Serve the API and the page until the process is told to end. `ready` gets their ports."""
    async with AsyncExitStack() as stack:
        bound = []
        for application, port in zip((app.api(), app.page()), ports, strict=True):
            runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                raise UnpooledError(
                    f"The app cannot listen on {host}, port {port}: {error.strerror}."
                ) from error
            bound.append(runner.addresses[0][1])
        ended = asyncio.Event()
        # A container's first process ignores the signals that it has no handler for.
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
        ready(*bound)
        await ended.wait()
