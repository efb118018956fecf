"""Donors' scores, for a site's own report."""

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of, sheet_column

MOST_PROGRAMS = 20


def first_programs(rank: int) -> str:
    """What a caption adds if some programs are not shown."""
    return f" Only the first {MOST_PROGRAMS} programs are shown." * (rank > MOST_PROGRAMS)


def score_figures(output: Output, grouping: str | None) -> list[Figure]:
    """Scores program by program and in a plane, marked by the column `grouping` if there is one."""
    columns = columns_of(output.local, "scores.tsv")
    donors, programs = columns["donor"], list(columns)[1 : 1 + MOST_PROGRAMS]
    scores = np.column_stack([columns[program] for program in programs])
    groups = sheet_column(output, grouping) if grouping else None
    by = f", by {grouping}" if groups else ""
    figures = [
        Figure(
            "scores",
            f"Scores{by}",
            "Each point is one of your donors, and 0 is the average. A high score means that the "
            "program's genes with positive loadings are up in that donor. scores.tsv has them all."
            + first_programs(len(columns) - 1),
            charts.strips(programs, scores, donors, groups, Axis("Score", mark=(0, ""))),
        )
    ]
    if len(programs) > 1:
        across, up = (Axis(program, mark=(0, "")) for program in programs[:2])
        plane = charts.scatter(scores[:, 0], scores[:, 1], donors, groups, (across, up))
        caption = "Donors who lie close together are alike in these two programs."
        figures.append(Figure("score_plane", f"The first two programs{by}", caption, plane))
    return figures
