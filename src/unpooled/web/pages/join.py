"""Join a study: choose its file and the data, read what it opens, and consent."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from aiohttp import web

from unpooled.data.sites import Site, open_site
from unpooled.errors import InputError
from unpooled.federation.roster import Member
from unpooled.federation.transports.nats.route import Address, Route
from unpooled.record import Record
from unpooled.study.checking import check_site
from unpooled.study.consent import describe
from unpooled.study.identity import Identity, read_identity
from unpooled.study.joining import admitted, join_study
from unpooled.study.studies import Study, StudyStep
from unpooled.study.study_file import read_study
from unpooled.web.consenting import consent_content
from unpooled.web.jobs import Job
from unpooled.web.sites import examples, read_chosen
from unpooled.web.visit import Visit

_CHOICES = ("study", "key", "own", "min_samples")
# People join on different days, and the page has a button for leaving.
_PATIENCE = 7 * 24 * 3600.0


@dataclass(frozen=True)
class Participation:
    study: Study
    identity: Identity
    member: Member
    site: Site | None


def show_choices(visit: Visit) -> web.Response:
    study = member = problem = None
    key = ""
    try:
        if path := visit.values.get("study"):
            study = read_study(Path(path))
            key = _key(visit, study)
            member = study.member_of(read_identity(Path(key))) if key else None
    except InputError as error:
        problem = str(error)
    own = next(iter(read_chosen(visit.values.all("own"))), None)
    return visit.render(
        "join", study=study, key=key, member=member, own=own, problem=problem, examples=examples
    )


def show_consent(visit: Visit) -> web.Response:
    try:
        part = _participation(visit)
        remarks = check_site(part.study, part.site) if part.site else ()
    except InputError as error:
        values = visit.values.only(*_CHOICES)
        return show_choices(replace(visit, path="/join", values=values, error=str(error)))
    consent = describe(part.study, part.member.name, part.site)
    return visit.render("consent", remarks=remarks, site=part.site, **consent_content(consent))


def start_joining(visit: Visit) -> web.Response:
    values, part = visit.values, _participation(visit)
    # The file may have changed since the page showed it.
    if values.get("consent") != part.study.fingerprint:
        raise InputError(
            "You have not consented to the study as it is shown here, so nothing was sent."
        )
    hub, proxy, trust = (values.get(name).strip() for name in ("hub", "proxy", "trust"))
    route = Route(
        Address.parse(hub) if hub else None, proxy or None, Path(trust) if trust else None
    )
    # The same folder every time, so that joining again goes on from the last finished step.
    name = f"{part.study.name}_as_{part.member.name}_{part.study.fingerprint[:9]}"
    out = visit.desk.workspace.results / name
    back = visit.link("/consent", values.only(*_CHOICES))
    job = Job(f"Study: {part.study.name}, as {part.member.name}", back, with_others=True)

    def noted(step: StudyStep, record: Record | None) -> None:
        if record is not None:
            job.take_notes(record)

    def work() -> None:
        who = part.study, part.identity, part.site
        join_study(*who, out, route=route, timeout=_PATIENCE, cancel=job.cancel, finished=noted)

    visit.desk.jobs.start(name, job, work)
    return visit.redirect(f"/results/{name}")


def _participation(visit: Visit) -> Participation:
    values = visit.values
    study = read_study(Path(values.get("study"))) if values.get("study") else None
    if study is None or not (key := _key(visit, study)):
        raise InputError("Choose the study file and your key first.")
    identity = read_identity(Path(key))
    site = open_site(values.get("own")) if values.get("own") else None
    if site is not None and (least := values.get("min_samples").strip()):
        if not least.isdecimal():
            raise InputError("The fewest samples behind a sum must be a whole number.")
        site = replace(site, min_samples=max(int(least), site.min_samples or 0))
    return Participation(study, identity, admitted(study, identity, site), site)


def _key(visit: Visit, study: Study) -> str:
    """The chosen key, or else the first that was made here and is in the study."""
    if chosen := visit.values.get("key"):
        return chosen
    for path in sorted(visit.desk.workspace.identities.glob("*.key")):
        with suppress(InputError):
            study.member_of(read_identity(path))
            return str(path)
    return ""
