"""The report of `predict`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Block, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.sections.composition import composition
from unpooled.report.wording import counted, natural_order, percent, whole

_MOST_MISTAKES = 50


def shared(record: Record) -> Account:
    summary = record.common.summary
    classes = summary["classes"]
    counts = {site: [own.get(c, 0) for c in classes] for site, own in summary["counts"].items()}
    total = sum(map(sum, counts.values()))
    figure = Figure(
        "predictions",
        f"Predicted {summary['label']}",
        "Each site's predictions.tsv has the class and probabilities of each sample.",
        composition(counts, classes),
    )
    methods = f"A saved random forest predicted {summary['label']} for {counted(total, 'sample')}."
    numbers = [(whole(total), "samples"), (whole(len(classes)), "classes")]
    return Account("Predictions", numbers, [Section("Samples in each class", [figure])], methods)


def own(record: Record, output: Output) -> list[Section]:
    columns = columns_of(output.local, "predictions.tsv")
    return [Section("Your samples", prediction_blocks(columns, record.common.summary["classes"]))]


def prediction_blocks(columns: Mapping[str, Any], classes: Sequence[str]) -> list[Block]:
    """How sure the forest was of each sample in predictions.tsv, and which it got wrong."""
    samples, predicted, labels = columns["sample"], columns["predicted"], columns.get("label")
    if not len(samples):
        return ["None of your samples was tested."]
    sureness = np.max([columns[f"probability_{name}"] for name in classes], axis=0)
    given = sorted(set(predicted), key=natural_order)
    chosen = np.array(predicted)[:, None] == np.array(given)
    figure = Figure(
        "probabilities",
        "How sure the forest was",
        "Each point is one of your samples, in the row of its predicted class.",
        charts.strips(
            [f"Predicted {name}" for name in given],
            np.where(chosen, sureness[:, None], np.nan),
            samples,
            labels and list(map(_verdict, labels, predicted)),
            Axis(
                "Probability of the predicted class", percent, (1,), (1 / len(classes), "a guess")
            ),
        ),
    )
    if labels is None:
        return [figure]
    wrong = [
        i for i in np.argsort(-sureness, kind="stable") if labels[i] not in (None, predicted[i])
    ]
    if not wrong:
        return [figure, "No prediction differs from its sample's label."]
    rows = [
        (samples[i], labels[i], predicted[i], percent(sureness[i])) for i in wrong[:_MOST_MISTAKES]
    ]
    guide = (
        f"Predictions differ from the label for {counted(len(wrong), 'sample')}. The surest come "
        "first: it is worth checking that their labels are right."
        + f" predictions.tsv has those beyond the first {_MOST_MISTAKES}."
        * (len(wrong) > len(rows))
    )
    titles = "Sample", "Label", "Predicted", "Probability"
    table = Listing(titles, rows, titles[3:], "Show them" if len(rows) > 10 else None)
    return [figure, guide, table]


def _verdict(label: str | None, predicted: str) -> str:
    if label is None:
        return "without a label"
    return "as labelled" if label == predicted else "differs from its label"
