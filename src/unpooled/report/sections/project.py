"""The report of `project`."""

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.sections.programs.scores import MOST_PROGRAMS, score_figures
from unpooled.report.wording import counted, percent, whole

_HOW = {
    "loadings": "by projecting their profiles, standardised as in the fit, onto the loadings",
    "signature": "as the mean of sign times standardised expression over each signature's genes",
}


def shared(record: Record) -> Account:
    summary = record.common.summary
    rows = [(site, whole(donors)) for site, donors in summary["donors"].items()]
    methods = (
        f"{counted(sum(summary['donors'].values()), 'donor')} got scores on "
        f"{counted(len(summary['programs']), 'saved program')}, {_HOW[summary['scored_with']]}."
    )
    guide = "The scores are in each site's own report and in its scores.tsv."
    section = Section(
        "Donors at each site", [guide, Listing(("Site", "Donors"), rows, ("Donors",))]
    )
    return Account("Scores of new donors", (), [section], methods)


def own(record: Record, output: Output) -> list[Section]:
    coverage = columns_of(output.local, "coverage.tsv")
    programs = list(coverage)[1 : 1 + MOST_PROGRAMS]
    shares = np.column_stack([coverage[program] for program in programs])
    figures = score_figures(output, None)
    if shares.min() < 1:
        caption = (
            "Cell types and genes that a donor lacks count as average, which pulls its score "
            "towards 0. Trust scores on the left less."
        )
        axis = Axis("Share of the program's weight", percent, (0, 1))
        drawing = charts.strips(programs, shares, coverage["donor"], None, axis)
        figures.append(
            Figure("coverage", "How much of each program was measured", caption, drawing)
        )
    return [Section("Your donors", figures)]
