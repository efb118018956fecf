"""Sums over groups of samples, under the rule that no two may differ by only a few samples.

Whoever holds several sums can combine them in any way, so the rule is kept for the whole span of
the groups' membership vectors, which starts with the group of all samples. If the rows of M span
it, sample i has leverage h = m_i' (MM')^-1 m_i: the largest share of a combination's squared
weights that can fall on it. A combination of s samples gives one of them a share of at least 1/s.
A group is therefore opened only if, with it,

- every h is below 1 / (min_samples - 1), so every combination covers min_samples samples;
- every h is at most 1/2 once any other site has subtracted its own samples;
- MM' keeps its rank without any two sites, so every combination covers three sites; and
- no combination comes close to a site's own total, as a site plus a few strays would.

MM' holds the groups' overlaps, which are counts. Each site checks its own samples and may object.
"""

import numpy as np

from unpooled.arrays import Array, Integers, Mask, Matrix
from unpooled.federation.federation import Federation
from unpooled.federation.openings import Kind, Opening, Openings
from unpooled.federation.rules import Support

OPENINGS: Openings = {
    "group_overlaps": Opening(
        Kind.COUNTS,
        "How many of this site's samples are in each proposed group, and in both it and another.",
    ),
    "group_objections": Opening(
        Kind.COUNTS,
        "How many sites find that a group's sum is new, and how many that it would single out "
        "their samples when combined with earlier sums.",
    ),
    "group_sums": Opening(
        Kind.MEASUREMENTS,
        "Each feature's sum over a group of samples. No combination of these sums and the overall "
        "total rests on fewer samples or sites than the rules ask for.",
    ),
}

_INSIDER_LEVERAGE = 0.5
_SITE_LIKENESS = 0.75
_ROUNDING = 1e-7


class GroupSums:
    """The one way to open sums of `values` (samples by features) over groups of samples.

    It remembers what it has opened, so a run needs a single one for these samples.
    """

    def __init__(self, values: Matrix, federation: Federation) -> None:
        self._values = values
        self._federation = federation
        self._basis = np.ones((1, len(values)))
        (sizes,) = federation.publish(group_overlaps=np.array([[len(values)]]))
        self._overlaps: Integers = np.stack(list(sizes.values()))  # sites x basis x basis

    @property
    def site_sizes(self) -> Integers:
        """The number of samples at each site."""
        return self._overlaps[:, 0, 0]

    def means(self, groups: Mask) -> tuple[Matrix, Integers]:
        """Each group's mean and size. A row of `groups` marks this site's members of one group.

        Groups are considered in order. The mean of one that the rules forbid is NaN.
        """
        members = groups.astype(np.float64)
        known = len(self._basis)
        rows = np.concatenate([self._basis, members])
        overlaps = self._extended(members @ rows.T)
        by_site = overlaps[:, 0, known:]
        support = Support(by_site.sum(axis=0), (by_site > 0).sum(axis=0))

        basis, opened = list(range(known)), []
        for group in np.flatnonzero(self._federation.allows(support)).tolist():
            trial = [*basis, known + group]
            vote = self._vote(rows[trial], overlaps[:, trial][:, :, trial])
            ((new, objections),) = self._federation.sum(group_objections=np.array(vote))
            if not objections:
                opened.append(group)
                basis = trial if new else basis
        self._basis, self._overlaps = rows[basis], overlaps[:, basis][:, :, basis]

        means = np.full((len(groups), self._values.shape[1]), np.nan)
        if opened:
            own = members[opened] @ self._values
            (sums,) = self._federation.sum(group_sums=support[opened].backs(own))
            means[opened] = sums / support.samples[opened, None]
        return means, support.samples

    def _extended(self, own: Matrix) -> Integers:
        """Every site's overlaps among the basis and the proposed groups."""
        (published,) = self._federation.publish(group_overlaps=own.astype(np.int64))
        new = np.stack(list(published.values()))
        above = np.concatenate([self._overlaps, new[:, :, : len(self._basis)].mT], axis=2)
        return np.concatenate([above, new], axis=1)

    def _vote(self, rows: Matrix, overlaps: Integers) -> tuple[bool, bool]:
        """Whether the last row adds to the span, and whether this site then objects."""
        federation = self._federation
        total = overlaps.sum(axis=0)
        if not _full_rank(total):
            return False, False
        if _leverage(rows, total) * (federation.rules.min_samples - 1) > 1 - _ROUNDING:
            return True, True
        if federation.pooled:
            return True, False
        here = federation.sites.index(federation.name)
        without_other = total - np.delete(overlaps, here, axis=0)
        return True, not (
            _full_rank(without_other - overlaps[here])
            and _leverage(rows, without_other) < _INSIDER_LEVERAGE + _ROUNDING
            and _likeness(overlaps[here], np.concatenate([[total], without_other])) < _SITE_LIKENESS
        )


def _full_rank(overlaps: Array) -> bool:
    return bool(np.linalg.eigvalsh(overlaps).min() > _ROUNDING)


def _leverage(rows: Matrix, overlaps: Array) -> float:
    """The largest leverage of this site's samples, under one matrix of overlaps or several."""
    return float((rows * (np.linalg.inv(overlaps) @ rows)).sum(axis=-2).max())


def _likeness(own: Integers, overlaps: Integers) -> float:
    """The largest R squared of being this site's sample on the groups, over several views."""
    inside, size = own[0], own[0, 0]
    by_chance = size**2 / overlaps[:, 0, 0]
    return float(
        ((np.linalg.inv(overlaps) @ inside @ inside - by_chance) / (size - by_chance)).max()
    )
