"""A whole study on one machine, with every site's data at hand."""

from collections.abc import Sequence
from pathlib import Path

from unpooled.data.sites import Site, open_sites
from unpooled.errors import InputError, listing
from unpooled.settings import Engine
from unpooled.study.checking import next_site
from unpooled.study.folders import staged
from unpooled.study.result import Result, onward_sites
from unpooled.study.runner import check_engine, run_step
from unpooled.study.saving import check_destination
from unpooled.study.studies import Study
from unpooled.study.study_file import read_study


def run_study(
    study: Study | str | Path,
    sources: object = None,
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    engine: Engine = "local",
) -> dict[str, Result]:
    """Run every step, and return the results by the steps' names. They are saved all or none."""
    check_engine(engine)
    study = study if isinstance(study, Study) else read_study(Path(study))
    inputs = sites = _sites(study, sources)
    if out is not None:
        _check_folders(study, Path(out), inputs, overwrite)
    results = {}
    for step in study.steps:
        record = run_step(sites, step.settings, engine)
        results[step.name] = Result(record, sites)
        sites = [next_site(record, site) for site in sites]
    if out is not None:
        with staged(Path(out)) as folder:
            for step in study.steps:
                results[step.name].save(study.folder(step, folder))
            _check_folders(study, Path(out), inputs, overwrite)
    return results


def _sites(study: Study, sources: object) -> list[Site]:
    """The data of the study's sites, in their order: as given, or else as the file names them."""
    members = study.roster.sites
    if sources is None:
        if not members or any(name not in study.trial for name in members):
            raise InputError(
                "Give the sites' data after the study file, or a line such as "
                'trial = "data/lab_a" for each of its members.'
            )
        sources = {name: study.trial[name] for name in members}
    given = {site.name: site for site in open_sites(onward_sites(sources))}
    if not members or set(given) == set(members):
        return [study.bind(given[name]) for name in members or given]
    misplaced = any(a != b and a in members for a, b in zip(given, members, strict=False))
    if len(given) != len(members) or misplaced:
        raise InputError(
            f"The study's sites are {listing(members)}, but the data given is {listing(given)}. "
            "Give one for each, under the same names or in the same order."
        )
    return [study.bind(site, name) for site, name in zip(given.values(), members, strict=True)]


def _check_folders(study: Study, out: Path, inputs: Sequence[Site], overwrite: bool) -> None:
    for step in study.steps:
        folder = study.folder(step, out)
        check_destination(folder, inputs, overwrite=overwrite)
        # A step's folder is replaced as a whole.
        others = [path.name for path in folder.glob("*") if path.name not in ("shared", "sites")]
        if others and folder != out:
            raise InputError(f"{folder} holds {listing(others)}. Choose another folder.")
