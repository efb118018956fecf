"""The start page with earlier results, a run's progress and results, and their files."""

import time
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from unpooled.errors import InputError
from unpooled.report.ledger_text import ledger_text
from unpooled.study.ledgers import read_ledgers
from unpooled.study.studies import LEDGER_FILE
from unpooled.web.outcomes import REPORT, Outcome, downloads, read_outcomes
from unpooled.web.values import Values
from unpooled.web.visit import Visit

_PROGRESS_SECONDS = 0.3
_REPORT_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


@dataclass(frozen=True)
class PastRun:
    name: str
    time: datetime
    title: str
    finding: str


def show_home(visit: Visit) -> web.Response:
    running, results = visit.desk.jobs.running(), visit.desk.workspace.results
    folders = [path for path in results.glob("[!.]*/") if path.name not in running]
    past = sorted(map(_past_run, folders), key=lambda run: run.time, reverse=True)
    return visit.render("home", running=running, past=past)


def _past_run(folder: Path) -> PastRun:
    try:
        outcomes = read_outcomes(folder)
        finding = outcomes[-1].summary.finding if outcomes else "No results at this computer."
    except (InputError, OSError) as error:
        outcomes, finding = [], str(error)
    changed = datetime.fromtimestamp(folder.stat().st_mtime)
    return PastRun(folder.name, changed, _run_title(folder, outcomes), finding)


def _run_title(folder: Path, outcomes: list[Outcome]) -> str:
    if (folder / LEDGER_FILE).exists():
        return f"Study: {folder.name.rpartition('_')[0] or folder.name}"
    if "_demo" in folder.name:
        return "The demo"
    return outcomes[0].analysis.title if len(outcomes) == 1 else folder.name


def show_run(visit: Visit) -> web.Response:
    job, workspace = visit.desk.jobs.get(visit.subject), visit.desk.workspace
    if job is not None and job.running:
        return visit.render("progress", job=job)
    folder = workspace.result(visit.subject)
    if job is None and folder is None:
        raise InputError("There are no such results. They may have been moved.")
    outcomes = read_outcomes(folder) if folder else []

    def file_link(path: Path) -> str:
        return visit.link(f"/files/{path.relative_to(workspace.results.resolve()).as_posix()}")

    return visit.render(
        "results",
        title=job.title if job else _run_title(workspace.results / visit.subject, outcomes),
        job=job,
        folder=folder,
        is_study=folder is not None and (folder / LEDGER_FILE).exists(),
        outcomes=outcomes,
        downloads=downloads,
        file_link=file_link,
        onward_link=lambda outcome: visit.link("/data", Values().setting("site", *outcome.onward)),
    )


def tell_progress(visit: Visit) -> web.Response:
    """Answers after a moment, or as soon as the job ends."""
    job = visit.desk.jobs.get(visit.subject)
    if job is None or job.ended.wait(_PROGRESS_SECONDS):
        return web.json_response({"running": False})
    seconds = int(time.monotonic() - job.started)
    return web.json_response(
        {
            "running": True,
            "task": "Stopping" if job.cancel.is_set() else job.task,
            "share": job.share,
            "elapsed": f"{seconds // 60}:{seconds % 60:02}",
        }
    )


def stop_run(visit: Visit) -> web.Response:
    if job := visit.desk.jobs.get(visit.subject):
        job.cancel.set()
    return visit.redirect(visit.path)


def show_ledger(visit: Visit) -> web.Response:
    if (folder := visit.desk.workspace.result(visit.subject)) is None:
        raise web.HTTPNotFound
    accounts = [ledger_text(str(file), entries) for file, entries in read_ledgers(folder).items()]
    return visit.render("ledger", accounts=accounts)


def send_file(visit: Visit) -> web.StreamResponse:
    """A report is shown, without scripts. Any other result can only be saved."""
    path = visit.desk.workspace.result(visit.subject)
    if path is None or not path.is_file():
        raise web.HTTPNotFound
    if path.name == REPORT:
        headers = {
            "Content-Type": "text/html; charset=utf-8",
            "Content-Security-Policy": _REPORT_POLICY,
        }
    else:
        # Sites' files have the same names, and would be mixed up among the downloads.
        name = f"{path.parent.name}_{path.name}" if path.parents[1].name == "sites" else path.name
        headers = {
            "Content-Type": "application/octet-stream",
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name)}",
        }
    return web.FileResponse(path, headers=headers)
