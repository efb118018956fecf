"""How much variance the programs explain, and how much of it lies between sites or batches."""

import numpy as np

from unpooled.analyses.programs.fit import Fit
from unpooled.arrays import Integers, Matrix, Vector
from unpooled.federation import Federation, Support

# Donors differ in how noisy they are, which lifts noise above its textbook edge.
_NOISE_MARGIN = 1.5
_COARSENESS = 0.3


def explained_by_cell_type(fit: Fit) -> Matrix:
    """Cell types x programs: the sum of squares of score times loading, over the cell type's."""
    totals = np.array([fit.column_squares[span].sum() for span in fit.model.spans])
    shares: Matrix = weight_by_cell_type(fit) * fit.score_squares / totals[:, None]
    return shares


def weight_by_cell_type(fit: Fit) -> Matrix:
    """Cell types x programs: the share of each program's squared loadings."""
    return np.array([np.square(fit.model.loadings[span]).sum(axis=0) for span in fit.model.spans])


def suggested_rank(fit: Fit) -> int:
    """How many of the leading programs are stronger than noise with the same column variances.

    For n donors and residual variances v, the Marchenko-Pastur edge of the eigenvalues is about
    (sqrt(sum v) + sqrt(n sum v^2 / sum v))^2.
    """
    holders = [fit.cohort.support(name).samples for name in fit.model.cell_types]
    column_donors = np.repeat(holders, [len(panel.genes) for panel in fit.model.panels])
    residuals = fit.column_squares.copy()
    for found, value in enumerate(fit.decomposition.singular_values):
        variances = np.maximum(residuals, 0) / (column_donors - 1 - found)
        total = variances.sum()
        edge = np.sqrt(total) + np.sqrt(fit.cohort.donors.samples * variances @ variances / total)
        if value**2 < _NOISE_MARGIN * edge**2:
            return found
        residuals -= np.square(value * fit.axes[:, found])
    return len(fit.decomposition.singular_values)


def share_between(
    scores: Matrix, squares: Vector, groups: Integers, donors: Support, federation: Federation
) -> Vector:
    """The adjusted R squared of each program on groups that lie within sites, to about 0.1.

    Each site rounds its term coarsely. An exact total would, beside the known overall mean, let
    one of three sites solve for the mean scores of the other two.
    """
    members = groups[:, None] == np.unique(groups)
    own = (np.square(members.T @ scores) / members.sum(axis=0)[:, None]).sum(axis=0) / squares
    if not federation.pooled:
        step = _COARSENESS / len(federation.sites)
        own = np.round(own / step) * step
    between, count = federation.sum(group_share=donors.backs(own), groups=members.shape[1])
    adjusted = 1 - (1 - between) * (donors.samples - 1) / max(donors.samples - count, 1)
    shares: Vector = np.clip(adjusted, 0, 1).round(1) * (donors.samples > count)
    return shares
