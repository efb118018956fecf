"""Create a study: its members, its steps and its hub."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
from aiohttp import web

from unpooled.errors import InputError
from unpooled.settings import make_settings
from unpooled.settings.options import Settings, options
from unpooled.study.identity import check_name, read_card
from unpooled.study.studies import LEAST_MIN_SAMPLES
from unpooled.study.study_file import create_study
from unpooled.web.analyses import all_analyses, find_analysis
from unpooled.web.consenting import settings_in_words
from unpooled.web.forms import PREFIX, checked_settings, form_fields
from unpooled.web.pages.studies import ATTACHMENT, STUDY_FILE
from unpooled.web.sites import read_chosen
from unpooled.web.visit import Visit


@dataclass(frozen=True)
class Card:
    path: str
    name: str
    error: str | None = None


def show_draft(visit: Visit) -> web.Response:
    values = visit.values
    if "name" not in values:
        own_cards = sorted(visit.desk.workspace.identities.glob("*.pub"))
        return visit.redirect("/create", values.adding("card", *own_cards), name="")
    steps = [
        (find_analysis(step.analysis).title, settings_in_words(step.analysis, step.as_dict()))
        for step in _steps(visit)
    ]
    return visit.render(
        "create",
        cards=[_card(path) for path in values.all("card")],
        steps=steps,
        own=next(iter(read_chosen(values.all("own"))), None),
        # Each site runs an audit beforehand.
        analyses=[analysis for analysis in all_analyses() if analysis.name != "audit"],
        least=LEAST_MIN_SAMPLES,
    )


def write_study(visit: Visit) -> web.Response:
    values = visit.values
    name = check_name(values.get("name").strip(), "a study")
    members = [
        replace(read_card(Path(path)), has_data=path not in values.all("without_data"))
        for path in values.all("card")
    ]
    if not (least := values.get("min_samples").strip()).isdecimal():
        raise InputError("The fewest samples behind a sum must be a whole number.")
    path = visit.desk.workspace.studies / name / STUDY_FILE
    if path.exists():
        raise InputError(f"There is a study '{name}' here already. Give this one another name.")
    create_study(
        path,
        name=name,
        members=members,
        steps=[_attached(step, n, path.parent) for n, step in enumerate(_steps(visit), 1)],
        addresses=values.get("hub").replace(",", " ").split(),
        min_samples=int(least),
    )
    return visit.redirect("/study", name=name)


def show_step(visit: Visit) -> web.Response:
    analysis = find_analysis(visit.values.get("analysis"))
    own = [site for site in read_chosen(visit.values.all("own")) if not site.error]
    fields = form_fields(analysis.name, own, visit.values)
    return visit.render("step", analysis=analysis, fields=fields)


def add_step(visit: Visit) -> web.Response:
    analysis = find_analysis(visit.values.get("analysis")).name
    settings = checked_settings(analysis, visit.values)
    step = msgspec.json.encode([analysis, settings.as_dict()]).decode()
    return visit.redirect("/create", visit.values.without("analysis", PREFIX).adding("step", step))


def _steps(visit: Visit) -> list[Settings]:
    try:
        return [
            make_settings(*msgspec.json.decode(step, type=tuple[str, dict[str, Any]]))
            for step in visit.values.all("step")
        ]
    except msgspec.DecodeError as error:
        raise InputError("This page's address is damaged. Begin the study again.") from error


def _attached(step: Settings, number: int, folder: Path) -> Settings:
    """A step whose files lie beside the study's, so that the same paths work at every member."""
    copies = {}
    for option in options(type(step)):
        if option.role == "file" and (source := getattr(step, option.name)):
            folder.mkdir(parents=True, exist_ok=True)
            copy = folder / f"{ATTACHMENT}{number}_{Path(source).name}"
            copies[option.name] = shutil.copyfile(source, copy)
    return replace(step, **copies)


def _card(path: str) -> Card:
    try:
        return Card(path, read_card(Path(path)).name)
    except InputError as error:
        return Card(path, Path(path).name, str(error))
