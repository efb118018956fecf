"""From data on this machine to a run: the demo, the chosen sites, and an analysis's settings."""

from aiohttp import web

from unpooled.study.demo import run_demo
from unpooled.study.runner import run_analysis
from unpooled.web.analyses import all_analyses, find_analysis
from unpooled.web.forms import checked_settings, entered_settings, form_fields
from unpooled.web.jobs import Job
from unpooled.web.sites import examples, read_chosen
from unpooled.web.visit import Visit


def start_demo(visit: Visit) -> web.Response:
    name = visit.desk.workspace.new_result("demo")
    job = Job("The demo", visit.link("/"))

    def work() -> None:
        job.lines = run_demo(visit.desk.workspace.results / name).lines

    visit.desk.jobs.start(name, job, work)
    return visit.redirect(f"/results/{name}")


def show_data(visit: Visit) -> web.Response:
    sites = read_chosen(visit.values.all("site"))
    cells = any(site.description and site.description.kind == "cells" for site in sites)
    analyses = all_analyses(cells_first=cells)
    return visit.render("data", sites=sites, analyses=analyses, examples=examples)


def show_settings(visit: Visit) -> web.Response:
    analysis = find_analysis(visit.values.get("analysis"))
    sites = read_chosen(visit.values.all("site"))
    if not sites or any(site.error for site in sites):
        return visit.redirect("/data", visit.values.only("site"))
    fields = form_fields(analysis.name, sites, visit.values)
    return visit.render("analysis", analysis=analysis, sites=sites, fields=fields)


def start_analysis(visit: Visit) -> web.Response:
    analysis = find_analysis(visit.values.get("analysis"))
    given, paths = entered_settings(analysis.name, visit.values), visit.values.all("site")
    # A mistake in the form is shown in the form.
    checked_settings(analysis.name, visit.values)
    name = visit.desk.workspace.new_result(analysis.name)
    out = visit.desk.workspace.results / name
    job = Job(analysis.title, visit.link("/analysis", visit.values))

    def work() -> None:
        job.take_notes(run_analysis(analysis.name, paths, given, out=out).record)

    visit.desk.jobs.start(name, job, work)
    return visit.redirect(f"/results/{name}")
