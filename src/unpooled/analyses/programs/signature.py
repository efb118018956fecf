"""The signature: each program's strongest genes, with signs only, cut where it is safe to print.

A gene that is far above the cut would be listed whoever took part, so it says nothing about any
donor. Only a borderline gene, within a standard error of the cut, can be tipped in or out by one
person. Each such gene gives an attacker who knows the population exactly a Fisher information of
about 0.9 / n on a member of n donors, and information I allows an AUC of Phi(sqrt(I / 2)). One
borderline gene for every ten donors therefore allows about 0.58, at any cohort size. That
allowance is spent where it keeps most of the programs' variance.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unpooled.arrays import Integers, Matrix, Vector

DONORS_PER_BORDERLINE_GENE = 10
# A listed gene is at least this many standard errors from zero.
_LEAST_ERRORS = 3
# A bound on the chance that any program of pure noise gets a list.
_FALSE_ALARMS = 0.05

Signs = NDArray[np.int8]


@dataclass(frozen=True)
class _Cuts:
    """Where a program's list may end: after 0, 1, 2 ... genes."""

    borderline: Integers
    kept_variance: Vector


def signature(
    loadings: Matrix, score_covariance: Matrix, column_variances: Vector, donors: int
) -> Signs:
    """+1 or -1 for each listed column of each program, else 0. A program may list none.

    `loadings` is columns x programs, and the donors x columns matrix, whose columns have
    `column_variances`, is about scores @ loadings.T.
    """
    columns, programs = loadings.shape
    explained = np.sum(loadings @ score_covariance * loadings, axis=1)
    # A column that is a program by itself has no residual, but is not known exactly.
    residuals = np.maximum(column_variances - explained, column_variances / donors)
    # A loading is a coefficient in its column's regression on the scores, and has that error.
    freedom = donors - 1 - programs
    precisions = np.diag(np.linalg.pinv(score_covariance)) / freedom
    # The largest t of so many null loadings, in a program that was itself fitted to noise.
    overfit = 1 + np.sqrt(min(donors / columns, 1))
    squared = 2 * np.log(2 * loadings.size / _FALSE_ALARMS) * overfit**2
    chance = np.sqrt(freedom * np.expm1(squared / freedom))
    cuts = [
        _cuts(np.abs(program), residuals, np.sqrt(residuals * precision), variance, chance)
        for program, precision, variance in zip(
            loadings.T, precisions, np.diag(score_covariance), strict=True
        )
    ]
    return strongest_signs(loadings, _best_sizes(cuts, donors // DONORS_PER_BORDERLINE_GENE))


def strongest_signs(loadings: Matrix, sizes: int | Integers) -> Signs:
    """The signs of each program's largest loadings, so many of each, and 0 for the rest."""
    places = np.argsort(np.argsort(-np.abs(loadings), axis=0, kind="stable"), axis=0)
    return np.where(places < sizes, np.sign(loadings), 0).astype(np.int8)


def _cuts(
    strengths: Vector, residuals: Vector, errors: Vector, variance: float, chance: float
) -> _Cuts:
    """A program gets no list unless one of its genes beats chance."""
    order = np.argsort(-strengths, kind="stable")
    credible = np.cumprod(strengths[order] > _LEAST_ERRORS * errors[order]).sum()
    listed = order[: credible if np.any(strengths > chance * errors) else 0]
    cuts = (strengths[listed] + np.append(strengths[order], 0)[1 : len(listed) + 1]) / 2
    reach_below = np.searchsorted(np.sort(strengths - errors), cuts)
    stay_below = np.searchsorted(np.sort(strengths + errors), cuts)
    signal = variance * np.square(np.cumsum(strengths[listed]))
    kept = variance * signal / (signal + np.cumsum(residuals[listed]))
    return _Cuts(np.r_[0, reach_below - stay_below], np.r_[0, kept])


def _best_sizes(programs: list[_Cuts], allowance: int) -> Integers:
    """The lengths that keep most variance within the allowance: a knapsack problem."""
    kept = np.zeros(allowance + 1)  # by the allowance that the programs so far may use
    sizes = np.zeros((allowance + 1, len(programs)), np.int64)
    for program, cuts in enumerate(programs):
        kept_before, sizes_before = kept.copy(), sizes.copy()
        for size in _worthwhile(cuts, allowance):
            cost = cuts.borderline[size]
            offer = kept_before[: allowance + 1 - cost] + cuts.kept_variance[size]
            better = np.flatnonzero(offer > kept[cost:])
            kept[better + cost], sizes[better + cost] = offer[better], sizes_before[better]
            sizes[better + cost, program] = size
    return np.asarray(sizes[-1])


def _worthwhile(cuts: _Cuts, allowance: int) -> Integers:
    """The affordable lengths that keep more variance than any cheaper one."""
    order = np.lexsort([-cuts.kept_variance, cuts.borderline])
    kept = cuts.kept_variance[order]
    records = kept > np.maximum.accumulate(np.r_[0, kept[:-1]])
    return order[records & (cuts.borderline[order] <= allowance)]
