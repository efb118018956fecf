"""k-means on points that are all at hand."""

import numpy as np

from unpooled.arrays import Integers, Matrix
from unpooled.stats.eigen import leading_eigenvectors

_STARTS = 10
_MOST_ROUNDS = 30
_MOST_POINTS = 500


def partition(
    points: Matrix, gram: Matrix | None, k: int, least: int, rng: np.random.Generator
) -> Integers:
    """Each point's cluster, found among the leading principal components of a sample of them.

    Dropping the other components removes most of the noise that traps k-means when there are many
    features. `gram` holds the points' products, if they are known. Solutions whose clusters all
    hold `least` points are preferred.
    """
    chosen = np.sort(rng.permutation(len(points))[: max(_MOST_POINTS, 10 * k)])
    if points.shape[1] > 2 * k:
        points = _components(points, gram, chosen, min(2 * k, len(chosen)))
    sample = points[chosen]

    def badness(centroids: Matrix) -> tuple[bool, float]:
        distances = _squared_distances(sample, centroids)
        sizes = np.bincount(distances.argmin(axis=1), minlength=k)
        return sizes.min() < least, distances.min(axis=1).sum()

    solutions = (_lloyd(sample, _spread_out(sample, k, rng)) for _ in range(_STARTS))
    clusters: Integers = _squared_distances(points, min(solutions, key=badness)).argmin(axis=1)
    return clusters


def _components(points: Matrix, gram: Matrix | None, chosen: Integers, count: int) -> Matrix:
    """Every point's coordinates along the leading principal axes of the chosen ones."""
    among = (sample := points[chosen]) @ sample.T if gram is None else gram[chosen][:, chosen]
    centred = among - among.mean(axis=0) - among.mean(axis=1, keepdims=True) + among.mean()
    weights = leading_eigenvectors(centred, count)
    weights -= weights.mean(axis=0)
    weights /= np.sqrt(np.maximum((weights * (centred @ weights)).sum(axis=0), 1e-6))
    return points @ (sample.T @ weights) if gram is None else gram[:, chosen] @ weights


def _spread_out(points: Matrix, k: int, rng: np.random.Generator) -> Matrix:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): the best of a few draws at each step."""
    chosen = [rng.integers(len(points))]
    nearest = _squared_distances(points, points[chosen])[:, 0]
    for _ in range(k - 1):
        running = np.cumsum(nearest)
        drawn = np.searchsorted(running, rng.random(4) * running[-1])
        options = np.minimum(nearest[:, None], _squared_distances(points, points[drawn]))
        best = options.sum(axis=0).argmin()
        chosen.append(drawn[best])
        nearest = options[:, best]
    return points[chosen]


def _lloyd(points: Matrix, centroids: Matrix) -> Matrix:
    for _ in range(_MOST_ROUNDS):
        members = np.eye(len(centroids))[_squared_distances(points, centroids).argmin(axis=1)].T
        sizes = members.sum(axis=1, keepdims=True)
        moved = np.divide(members @ points, sizes, out=centroids.copy(), where=sizes > 0)
        if np.array_equal(moved, centroids):
            break
        centroids = moved
    return centroids


def _squared_distances(points: Matrix, centroids: Matrix) -> Matrix:
    norms = np.square(points).sum(axis=1)[:, None] + np.square(centroids).sum(axis=1)
    distances: Matrix = np.maximum(norms - 2 * points @ centroids.T, 0)
    return distances
