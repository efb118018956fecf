"""AUC from sums of ranks.

Sites open how many donors fall in each score bin, whatever their class, and then one sum of ranks.
A table of classes by bins would give away the label of anyone whose score can be worked out.
"""

from statistics import NormalDist

import numpy as np

from unpooled.arrays import Mask, Matrix, Vector
from unpooled.federation import Federation, Support

_DONORS_PER_BIN, _MIN_BINS, _MAX_BINS = 3, 63, 255


def midranks(standardized: Matrix, counted: Mask, donors: int, federation: Federation) -> Matrix:
    """For each of this site's scores, the share of all counted donors who score below it.

    Scores have a deviation of about 1. Those that share a bin count as ties.
    """
    # An odd number of bins keeps a score of zero, which a missing block gives, off their edges.
    bins = min(max(donors // _DONORS_PER_BIN, _MIN_BINS), _MAX_BINS) | 1
    places = np.minimum((1 + np.tanh(standardized / 1.5)) / 2 * bins, bins - 1).astype(np.int64)
    own = np.array([np.bincount(column, minlength=bins) for column in places[counted].T])
    (counts,) = federation.sum(score_bins=own.astype(np.int32))
    below = (np.cumsum(counts, axis=1) - counts / 2) / counts.sum(axis=1, keepdims=True)
    shares: Matrix = np.take_along_axis(below.T, places, axis=0)
    return shares


def auc(ranks: Matrix, contrast: Vector, donors: Support, federation: Federation) -> Vector:
    """A half plus the difference of the classes' mean ranks, which is the Mann-Whitney AUC.

    `contrast` is 1 / cases for a case, -1 / controls for a control and 0 for anyone else.
    """
    (difference,) = federation.sum(rank_sums=donors.backs(contrast @ ranks))
    areas: Vector = np.clip(0.5 + difference, 0, 1)
    return areas


def placements(ranks: Vector, cases: Mask, area: float, case_share: float) -> Vector:
    """The share of the other class that each donor outranks, or is outranked by if a control.

    DeLong's variance is that of these. Each class's own ranks stay closed, so they are read off
    two normal curves that have this AUC.
    """
    normal = NormalDist()
    shift = np.sqrt(2) * normal.inv_cdf(min(max(area, 1e-4), 1 - 1e-4))
    grid = np.linspace(-10, 10, 401)
    controls_below, cases_below = (np.array([normal.cdf(x - s) for x in grid]) for s in (0, shift))
    all_below = case_share * cases_below + (1 - case_share) * controls_below
    of_cases = np.interp(ranks, all_below, controls_below)
    shares: Vector = np.where(cases, of_cases, 1 - np.interp(ranks, all_below, cases_below))
    return shares
