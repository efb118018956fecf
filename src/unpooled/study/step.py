"""What ties an analysis to files: how a site's input is loaded, and which function then runs."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from unpooled.data.artifacts import Output
from unpooled.data.sites import Site
from unpooled.errors import InputError
from unpooled.federation import Federation, Openings, Rules
from unpooled.federation.link import Terms
from unpooled.federation.rules import strictest
from unpooled.record import Record
from unpooled.settings.options import Settings, options

S = TypeVar("S", bound=Settings)
D = TypeVar("D")


@dataclass(frozen=True)
class FederatedStep(Generic[S, D]):
    """An analysis that sites run together.

    `load` reads and checks a site's input offline. `rules` is given the settings and whether the
    run is pooled.
    """

    openings: Openings
    load: Callable[[Site, S], D]
    analyse: Callable[[D, S, Federation], Output]
    rules: Callable[[S, bool], Rules] = lambda settings, pooled: Rules()
    vertical: Callable[[S], bool] = lambda settings: False

    def work(self, site: Site, settings: S, federation: Federation) -> Output:
        """One site's whole part. Data is read only once the members have agreed on the terms."""
        return self.analyse(self.load(site, settings), settings, federation)

    def terms(self, settings: S, site: Site | None, *, pooled: bool, study: bytes = b"") -> Terms:
        """What a member agrees to. A site's own rules can only tighten those of the settings."""
        rules = self.rules(settings, pooled)
        if site is not None:
            own = {"min_samples": site.min_samples, "max_leverage": site.max_leverage}
            stated: dict[str, Any] = {name: value for name, value in own.items() if value}
            rules = strictest([rules, replace(rules, **stated)])
        context = study + settings_digest(settings)
        return Terms(settings.analysis, self.openings, rules, self.vertical(settings), context)


@dataclass(frozen=True)
class LocalStep(Generic[S]):
    """Work on data that one user holds, during which nothing leaves the machine."""

    run: Callable[[Sequence[Site], S], Record]


Step = FederatedStep[Any, Any] | LocalStep[Any]


def find_step(analysis: str) -> Step:
    """The step of a known analysis. Only that one's code is imported."""
    step: Step = import_module(f"unpooled.study.steps.{analysis}").STEP
    return step


def at_each_site(work: Callable[[Site, S], D], sites: Sequence[Site], settings: S) -> dict[str, D]:
    """Run `work` on one site after another, naming the site whose input is refused."""
    outputs = {}
    for site in sites:
        try:
            outputs[site.name] = work(site, settings)
        except InputError as error:
            raise InputError(f"Site {site.name}: {error}") from error
    return outputs


def settings_digest(settings: Settings) -> bytes:
    """Equal at two members just if their settings are. A file counts by content, not by path."""
    values = settings.as_dict()
    for option in options(type(settings)):
        if option.role == "file" and option.name in values:
            try:
                content = Path(values[option.name]).read_bytes()
            except OSError as error:
                raise InputError(
                    f"{option.flag}: {error.filename} cannot be read: {error.strerror}."
                ) from error
            values[option.name] = hashlib.sha256(content).hexdigest()
    return hashlib.sha256(msgspec.json.encode(values, order="sorted")).digest()
