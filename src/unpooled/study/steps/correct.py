"""The `correct` step."""

from dataclasses import replace
from typing import Any

from unpooled.analyses.correct.analysis import Samples, correct
from unpooled.analyses.correct.design import read_design
from unpooled.analyses.correct.openings import OPENINGS
from unpooled.analyses.correct.scale import on_log_scale
from unpooled.data.sites import Site
from unpooled.federation import Rules
from unpooled.settings.correct import Correct
from unpooled.study.step import FederatedStep


def _load(site: Site, settings: Correct) -> Samples:
    # fedRBE lets each site name its own batch column.
    fedrbe: dict[str, Any] = site.settings.get("fedrbe", {})
    table = site.table()
    design = read_design(
        table.samples,
        batch=settings.batch or fedrbe.get("batch"),
        keep=settings.keep,
        remove=settings.remove,
        categorical=settings.categorical,
    ).with_reference(fedrbe.get("reference_batch", False))
    design = replace(
        design, position=fedrbe.get("position"), min_sites=fedrbe.get("min_clients", 0)
    )
    table = replace(table, notes=(*table.notes, *_overridden(site, settings)))
    return Samples(on_log_scale(table, settings), design, site.is_anndata)


def _overridden(site: Site, settings: Correct) -> list[str]:
    """Options and study files win over a site's config.yml, but not in silence."""
    used = settings.as_dict()
    return [
        f"config.yml asks for {name} = {value}, but this run uses {used.get(name)}."
        for name, value in site.settings.get("correct", {}).items()
        if value != used.get(name)
    ]


def _rules(settings: Correct, pooled: bool) -> Rules:
    """A pooled run opens nothing, so it withholds only what cannot be estimated."""
    return Rules(min_samples=1, max_leverage=1.0) if pooled else Rules()


STEP = FederatedStep(OPENINGS, _load, correct, _rules)
