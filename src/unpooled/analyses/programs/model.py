"""Fitted programs, and how they score donors who took no part in the fit."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.blocks import Blocks, places_of
from unpooled.arrays import Integers, Matrix, Vector
from unpooled.data.names import feature_catalogue, match_features
from unpooled.stats.tmm import log_tmm_factors


@dataclass(frozen=True)
class Depth:
    """How one cell type's counts are corrected for sequencing depth."""

    reference: Vector  # each gene's mean share of a library; 0 where it is withheld
    library: float  # the mean library size
    log_factor: float | None  # the mean log TMM factor; None for plain counts per million


@dataclass(frozen=True)
class Panel:
    """One cell type's columns. Genes are given by their places in the model's list."""

    cell_type: str
    absent: Integers  # genes that some site did not measure, which libraries leave out
    depth: Depth | None
    genes: Integers
    mean: Vector
    scale: Vector


@dataclass(frozen=True)
class Model:
    """All that it takes to score a donor. It describes no single donor."""

    genes: list[str]
    aliases: dict[str, list[str]]
    panels: list[Panel]
    loadings: Matrix  # the panels' columns, one after another, x programs; orthonormal

    @property
    def programs(self) -> list[str]:
        return program_names(self.loadings.shape[1])

    @property
    def cell_types(self) -> list[str]:
        return [panel.cell_type for panel in self.panels]

    @property
    def spans(self) -> list[slice]:
        """Each panel's rows of the loadings."""
        return spans_of(self.panels)

    @property
    def columns(self) -> tuple[list[str], list[str]]:
        """The cell type and the gene of each row of the loadings."""
        cell_types = [panel.cell_type for panel in self.panels for _ in range(len(panel.genes))]
        return cell_types, [self.genes[g] for panel in self.panels for g in panel.genes.tolist()]

    def locate(self, blocks: Blocks) -> Integers:
        """The place of each of the model's genes among a cohort's features, or -1."""
        known = ["\t".join([gene, *self.aliases.get(gene, ())]) for gene in self.genes]
        if self.aliases and "\t" not in known[0]:
            known[0] += "\t"
        catalogues = {"the model": known, "this site": feature_catalogue(blocks.table)}
        return places_of(*match_features(catalogues).ids.values())

    def transform(self, blocks: Blocks) -> Matrix:
        """Donors x columns, standardised as in the fit. What a donor lacks is at the mean."""
        places = self.locate(blocks)
        matrix = np.zeros((len(blocks.donors.ids), len(self.loadings)))
        for panel, span in zip(self.panels, self.spans, strict=True):
            measured = places.copy()
            measured[panel.absent] = -1
            levels = _levels(blocks.values(panel.cell_type, measured), measured, panel)
            scale = np.where(places[panel.genes] < 0, 0, panel.scale)
            matrix[blocks.holders(panel.cell_type), span] = (levels - panel.mean) * scale
        return matrix

    def score(self, blocks: Blocks) -> Matrix:
        """Donors x programs."""
        return self.transform(blocks) @ self.loadings


def program_names(rank: int) -> list[str]:
    """program_1, program_2 and so on."""
    return [f"program_{number}" for number in range(1, rank + 1)]


def spans_of(panels: list[Panel]) -> list[slice]:
    """Each panel's columns in the unfolded matrix."""
    ends = np.cumsum([len(panel.genes) for panel in panels]).tolist()
    return [slice(end - len(panel.genes), end) for panel, end in zip(panels, ends, strict=True)]


def library_sizes(counts: Matrix) -> Vector:
    """Each block's total. An empty block gets 1, which leaves its levels at zero."""
    totals = counts.sum(axis=1)
    return np.where(totals > 0, totals, 1)


def log_levels(counts: Matrix, libraries: Vector) -> Matrix:
    """ln(1 + 10^4 count / library)."""
    levels = counts * (1e4 / libraries)[:, None]
    return np.log1p(levels, out=levels)


def _levels(values: Matrix, measured: Integers, panel: Panel) -> Matrix:
    if (depth := panel.depth) is None:
        return values[:, panel.genes]
    # Genes that this cohort lacks would have taken their usual share of the library.
    libraries = library_sizes(values) / max(1 - depth.reference[measured < 0].sum(), 1e-6)
    if depth.log_factor is not None:
        usable = np.flatnonzero(depth.reference)
        counts = values.take(usable, axis=1)
        factors = log_tmm_factors(counts, libraries, depth.reference[usable], depth.library)
        libraries *= np.exp(factors - depth.log_factor)
    return log_levels(values[:, panel.genes], libraries)
