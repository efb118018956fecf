"""A picture of a site's own samples before and after correction. It stays at the site."""

import numpy as np

from unpooled.analyses.correct.model import Correction
from unpooled.arrays import Array, Matrix
from unpooled.data.artifacts import Frame

_FEATURES = 300
_VECTORS, _ROUNDS = 6, 6


def components_frame(correction: Correction, site: str) -> Frame:
    """Each sample's two principal components about the common level, and its distance from it.

    About the site's own mean, a site that is one batch would look the same before and after.
    """
    counts = np.sum([batch.counts[:-1] for batch in correction.batches], axis=0)
    counts = counts * correction.corrected
    usable = np.flatnonzero((counts > 0) & (counts >= counts.max() / 2))
    features = usable[:: max(1, len(usable) // _FEATURES)]
    before = correction.uncorrected[:, features]

    design = correction.layout.design
    batches = np.empty(len(before), object)
    for name, rows in design.batches.items():
        batches[rows] = name or site
    columns: dict[str, list[str] | Array] = {"sample": design.sheet.ids, "batch": batches.tolist()}
    seen = ~np.isnan(before)
    for when, values in {"before": before, "after": correction.apply(before, features)}.items():
        deviations = np.where(seen, values - correction.level[features], 0)
        columns[f"{when}_1"], columns[f"{when}_2"] = _two_components(deviations)
        squares = np.square(deviations).sum(axis=1)
        columns[f"distance_{when}"] = np.sqrt(squares / np.maximum(seen.sum(axis=1), 1))
    return Frame(columns)


def _two_components(matrix: Matrix) -> Matrix:
    """By a few rounds of subspace iteration, which is ample for a picture and far quicker."""
    scores = np.zeros((2, len(matrix)))
    if matrix.size:
        basis = matrix[:, :_VECTORS]
        for _ in range(_ROUNDS):
            basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
        projected = basis.T @ matrix
        squares, vectors = np.linalg.eigh(projected @ projected.T)
        leading = (basis @ vectors * np.sqrt(np.maximum(squares, 0))).T[::-1][:2]
        scores[: len(leading)] = leading
    return scores * np.where(scores.sum(axis=1, keepdims=True) < 0, -1, 1)
