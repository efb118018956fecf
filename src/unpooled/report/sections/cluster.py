"""The report of `cluster`."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.sections.composition import composition
from unpooled.report.sections.rules import common_rules, rules_of
from unpooled.report.wording import counted, decimal, prose, whole
from unpooled.settings.cluster import Cluster

_MARKERS = 24


def shared(record: Record) -> Account:
    summary = record.common.summary
    numbers = [
        (whole(summary[key]), what)
        for key, what in (("samples", "samples"), ("features", "features used"), ("k", "clusters"))
    ]
    agreements = [(summary["ari_label"], summary["label"]), (summary["ari_site"], "site")]
    numbers += [
        (decimal(ari), f"agreement with {what} (ARI)")
        for ari, what in agreements
        if ari is not None
    ]
    sections = [_composition(summary), _markers(record)]
    least = counted(rules_of(record).min_samples, "sample")
    rules = [*common_rules(record), f"No two opened sums of groups differ by fewer than {least}."]
    return Account("Clusters", numbers, sections, _methods(record), rules)


def _composition(summary: Mapping[str, Any]) -> Section:
    clusters = [f"Cluster {number}" for number in range(1, summary["k"] + 1)]
    guide = (
        "The adjusted Rand index (ARI) says how well two groupings agree: 1 is perfect, and 0 is "
        "what chance gives."
    )
    by_label = None
    if summary["sizes_by_level"]:
        by_label = Figure(
            "by_label",
            f"Clusters by {summary['label']}",
            "The label was not used to find the clusters.",
            composition(summary["sizes_by_level"], clusters),
        )
    by_site = Figure(
        "by_site",
        "Clusters by site",
        "Clusters that follow the sites point to a batch effect, which `unpooled correct` removes.",
        composition(summary["sizes_by_site"], clusters),
    )
    return Section("Who is in each cluster", [guide, by_label, by_site])


def _markers(record: Record) -> Section:
    columns = dict(columns_of(record.common.shared, "centroids.tsv"))
    features = columns.pop("feature")
    centres = np.array(list(columns.values()), float).T
    top = np.argsort(-np.ptp(np.nan_to_num(centres), axis=1), kind="stable")[:_MARKERS]
    top = top[np.argsort(np.nan_to_num(centres[top]).argmax(axis=1), kind="stable")]
    names = [str(number) for number in range(1, len(columns) + 1)]
    figure = Figure(
        "centroids",
        "The features that differ most between clusters",
        "Each cluster's mean, in standard deviations from the mean of all samples. "
        "centroids.tsv has all features.",
        charts.heat_map(
            centres[top],
            [features[row] for row in top],
            names,
            "z-score",
            write=decimal,
            signed=True,
            titles=("", "Cluster"),
            gap="withheld",
        ),
    )
    return Section("What sets the clusters apart", [figure])


def own(record: Record, output: Output) -> list[Section]:
    columns = columns_of(output.local, "clusters.tsv")
    numbers = np.unique(columns["cluster"])
    member = np.asarray(columns["cluster"])[:, None] == numbers
    distances = np.where(member, np.asarray(columns["distance"], float)[:, None], np.nan)
    figure = Figure(
        "distances",
        "Distance from the cluster's centre",
        "Each point is one of your samples. One far to the right fits its cluster badly. "
        "clusters.tsv lists them all.",
        charts.strips(
            [f"Cluster {number}" for number in numbers],
            distances,
            columns["sample"],
            columns.get("label"),
            Axis("Distance", include=(0,)),
        ),
    )
    return [Section("Your samples", [figure])]


def _methods(record: Record) -> str:
    settings, summary = cast(Cluster, record.settings), record.common.summary
    return prose(
        f"{counted(summary['samples'], 'sample')} were grouped by k-means (Lloyd's algorithm, "
        f"k = {summary['k']}, best of {counted(summary['starts'], 'start')}, seed {settings.seed}) "
        f"on {counted(summary['features'], 'feature')} without missing values, each standardised "
        "over all samples.",
        not summary["exact_centroids"]
        and "Moves of too few samples between clusters were "
        "deferred, so the centroids approximate the clusters' means.",
        settings.label
        and f"Clusters were compared with {settings.label} by the adjusted Rand index.",
    )
