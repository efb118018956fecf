"""The result of `classify` in words, and what a reader must know before relying on it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from unpooled.analyses.classify.training import Classes
from unpooled.errors import listing
from unpooled.federation import Federation
from unpooled.settings.classify import Classify

# The gap between a class's largest and smallest share of a site.
_UNEVEN = 0.4
_FEW_TESTED = 30


def finding(summary: dict[str, Any]) -> str:
    """The result in a sentence."""
    overall = summary["overall"]
    tested = "of held-out sites" if summary["validation"] == "leave-one-site-out" else "held out"
    figures = ", ".join(
        f"{name.upper()} {round(overall[name], 2) + 0:.2f}"
        for name in ("mcc", "f1", "auc")
        if overall[name] is not None
    )
    right = int(np.trace(overall["confusion"]))
    return (
        f"The forest predicts {summary['label']} correctly for {right:,} of "
        f"{overall['samples']:,} samples {tested} ({figures})."
    )


def cautions(
    summary: dict[str, Any], classes: Classes, settings: Classify, federation: Federation
) -> Iterator[str]:
    """A sentence or two for each reason to doubt the figures."""
    label = settings.label
    if summary["optimistic"]:
        yield (
            f"These figures are optimistic. The input comes from a `correct` that kept {label}, so "
            "each test sample's own label helped to correct it, and even pure noise can look "
            "predictable. For honest figures, run `classify --correct` on the uncorrected data."
        )
    if summary["validation"] != settings.validate:
        yield (
            "With one site there is none to leave out, so 30% of its samples were held out "
            "instead. That does not show how the forest does at another site."
        )
    if settings.correct and federation.pooled and not settings.batch:
        yield "One site is one batch, so --correct changed nothing. Name its batches with --batch."
    shares = classes.by_site / classes.by_site.sum(axis=1, keepdims=True)
    if np.ptp(shares, axis=0).max() > _UNEVEN:
        yield f"The sites have very different mixes of {label}. " + (
            "Correcting without the label then removes part of the difference between classes."
            if settings.correct
            else "The forest may learn to recognise the site instead. Compare the sites' figures."
        )
    least, sizes = federation.rules.min_samples, classes.by_site.sum(axis=0)
    if summary["validation"] == "leave-one-site-out":
        sizes = sizes - classes.by_site.max(axis=0)
    else:
        sizes = sizes - np.sum(summary["overall"]["confusion"], axis=1)
    if rare := [name for name, size in zip(classes.names, sizes, strict=True) if size < least]:
        yield (
            f"Without the held-out samples, fewer than {least} are left of {listing(rare)}. "
            "That is too few to learn from, so the test fails on them."
        )
    if (tested := summary["overall"]["samples"]) < _FEW_TESTED:
        yield f"Only {tested} samples were tested, so the figures are rough."
