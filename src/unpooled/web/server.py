"""The server: which page answers at which path."""

import asyncio
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from unpooled.errors import UnpooledError
from unpooled.report.page import stylesheet
from unpooled.web.guard import Guard
from unpooled.web.jobs import explained
from unpooled.web.pages import browse, create, join, results, studies, trial
from unpooled.web.values import Values
from unpooled.web.visit import Desk, Visit
from unpooled.web.workspace import Workspace

Page = Callable[[Visit], web.StreamResponse]

HOST = "127.0.0.1"
_STATIC = Path(__file__).with_name("static")
# An address holds the paths of all chosen sites.
_LONGEST_LINE = 1 << 20


def _style(visit: Visit) -> web.Response:
    own = (_STATIC / "pages.css").read_text("utf-8")
    return web.Response(text=stylesheet() + own, content_type="text/css")


def _script(visit: Visit) -> web.Response:
    text = (_STATIC / "pages.js").read_text("utf-8")
    return web.Response(text=text, content_type="text/javascript")


# What shows a page, and what acts on its form. Showing changes no file.
_PAGES: dict[str, tuple[Page, Page | None]] = {
    "/": (results.show_home, trial.start_demo),
    "/browse": (browse.show_folder, browse.choose),
    "/data": (trial.show_data, None),
    "/analysis": (trial.show_settings, trial.start_analysis),
    "/results/{subject}": (results.show_run, results.stop_run),
    "/progress/{subject}": (results.tell_progress, None),
    "/ledger/{subject}": (results.show_ledger, None),
    "/files/{subject:.+}": (results.send_file, None),
    "/studies": (studies.show_overview, studies.make_new_identity),
    "/study": (studies.show_study, studies.switch_hub),
    "/create": (create.show_draft, create.write_study),
    "/step": (create.show_step, create.add_step),
    "/join": (join.show_choices, None),
    "/consent": (join.show_consent, join.start_joining),
    "/pages.css": (_style, None),
    "/pages.js": (_script, None),
}


def make_application(workspace: Workspace, guard: Guard) -> web.Application:
    """All pages, behind the guard. When it shuts down, so do its jobs and hubs."""
    desk = Desk(guard.root, workspace)
    limits = {"max_line_size": _LONGEST_LINE, "max_field_size": _LONGEST_LINE}
    application = web.Application(handler_args=limits)
    guard.protect(application)
    for path, (show, act) in _PAGES.items():
        application.router.add_get(guard.root + path, _handler(desk, show, None))
        if act is not None:
            application.router.add_post(guard.root + path, _handler(desk, show, act))

    async def close(application: web.Application) -> None:
        desk.jobs.close()
        desk.hubs.close()

    application.on_cleanup.append(close)
    return application


def _handler(desk: Desk, show: Page, act: Page | None) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        given = await request.post() if act else request.query
        values = Values(
            tuple((k, v.replace("\0", "")) for k, v in given.items() if isinstance(v, str))
        )
        path = request.path.removeprefix(desk.root)
        visit = Visit(desk, path, values, request.match_info.get("subject", ""))
        # Pages read files, which must not hold up the others.
        return await asyncio.to_thread(_answer, visit, show, act)

    return handle


def _answer(visit: Visit, show: Page, act: Page | None) -> web.StreamResponse:
    """A refused form is shown again as it was filled in, below the reason."""
    name, _, place = visit.values.get("drop").partition(" ")
    if place.isdecimal():
        return visit.redirect(visit.path, visit.values.without("drop").dropping(name, int(place)))
    try:
        return (act or show)(visit)
    except web.HTTPException:
        raise
    except Exception as error:
        refused = replace(visit, error=explained(error))
        return _answer(refused, show, None) if act else refused.render("refusal")


async def serve(workspace: Workspace, port: int, ready: Callable[[str, str], None]) -> None:
    """Serve until interrupted. `ready` gets the pages' address, and one to start a browser with."""
    guard = Guard()
    runner = web.AppRunner(make_application(workspace, guard), access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, HOST, port).start()
        except OSError as error:
            raise UnpooledError(
                f"Port {port} is in use or not allowed. Name another, or leave --port out."
            ) from error
        origin = f"http://{HOST}:{runner.addresses[0][1]}"
        ended = asyncio.Event()
        with suppress(NotImplementedError):
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, ended.set)
        address = f"{origin}{guard.root}/"
        with workspace.doorway(address) as doorway:
            ready(address, doorway.as_uri())
            await ended.wait()
    finally:
        await runner.cleanup()
