"""Grow all trees a level at a time from summed counts, as extremely randomised trees.

Each node draws random questions and asks the one that lowers Gini impurity most (Geurts, Ernst
and Wehenkel, 2006). Every tree sees every training sample, so a count is a number of people.

Counts of answers say a little about each sample's values, so they are kept few. One site, the
judge, learns the totals and announces only its decisions. A node asks few thresholds of a
feature, and one if there are many. A class with fewer than `min_samples` samples in a node is
not counted there.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from unpooled.analyses.classify.forest import LEAF, Forest
from unpooled.analyses.classify.questions import THRESHOLDS, Answers, as_sets, overlaps
from unpooled.arrays import Array, Integers, Mask
from unpooled.federation import Federation, Kind, Opening, Openings
from unpooled.settings.classify import Classify

OPENINGS: Openings = {
    "node_sizes": Opening(
        Kind.COUNTS,
        "How many training samples of each class reach each node of each tree, over all sites. "
        "One site learns this: the held-out site, or else the first.",
    ),
    "counted_classes": Opening(
        Kind.AGREED, "Which classes have enough samples in each node to be counted further."
    ),
    "node_answers": Opening(
        Kind.COUNTS,
        "For each node and each class with enough samples there, how many lie below each of some "
        "random thresholds, or have no value. One site learns the totals. It can subtract its own "
        "samples and compare nodes, and so learn on which side of a threshold a single unnamed "
        "sample lies, or recognise a profile that it already has.",
    ),
    "splits": Opening(
        Kind.AGREED, "The question chosen at each node, and the side that missing values take."
    ),
}

_LEAST_QUESTIONS = 16


@dataclass(frozen=True)
class Grower:
    """What all forests of a run share. `classes` marks this site's samples, a row for each."""

    answers: Answers
    classes: Mask
    samples: int  # at all sites
    has_gaps: bool  # at any site
    settings: Classify
    federation: Federation

    def grow(self, training: Mask, judge: str, number: int) -> Forest:
        """A forest from the samples that each site marks. Only the judge's has counts.

        Forests of different `number` draw different questions.
        """
        # Raw bits, unlike NumPy's distributions, are the same in every version.
        random = np.random.PCG64([self.settings.seed, number])
        classes = as_sets(self.classes)
        nodes = np.repeat(as_sets(training)[:, None], self.settings.trees, axis=1)
        levels: list[tuple[Integers, Mask, Array]] = []
        while count := nodes.shape[1]:
            cells = nodes[:, :, None] & classes[:, None, :]
            own = np.bitwise_count(cells).sum(axis=0, dtype=self._width)
            (sizes,) = self.federation.tally(judge, node_sizes=own) or (np.zeros_like(own),)
            questions, missing_below = np.full(count, LEAF), np.zeros(count, bool)
            if len(levels) < self.settings.depth:
                questions, missing_below = self._choose(cells, sizes, random, judge)
            levels.append((questions, missing_below, sizes))
            splits = questions != LEAF
            nodes = self._children(nodes[:, splits], questions[splits], missing_below[splits])
        questions, missing_below, sizes = map(np.concatenate, zip(*levels, strict=True))
        features = np.where(questions == LEAF, LEAF, questions % self.answers.features)
        thresholds = np.where(questions == LEAF, 0, self.answers.thresholds.take(questions))
        return Forest(
            self.settings.trees, features, thresholds, missing_below, sizes.astype(np.int64)
        )

    @property
    def _width(self) -> type[np.integer]:
        """The narrowest counts that a secure sum accepts."""
        return np.int16 if (self.samples + 1) * len(self.federation.sites) < 2**15 else np.int32

    def _choose(
        self, cells: Array, sizes: Array, random: np.random.PCG64, judge: str
    ) -> tuple[Integers, Mask]:
        """Each node's question, or LEAF, and the side that missing values take."""
        federation, least = self.federation, self.federation.rules.min_samples
        counted = federation.agree("counted_classes", partial(_counted, sizes, least), by=judge)
        questions, missing_below = np.full(len(sizes), LEAF), np.zeros(len(sizes), bool)
        (active,) = np.nonzero(counted.any(axis=1))
        if not active.size:
            return questions, missing_below
        drawn = self._draw(len(active), random)
        owners = np.nonzero(counted[active])[0]
        sets, asked = cells[:, counted], drawn[owners]
        own = [overlaps(sets, self.answers.below, asked, self._width)]
        if self.has_gaps:
            features = asked % self.answers.features
            own.append(overlaps(sets, self.answers.missing, features, self._width))
        totals = federation.tally(judge, node_answers=np.stack(own))

        def decide() -> list[Array]:
            assert totals is not None
            return _best_splits(totals[0], sizes[counted], owners, drawn, least)

        questions[active], missing_below[active] = federation.agree("splits", decide, by=judge)
        return questions, missing_below

    def _draw(self, nodes: int, random: np.random.PCG64) -> Integers:
        """Questions about the root of the number of features, with more thresholds if few."""
        features = self.answers.features
        drawn = math.isqrt(features - 1) + 1
        each = -(-_LEAST_QUESTIONS // drawn)
        chosen = random.random_raw((nodes, drawn, 1)) % features
        levels = random.random_raw((nodes, drawn, each)) % THRESHOLDS
        questions: Integers = (levels * features + chosen).astype(np.int64).reshape(nodes, -1)
        return questions

    def _children(self, nodes: Array, questions: Integers, missing_below: Mask) -> Array:
        missing = self.answers.missing[:, questions % self.answers.features] * missing_below
        below = self.answers.below[:, questions] | missing
        return np.stack([nodes & below, nodes & ~below], axis=2).reshape(len(nodes), -1)


def _counted(sizes: Array, least: int) -> Mask:
    """The classes with enough samples, in the nodes that have two such classes."""
    enough: Mask = sizes >= least
    enough[enough.sum(axis=1) < 2] = False
    return enough


def _best_splits(
    answers: Array, sizes: Array, owners: Integers, drawn: Integers, least: int
) -> list[Array]:
    """The question that leaves each node purest, with `least` samples on both sides.

    A row of `answers` and `sizes` is one class in the node that `owners` names. Purity is the sum
    of squared class counts over the number of samples.
    """
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    by_node = partial(np.add.reduceat, indices=starts, axis=0)
    below = answers[0] if len(answers) == 1 else np.hstack([answers[0], answers.sum(axis=0)])
    below, sizes = below.astype(np.float32), sizes.astype(np.float32)[:, None]
    samples, low = by_node(sizes), by_node(below)
    purity = by_node(np.square(below)) / np.maximum(low, 1)
    purity += by_node(np.square(sizes - below)) / np.maximum(samples - low, 1)
    purity[(low < least) | (samples - low < least)] = 0

    nodes, best = np.arange(len(drawn)), purity.argmax(axis=1)
    side, column = np.divmod(best, drawn.shape[1])
    gains = purity[nodes, best] > (by_node(np.square(sizes)) / samples)[:, 0] * (1 + 1e-6)
    # Where training met no gap, a later one goes with the majority.
    met_gaps = low[nodes, column] != low[nodes, column - drawn.shape[1]]
    missing_below = np.where(met_gaps, side == 1, 2 * low[nodes, best] > samples[:, 0])
    return [np.where(gains, drawn[nodes, column], LEAF), missing_below & gains]
