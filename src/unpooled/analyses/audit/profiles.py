"""What each donor would add to each opened sum. An attacker works this out from a profile.

Profiles are normalised over the whole population, in which members and outsiders count alike, so
the normalisation itself does not tell them apart.
"""

from dataclasses import dataclass, replace

import numpy as np

from unpooled.analyses.programs.blocks import Blocks
from unpooled.analyses.programs.cohort import agree_cohort
from unpooled.analyses.programs.expression import gather_expression, normalize
from unpooled.analyses.programs.model import Panel, spans_of
from unpooled.analyses.programs.scaling import standardize
from unpooled.arrays import Array, Integers, Vector
from unpooled.data.table import fold
from unpooled.federation import Federation
from unpooled.settings.programs import Programs


@dataclass(frozen=True)
class Grid:
    """A place for every pair of cell type and gene, so that different fits' columns line up."""

    cell_types: list[str]
    genes: int

    def row(self, cell_type: str) -> int:
        return self.cell_types.index(fold(cell_type))

    def places(self, panels: list[Panel]) -> Integers:
        """Of a model's columns."""
        return np.concatenate([self.row(p.cell_type) * self.genes + p.genes for p in panels])


@dataclass(frozen=True)
class Parts:
    """Donors x places, as (value - centre) * scale, with NaN where a donor lacks a cell type."""

    values: Array
    places: Integers
    centre: Vector
    scale: Vector

    @classmethod
    def standardised(cls, values: Array, places: Integers) -> "Parts":
        """Those of the places that vary, with unit variance."""
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        values = values[:, varies]
        centre, scale = np.nanmean(values, axis=0), 1 / np.nanstd(values, axis=0)
        return cls(((values - centre) * scale).astype(np.float32), places[varies], centre, scale)

    def express(self, by_place: Vector) -> Vector:
        """A mean of such values, on the same scale."""
        return (by_place[self.places] - self.centre) * self.scale


@dataclass(frozen=True)
class Profiles:
    """`weighted` are the levels as `programs` scales them. `parts` are keyed by their opening."""

    grid: Grid
    weighted: Parts
    parts: dict[str, Parts]


def profile(blocks: Blocks, settings: Programs, federation: Federation) -> Profiles:
    """Run by a federation of one that holds all donors."""
    settings = replace(settings, rank=1, genes="all")
    cohort = agree_cohort(blocks, settings, federation)
    # A smaller group of members opens rarer genes than the whole population would.
    least = np.full_like(cohort.least_donors, federation.rules.min_samples)
    cohort = replace(cohort, least_donors=least)
    grid = Grid(list(map(fold, cohort.measured)), len(cohort.genes))
    expression = gather_expression(cohort, federation)
    if counts := settings.normalize != "none":
        expression = normalize(expression, grid.genes, federation, tmm=settings.normalize == "tmm")
    matrix, panels, *_ = standardize(expression, cohort, settings, federation)
    del expression
    for panel, span in zip(panels, spans_of(panels), strict=True):
        matrix[~blocks.presence([panel.cell_type])[:, 0], span] = np.nan
    means, scales = (
        np.concatenate(each) for each in zip(*((p.mean, p.scale) for p in panels), strict=True)
    )
    weighted = Parts(matrix.astype(np.float32), grid.places(panels), means, scales)

    levels = matrix / scales
    parts = {
        "gene_totals": Parts.standardised(levels + means, weighted.places),
        "gene_squares": Parts.standardised(np.square(levels), weighted.places),
    }
    del matrix, levels
    return Profiles(grid, weighted, parts | _raw_parts(blocks, grid, counts=counts))


def _raw_parts(blocks: Blocks, grid: Grid, *, counts: bool) -> dict[str, Parts]:
    raw = np.full((len(blocks.donors.ids), len(grid.cell_types), grid.genes), np.nan, np.float32)
    for row, cell_type in enumerate(grid.cell_types):
        raw[blocks.holders(cell_type), row] = blocks.values(cell_type, np.arange(grid.genes))
    parts = {"expressing_donors": np.abs(np.sign(raw))}
    if counts:
        libraries = raw.sum(axis=2, keepdims=True)
        parts |= {"reference_profile": raw / np.maximum(libraries, 1), "library_sizes": libraries}
    return {
        name: Parts.standardised(values.reshape(len(raw), -1), np.arange(values[0].size))
        for name, values in parts.items()
    }
