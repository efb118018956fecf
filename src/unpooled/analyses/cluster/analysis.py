"""The `cluster` analysis: scale the features, search, and compare with sites and label."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unpooled.analyses import learning
from unpooled.analyses.cluster.search import search
from unpooled.arrays import Integers, Matrix
from unpooled.data.artifacts import Frame, Output
from unpooled.data.table import Table
from unpooled.errors import SharedInputError
from unpooled.federation import Federation, Kind, Opening, Openings, Support, groups
from unpooled.settings.cluster import Cluster
from unpooled.stats.agreement import adjusted_rand_index, association, cross_counts

OPENINGS: Openings = {
    **learning.OPENINGS,
    "samples": Opening(Kind.COUNTS, "How many samples there are at all sites together."),
    **groups.OPENINGS,
    "moved_samples": Opening(Kind.COUNTS, "How many samples change cluster in a round."),
    "inertia": Opening(
        Kind.MEASUREMENTS,
        "In each round, three numbers summed over all samples and features, which tell how far "
        "samples lie from their centroids.",
    ),
    "cluster_sizes": Opening(Kind.COUNTS, "How many of this site's samples each cluster holds."),
    "cluster_levels": Opening(
        Kind.COUNTS, "How many samples of each group in the label each cluster holds, at all sites."
    ),
}

_FOLLOWS_SITES = 0.3
_MANY_DEFERRED = 0.25


@dataclass(frozen=True)
class Samples:
    """One site's table, and its entries in the label if there is one."""

    table: Table
    labels: list[str | None] | None


def cluster(samples: Samples, settings: Cluster, federation: Federation) -> Output:
    """Group the samples of all sites into k clusters, numbered from the largest."""
    table, matching = learning.common_features(samples.table, federation)
    values, features, left_out, everyone = _standardise(table, federation)
    found = search(values, settings.k, settings.starts, settings.seed, federation)
    best, count = found.best, int(everyone.samples)

    own = np.bincount(best.clusters, minlength=settings.k)
    by_site = np.stack(list(federation.publish(cluster_sizes=own)[0].values()))
    order = np.argsort(-by_site.sum(axis=0), kind="stable")
    by_site, clusters = by_site[:, order], np.argsort(order)[best.clusters]
    summary = {
        "k": settings.k,
        "samples": count,
        "features": len(features),
        "features_left_out": left_out,
        "inertia": best.inertia,
        "total_inertia": float(count * len(features)),
        "exact_centroids": not best.deferred,
        "deferred": best.deferred,
        "starts": found.starts,
        "rounds": found.rounds,
        "sizes": by_site.sum(axis=0).tolist(),
        "sizes_by_site": dict(zip(federation.sites, by_site.tolist(), strict=True)),
        "ari_site": None if federation.pooled else adjusted_rand_index(by_site),
        **_against_label(samples.labels, clusters, settings, federation),
    }
    centroids = {f"cluster_{n}": row for n, row in enumerate(best.centroids[order], 1)}
    columns: dict[str, Any] = {"sample": table.samples.ids, "cluster": clusters + 1}
    labels = {"label": samples.labels} if samples.labels else {}
    return Output(
        _finding(summary),
        summary,
        shared={"centroids.tsv": Frame({"feature": features, **centroids})},
        cautions=(*matching, *_cautions(summary)),
        withheld=learning.left_out(left_out),
        local={"clusters.tsv": Frame({**columns, "distance": np.sqrt(best.distances), **labels})},
        notes=table.notes,
    )


def _standardise(
    table: Table, federation: Federation
) -> tuple[Matrix, list[str], dict[str, int], Support]:
    """Z-scores of the features that are complete and vary, and how many others there are."""
    (everyone,) = federation.count(samples=len(table.values))
    federation.require(everyone, "clustering")
    support = learning.count_values(table.values, federation)
    complete = np.flatnonzero(support.samples == everyone.samples)
    values = table.values if len(complete) == len(table.features) else table.values[:, complete]
    centred, spread = learning.centre(values, support[complete], federation)
    used = np.flatnonzero(spread.varies)
    left_out = {"missing": len(table.features) - len(complete), **spread.unusable}
    if not used.size:
        raise SharedInputError(
            f"No feature is left to cluster on. Left out: {' '.join(learning.left_out(left_out))} "
            "Leave out the samples with the most gaps, or fill the gaps in."
        )
    scaled = centred if len(used) == len(complete) else centred[:, used]
    scaled /= spread.deviations[used]
    return scaled, [table.features[column] for column in complete[used]], left_out, everyone


def _against_label(
    labels: list[str | None] | None, clusters: Integers, settings: Cluster, federation: Federation
) -> dict[str, Any]:
    if labels is None:
        return {"label": None, "ari_label": None, "levels": [], "sizes_by_level": {}}
    levels, codes = learning.common_levels(labels, federation)
    own = cross_counts(codes[codes >= 0], clusters[codes >= 0], (len(levels), settings.k))
    (by_level,) = federation.sum(cluster_levels=own)
    return {
        "label": settings.label,
        "ari_label": adjusted_rand_index(by_level) if len(levels) > 1 else None,
        "levels": levels,
        "sizes_by_level": dict(zip(levels, by_level.tolist(), strict=True)),
    }


def _finding(summary: dict[str, Any]) -> str:
    sizes = [f"{size:,}" for size in summary["sizes"] if size]
    listed = " and ".join(filter(None, [", ".join(sizes[:-1]), sizes[-1]]))
    agreements = [
        f"{round(ari, 2) + 0:.2f} with {what}"
        for ari, what in [(summary["ari_label"], summary["label"]), (summary["ari_site"], "site")]
        if ari is not None
    ]
    return f"{summary['samples']:,} samples fall into clusters of {listed}." + (
        f" The adjusted Rand index is {' and '.join(agreements)}." if agreements else ""
    )


def _cautions(summary: dict[str, Any]) -> list[str]:
    cautions = []
    if association(np.array(list(summary["sizes_by_site"].values()))) > _FOLLOWS_SITES:
        cautions.append(
            "The clusters follow the sites, which usually means batch effects. They are also "
            "rough, since no centroid may be one or two sites' mean. Run `correct` first, and "
            "cluster its results."
        )
    if summary["deferred"] > _MANY_DEFERRED * summary["samples"]:
        cautions.append(
            "The disclosure rules stopped the centroids short of their clusters: "
            f"{summary['deferred']:,} samples are not counted in their own centroid alone. This "
            "happens when clusters are small or lie mostly at one or two sites. The clusters are "
            "rough, and the inertia is an upper bound."
        )
    if empty := summary["sizes"].count(0):
        cautions.append(f"{empty} of the {summary['k']} clusters stayed empty. Try a smaller -k.")
    labelled = sum(map(sum, summary["sizes_by_level"].values()))
    if summary["label"] and labelled < summary["samples"]:
        cautions.append(
            f"{summary['samples'] - labelled:,} samples have no {summary['label']}. They are "
            "clustered, but left out of the comparison with it."
        )
    if len(summary["levels"]) == 1:
        cautions.append(
            f"{summary['label']} is '{summary['levels'][0]}' throughout, so the clusters cannot "
            "be compared with it."
        )
    return cautions
