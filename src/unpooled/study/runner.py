"""Run one analysis on sites that are all at this machine."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from unpooled.data.artifacts import Output
from unpooled.data.sites import Site, open_sites
from unpooled.errors import InputError, suggestion
from unpooled.federation import Federation
from unpooled.federation.rules import strictest
from unpooled.federation.trial import run_trial
from unpooled.record import Record
from unpooled.settings import Engine, make_settings
from unpooled.settings.options import Settings
from unpooled.study.result import Result, onward_sites
from unpooled.study.saving import check_destination
from unpooled.study.step import FederatedStep, LocalStep, find_step


def run_analysis(
    analysis: str,
    sources: object,
    given: Mapping[str, object],
    *,
    out: str | Path | None = None,
    overwrite: bool = False,
    engine: Engine = "local",
) -> Result:
    """From sites as users give them to a result, which is saved if `out` names a folder.

    `given` holds the settings that the user chose. Every way in comes through here.
    """
    check_engine(engine)
    sites = open_sites(onward_sites(sources))
    if not sites:
        raise InputError("Give at least one site.")
    settings = settle_settings(analysis, given, sites)
    if out is not None:
        check_destination(Path(out), sites, overwrite=overwrite)
    result = Result(run_step(sites, settings, engine), sites)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


def check_engine(engine: str) -> None:
    """Refuse an unknown engine."""
    if engine not in get_args(Engine):
        raise InputError(f"There is no engine '{engine}'. {suggestion(engine, get_args(Engine))}")


def settle_settings(analysis: str, given: Mapping[str, object], sites: Sequence[Site]) -> Settings:
    """The user's settings, completed by those that the sites' own files bring."""
    brought: dict[str, tuple[str, object]] = {}
    for site in sites:
        for name, value in site.settings.get(analysis, {}).items():
            first, first_value = brought.setdefault(name, (site.name, value))
            if value != first_value and name not in given:
                raise InputError(
                    f"The files of {first} and {site.name} set '{name}' differently: "
                    f"{first_value!r} and {value!r}. Make them agree, or give it as an option."
                )
    return make_settings(
        analysis, {name: value for name, (_, value) in brought.items()} | {**given}
    )


def run_step(sites: Sequence[Site], settings: Settings, engine: Engine = "local") -> Record:
    """Run one step with the chosen engine. A single site has nobody to talk to in either."""
    step = find_step(settings.analysis)
    if isinstance(step, LocalStep):
        return step.run(sites, settings)
    if engine == "nats" and len(sites) > 1:
        from unpooled.study.rehearsal import rehearse

        return rehearse(sites, settings, assistants_for(sites, vertical=step.vertical(settings)))
    return _run_in_threads(step, sites, settings)


def assistants_for(sites: Sequence[Site], *, vertical: bool) -> list[str]:
    """The members without data that a trial adds: the sealed solver needs three members."""
    if not vertical or len(sites) != 2:
        return []
    taken = {site.name.casefold() for site in sites}
    return [next(name for name in ("assistant", "assistant_2", "assistant_3") if name not in taken)]


def _run_in_threads(
    step: FederatedStep[Any, Any], sites: Sequence[Site], settings: Settings
) -> Record:
    def work(site: Site, federation: Federation) -> Output:
        return step.work(site, settings, federation)

    pooled = len(sites) == 1
    terms = step.terms(settings, None, pooled=pooled)
    rules = {site.name: step.terms(settings, site, pooled=pooled).rules for site in sites}
    trial = run_trial(
        work,
        {site.name: site for site in sites},
        terms,
        site_rules=rules,
        assistants=assistants_for(sites, vertical=terms.vertical),
    )
    common = trial.results[sites[0].name]
    names = tuple(trial.results)
    return Record(settings, names, common, trial.results, trial.ledgers, strictest(rules.values()))
