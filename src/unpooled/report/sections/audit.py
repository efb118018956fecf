"""The report of `audit`."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis, Drawing
from unpooled.report.content import Account, Block, Heading, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import rows_of
from unpooled.report.wording import counted, decimal, percent, prose, whole
from unpooled.settings.audit import Audit

Row = Mapping[str, Any]

_STATUSES = {
    "opened": ("What the consortium sees", "Every member of a study learns these."),
    "closed": (
        "What unpooled keeps closed",
        "For comparison: other ways to find programs would open these.",
    ),
    "published": (
        "What is published",
        "Anyone may see this. An empty signature shows nothing, and so scores 0.5.",
    ),
    "control": ("A check of the audit itself", "Its interval should cross the dashed line."),
}


def shared(record: Record) -> Account:
    summary, rows = record.common.summary, rows_of(record.common.shared, "audit.tsv")
    opened = max(row["auc"] for row in rows if row["status"] == "opened")
    signature, aim = summary["signature"], decimal(summary["target_auc"])
    numbers = [
        (decimal(opened), "AUC inside the consortium"),
        (decimal(signature["auc"]), f"AUC of the signature (aim: at most {aim})")
        if signature["genes"]
        else ("0", "genes in the signature"),
        (whole(summary["members"]), f"members of {summary['donors']:,} donors"),
        (whole(summary["splits"]), "random splits"),
    ]
    sections = [_risks(rows), _tradeoff(record), _attacks(record, rows)]
    return Account("Privacy audit", numbers, sections, _methods(record))


def _risks(rows: Sequence[Row]) -> Section:
    guide = (
        "The attacker has a person's expression profile and asks whether that person took part. "
        "An AUC of 0.5 is guessing, and 1 is certainty. Each release is shown with its most "
        "successful attack and a 95% interval."
    )
    strongest: dict[str, Row] = {}
    for row in sorted(rows, key=lambda row: -row["auc"]):
        strongest.setdefault(row["release"], row)
    lowest = min(row["auc_low"] for row in strongest.values())
    figures = []
    for status, (title, caption) in _STATUSES.items():
        if group := [row for row in strongest.values() if row["status"] == status]:
            names = [f"{row['release']}: {row['meaning']}" for row in group]
            figures.append(Figure(f"risk_{status}", title, caption, _areas(names, group, lowest)))
    return Section("The risk of each release", [guide, *figures])


def _areas(names: Sequence[str], rows: Sequence[Row], lowest: float = 0.5) -> Drawing:
    auc, low, high = ([row[key] for row in rows] for key in ("auc", "auc_low", "auc_high"))
    axis = Axis("The attacker's AUC", decimal, (lowest, 1), (0.5, "guessing"))
    return charts.intervals(names, {"AUC": auc}, axis, bounds={"AUC": (low, high)})


def _tradeoff(record: Record) -> Section:
    rows = [record.common.summary["signature"], *rows_of(record.common.shared, "tradeoff.tsv")]
    signature = "The signature" if rows[0]["genes"] else "The signature (empty)"
    names = [signature, *(f"Top {counted(row['length'], 'gene')}" for row in rows[1:])]
    guide = (
        "Longer lists of each program's top genes describe the programs better, and can tell more "
        "about who took part. The signature is cut where that risk is low."
    )
    risk = Figure("tradeoff_risk", "Risk", "Lower is safer.", _areas(names, rows))
    use = Figure(
        "tradeoff_use",
        "Usefulness",
        "How closely scores from the list follow scores from the full loadings. Higher is better.",
        charts.intervals(
            names,
            {"Correlation": [row["correlation"] for row in rows]},
            Axis("Correlation", decimal, (0, 1)),
        ),
    )
    return Section("How many genes to publish", [guide, risk, use])


def _attacks(record: Record, rows: Sequence[Row]) -> Section:
    columns = "Release", "Attack", "AUC", "95% interval", "Members found at 1% false alarms"
    results = [
        (
            row["release"],
            row["attack"],
            decimal(row["auc"]),
            f"{decimal(row['auc_low'])} to {decimal(row['auc_high'])}",
            percent(row["tpr_at_1pct_fpr"]),
        )
        for row in rows
    ]
    spared = [
        (row["release"], row["meaning"], row["reason"])
        for row in rows_of(record.common.shared, "not_attacked.tsv")
    ]
    blocks: list[Block] = [
        Listing(("Attack", "What it looks at"), list(record.common.summary["attacks"].items())),
        Listing(columns, results, columns[2:], "Every attack on every release"),
        Heading("Opened, but not attacked"),
        Listing(("Release", "What it is", "Why not"), spared),
    ]
    return Section("The attacks", blocks)


def own(record: Record, output: Output) -> list[Section]:
    """An audit has no results about one site's donors."""
    return []


def _methods(record: Record) -> str:
    settings, summary = cast(Audit, record.settings), record.common.summary
    return prose(
        f"Membership inference was tested on {counted(summary['donors'], 'donor')} in "
        f"{counted(summary['splits'], 'random split')} (seed {settings.seed}).",
        f"In each, programs were fitted to {counted(summary['members'], 'member')} in a simulated "
        f"federation ({settings.layout} layout), and an attacker with a reference cohort of "
        f"{summary['reference']:,} tried to tell them from "
        f"{counted(summary['outsiders'], 'other donor')} by each release.",
        "Success is given as the area under the ROC curve, with a 95% interval.",
    )
