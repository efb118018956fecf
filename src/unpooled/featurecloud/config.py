"""config.yml in the input folder: fedRBE's section, one named `unpooled`, or both."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from unpooled.data import fedrbe
from unpooled.data.site_names import checked_name
from unpooled.data.sites import Site, open_site
from unpooled.data.table import fold
from unpooled.errors import InputError, suggestion
from unpooled.settings import ANALYSES
from unpooled.settings.options import Settings, options
from unpooled.study.runner import settle_settings
from unpooled.study.step import FederatedStep, find_step

CONFIG_FORMAT = 1
_SECTION = "unpooled"


class _Section(msgspec.Struct):
    format: int = CONFIG_FORMAT
    analysis: str = "correct"
    name: str | int | None = None
    position: int | None = None
    data: str | bool = True
    settings: dict[str, Any] | None = None


@dataclass(frozen=True)
class Plan:
    """What one client is to do. Without a site, it is a member without data."""

    name: str
    position: int | None
    site: Site | None
    settings: Settings
    step: FederatedStep[Any, Any]

    @property
    def as_fedrbe(self) -> bool:
        """Whether this run stands in for one of fedRBE."""
        return self.settings.analysis == "correct" and _is_fedrbe(self.site)


def read_plan(folder: Path, client: str) -> Plan:
    """The plan in a client's input folder. A site that has no name is called after the client."""
    path = next((p for n in fedrbe.FILE_NAMES if (p := folder / n).is_file()), None)
    if path is None:
        raise InputError(f"{folder} has no config.yml. Upload one together with the data.")
    section = _read_section(path)
    site = None
    if section.data is not False:
        site = open_site(folder if section.data is True else folder / section.data)
    name = checked_name(section.name or (site and site.instructions.name) or f"client_{client}")
    site = site and replace(site, name=name)
    try:
        settings = settle_settings(
            section.analysis, _given(section, folder), [site] if site else []
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    step = find_step(settings.analysis)
    if not isinstance(step, FederatedStep):
        raise InputError(
            f"{path}: each site runs {settings.analysis} on its own, so it needs no platform. "
            f"Run `unpooled {settings.analysis}` or `unpooled ui`."
        )
    position: Any = section.position
    if position is None and site is not None:
        position = site.settings.get("fedrbe", {}).get("position")
    plan = Plan(name, position, site, settings, step)
    return _with_sorted_covariates(plan) if plan.as_fedrbe else plan


def _is_fedrbe(site: Site | None) -> bool:
    return site is not None and "fedrbe" in site.settings


def _with_sorted_covariates(plan: Plan) -> Plan:
    """fedRBE lets each site list its covariates in any order."""
    values: dict[str, Any] = {"keep": sorted(plan.settings.as_dict()["keep"], key=fold)}
    return replace(plan, settings=replace(plan.settings, **values))


def _read_section(path: Path) -> _Section:
    content = fedrbe.read_yaml(path)
    given = content.get(_SECTION) if isinstance(content, dict) else None
    if not isinstance(given, dict):
        if fedrbe.is_config(path):
            return _Section()
        raise InputError(
            f"{path} has neither an '{_SECTION}' section nor fedRBE's. Add the lines "
            f"'{_SECTION}:' and, indented below it, 'analysis: correct' or another analysis."
        )
    if isinstance(version := given.get("format"), int) and version > CONFIG_FORMAT:
        raise InputError(f"{path} was written for a newer unpooled. Use a newer image.")
    for key in map(str, given):
        if key not in _Section.__struct_fields__:
            raise InputError(
                f"{path} has the unknown key '{key}' under '{_SECTION}'. "
                f"{suggestion(key, _Section.__struct_fields__)} An analysis's own settings go "
                "under 'settings'."
            )
    try:
        return msgspec.convert(given, _Section, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`")
        raise InputError(f"{path} cannot be understood: {cause}. Correct that entry.") from None


def _given(section: _Section, folder: Path) -> dict[str, Any]:
    """The section's settings. Files that they name lie in the input folder."""
    values = {name.replace("-", "_"): value for name, value in (section.settings or {}).items()}
    known = options(ANALYSES[section.analysis]) if section.analysis in ANALYSES else ()
    for option in known:
        if option.role == "file" and isinstance(values.get(option.name), str):
            values[option.name] = folder / values[option.name]
    return values
