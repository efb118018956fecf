"""How programs relate to what is known about the donors."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.charts.canvas import BLUE, GREY
from unpooled.report.content import Block, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import rows_of
from unpooled.report.sections.programs.scores import MOST_PROGRAMS
from unpooled.report.wording import UNKNOWN, counted, decimal, probability, whole

SIGNIFICANT = 0.05
_OPEN_ROWS, _CELL_TYPES = 12, 20

Row = Mapping[str, Any]


def association_blocks(rows: Sequence[Row]) -> list[Block]:
    """A plot for each column that was tested, and a table of all tests."""
    found = sum(row["fdr"] < SIGNIFICANT for row in rows)
    guide = (
        f"{found or 'None'} of {counted(len(rows), 'test')} {'are' if found > 1 else 'is'} "
        f"significant at a false discovery rate (FDR) of {SIGNIFICANT:.0%}. The programs "
        "were found first and tested afterwards; an association need not be a cause."
    )
    figures = [
        _association(column, [row for row in rows if row["column"] == column])
        for column in dict.fromkeys(row["column"] for row in rows)
    ]
    columns = (
        "Program",
        "Column",
        "Test",
        "Scores are higher where",
        "Donors",
        "AUC",
        "R\N{SUPERSCRIPT TWO}",
        "p",
        "FDR",
    )
    cells = [
        (
            *(row[key] for key in ("program", "column", "test")),
            _direction(row),
            whole(row["donors"]),
            *(decimal(row[key]) for key in ("auc", "r_squared")),
            *(probability(row[key]) for key in ("p", "fdr")),
        )
        for row in sorted(rows, key=lambda row: row["p"])
    ]
    folded = f"All {len(rows):,} tests" if len(rows) > _OPEN_ROWS else None
    return [guide, *figures, Listing(columns, cells, columns[4:], folded)]


def _direction(row: Row) -> str:
    if row["higher_in"]:
        return f"{row['column']} is {row['higher_in']}"
    if row["effect"] is None or np.isnan(row["effect"]):
        return UNKNOWN
    return f"{row['column']} is {'high' if row['effect'] > 0 else 'low'}"


def _association(column: str, rows: Sequence[Row]) -> Figure:
    telling = sorted(range(len(rows)), key=lambda at: rows[at]["p"])[:MOST_PROGRAMS]
    rows = [rows[at] for at in sorted(telling)]
    significant = [row["fdr"] < SIGNIFICANT for row in rows]
    names = [
        row["program"] + " *" * starred for row, starred in zip(rows, significant, strict=True)
    ]
    if rows[0]["higher_in"]:
        key, axis = "auc", Axis("AUC", decimal, (1,), (0.5, "chance"))
        caption = (
            "The AUC is 1 if a program's scores part the two groups fully, and 0.5 if not at all."
        )
        drawing = charts.intervals(names, {"AUC": [row[key] for row in rows]}, axis)
    else:
        caption = "The share of the variance of a program's scores that this column explains."
        drawing = charts.bars(
            names,
            {"R squared": [row["r_squared"] for row in rows]},
            Axis("R\N{SUPERSCRIPT TWO}", decimal, (1,)),
            fills=[BLUE if starred else GREY for starred in significant],
        )
    stars = " A star marks a significant test." if any(significant) else " None is significant."
    return Figure(f"association_{column}", f"Programs against {column}", caption + stars, drawing)


def comparison(record: Record) -> Section:
    """The programs against each cell type alone."""
    best = record.common.summary["comparison"]
    together, *alone = rows_of(record.common.shared, "comparison.tsv")
    cut = f" The best {_CELL_TYPES} are shown; comparison.tsv has all." * (len(alone) > _CELL_TYPES)
    alone = sorted(alone, key=lambda row: -row["auc"])[:_CELL_TYPES]
    if best["gap_low"] > 0:
        verdict = "better than"
    else:
        verdict = "worse than" if best["gap_high"] < 0 else "not clearly better or worse than"
    guide = (
        f"With an AUC of {decimal(best['auc'])}, the programs of all cell types together do "
        f"{verdict} the best single cell type, {best['best_cell_type']} "
        f"({decimal(best['best_auc'])}). The 95% interval of the difference runs from "
        f"{decimal(best['gap_low'])} to {decimal(best['gap_high'])}."
    )
    names = [row["features"] for row in alone]
    areas = Figure(
        "comparison",
        "How well the label is predicted",
        "Each donor's label is predicted from all other donors. A cell type alone gets as many "
        "components as there are programs." + cut,
        charts.intervals(
            ["All cell types", *names],
            {"AUC": [row["auc"] for row in [together, *alone]]},
            Axis("AUC", decimal, (1,), (0.5, "chance")),
        ),
    )
    lows, highs = ([row[key] for row in alone] for key in ("gap_low", "gap_high"))
    gaps = Figure(
        "comparison_gap",
        "What all cell types gain over each alone",
        "Lines are 95% intervals. One that crosses the dashed line is no evidence of a gain.",
        charts.intervals(
            names,
            {"Gain": [row["gap"] for row in alone]},
            Axis("Gain in AUC", decimal, mark=(0, "no gain")),
            bounds={"Gain": (lows, highs)},
        ),
    )
    return Section("Multicellular against single cell types", [guide, areas, gaps])
