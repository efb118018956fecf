"""Fit multicellular programs across sites."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unpooled.analyses.programs import tucker
from unpooled.analyses.programs.batches import without_batch_effects
from unpooled.analyses.programs.blocks import Blocks
from unpooled.analyses.programs.cohort import Cohort, agree_cohort
from unpooled.analyses.programs.expression import gather_expression, left_out_genes, normalize
from unpooled.analyses.programs.model import Model, Panel
from unpooled.analyses.programs.scaling import standardize
from unpooled.arrays import Mask, Matrix, Vector
from unpooled.data.table import Sheet, fold
from unpooled.federation import Federation, Support
from unpooled.federation.decomposition import Decomposition, decompose
from unpooled.settings.programs import Programs
from unpooled.stats.rotation import fixed_signs, varimax


@dataclass(frozen=True)
class Fit:
    """`matrix`, `scores` and `donors` are this site's own, and stay there."""

    model: Model
    cohort: Cohort
    matrix: Matrix  # donors x columns, standardised; 0 in other sites' cell types
    scores: Matrix  # donors x programs
    score_squares: Vector  # each program's sum of squared scores over all donors
    column_squares: Vector  # each column's
    rare_genes: dict[str, int]  # by cell type: measured, but expressed in too few donors
    decomposition: Decomposition  # before the rotation
    axes: Matrix  # its loadings, of all sites' columns
    rotation: Matrix  # the model's loadings are axes @ rotation
    gene_factors: Matrix | None  # of the Tucker form
    withheld: tuple[str, ...]  # sentences on the genes that were left out
    cautions: tuple[str, ...]

    @property
    def donors(self) -> Sheet:
        return self.cohort.blocks.donors

    @property
    def score_covariance(self) -> Matrix:
        """Of the programs, with dominant donors shrunk."""
        spread = self.decomposition.singular_values[:, None] * self.rotation
        covariance: Matrix = spread.T @ spread / (self.cohort.donors.samples - 1)
        return covariance


def fit_programs(blocks: Blocks, settings: Programs, federation: Federation) -> Fit:
    """The leading right singular vectors of the standardised donor x (cell type, gene) matrix,
    rotated, ordered by the variance that they explain, and given a fixed sign.
    """
    cohort = agree_cohort(blocks, settings, federation)
    expression = gather_expression(cohort, federation)
    rare_genes, withheld = left_out_genes(cohort, expression)
    if settings.normalize != "none":
        tmm = settings.normalize == "tmm"
        expression = normalize(expression, len(cohort.genes), federation, tmm=tmm)
    cautions: tuple[str, ...] = ()
    if settings.correct:
        expression, uncorrected, cautions = without_batch_effects(
            expression, cohort.blocks, settings, federation
        )
        withheld += uncorrected
    matrix, panels, support, squares = standardize(expression, cohort, settings, federation)
    del expression

    own = _own_columns(panels, blocks) if federation.vertical else slice(None)
    found = decompose(
        matrix[:, own], cohort.donors, support[own], federation, settings.rank, settings.local_rank
    )
    axes = (
        _join_loadings(found, own, support, federation) if federation.vertical else found.loadings
    )
    rotation, loadings, gene_factors = federation.agree(
        "programs", lambda: _rotate(axes, found.singular_values, panels, settings)
    )
    scores = found.scores @ rotation
    score_squares = _sum_of_squares(scores, cohort.donors, federation)
    order = np.argsort(-score_squares, kind="stable")
    return Fit(
        Model(cohort.genes, cohort.aliases, panels, loadings[:, order]),
        cohort,
        matrix,
        scores[:, order],
        score_squares[order],
        squares,
        rare_genes,
        found,
        axes,
        rotation[:, order],
        gene_factors,
        withheld,
        cohort.cautions + cautions + found.cautions,
    )


def _own_columns(panels: list[Panel], blocks: Blocks) -> Mask:
    held = [fold(panel.cell_type) in blocks.rows for panel in panels]
    return np.repeat(held, [len(panel.genes) for panel in panels])


def _join_loadings(
    found: Decomposition, own: Mask | slice, support: Support, federation: Federation
) -> Matrix:
    """Every site fills in its own rows."""
    padded = np.zeros((len(support.samples), found.loadings.shape[1]))
    padded[own] = found.loadings
    return federation.sum(loadings=support.backs(padded))[0]


def _rotate(axes: Matrix, strengths: Vector, panels: list[Panel], settings: Programs) -> list[Any]:
    """The rotation, the rotated loadings, and the gene factors if any are needed.

    The solver's signs are random, so they are fixed both before and after the rotation. Axes count
    by their strengths: unweighted, faint ones on the same genes would split a program in two.
    """
    rotation, factors = np.diag(fixed_signs(axes)), None
    weighted, hybrid = axes @ rotation * strengths, settings.rotation == "hybrid"
    if hybrid or settings.gene_rank:
        rank = settings.gene_rank or tucker.GENE_FACTORS_PER_PROGRAM * len(strengths)
        factors = tucker.gene_factors(weighted, panels, rank, ica=hybrid)
        if hybrid:
            rotation = rotation @ tucker.core_rotation(weighted, panels, factors)
    if settings.rotation == "varimax":
        rotation = rotation @ varimax(weighted)
    rotation *= fixed_signs(axes @ rotation)
    return [rotation, axes @ rotation, factors]


def _sum_of_squares(scores: Matrix, donors: Support, federation: Federation) -> Vector:
    own: Vector = np.square(scores).sum(axis=0)
    if federation.vertical:
        return federation.agree("program_squares", lambda: own)
    return federation.sum(score_squares=donors.backs(own))[0]
