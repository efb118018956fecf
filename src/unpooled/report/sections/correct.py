"""The report of `correct`."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.charts.canvas import BLUE, COLOURS, GREY, MUTED, ORANGE, PURPLE
from unpooled.report.content import Account, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of, sheet_column
from unpooled.report.sections.rules import common_rules
from unpooled.report.wording import counted, in_words, percent, prose, whole
from unpooled.settings.correct import Correct

_ROLES = {
    "batch": ("Batch", ORANGE),
    "removed": ("Other unwanted effects", PURPLE),
    "kept": ("Biology", BLUE),
    "residual": ("Unexplained", GREY),
}
_STAGES = "before", "after"


def shared(record: Record) -> Account:
    summary = record.common.summary
    numbers = [
        (whole(summary["samples"]), "samples"),
        (whole(summary["batches"]), "batches"),
        (whole(summary["corrected"]), "features corrected"),
        (whole(summary["withheld_features"]), "features not corrected"),
    ]
    sections = [*_variance(summary), _fates(summary)]
    rules = common_rules(record) if len(record.sites) > 1 else []
    return Account("Batch correction", numbers, sections, _methods(record), rules)


def _variance(summary: Mapping[str, Any]) -> list[Section]:
    sources = summary["variance"]
    if not sources:
        return []
    shares, fills = {}, []
    for role, (name, fill) in _ROLES.items():
        if parts := [source for source in sources if source["role"] == role]:
            columns = in_words([part["source"] for part in parts], 3)
            title = f"{name} ({columns})" if role in ("kept", "removed") else name
            shares[title] = [sum(part[stage] for part in parts) for stage in _STAGES]
            fills.append(fill)
    axis = Axis("Share of the variance", percent, (1,))
    overall = Figure(
        "variance",
        "What makes samples differ",
        f"Over {counted(summary['variance_features'], 'feature')} and all samples. The batches' "
        "share falls to zero by construction, and the other shares grow as the total shrinks.",
        charts.stacked_bars(["Before", "After"], shares, axis, fills=fills),
    )
    by_source = Figure(
        "variance_by_source",
        "Each source, before and after",
        "The same shares, source by source. What is unexplained holds noise, and any biology "
        "that no column describes.",
        charts.bars(
            ["unexplained" if s["role"] == "residual" else s["source"] for s in sources],
            {stage.capitalize(): [source[stage] for source in sources] for stage in _STAGES},
            Axis("Share of the variance", percent),
            fills=[GREY, MUTED],
        ),
    )
    return [Section("Variance before and after", [overall, by_source])]


def _fates(summary: Mapping[str, Any]) -> Section:
    fates = summary["fates"]
    names = [f"{fate['status'].capitalize()}: {fate['reason']}" for fate in fates]
    figure = Figure(
        "features",
        "Features by fate",
        "features.tsv gives the fate of each feature. A site's own values of the features that "
        "were not corrected are in its uncorrected.tsv.",
        charts.bars(
            names,
            {"Features": [fate["features"] for fate in fates]},
            Axis("Features", whole, whole_numbers=True),
            fills=[BLUE if fate["status"] == "corrected" else GREY for fate in fates],
        ),
    )
    return Section("What became of the features", [figure])


def own(record: Record, output: Output) -> list[Section]:
    components = columns_of(output.local, "components.tsv")
    samples = components["sample"]
    maps = [
        _map(components, stage, f"{stage}_by_{key}", title, groups)
        for key, (title, groups) in _groupings(record, output).items()
        for stage in _STAGES
    ]
    distances = Figure(
        "distances",
        "Distance from the study's centre",
        "How far a sample's values typically lie from the common level. One that stays far to the "
        "right of the rest may be an outlier. components.tsv names each sample.",
        charts.strips(
            ["Before", "After"],
            np.column_stack([components[f"distance_{stage}"] for stage in _STAGES]),
            samples,
            components["batch"],
            Axis("Root mean square distance", include=(0,)),
        ),
    )
    guide = (
        "Each point is one of your samples, placed by its first two principal components. The "
        "dashed lines cross at the centre of the whole study. A batch effect pushes a batch away "
        "from that centre. Afterwards the batches should lie around it, and groups that differ in "
        "their biology should lie apart."
    )
    return [Section("Your samples", [guide, *maps, distances])]


def _map(
    components: Mapping[str, Any], stage: str, name: str, title: str, groups: Sequence[str]
) -> Figure:
    """Both stages share a scale, unless that would shrink the corrected samples to a blot."""
    reaches = {
        s: float(np.abs([components[f"{s}_1"], components[f"{s}_2"]]).max()) for s in _STAGES
    }
    magnified = stage == "after" and reaches["after"] < reaches["before"] / 3
    reach = reaches["after"] if magnified else max(reaches.values())
    across, up = (Axis(f"Component {n}", include=(-reach, reach), mark=(0, "")) for n in (1, 2))
    x, y = components[f"{stage}_1"], components[f"{stage}_2"]
    return Figure(
        name,
        f"{stage.capitalize()} correction, by {title}",
        "Mind the axes: this is a close-up of the centre." * magnified,
        charts.scatter(x, y, components["sample"], groups, (across, up)),
    )


def _groupings(record: Record, output: Output) -> dict[str, tuple[str, Sequence[str]]]:
    """What to colour samples by: batch, and the kept columns together or else the first of them."""
    batches = columns_of(output.local, "components.tsv")["batch"]
    keep = cast(Correct, record.settings).keep
    if not keep:
        return {"batch": ("batch", batches)}
    kept = [column for name in keep if (column := sheet_column(output, name))]
    together = [", ".join(levels) for levels in zip(*kept, strict=True)]
    biology = (
        (in_words(keep), together) if len(set(together)) <= len(COLOURS) else (keep[0], kept[0])
    )
    by_batch = {"batch": ("batch", batches)} if len(set(batches)) > 1 else {}
    return by_batch | {"biology": biology}


def _methods(record: Record) -> str:
    settings, summary = cast(Correct, record.settings), record.common.summary
    batches = counted(summary["batches"], "batch", "batches")
    nested = "within sites" if summary["batches"] > len(record.sites) else "one for each site"
    return prose(
        settings.zeros == "missing" and "Zeros were treated as missing values.",
        settings.log2 and "Values were transformed as log2(x + 1).",
        f"Batch effects were removed from {counted(summary['corrected'], 'feature')} in "
        f"{counted(summary['samples'], 'sample')} ({batches}"
        f"{f', {nested}' * (len(record.sites) > 1)}) with the linear model of limma's "
        "removeBatchEffect, fitted to each feature's observed values.",
        f"The effect of {in_words(settings.keep)} was preserved."
        if settings.keep
        else "No covariate was preserved.",
        settings.remove and f"The effect of {in_words(settings.remove)} was removed too.",
        settings.categorical
        and f"Numbers in {in_words(settings.categorical)} were treated as categories.",
        settings.level == "mean" and "Batches were always brought to the mean of their levels.",
        summary["withheld_features"]
        and f"Of {counted(summary['features'], 'feature')}, "
        f"{summary['withheld_features']:,} could not be corrected.",
    )
