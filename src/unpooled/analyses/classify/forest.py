"""A grown forest, and what it says about samples and features."""

from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Integers, Mask, Matrix, Vector

LEAF = -1


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, a level at a time, so that the first `trees` are the roots.

    Children follow in the order of their parents, the one for values below the threshold first.
    """

    trees: int
    features: Integers  # or LEAF
    thresholds: Vector
    missing_below: Mask  # the side that a missing value takes
    counts: Integers  # training samples, as nodes by classes; zeros where they are not known

    @property
    def first_children(self) -> Integers:
        """Each node's first child. The entries of leaves mean nothing."""
        children: Integers = self.trees + 2 * (np.cumsum(self.features != LEAF) - 1)
        return children

    def probabilities(self, values: Matrix) -> Matrix:
        """For each sample, the classes' shares in its leaves, averaged over the trees.

        They are divided by the classes' sizes, or a rare class would hardly ever be predicted.
        """
        children = self.first_children
        nodes = np.tile(np.arange(self.trees), len(values))
        (moving,) = np.nonzero(self.features[nodes] != LEAF)
        while moving.size:
            at = nodes[moving]
            value = values[moving // self.trees, self.features[at]]
            below = np.where(np.isnan(value), self.missing_below[at], value < self.thresholds[at])
            nodes[moving] = children[at] + ~below
            moving = moving[self.features[nodes[moving]] != LEAF]
        shares = self.counts / np.maximum(self.counts.sum(axis=1, keepdims=True), 1)
        leaves = nodes.reshape(len(values), self.trees)
        votes = np.stack([share[leaves].mean(axis=1) for share in shares.T], axis=1)
        votes /= np.maximum(self.counts[0], 1)
        probabilities: Matrix = votes / np.maximum(votes.sum(axis=1, keepdims=True), 1e-300)
        return probabilities

    def importance(self, features: int) -> Vector:
        """Each feature's share of the decrease in Gini impurity."""
        purity = np.square(self.counts).sum(axis=1) / np.maximum(self.counts.sum(axis=1), 1)
        (splits,) = np.nonzero(self.features != LEAF)
        first = self.first_children[splits]
        gains = np.maximum(purity[first] + purity[first + 1] - purity[splits], 0)
        shares: Vector = np.bincount(self.features[splits], gains, features) / (gains.sum() or 1)
        return shares
