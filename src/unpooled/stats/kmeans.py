"""k-means on points that are all at hand."""

import numpy as np

from unpooled.arrays import Integers, Matrix
from unpooled.stats.eigen import leading_left_vectors

_STARTS = 10
_MOST_ROUNDS = 30
_MOST_POINTS = 500


def partition(points: Matrix, k: int, least: int, rng: np.random.Generator) -> Integers:
    """Each point's cluster, found among the leading principal components of a sample of them.

    Dropping the other components removes most of the noise that traps k-means when there are many
    features. Solutions whose clusters all hold `least` points are preferred.
    """
    chosen = np.sort(rng.permutation(len(points))[: max(_MOST_POINTS, 10 * k)])
    sample = points[chosen]
    sample -= sample.mean(axis=0)
    if sample.shape[1] > 2 * k:
        axes = sample.T @ leading_left_vectors(sample, min(2 * k, len(sample)))
        points = points @ (axes / np.maximum(np.linalg.norm(axes, axis=0), 1e-9))
    sample = points[chosen]

    def badness(centroids: Matrix) -> tuple[bool, float]:
        distances = _squared_distances(sample, centroids)
        sizes = np.bincount(distances.argmin(axis=1), minlength=k)
        return sizes.min() < least, distances.min(axis=1).sum()

    solutions = (_lloyd(sample, _spread_out(sample, k, rng)) for _ in range(_STARTS))
    clusters: Integers = _squared_distances(points, min(solutions, key=badness)).argmin(axis=1)
    return clusters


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
