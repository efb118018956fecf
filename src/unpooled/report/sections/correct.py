"""The report of `correct`."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.data.table import fold
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.charts.canvas import BLUE, GREY, ORANGE, PURPLE
from unpooled.report.content import Account, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.wording import counted, in_words, percent, whole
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
    return Account("Batch correction", numbers, sections, _methods(record))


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
        "share should be gone afterwards. The other shares grow because the total shrinks.",
        charts.stacked_bars(["Before", "After"], shares, axis, fills=fills),
    )
    by_source = Figure(
        "variance_by_source",
        "Each source, before and after",
        "The same shares, source by source. What is unexplained holds noise, and any biology "
        "that no column describes.",
        charts.bars(
            [source["source"] for source in sources],
            {stage.capitalize(): [source[stage] for source in sources] for stage in _STAGES},
            Axis("Share of the variance", percent),
            fills=[GREY, BLUE],
        ),
    )
    return [Section("Variance before and after", [overall, by_source])]


def _fates(summary: Mapping[str, Any]) -> Section:
    fates = summary["fates"]
    names = [
        fate["status"].capitalize() + f": {fate['reason']}" * bool(fate["reason"]) for fate in fates
    ]
    figure = Figure(
        "features",
        "Features by fate",
        "features.tsv gives the fate of each feature. A site's own values of the features that "
        "were not corrected are in its uncorrected.tsv.",
        charts.bars(
            names,
            {"Features": [fate["features"] for fate in fates]},
            Axis("Features", whole, whole_numbers=True),
            width=charts.FULL,
        ),
    )
    return Section("What became of the features", [figure])


def own(record: Record, output: Output) -> list[Section]:
    if "components.tsv" not in output.local:
        return []
    components = columns_of(output.local, "components.tsv")
    sheet = {fold(name): column for name, column in columns_of(output.local, "samples.tsv").items()}
    kept = cast(Correct, record.settings).keep[:1]
    groupings = {"batch": components["batch"]} | {name: sheet[fold(name)] for name in kept}
    points = {s: np.array([components[f"{s}_1"], components[f"{s}_2"]], float) for s in _STAGES}
    reach = float(np.nan_to_num(np.abs(list(points.values()))).max(initial=0))
    across, up = (Axis(f"Component {n}", include=(-reach, reach), mark=(0, "")) for n in (1, 2))
    figures = [
        Figure(
            f"{stage}_by_{'batch' if place == 0 else 'biology'}",
            f"{stage.capitalize()}, by {name}",
            "",
            charts.scatter(*points[stage], components["sample"], groups, (across, up)),
        )
        for place, (name, groups) in enumerate(groupings.items())
        for stage in _STAGES
    ]
    guide = (
        "Each point is one of your samples, and the dashed lines cross at the centre of the whole "
        "study. A batch effect pushes a batch away from that centre. Afterwards the batches "
        "should lie around it, and groups that differ in their biology should still lie apart."
    )
    return [Section("Your samples", [guide, *figures])]


def _methods(record: Record) -> str:
    settings, summary = cast(Correct, record.settings), record.common.summary
    batches = f"the column {settings.batch} within each site" if settings.batch else "site"
    kept = (
        f"preserving the effect of {in_words(settings.keep)}"
        if settings.keep
        else "with no covariate preserved"
    )
    sentences = [
        "Values were transformed as log2(x + 1)." * settings.log2,
        f"Batch effects were removed from {counted(summary['corrected'], 'feature')} in "
        f"{counted(summary['samples'], 'sample')} "
        f"({counted(summary['batches'], 'batch', 'batches')}, defined by {batches}) "
        "with the linear model of limma's removeBatchEffect, fitted to each "
        f"feature's observed values, {kept}.",
        f"The effect of {in_words(settings.remove)} was removed too." * bool(settings.remove),
        "Batches were brought to the mean of their levels." * (settings.level == "mean"),
        f"Of {counted(summary['features'], 'feature')}, {summary['withheld_features']:,} could not "
        "be corrected and were left out." * bool(summary["withheld_features"]),
    ]
    return " ".join(filter(None, sentences))
