"""Choose the over-dispersed genes, and centre and scale them over all sites."""

from dataclasses import replace

import numpy as np

from unpooled.analyses.programs.cohort import Cohort
from unpooled.analyses.programs.expression import Expression, by_gene, gene_support, split
from unpooled.analyses.programs.model import Panel, spans_of
from unpooled.arrays import Array, Matrix, Vector
from unpooled.errors import SharedInputError
from unpooled.federation import Federation, Support
from unpooled.settings.programs import Programs

MAX_VALUES = 5 * 10**8
_GENES_PER_KNOT, _MAX_KNOTS = 50, 10


def standardize(
    expression: list[Expression], cohort: Cohort, settings: Programs, federation: Federation
) -> tuple[Matrix, list[Panel], Support, Vector]:
    """This site's donors x columns matrix, with the columns' panels, support and sums of squares.

    Every column is centred on its mean over all sites. A donor who lacks a cell type is at 0.
    """
    donors = [int(each.holders.samples) for each in expression]
    sums = [each.values.sum(axis=0) for each in expression]
    (totals,) = federation.sum(gene_totals=by_gene(expression, sums))
    means = [total / n for total, n in zip(split(totals, expression), donors, strict=True)]
    for each, mean in zip(expression, means, strict=True):
        np.subtract(each.values, mean, out=each.values)
    own_squares = [np.einsum("ij,ij->j", each.values, each.values) for each in expression]
    (totals,) = federation.sum(gene_squares=by_gene(expression, own_squares))
    squares = split(totals, expression)
    variances = [total / (n - 1) for total, n in zip(squares, donors, strict=True)]

    chosen = federation.agree("columns", lambda: _choose(expression, means, variances, settings))
    kept, panels, column_squares = [], [], []
    for each, mean, square, (places, scale) in zip(expression, means, squares, chosen, strict=True):
        if len(places):
            absent = np.flatnonzero(~cohort.measured[each.cell_type])
            genes = each.genes[places]
            panels.append(Panel(each.cell_type, absent, each.depth, genes, mean[places], scale))
            kept.append((replace(each, genes=genes, expressing=each.expressing[places]), places))
            column_squares.append(square[places] * scale**2)
    _check_size(sum(len(panel.genes) for panel in panels), cohort, settings)

    spans = spans_of(panels)
    matrix = np.zeros((len(cohort.blocks.donors.ids), spans[-1].stop))
    for (each, places), panel, span in zip(kept, panels, spans, strict=True):
        block = each.values.take(places, axis=1)
        block *= panel.scale
        matrix[cohort.blocks.holders(panel.cell_type), span] = block
    support = gene_support([each for each, _ in kept])
    return matrix, panels, support, np.concatenate(column_squares)


def dispersions(means: Vector, variances: Vector) -> Vector:
    """Each variance over the trend of log variance on log mean.

    The trend is a least-squares line that bends at quantiles of the mean.
    """
    level = np.log(means) if means.min() > 0 else means
    quantiles = np.linspace(0, 1, min(_MAX_KNOTS, 1 + len(means) // _GENES_PER_KNOT))
    knots = np.unique(np.quantile(level, quantiles))
    basis = np.array([np.interp(level, knots, unit) for unit in np.eye(len(knots))])
    logs = np.log(variances)
    heights = np.linalg.lstsq(basis @ basis.T, basis @ logs)[0]
    ratios: Vector = np.exp(logs - heights @ basis)
    return ratios


def _choose(
    expression: list[Expression], means: list[Vector], variances: list[Vector], settings: Programs
) -> list[list[Array]]:
    """For each cell type: the places of its columns among its genes, and their scales."""
    weights = []
    for mean, variance in zip(means, variances, strict=True):
        varies = variance > np.square(1e-12 * mean)
        weights.append(np.zeros(len(mean)))
        if varies.any():
            weights[-1][varies] = dispersions(mean[varies], variance[varies])
    # Rounding keeps the choice among equal genes from depending on the order of a sum.
    top = slice(None if settings.genes == "all" else settings.genes)
    wanted = np.concatenate(
        [
            each.genes[np.argsort(-weight.astype(np.float32), kind="stable")[top]]
            for each, weight in zip(expression, weights, strict=True)
        ]
    )
    chosen = []
    for each, weight, variance in zip(expression, weights, variances, strict=True):
        places = np.flatnonzero(np.isin(each.genes, wanted) & (weight > 0))
        spread = {"dispersion": weight, "unit": np.ones_like(weight), "none": variance}
        chosen.append([places, np.sqrt(spread[settings.scale][places] / variance[places])])
    return chosen


def _check_size(columns: int, cohort: Cohort, settings: Programs) -> None:
    if not columns:
        raise SharedInputError("The donors do not differ in any gene, so there are no programs.")
    donors = int(cohort.donors.samples)
    if donors * columns > MAX_VALUES and settings.local_rank is None:
        raise SharedInputError(
            f"{donors:,} donors by {columns:,} pairs of cell type and gene is over the limit of "
            f"{MAX_VALUES:,} values. Ask for fewer --genes or --cell-types, or give --local-rank."
        )
