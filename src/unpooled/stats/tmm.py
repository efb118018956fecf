"""Trimmed means of M values (Robinson and Oshlack, Genome Biology 11:R25, 2010)."""

import numpy as np

from unpooled.arrays import Integers, Mask, Matrix, Vector

_RATIO_TRIM, _ABUNDANCE_TRIM = 0.3, 0.05
_CACHED_VALUES = 1 << 15


def log_tmm_factors(
    counts: Matrix, libraries: Vector, reference: Vector, reference_library: float
) -> Vector:
    """The natural log of each row's factor against `reference`, a profile of positive shares.

    With p = count / library and r = reference, it is the mean of ln(p / r) over the genes that the
    row has, without the tails of p / r and of p r, and weighted by the inverse of
    (1 - p) / count + (1 - r) / (r reference_library).
    """
    factors = np.zeros(len(counts))
    if not counts.size:
        return factors
    reference_variance = (1 - reference) / (reference * reference_library)
    step = max(1, _CACHED_VALUES // len(reference))
    for start in range(0, len(counts), step):
        rows = slice(start, start + step)
        block, library = counts[rows], libraries[rows]
        ratios = block / reference
        zeros = np.count_nonzero(block == 0, axis=1)
        kept = _middle(ratios, zeros, _RATIO_TRIM)
        kept &= _middle(block * reference, zeros, _ABUNDANCE_TRIM)
        places = np.flatnonzero(kept)
        row, gene = np.divmod(places, len(reference))
        variances = 1 / block.take(places) - (1 / library)[row] + reference_variance[gene]
        weights = 1 / np.maximum(variances, 1e-30)
        logs = np.log(ratios.take(places) / library[row])
        total = np.bincount(row, weights, len(block))
        np.divide(
            np.bincount(row, weights * logs, len(block)), total, factors[rows], where=total > 0
        )
    return factors


def _middle(keys: Matrix, zeros: Integers, trim: float) -> Mask:
    """Each row's positive keys without a share `trim` at each end. Ties take their mean rank."""
    width = keys.shape[1]
    ordered = np.sort(keys, axis=1)
    cut = ((width - zeros) * trim).astype(np.int64)
    first, last = np.minimum(zeros + cut, width - 1), width - 1 - cut
    rows = np.arange(len(keys))
    low, high = ordered[rows, first], ordered[rows, last]

    def mean_place(row: np.intp, key: float) -> float:
        line = ordered[row]
        return float(line.searchsorted(key) + line.searchsorted(key, "right") - 1) / 2

    for row in np.flatnonzero(ordered[rows, first - 1] == low):
        if low[row] == 0 or mean_place(row, low[row]) < first[row]:
            low[row] = np.nextafter(low[row], np.inf)
    for row in np.flatnonzero(ordered[rows, (last + 1) % width] == high):
        if mean_place(row, high[row]) > last[row]:
            high[row] = np.nextafter(high[row], -np.inf)
    middle: Mask = (keys >= low[:, None]) & (keys <= high[:, None])
    return middle
