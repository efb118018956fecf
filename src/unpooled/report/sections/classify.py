"""The report of `classify`."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.sections.predict import prediction_blocks
from unpooled.report.sections.rules import common_rules, rules_of
from unpooled.report.wording import counted, decimal, percent, whole
from unpooled.settings.classify import Classify

_FEATURES = 15
_JUDGE = (
    "While a forest grows, one site learns how many samples of each class would fall on either "
    "side of each candidate split: the held-out site, or else the first."
)
_VALIDATION = {
    "leave-one-site-out": "each site's samples in turn, with a forest grown at the other sites",
    "within-site": "30% of every site's samples, with a forest grown on the rest",
}


def shared(record: Record) -> Account:
    summary = record.common.summary
    overall = summary["overall"]
    numbers = [
        (whole(overall["samples"]), "samples tested"),
        (percent(overall["accuracy"]), "predicted correctly"),
        (decimal(overall["mcc"]), "MCC (chance is 0)"),
        (decimal(overall["auc"]), "AUC (chance is 0.5)"),
    ]
    sections = [_performance(summary), _importance(record)]
    least = counted(rules_of(record).min_samples, "sample")
    rules = [*common_rules(record), f"Each leaf of a tree holds at least {least}."]
    return Account("Classification", numbers, sections, _methods(record), rules, [_JUDGE])


def _performance(summary: Mapping[str, Any]) -> Section:
    confusion = np.array(summary["overall"]["confusion"], float)
    commonest = confusion.sum(axis=1).max() / confusion.sum()
    guide = (
        f"The test was on {_VALIDATION[summary['validation']]}. Always guessing the commonest "
        f"class would be right for {percent(commonest)} of the tested samples."
    )
    classes = summary["classes"]
    mistakes = Figure(
        "confusion",
        "Confusion matrix",
        "Samples on the diagonal were predicted correctly.",
        charts.heat_map(
            confusion, classes, classes, "Samples", write=whole, titles=("True", "Predicted")
        ),
    )
    rows = [*summary["by_site"].items()]
    rows += [("All sites", summary["overall"])] * (len(rows) > 1)
    by_site = Figure(
        "by_site",
        "How well each site's samples were predicted",
        "The Matthews correlation (MCC) is 1 for perfect predictions and 0 for guessing, even "
        "where one class is rare. A site with one class has none.",
        charts.intervals(
            [name for name, _ in rows],
            {"MCC": [scores["mcc"] for _, scores in rows]},
            Axis("MCC", decimal, (1,), (0, "chance")),
        ),
    )
    columns = "Site", "Samples tested", "Accuracy", "MCC", "F1", "AUC"
    cells = [
        (
            name,
            whole(s["samples"]),
            percent(s["accuracy"]),
            *(decimal(s[key]) for key in ("mcc", "f1", "auc")),
        )
        for name, s in rows
    ]
    table = Listing(columns, cells, columns[1:])
    return Section("How well the forest predicts", [guide, mistakes, by_site, table])


def _importance(record: Record) -> Section:
    columns = columns_of(record.common.shared, "importance.tsv")
    figure = Figure(
        "importance",
        "The most used features",
        "Features that carry the same information share their importance, so a low rank does not "
        "rule a feature out. importance.tsv has them all.",
        charts.bars(
            columns["feature"][:_FEATURES],
            {"Importance": columns["importance"][:_FEATURES]},
            Axis("Share of the forest's importance", percent),
        ),
    )
    return Section("What the forest relies on", [figure])


def own(record: Record, output: Output) -> list[Section]:
    columns = columns_of(output.local, "predictions.tsv")
    return [Section("Your samples", prediction_blocks(columns, record.common.summary["classes"]))]


def _methods(record: Record) -> str:
    settings, summary = cast(Classify, record.settings), record.common.summary
    optimistic = " They are optimistic, since an earlier batch correction had used the label."
    corrected = "Batch effects were first removed without using the label. " * summary["corrected"]
    return (
        f"{corrected}A random forest ({counted(summary['trees'], 'tree')} of depth at most "
        f"{summary['depth']}, seed {settings.seed}) was grown to predict {summary['label']} "
        f"({counted(len(summary['classes']), 'class', 'classes')}) from "
        f"{counted(summary['features'], 'feature')} in {counted(summary['samples'], 'sample')}. "
        f"It was tested on {_VALIDATION[summary['validation']]}. Performance figures were "
        f"computed from counts summed over sites.{optimistic * summary['optimistic']}"
    )
