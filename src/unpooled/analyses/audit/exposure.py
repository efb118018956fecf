"""Run the real, federated analysis on the members, and keep what a site gets to see."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from unpooled.analyses.audit.profiles import Grid
from unpooled.analyses.programs.blocks import prepare
from unpooled.analyses.programs.cohort import Cohort
from unpooled.analyses.programs.fit import Fit, fit_programs
from unpooled.arrays import Array, Vector
from unpooled.data.table import Table
from unpooled.federation import Federation
from unpooled.federation.link import Terms
from unpooled.federation.rules import DONORS_PER_PROGRAM, MIN_SITES, OUTSIDERS_PER_PROGRAM
from unpooled.federation.trial import run_trial
from unpooled.settings.programs import Programs


@dataclass(frozen=True)
class Exposure:
    """The members' fit, and the sums that were opened on the way, as means by place."""

    fit: Fit
    means: dict[str, Vector]


def expose(tables: Mapping[str, Table], grid: Grid, settings: Programs, terms: Terms) -> Exposure:
    """A rank that was asked for the whole cohort is lowered to what the members allow."""
    if settings.rank:
        settings = replace(settings, rank=min(settings.rank, _most_programs(tables, terms)))

    def analyse(table: Table, federation: Federation) -> Fit:
        blocks = prepare(table, counts=settings.normalize != "none", min_cells=settings.min_cells)
        return fit_programs(blocks, settings, federation)

    assistants = ["/assistant"] * (len(tables) < MIN_SITES)
    trial = run_trial(analyse, tables, terms, assistants=assistants, record=True)
    first, *_, last = tables
    fit = trial.results[last]
    opened = {seen.name: seen.value for seen in trial.views[last] if seen.sender == first}
    return Exposure(fit, _means(opened, fit.cohort, grid))


def _most_programs(tables: Mapping[str, Table], terms: Terms) -> int:
    sizes = sorted(len(set(table.samples.text("donor"))) for table in tables.values())
    if terms.vertical:
        return max(1, sizes[0] // DONORS_PER_PROGRAM)
    return max(1, min(sum(sizes) // DONORS_PER_PROGRAM, sum(sizes[:-1]) // OUTSIDERS_PER_PROGRAM))


def _means(opened: dict[str, Array], cohort: Cohort, grid: Grid) -> dict[str, Vector]:
    """Sums by gene hold only the genes that enough donors express. The rest are NaN."""
    rows = np.array([grid.row(cell_type) for cell_type in cohort.measured])
    donors = np.array([cohort.support(cell_type).samples for cell_type in cohort.measured])
    expressing = opened["expressing_donors"]
    common = (expressing >= cohort.least_donors) & (opened.get("lopsided_genes", 0) == 0)
    masks = {
        "expressing_donors": np.ones_like(common),
        "library_sizes": common.any(axis=1, keepdims=True),
        **dict.fromkeys(["reference_profile", "gene_totals", "gene_squares"], common),
    }
    means = {}
    for name in masks.keys() & opened.keys():
        row, gene = np.nonzero(masks[name])
        by_place = np.full((len(grid.cell_types), masks[name].shape[1]), np.nan)
        by_place[rows[row], gene] = opened[name].ravel() / (donors[row] - (name == "gene_squares"))
        means[name] = by_place.ravel()
    return means
