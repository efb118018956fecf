"""The report of `programs`."""

from collections.abc import Mapping
from typing import Any, cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.federation.rules import DONORS_PER_PROGRAM, OUTSIDERS_PER_PROGRAM
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of, rows_of
from unpooled.report.sections.programs.genes import enrichment, loadings
from unpooled.report.sections.programs.methods import methods
from unpooled.report.sections.programs.relations import association_blocks, comparison
from unpooled.report.sections.programs.scores import MOST_PROGRAMS, first_programs, score_figures
from unpooled.report.sections.rules import common_rules, rules_of
from unpooled.report.wording import percent, plain, whole
from unpooled.settings.programs import Programs


def shared(record: Record) -> Account:
    summary, files = record.common.summary, record.common.shared
    numbers = [
        (whole(summary["donors"]), "donors"),
        (
            whole(len(summary["cell_types"])),
            "cell types" if len(summary["cell_types"]) > 1 else "cell type",
        ),
        (whole(summary["rank"]), "programs" if summary["rank"] > 1 else "program"),
        (percent(summary["explained"]), "of the variance explained"),
    ]
    sections = [_overview(record)]
    if "associations" in summary:
        sections.append(
            Section("What the programs follow", association_blocks(summary["associations"]))
        )
    if "comparison" in summary:
        sections.append(comparison(record))
    sections.append(loadings(record))
    if "enrichment.tsv" in files:
        sections.append(enrichment(record))
    return Account(
        "Multicellular programs", numbers, sections, methods(record), rules(record), remarks(record)
    )


def rules(record: Record) -> list[str]:
    """The disclosure rules that a fit of programs keeps."""
    limit = rules_of(record).max_leverage
    outside = f", and {OUTSIDERS_PER_PROGRAM} outside the largest site"
    outside *= len(record.sites) > 1 and not _vertical(record)
    return [
        *common_rules(record, vertical=_vertical(record)),
        f"There are at least {DONORS_PER_PROGRAM} donors for each program{outside}.",
        f"No donor's leverage, its weight in the programs from 0 to 1, is above {plain(limit)}."
        if limit < 1
        else "The limit on one donor's weight in the programs was lifted.",
    ]


def remarks(record: Record) -> list[str]:
    """What the sealed solver lets some members learn."""
    solver = (
        "Three members solve for the programs on random shares, and learn the size of each site's "
        "matrix. One of them learns the strength of every possible program, but not who "
        "contributes to it. Any two of them together could recover the data."
    )
    vertical = [
        "Donors are matched under encryption. All sites learn the pseudonyms that they all hold, "
        "and the first site learns which of its own each other site holds.",
        "Since the sites hold the same donors, every site learns all those donors' scores.",
    ]
    return [solver, *vertical * _vertical(record)]


def _vertical(record: Record) -> bool:
    return cast(Programs, record.settings).layout == "vertical"


def _overview(record: Record) -> Section:
    summary = record.common.summary
    guide = (
        "A program is a set of genes that rise and fall together across donors, often in several "
        "cell types at once. Each donor has a score for each program, which only its site gets."
    )
    scree = Figure(
        "scree",
        "Variance explained by each program",
        _above_noise(summary["suggested_rank"], summary["rank"]),
        charts.line(
            [program["explained"] for program in summary["programs"]],
            "Program",
            Axis("Share of all variance", percent, (0,)),
        ),
    )
    cell_types, *shares = columns_of(record.common.shared, "variance.tsv").values()
    shown = np.transpose(shares[:MOST_PROGRAMS])
    where = Figure(
        "cell_types",
        "Where each program acts",
        "The share of each cell type's variance that a program explains. A multicellular program "
        "shades several cell types in its column." + first_programs(len(shares)),
        charts.heat_map(
            shown,
            cell_types,
            [str(number + 1) for number in range(shown.shape[1])],
            "Variance explained",
            write=percent,
            titles=("", "Program"),
        ),
    )
    return Section("The programs", [guide, scree, where, _table(summary)])


def _above_noise(strong: int, rank: int) -> str:
    if strong == rank:
        return "Every program is stronger than noise, so there may be more."
    if not strong:
        return "None is clearly stronger than noise would be. Read the programs with care."
    return f"Stronger than noise would be: about {strong} of the {rank}. Read the rest with care."


def _table(summary: Mapping[str, Any]) -> Listing:
    programs = summary["programs"]
    titles = {"site_share": "Variance between sites", "batch_share": "Variance between batches"}
    shares = {key: title for key, title in titles.items() if key in programs[0]}
    columns = "Program", "Acts in", "Variance explained", *shares.values(), "Genes in signature"
    rows = [
        (
            each["program"],
            ("several cell types, most in " if each["multicellular"] else "mainly ")
            + each["main_cell_type"],
            percent(each["explained"]),
            *(f"about {percent(each[key])}" for key in shares),
            whole(each["signature_genes"]),
        )
        for each in programs
    ]
    return Listing(columns, rows, columns[2:])


def own(record: Record, output: Output) -> list[Section]:
    settings = cast(Programs, record.settings)
    grouping = next(iter(settings.named_columns), None)
    sections = [Section("Your donors", score_figures(output, grouping))]
    if "associations.tsv" in output.local:
        blocks = association_blocks(rows_of(output.local, "associations.tsv"))
        sections.append(Section("What the programs follow among your own columns", blocks))
    return sections
