"""The `classify` analysis: test forests on held-out samples, then grow one on all of them."""

import hashlib
from dataclasses import replace

import msgspec
import numpy as np

from unpooled.analyses.classify import growing, performance, training
from unpooled.analyses.classify.cautions import cautions, finding
from unpooled.analyses.classify.forest import LEAF, Forest
from unpooled.analyses.classify.growing import Grower
from unpooled.analyses.classify.model import Model, Preparation, saved_nodes
from unpooled.analyses.classify.prediction import predictions_frame
from unpooled.analyses.classify.questions import Answers
from unpooled.analyses.classify.training import Classes, Features, Labelled
from unpooled.arrays import Integers, Mask, Matrix
from unpooled.data.artifacts import Document, Frame, Output
from unpooled.errors import DisclosureError
from unpooled.federation import Federation, Kind, Opening, Openings
from unpooled.progress import advance
from unpooled.settings.classify import Classify

OPENINGS: Openings = {
    **training.OPENINGS,
    **growing.OPENINGS,
    "forest_counts": Opening(
        Kind.AGREED,
        "How many training samples of each class reach each node of a finished forest. A leaf "
        "holds the minimum number of samples, but may hold a single one of some class.",
    ),
    **performance.OPENINGS,
}

TEST_SHARE = 0.3
_TASK = "Growing forests"


def classify(data: Labelled, settings: Classify, federation: Federation) -> Output:
    """Validate a forest and grow the final one."""
    classes = training.common_classes(data, settings.label, federation)
    samples, ids = int(classes.by_site.sum()), data.table.samples.ids
    corrected, optimistic = _earlier_correction(data, federation)
    features = training.usable_features(data.table, samples, settings, federation)
    answers = Answers(features.values, features.columns, features.thresholds)
    members = classes.codes == np.arange(len(classes.names))[:, None]
    grower = Grower(answers, members, samples, features.has_gaps, settings, federation)

    by_site = settings.validate == "leave-one-site-out" and not federation.pooled
    forests = len(federation.sites) + 1 if by_site else 2
    advance(_TASK, 0, forests)
    if by_site:
        tested, trial = np.ones(len(ids), bool), _without_this_site(grower, forests)
    else:
        tested = _test_samples(ids, classes.codes, settings.seed)
        trial = _shared_forest(grower, ~tested, number=1)
    advance(_TASK, forests - 1, forests)
    final = _shared_forest(grower, np.ones(len(ids), bool), number=0)
    advance(_TASK, forests, forests)
    if (final.features == LEAF).all():
        raise DisclosureError(
            f"No feature splits the samples into two groups of {federation.rules.min_samples} or "
            "more, the fewest that the disclosure rules allow in a leaf. Add samples."
        )

    probabilities, codes = _probabilities(trial, features)[tested], classes.codes[tested]
    summary = {
        "label": settings.label,
        "classes": classes.names,
        "class_sizes": classes.by_site.sum(axis=0).tolist(),
        "samples": samples,
        "features": len(features.names),
        "trees": settings.trees,
        "depth": settings.depth,
        "validation": "leave-one-site-out" if by_site else "within-site",
        "corrected": settings.correct,
        "optimistic": optimistic,
        **performance.measure(codes, probabilities, federation),
    }
    as_given: Preparation = "corrected" if corrected else "none"
    preparation: Preparation = "centred" if settings.correct else as_given
    own = [ids[row] for row in np.flatnonzero(tested)], [classes.names[code] for code in codes]
    return Output(
        finding(summary),
        summary,
        shared={
            "performance.tsv": performance.frame(summary),
            "importance.tsv": _importance(final, features),
            "model.json": _model(final, features, classes, settings, preparation),
        },
        cautions=(*cautions(summary, classes, settings, federation), *features.cautions),
        withheld=features.withheld,
        local={"predictions.tsv": predictions_frame(*own, classes.names, probabilities)},
        notes=data.table.notes,
    )


def _earlier_correction(data: Labelled, federation: Federation) -> tuple[bool, bool]:
    """Whether any site's input comes from `correct`, and from one that kept the label."""
    (sites,) = federation.sum(earlier_correction=[data.corrected, data.label_was_kept])
    return bool(sites[0]), bool(sites[1])


def _without_this_site(grower: Grower, forests: int) -> Forest:
    """Grow a forest without each site in turn, and return the one that is to be tested here.

    The held-out site is the judge. With three sites, either of the other two could subtract its
    own counts from the totals.
    """
    federation, grown = grower.federation, {}
    for number, site in enumerate(sorted(federation.sites), 1):
        trains = np.full(grower.classes.shape[1], site != federation.name)
        grown[site] = grower.grow(trains, site, number)
        advance(_TASK, number, forests)
    return grown[federation.name]


def _shared_forest(grower: Grower, trains: Mask, number: int) -> Forest:
    federation = grower.federation
    forest = grower.grow(trains, federation.sites[0], number)
    return replace(forest, counts=federation.agree("forest_counts", lambda: forest.counts))


def _test_samples(ids: list[str], codes: Integers, seed: int) -> Mask:
    """A random 30% of each class. The choice follows the ids, so the order of rows has no part."""
    lots = np.array([hashlib.sha256(f"{seed} {sample}".encode()).hexdigest() for sample in ids])
    tested = np.zeros(len(ids), bool)
    for code in np.unique(codes):
        (rows,) = np.nonzero(codes == code)
        tested[rows[np.argsort(lots[rows])[: round(TEST_SHARE * len(rows))]]] = True
    return tested


def _probabilities(forest: Forest, features: Features) -> Matrix:
    columns = np.where(forest.features == LEAF, LEAF, features.columns[forest.features])
    return replace(forest, features=columns).probabilities(features.values)


def _importance(forest: Forest, features: Features) -> Frame:
    shares = forest.importance(len(features.names))
    order = np.argsort(-shares, kind="stable")
    return Frame({"feature": [features.names[n] for n in order], "importance": shares[order]})


def _model(
    forest: Forest, features: Features, classes: Classes, settings: Classify, prepared: Preparation
) -> Document:
    used, nodes = saved_nodes(forest)
    model = Model(
        label=settings.label,
        classes=classes.names,
        preparation=prepared,
        batch=settings.batch,
        features=[features.names[column] for column in used],
        means=features.spread.means[used].tolist(),
        deviations=features.spread.deviations[used].tolist(),
        trees=forest.trees,
        nodes=nodes,
    )
    return Document(msgspec.to_builtins(model))
