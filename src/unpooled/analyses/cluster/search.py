"""The search for good clusters, within the few group sums that the disclosure rules allow.

Each start opens the means of random groups and descends from them twice: from every site's own
best clusters, matched to those means, and from the samples nearest to them. The first needs few
rounds where sites are alike. The second finds what sets sites apart.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from unpooled.analyses.cluster.lloyd import Lloyd, Solution
from unpooled.arrays import Integers, Matrix
from unpooled.errors import DisclosureError
from unpooled.federation import Federation
from unpooled.federation.rules import MIN_SITES
from unpooled.progress import advance
from unpooled.stats.kmeans import partition

_MOST_ROUNDS = 30
_MOST_MATCHINGS = 3
_LEAST_GAIN = 5e-4


@dataclass(frozen=True)
class Search:
    """The solution of least inertia, and the work that the rules allowed."""

    best: Solution
    starts: int
    rounds: int


def search(values: Matrix, k: int, starts: int, seed: int, federation: Federation) -> Search:
    """Find k clusters of values that are centred over all sites."""
    here = federation.sites.index(federation.name)
    rng = np.random.default_rng([seed, here])
    lloyd = Lloyd(values, k, rng, federation)
    sizes, least = lloyd.sums.site_sizes, federation.rules.min_samples
    if k > (most := _most_clusters(sizes, least)):
        raise _too_many(k, most, sizes, least)
    own = partition(values, lloyd.gram, k, least if federation.pooled else 1, rng)

    winners = []
    for start in range(starts):
        advance("Clustering", start, starts)
        if (origin := lloyd.start(_dealt(sizes, here, k, least, rng))) is None:
            break
        solutions = [origin, *_from_own_clusters(lloyd, origin, own, federation)]
        winners.append(min([*solutions, *_descend(lloyd, origin)], key=_inertia))
    advance("Clustering", starts, starts)
    if not winners:
        raise _too_many(k, k - 1, sizes, least)
    return Search(min(winners, key=_inertia), len(winners), lloyd.rounds)


def _inertia(solution: Solution) -> float:
    """It comes from totals by exactly rounded arithmetic, so all sites choose alike."""
    return solution.inertia


def _from_own_clusters(
    lloyd: Lloyd, solution: Solution, own: Integers, federation: Federation
) -> Iterator[Solution]:
    """Match each site's clusters to the centroids until the sites concur, then descend."""
    clusters = own if federation.pooled else _matched(own, solution.costs)
    for _ in range(_MOST_MATCHINGS):
        if (moved := lloyd.step(solution.groups, clusters)) is None:
            break
        yield (solution := moved)
        before, clusters = clusters, own if federation.pooled else _matched(own, solution.costs)
        (changed,) = federation.sum(moved_samples=[np.count_nonzero(clusters != before)])
        if not changed[0]:
            break
    yield from _descend(lloyd, solution)


def _descend(lloyd: Lloyd, solution: Solution) -> Iterator[Solution]:
    for _ in range(_MOST_ROUNDS):
        if not solution.deferred:
            return
        if (moved := lloyd.step(solution.groups, lloyd.refined(solution))) is None:
            return
        yield moved
        if moved.inertia > solution.inertia * (1 - _LEAST_GAIN):
            return
        solution = moved


def _matched(own: Integers, costs: Matrix) -> Integers:
    """A site's own clusters, each renumbered after another centroid, at least total cost."""
    from scipy.optimize import linear_sum_assignment

    members = own == np.arange(costs.shape[1])[:, None]
    numbers: Integers = linear_sum_assignment(members @ costs)[1][own]
    return numbers


def _dealt(sizes: Integers, here: int, k: int, least: int, rng: np.random.Generator) -> Integers:
    """Random groups. Some samples are dealt in turn, so that no group is too small."""
    in_turn = np.minimum(sizes, k * least)
    clusters = rng.integers(k, size=sizes[here])
    clusters[: in_turn[here]] = (in_turn[:here].sum() + np.arange(in_turn[here])) % k
    return rng.permutation(clusters)


def _most_clusters(sizes: Integers, least: int) -> int:
    most = int(sizes.sum()) // least
    while len(sizes) > 1 and np.minimum(sizes, most).sum() < MIN_SITES * most:
        most -= 1
    return most


def _too_many(k: int, most: int, sizes: Integers, least: int) -> DisclosureError:
    spread = f" from at least {MIN_SITES} sites" if len(sizes) > 1 else ""
    return DisclosureError(
        f"-k {k} is more than the disclosure rules allow for {sizes.sum():,} samples: each cluster "
        f"needs at least {least} samples{spread}. "
        + (f"Choose -k {most} or less." if most > 1 else "Add samples.")
    )
