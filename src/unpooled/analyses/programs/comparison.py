"""Do multicellular programs predict a label better than the best single cell type?

Programs, and as many components of each cell type alone, are fitted once and without the label.
Each donor's label is then predicted by least squares from all other donors' labels.
"""

import numpy as np

from unpooled.analyses.programs.association import Tester
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.ranking import auc, midranks, placements
from unpooled.analyses.programs.variables import UnusableError, Variable
from unpooled.arrays import Mask, Matrix, Vector
from unpooled.federation import Federation, Support
from unpooled.federation.rules import MIN_SITES
from unpooled.progress import advance


def compare(fit: Fit, label: str, tester: Tester, local_rank: int | None) -> Matrix:
    """A row for the programs and one for each cell type: the AUC, the standard error of its gap to
    the programs', and 1. The row is zero where too few cases or controls have the cell type.
    """
    federation, donors, model = tester.federation, tester.donors, fit.model
    variable = tester.variable(label)
    if len(variable.levels) != 2:
        raise UnusableError("does not have two classes")
    if not variable.spread_out:
        raise UnusableError(f"has a class that is at under {MIN_SITES} sites")
    design = tester.sums.design([variable])
    classes = np.array([variable.cases, variable.observed & ~variable.cases], np.int64)
    present = fit.cohort.blocks.presence(model.cell_types)
    (support,) = federation.count(class_donors=classes @ present)
    compared = np.flatnonzero(federation.allows(support).all(axis=0))

    found = fit.decomposition
    features = [found.scores / found.singular_values]
    for done, at in enumerate(compared, 1):
        span = model.spans[at]
        rank = min(len(found.singular_values), span.stop - span.start)
        squares = float(fit.column_squares[span].sum())
        features.append(_components(fit.matrix[:, span], squares, federation, rank, local_rank))
        advance("Comparing with single cell types", done, len(compared))

    predictions = np.column_stack(
        [_left_out(each, variable, donors, federation) for each in features]
    )
    ranks = midranks(predictions, design.used, int(donors.samples), federation)
    areas = auc(ranks, variable.contrast, design.donors, federation)
    rows = np.zeros((1 + len(model.panels), 3))
    errors = _gap_errors(ranks, areas, variable, design.donors, federation)
    rows[[0, *(1 + compared)]] = np.column_stack([areas, errors, np.ones(len(areas))])
    return rows


def _components(
    matrix: Matrix, squares: float, federation: Federation, rank: int, local_rank: int | None
) -> Matrix:
    return federation.eigenvectors(matrix * (0.99 / np.sqrt(squares)), rank)


def _left_out(features: Matrix, label: Variable, donors: Support, federation: Federation) -> Vector:
    """u_i . (sum of z_j u_j over j other than i), for orthonormal features u and centred labels z.

    Each site takes its own donor out of one total. Totals for folds would differ by few donors.
    """
    centred = label.values[:, 0]
    (direction,) = federation.sum(class_difference=donors.backs(centred @ features))
    predictions = features @ direction - centred * np.square(features).sum(axis=1)
    scaled: Vector = predictions * np.sqrt(donors.samples) / max(np.linalg.norm(direction), 1e-12)
    return scaled


def _gap_errors(
    ranks: Matrix, areas: Vector, label: Variable, donors: Support, federation: Federation
) -> Vector:
    """DeLong's standard error of the difference between the first AUC and each one."""
    cases: Mask = label.cases
    share = label.sizes[1] / sum(label.sizes)
    placed = [
        placements(column, cases, a, share) - a for column, a in zip(ranks.T, areas, strict=True)
    ]
    squares = np.square(label.contrast * (placed[0] - np.array(placed))).sum(axis=1)
    (variances,) = federation.sum(gap_variance=donors.backs(squares))
    errors: Vector = np.sqrt(np.maximum(variances, 0))
    return errors
