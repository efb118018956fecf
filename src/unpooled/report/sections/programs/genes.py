"""The genes and gene sets of each program."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np

from unpooled.arrays import Integers, Matrix
from unpooled.data.artifacts import Document
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.charts.canvas import BLUE, RED
from unpooled.report.content import Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.sections.programs.relations import SIGNIFICANT
from unpooled.report.sections.programs.scores import MOST_PROGRAMS, first_programs
from unpooled.report.wording import counted, decimal, percent, plain, prose

_GENES, _CELL_TYPES, _SETS = 20, 10, 8
_ENSEMBL = re.compile(r"ENS[A-Z]*G\d+")
_AUDIENCE = (
    "Loadings are for the consortium, and so are these heat maps: with a person's expression "
    "profile, loadings can show whether that person took part. For publication, use "
    "signature.tsv, which lists only genes and their signs."
)


def loadings(record: Record) -> Section:
    """A heat map of each program's strongest genes in its strongest cell types."""
    programs = record.common.summary["programs"]
    columns = columns_of(record.common.shared, "loadings.tsv")
    cell_types, cell_type_of = _coded(columns["cell_type"])
    genes, gene_of = _coded(columns["gene"])
    figures = []
    for program in programs[:MOST_PROGRAMS]:
        name = program["program"]
        values = np.full((len(genes), len(cell_types)), np.nan)
        values[gene_of, cell_type_of] = columns[name]
        rows, shown = _strongest(values)
        drawing = charts.heat_map(
            values[np.ix_(rows, shown)],
            [_readable(genes[row], record) for row in rows],
            [cell_types[column] for column in shown],
            "Loading",
            write=decimal,
            signed=True,
            gap="not used in this cell type",
        )
        title = f"{name}: {percent(program['explained'])} of the variance"
        figures.append(Figure(f"loadings_{name}", title, "", drawing))
    among = f", in its {_CELL_TYPES} strongest cell types" * (len(cell_types) > _CELL_TYPES)
    guide = prose(
        f"Each heat map shows up to {_GENES} genes that weigh most in a program{among}.",
        "Red genes (+) are up in donors with a high score, and blue ones (\N{MINUS SIGN}) down.",
        "loadings.tsv has them all." + first_programs(len(programs)),
    )
    return Section("The genes of each program", [guide, _AUDIENCE, *figures])


def _coded(names: Sequence[str]) -> tuple[list[str], Integers]:
    places = {name: place for place, name in enumerate(dict.fromkeys(names))}
    return list(places), np.fromiter(map(places.__getitem__, names), np.int64, len(names))


def _strongest(values: Matrix) -> tuple[Integers, Integers]:
    """The rows and columns to show. Genes that peak alike, in sign and cell type, go together."""
    values = np.nan_to_num(values)
    columns = np.sort(np.argsort(-np.square(values).sum(axis=0), kind="stable")[:_CELL_TYPES])
    values = values[:, columns]
    rows = np.argsort(-np.square(values).sum(axis=1), kind="stable")[:_GENES]
    peaks = np.abs(values[rows]).argmax(axis=1)
    return rows[np.lexsort([peaks, values[rows, peaks] < 0])], columns


def _readable(gene: str, record: Record) -> str:
    """A gene's symbol in place of its Ensembl id, if the data gave one."""
    aliases = cast(Document, record.common.shared["model.json"]).content["aliases"]
    return next((n for n in (gene, *aliases.get(gene, ())) if n and not _ENSEMBL.match(n)), gene)


def enrichment(record: Record) -> Section:
    """Each program's most enriched gene sets."""
    columns = columns_of(record.common.shared, "enrichment.tsv")
    found = np.flatnonzero(np.asarray(columns["fdr"]) < SIGNIFICANT).tolist()
    # Rows come by rising p, so the first of a gene set has its strongest cell type.
    best: dict[str, dict[str, int]] = {}
    for row in found:
        best.setdefault(columns["program"][row], {}).setdefault(columns["gene_set"][row], row)
    figures = [
        _gene_sets(name, list(best[name].values())[:_SETS], columns)
        for program in record.common.summary["programs"][:MOST_PROGRAMS]
        if (name := program["program"]) in best
    ]
    guide = prose(
        f"Of {counted(len(columns['fdr']), 'test')} of a gene set in a program and cell type,",
        f"{len(found):,}" if found else "none",
        f"passed a false discovery rate of {SIGNIFICANT:.0%}.",
        found
        and f"Up to {_SETS} sets are shown for a program, each in its strongest cell type. "
        "A bar to the right is a set that is up in donors with a high score.",
        "enrichment.tsv has all tests.",
    )
    return Section("Gene sets", [guide, *figures])


def _gene_sets(program: str, rows: Sequence[int], columns: Mapping[str, Any]) -> Figure:
    scores = [columns["score"][row] for row in rows]
    drawing = charts.bars(
        [f"{columns['gene_set'][row]} in {columns['cell_type'][row]}" for row in rows],
        {"z-score": scores},
        Axis("Enrichment (z-score)", lambda score: plain(round(score, 1))),
        fills=[RED if score > 0 else BLUE for score in scores],
    )
    return Figure(f"enrichment_{program}", f"Gene sets in {program}", "", drawing)
