"""Do multicellular programs predict a label better than the best single cell type?

Programs, and as many components of each cell type alone, are fitted once and without the label.
Each donor's label is then predicted by least squares from all other donors' labels.
"""

import numpy as np

from unpooled.analyses.programs.association import Tester
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.variables import UnusableError, Variable
from unpooled.analyses.ranking import auc, midranks, placements
from unpooled.arrays import Mask, Matrix, Vector
from unpooled.federation import Federation, Support
from unpooled.federation.decomposition import donor_vectors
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
        features.append(donor_vectors(fit.matrix[:, span], squares, federation, rank, local_rank))
        advance("Comparing with single cell types", done, len(compared))

    predictions, chance = _left_out(features, variable, donors, federation)
    ranks = midranks(predictions, design.used, int(donors.samples), federation)
    areas = auc(ranks, variable.contrast, design.donors, federation)
    rows = np.zeros((1 + len(model.panels), 3))
    errors = _gap_errors(ranks, areas, variable, design.donors, federation)
    # DeLong takes the classifier as given. One that is fitted to chance doubles the error.
    errors *= 1 + np.maximum(chance, chance[0])
    rows[[0, *(1 + compared)]] = np.column_stack([areas, errors, np.ones(len(areas))])
    return federation.agree("tests", lambda: rows)


def _left_out(
    features: list[Matrix], label: Variable, donors: Support, federation: Federation
) -> tuple[Matrix, Vector]:
    """Each feature set's predictions, and the share of its fit that chance alone would give.

    For orthonormal features u and centred labels z, donor i gets u_i . (sum of z_j u_j, j not i).
    Each site takes its own donor out of one total. Totals for folds would differ by few donors.
    """
    centred = label.values[:, 0]
    own = np.concatenate([centred @ each for each in features])
    (totals,) = federation.sum(class_difference=donors.backs(own))
    directions = np.split(totals, np.cumsum([each.shape[1] for each in features])[:-1])
    label_variance = np.prod(label.sizes) / sum(label.sizes) / donors.samples
    predictions, chance = [], []
    for each, direction in zip(features, directions, strict=True):
        fitted = max(direction @ direction, 1e-24)
        left_out = each @ direction - centred * np.square(each).sum(axis=1)
        predictions.append(left_out * np.sqrt(donors.samples / fitted))
        chance.append(min(1, len(direction) * label_variance / fitted))
    return np.column_stack(predictions), np.array(chance)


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
    # One more donor of each class, placed at random, keeps two perfect AUCs from seeming exact.
    errors: Vector = np.sqrt(variances + sum(1 / (12 * size**2) for size in label.sizes))
    errors[0] = 0
    return errors
