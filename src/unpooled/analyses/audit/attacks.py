"""Membership attacks. Each gives every target a score, higher where it suspects a member.

The attacker holds each target's exact profile, which is the worst case.
"""

import numpy as np

from unpooled.analyses.audit.reference import Knowledge
from unpooled.arrays import Array, Matrix, Vector

_TINY = 1e-30
# The logistic curve with this slope is within 0.01 of the normal one.
_LOGISTIC_SLOPE = 1.7


def projection(targets: Matrix, directions: Matrix) -> Vector:
    """The share of a profile's squared length that lies along orthogonal directions."""
    along: Vector = np.square(targets @ _unit(directions)).sum(axis=1)
    return along / np.square(_lengths(targets))


def matching(targets: Matrix, released: Matrix) -> Vector:
    """How near the row that a target would have comes to one of the released rows."""
    return -np.array([np.abs(released - row).max(axis=1).min() for row in targets])


def projection_on_mean(knowledge: Knowledge, mean: Vector) -> Vector:
    """How far a released mean is displaced towards a target (the test of Homer et al., 2008)."""
    scores: Vector = knowledge.targets @ _displacement(knowledge, mean)
    return scores / _lengths(knowledge.targets)


def calibrated_on_mean(knowledge: Knowledge, mean: Vector) -> Vector:
    """The same for what is novel in the target, less what a non-member would show."""
    displacement, left_out = _displacement(knowledge, mean), knowledge.left_out
    # Leaving a reference donor out also moves the reference's mean.
    moved = np.einsum("ij,ij->i", left_out, knowledge.reference) / (len(left_out) - 1)
    usual = np.median(left_out @ displacement + moved)
    scores: Vector = (knowledge.novel @ displacement - usual) / _lengths(knowledge.novel)
    return scores


def calibrated_on_directions(knowledge: Knowledge, directions: Matrix) -> Vector:
    """Whether what is novel in a target shows in the directions, in step with its scores.

    A member with score u adds u times its own noise to a direction. The directions are scaled by
    their singular values. What non-members show is learned from the reference and taken off.
    """
    unit = _unit(directions)
    scores, novel = knowledge.targets @ unit, knowledge.novel @ unit
    usual_novel = knowledge.left_out @ unit
    usual_familiar = knowledge.reference @ unit - usual_novel
    slopes = np.sum(usual_novel * usual_familiar, axis=0) / np.square(_lengths(usual_familiar.T))
    spread = _lengths((usual_novel - slopes * usual_familiar).T)
    surprise = (novel - slopes * (scores - novel)) / spread
    weights = _unit((scores / _lengths(directions.T)).T).T
    relative_size = _lengths(knowledge.novel) / _lengths(knowledge.left_out).mean()
    return np.asarray(np.sum(weights * surprise, axis=1) / relative_size)


def borderline_genes(knowledge: Knowledge, signs: Array, members: int, rank: int) -> Vector:
    """Whether a target's noise explains which genes made the cut of a signature and which did not.

    The reference gives each gene's chance of being listed. The statistic is the score test for
    the shift that the target, as a member, would have caused in every gene's loading.
    """
    squares, vectors = knowledge.spectrum
    rank = min(rank, len(squares) - 1)
    strengths = np.sqrt(np.maximum(squares[:rank], _TINY))
    axes = knowledge.reference.T @ (vectors[:, :rank] / strengths).astype(knowledge.reference.dtype)
    reliability = 1 - squares[rank] / np.square(strengths)
    blends = _unit(reliability[:, None] * (axes.T @ signs))
    expected = axes @ blends

    variances = np.square(_lengths(knowledge.reference.T))
    residuals = np.maximum(variances - np.square(axes * strengths).sum(axis=1), 0) / len(vectors)
    noise = np.sqrt(residuals + residuals.mean() / len(vectors) + _TINY)
    spreads = _lengths((blends / strengths[:, None]).T) * np.sqrt(1 + len(vectors) / members)
    surprises = np.column_stack(
        [
            _surprise(listed, loadings, noise * spread) / noise
            for listed, loadings, spread in zip(signs.T, expected.T, spreads, strict=True)
        ]
    )

    # Without this, a target's own scores would pass for noise that fits the list.
    surprises -= axes @ (axes.T @ surprises)
    scores = knowledge.targets @ (axes / strengths @ _unit(blends * strengths[:, None]))
    evidence = np.sum(scores * (knowledge.targets @ surprises), axis=1)
    deviation = _lengths(scores * _lengths((surprises * noise[:, None]).T))
    return np.asarray(evidence / deviation)


def _surprise(signs: Array, loadings: Vector, errors: Vector) -> Vector:
    """Each gene's sign less its expected sign, at the cut that lists as many genes."""

    def chances(cut: float) -> tuple[Vector, Vector]:
        up, down = ((1 + np.tanh((side - cut) * slopes)) / 2 for side in (loadings, -loadings))
        return up, down

    slopes = _LOGISTIC_SLOPE / 2 / np.maximum(errors, _TINY)
    low, high = 0.0, float(np.max(np.abs(loadings) + 4 * errors))
    for _ in range(12):
        cut = (low + high) / 2
        up, down = chances(cut)
        low, high = (cut, high) if np.sum(up + down) > np.count_nonzero(signs) else (low, cut)
    return np.asarray(signs - (up - down))


def _displacement(knowledge: Knowledge, mean: Vector) -> Vector:
    return np.nan_to_num(mean - knowledge.mean).astype(knowledge.targets.dtype)


def _lengths(rows: Matrix) -> Vector:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", rows, rows) + _TINY))


def _unit(columns: Matrix) -> Matrix:
    return columns / _lengths(columns.T)
