"""Check a site's data against a study, offline."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from unpooled.data.sites import Site
from unpooled.errors import InputError
from unpooled.progress import advance
from unpooled.record import Record
from unpooled.settings import make_settings
from unpooled.study.result import onward_site
from unpooled.study.step import FederatedStep
from unpooled.study.studies import Study, StudyStep


def check_site(study: Study, site: Site) -> tuple[str, ...]:
    """Refuse data that a step would refuse. Return what else the site should know."""
    study.check_steps()
    site = study.bind(site)
    try_loading(study.steps, site)
    read = site.describe()
    rows = "cells" if read.kind == "cells" else "samples"
    size = f"{read.source} has {read.rows:,} {rows} and {read.features:,} features."
    return (size, *read.notes, *overruled_settings(study, site))


def try_loading(steps: Sequence[StudyStep], site: Site) -> None:
    """Load the input of each step. What only the sites together compute, its input stands for."""
    for step in steps:
        advance(f"Checking the data for {step.name}")
        with blaming(site, step):
            if isinstance(step.code, FederatedStep):
                step.code.load(site, step.settings)
            else:
                site = next_site(step.code.run([site], step.settings), site)


def next_site(record: Record, site: Site) -> Site:
    """What the following step reads: this step's data if it puts any out, or else its input."""
    return onward_site(record, site, record.outputs[site.name]) or site


def overruled_settings(study: Study, site: Site) -> tuple[str, ...]:
    """Where the site's own files ask for other settings than the study's."""
    remarks = []
    for step in study.steps:
        analysis, agreed = step.settings.analysis, step.settings.as_dict()
        own = site.settings.get(analysis, {})
        wanted = make_settings(analysis, agreed | own).as_dict()
        remarks += [
            f"The files of {site.name} set {name} = {wanted.get(name)!r}, but the step "
            f"'{step.name}' has {agreed.get(name)!r}. The study's setting counts."
            for name in own
            if wanted.get(name) != agreed.get(name)
        ]
    return tuple(remarks)


@contextmanager
def blaming(site: Site, step: StudyStep) -> Iterator[None]:
    """Name the site and the step in a refusal."""
    try:
        yield
    except InputError as error:
        cause = str(error).removeprefix(f"Site {site.name}: ")
        raise InputError(f"Site {site.name}, step '{step.name}': {cause}") from error
