"""The two steps of Lloyd's algorithm, when centroids are means of groups that may be opened."""

from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.federation import Federation, Support
from unpooled.federation.groups import GroupSums

_THINNING = 0.1
_LOCAL_ROUNDS = 3
# Up to this many samples, their products cost less than passes over the values.
_MOST_GRAM = 1500


@dataclass(frozen=True)
class Groups:
    """Groups whose means are open. A row of `members` marks this site's samples in one."""

    means: Matrix
    sizes: Integers
    members: Mask


@dataclass(frozen=True)
class Solution:
    """This site's samples assigned to centroids. The last two fields cover all sites."""

    groups: Groups
    centroids: Matrix
    products: Matrix  # of each sample with each group's mean
    costs: Matrix  # of each sample in each cluster
    clusters: Integers
    distances: Vector  # squared
    inertia: float
    deferred: int  # samples whose cluster is not just the group that they were counted in


class Lloyd:
    """One site's part in moving centroids and assigning samples. `values` are centred."""

    def __init__(
        self, values: Matrix, k: int, rng: np.random.Generator, federation: Federation
    ) -> None:
        self.sums = GroupSums(values, federation)
        self.rounds = 0
        self._values, self._k, self._rng, self._federation = values, k, rng, federation
        self._norms = np.einsum("ij,ij->i", values, values)
        self.gram = values @ values.T if len(values) <= min(values.shape[1], _MOST_GRAM) else None
        self._everyone = Support(self.sums.site_sizes.sum(), (self.sums.site_sizes > 0).sum())

    def start(self, clusters: Integers) -> Solution | None:
        """Assign samples to the means of these clusters, or None unless all may be opened."""
        members = self._members(clusters)
        means, sizes = self.sums.means(members)
        return None if np.isnan(means).any() else self._assign(Groups(means, sizes, members))

    def step(self, old: Groups, clusters: Integers) -> Solution | None:
        """The same, but where a mean is forbidden the old one stays. None if all stay."""
        self.rounds += 1
        members = self._members(clusters)
        means, sizes = self.sums.means(members)
        if (refused := np.isnan(means[:, 0])).any():
            # A move at one site alone is forbidden, however large. Leaving out some samples at
            # every site makes it a change at all of them.
            (moved,) = self._federation.sum(moved_samples=(members != old.members).sum(axis=1))
            if (large := refused & (moved > 2 * _THINNING * sizes)).any():
                members[large] = [self._thinned(group) for group in members[large]]
                means[large], sizes[large] = self.sums.means(members[large])
        if (refused := np.isnan(means[:, 0])).all():
            return None
        means[refused], sizes[refused] = old.means[refused], old.sizes[refused]
        members[refused] = old.members[refused]
        return self._assign(Groups(means, sizes, members))

    def refined(self, solution: Solution) -> Integers:
        """The clusters after a few rounds in which only this site moves, which open nothing."""
        opened, clusters = solution.groups, solution.clusters
        # Products and squared lengths of the groups' sums, which moves change linearly.
        products = solution.products * opened.sizes
        lengths = np.square(opened.means).sum(axis=1) * np.square(opened.sizes)
        for _ in range(_LOCAL_ROUNDS):
            members = self._members(clusters)
            change = members.astype(np.int64) - opened.members
            sizes = np.maximum(opened.sizes + change.sum(axis=1), 1)
            added = self._products_with_sums(change)
            longer = lengths + (change.T * (2 * products + added)).sum(axis=0)
            costs = self._costs((products + added) / sizes, longer / sizes**2, sizes, members)
            before, clusters = clusters, costs.argmin(axis=1)
            if np.array_equal(before, clusters):
                break
        return clusters

    def _products_with_sums(self, weights: Integers) -> Matrix:
        """Each sample's product with weighted sums of this site's samples."""
        if self.gram is None:
            return self._values @ (weights @ self._values).T
        return self.gram @ weights.T

    def _costs(self, products: Matrix, lengths: Vector, sizes: Integers, members: Mask) -> Matrix:
        """What each sample adds to each group's inertia, given the means' products and lengths.

        This is Hartigan's criterion. With many features, plain distance would hold a sample in
        the group whose mean it is part of.
        """
        others = np.where(members.T, np.maximum(sizes - 1, 1), sizes + 1)
        costs: Matrix = (self._norms[:, None] - 2 * products + lengths) * sizes / others
        return costs

    def _assign(self, groups: Groups) -> Solution:
        products, lengths = self._values @ groups.means.T, np.square(groups.means).sum(axis=1)
        costs = self._costs(products, lengths, groups.sizes, groups.members)
        clusters = costs.argmin(axis=1)
        product = products[np.arange(len(clusters)), clusters]
        length = lengths[clusters]
        (total, along, squares), deferred = self._federation.sum(
            inertia=self._everyone.backs([self._norms.sum(), product.sum(), length.sum()]),
            moved_samples=[(self._members(clusters) != groups.members).any(axis=0).sum()],
        )
        # Means of mixed groups fall short of their clusters. One factor stretches them to fit
        # best; it is 1 when they are the clusters' own.
        stretch = along / squares if squares else 1.0
        distances = np.maximum(self._norms - 2 * stretch * product + stretch**2 * length, 0)
        inertia = max(float(total - stretch * along), 0.0)
        centroids = stretch * groups.means
        return Solution(
            groups, centroids, products, costs, clusters, distances, inertia, int(deferred[0])
        )

    def _members(self, clusters: Integers) -> Mask:
        members: Mask = clusters == np.arange(self._k)[:, None]
        return members

    def _thinned(self, group: Mask) -> Mask:
        members = self._rng.permutation(np.flatnonzero(group))
        left_out = min(int(np.ceil(_THINNING * len(members))), len(members) - 1)
        thinned = group.copy()
        thinned[members[:left_out]] = False
        return thinned
