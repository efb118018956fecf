"""The signature: each program's strongest genes, with signs only, cut where it is safe to print.

A gene that is far above the cut would be listed whoever took part, so it says nothing about any
donor. Only a borderline gene, within a standard error of the cut, can be tipped in or out by one
person. Each such gene gives an attacker who knows the population exactly a Fisher information of
about 0.9 / n on a member of n donors, and information I allows an AUC of Phi(sqrt(I / 2)). One
borderline gene for every ten donors therefore allows about 0.58, at any cohort size.
"""

import numpy as np
from numpy.typing import NDArray

from unpooled.arrays import Integers, Matrix, Vector

DONORS_PER_BORDERLINE_GENE = 10

Signs = NDArray[np.int8]


def signature(
    loadings: Matrix, score_covariance: Matrix, column_variances: Vector, donors: int
) -> Signs:
    """+1 or -1 for each listed column of each program, else 0. A program may list none.

    `loadings` is columns x programs, and the donors x columns matrix, whose columns have
    `column_variances`, is about scores @ loadings.T.
    """
    errors = _standard_errors(loadings, score_covariance, column_variances, donors)
    columns, programs = loadings.shape
    # The largest of so many null loadings, in a program that was itself fitted to noise.
    chance = np.sqrt(2 * np.log(2 * loadings.size)) * (1 + np.sqrt(min(donors / columns, 1)))
    costs = [_borderline(np.abs(loadings[:, k]), errors[:, k], chance) for k in range(programs)]

    sizes = np.zeros(programs, np.int64)
    allowance = donors // DONORS_PER_BORDERLINE_GENE
    waiting = [program for program in range(programs) if len(costs[program])]
    # The weakest program goes first, so that what it cannot use passes to the stronger ones.
    while waiting:
        share, program = allowance // len(waiting), waiting.pop()
        affordable = np.flatnonzero(costs[program] <= share)
        if len(affordable):
            sizes[program] = affordable[-1] + 1
            allowance -= costs[program][affordable[-1]]
    return strongest_signs(loadings, sizes)


def strongest_signs(loadings: Matrix, sizes: int | Integers) -> Signs:
    """The signs of each program's largest loadings, so many of each, and 0 for the rest."""
    places = np.argsort(np.argsort(-np.abs(loadings), axis=0, kind="stable"), axis=0)
    return np.where(places < sizes, np.sign(loadings), 0).astype(np.int8)


def _standard_errors(
    loadings: Matrix, score_covariance: Matrix, column_variances: Vector, donors: int
) -> Matrix:
    """Of each loading, as the coefficient of its column's regression on the scores."""
    explained = np.sum(loadings @ score_covariance * loadings, axis=1)
    # A column that is a program by itself has no residual, but is not known exactly.
    residuals = np.maximum(column_variances - explained, column_variances / donors)
    precision = np.diag(np.linalg.pinv(score_covariance))
    errors: Matrix = np.sqrt(np.outer(residuals, precision) / (donors - 1 - loadings.shape[1]))
    return errors


def _borderline(strengths: Vector, errors: Vector, chance: float) -> Integers:
    """How many genes a cut after the top 1, 2, ... leaves borderline, while the top beat chance."""
    order = np.argsort(-strengths, kind="stable")
    certain = int(np.cumprod(strengths[order] > chance * errors[order]).sum())
    descending = np.append(strengths[order], 0)
    cuts = (descending[:certain] + descending[1 : certain + 1]) / 2
    reach_down = np.searchsorted(np.sort(strengths - errors), cuts)
    stay_below = np.searchsorted(np.sort(strengths + errors), cuts)
    return reach_down - stay_below
