"""Identities, the studies that were created here, and their hubs."""

from pathlib import Path

from aiohttp import web

from unpooled.errors import InputError
from unpooled.study.consent import describe
from unpooled.study.hub import LOOPBACK
from unpooled.study.identity import make_identity
from unpooled.study.study_file import read_study
from unpooled.web.consenting import consent_content
from unpooled.web.visit import Visit

STUDY_FILE = "study.toml"
ATTACHMENT = "step_"  # begins the names of the files that steps read
_ALL_INTERFACES = "0.0.0.0"


def show_overview(visit: Visit) -> web.Response:
    workspace = visit.desk.workspace
    return visit.render(
        "studies",
        cards=sorted(workspace.identities.glob("*.pub")),
        studies=sorted(workspace.studies.glob(f"*/{STUDY_FILE}")),
    )


def make_new_identity(visit: Visit) -> web.Response:
    make_identity(visit.values.get("name").strip(), visit.desk.workspace.identities)
    return visit.redirect("/studies")


def show_study(visit: Visit) -> web.Response:
    path = _study_file(visit)
    study, listening = read_study(path), visit.desk.hubs.listening(path)
    return visit.render(
        "study",
        path=path,
        attachments=sorted(path.parent.glob(f"{ATTACHMENT}*")),
        rehearsal=all(address.is_loopback for address in study.meeting_place().addresses),
        hub_runs=listening is not None,
        hub_is_open=listening == _ALL_INTERFACES,
        **consent_content(describe(study)),
    )


def switch_hub(visit: Visit) -> web.Response:
    path, wanted = _study_file(visit), visit.values.get("hub")
    if wanted == "stop":
        visit.desk.hubs.stop(path)
    else:
        visit.desk.hubs.start(path, _ALL_INTERFACES if wanted == "open" else LOOPBACK)
    return visit.redirect("/study", visit.values.only("name"))


def _study_file(visit: Visit) -> Path:
    for path in visit.desk.workspace.studies.glob(f"*/{STUDY_FILE}"):
        if path.parent.name == visit.values.get("name"):
            return path
    raise InputError("No study of that name was created here.")
