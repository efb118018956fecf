"""How well held-out samples were predicted, from counts. No sample's score leaves its site."""

from typing import Any

import numpy as np

from unpooled.analyses.ranking import auc, midranks
from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.data.artifacts import Frame
from unpooled.errors import SharedInputError
from unpooled.federation import Federation, Kind, Opening, Openings, Support
from unpooled.stats.agreement import cross_counts, macro_f1, matthews_correlation

OPENINGS: Openings = {
    "confusion": Opening(
        Kind.COUNTS, "How many of this site's test samples of each class were given each class."
    ),
    "ordered_pairs": Opening(
        Kind.COUNTS, "How many pairs of this site's test samples are ranked rightly: its AUC."
    ),
    "score_bins": Opening(
        Kind.COUNTS,
        "How many test samples have a score in each of a set of ranges, without their labels.",
    ),
    "rank_sums": Opening(Kind.MEASUREMENTS, "How far apart the classes' mean ranks are: the AUC."),
}

# A forest's scores crowd into a narrow range, so they are binned as finely as a large cohort's.
_FINE_BINS = 1000


def measure(codes: Integers, probabilities: Matrix, federation: Federation) -> dict[str, Any]:
    """The figures of all sites together and of each, given this site's test samples."""
    classes = probabilities.shape[1]
    confusions, pairs = federation.publish(
        confusion=cross_counts(codes, probabilities.argmax(axis=1), (classes, classes)),
        ordered_pairs=[_ordered_pairs(probabilities[:, c], codes == c) for c in range(classes)],
    )
    by_site = {}
    for site, confusion in confusions.items():
        sizes = confusion.sum(axis=1)
        possible = 2 * sizes * (sizes.sum() - sizes)
        by_site[site] = _figures(confusion, pairs[site][possible > 0] / possible[possible > 0])
    total = np.sum(list(confusions.values()), axis=0)
    if not total.any():
        raise SharedInputError(
            "No site has two samples of one class, so none can be held out within its site. "
            "Use --validate leave-one-site-out."
        )
    tested = Support(total.sum(), np.array(sum(table.any() for table in confusions.values())))
    areas = _areas(codes, probabilities, total.sum(axis=1), tested, federation)
    return {"overall": _figures(total, areas), "by_site": by_site}


def frame(summary: dict[str, Any]) -> Frame:
    """The content of performance.tsv."""
    rows = [("all sites", summary["overall"]), *summary["by_site"].items()]
    figures = {
        name: np.array([row[name] for _, row in rows], np.float64)
        for name in ("mcc", "f1", "auc", "accuracy")
    }
    samples = [row["samples"] for _, row in rows]
    return Frame({"site": [site for site, _ in rows], "samples": samples, **figures})


def _ordered_pairs(scores: Vector, inside: Mask) -> int:
    """Twice the pairs in which the class's sample has the higher score, plus the ties."""
    others, own = np.sort(scores[~inside]), scores[inside]
    return int((others.searchsorted(own, "left") + others.searchsorted(own, "right")).sum())


def _areas(
    codes: Integers, probabilities: Matrix, sizes: Integers, tested: Support, federation: Federation
) -> Vector:
    """The AUC against all other classes, of each class that has one."""
    (present,) = np.nonzero((sizes > 0) & (sizes < tested.samples))
    if not present.size or not federation.allows(tested):
        return np.empty(0)
    # Bins are even in probability after this.
    scores = 1.5 * np.arctanh(np.clip(2 * probabilities[:, present] - 1, -0.999, 0.999))
    ranks = midranks(scores, np.ones(len(codes), bool), _FINE_BINS, federation)
    inside, sizes = codes[:, None] == present, sizes[present]
    contrasts = np.where(inside, 1 / sizes, -1 / (tested.samples - sizes))
    return auc(ranks * contrasts, np.ones(len(codes)), tested, federation)


def _figures(confusion: Integers, areas: Vector) -> dict[str, Any]:
    samples = int(confusion.sum())
    return {
        "samples": samples,
        "mcc": matthews_correlation(confusion),
        "f1": macro_f1(confusion),
        "auc": float(areas.mean()) if areas.size else None,
        "accuracy": float(np.trace(confusion) / samples) if samples else None,
        "confusion": confusion.tolist(),
    }
