"""The files of `programs` and `project`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from unpooled.analyses.programs.association import COLUMNS, Row
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.model import Model
from unpooled.analyses.programs.signature import Signs
from unpooled.arrays import Array, Matrix
from unpooled.data.artifacts import Annotated, Artifact, Frame, sheet_frame
from unpooled.data.table import Table


def by_column(names: Sequence[str], values: Matrix) -> dict[str, Array]:
    """A matrix as named columns."""
    return dict(zip(names, np.ascontiguousarray(values.T), strict=True))


def from_rows(rows: Sequence[Mapping[str, Any]], keys: int = 1) -> Frame:
    """A frame from records that have the same fields."""
    return Frame({name: [row[name] for row in rows] for name in rows[0]}, keys)


def score_files(scores: Table, *, annotated: bool) -> dict[str, Artifact]:
    """scores.tsv, and the files that make the folder a site whose features are the programs."""
    sheet = sheet_frame(scores)
    columns = by_column(scores.features, scores.values)
    files: dict[str, Artifact] = {
        "scores.tsv": Frame({"donor": scores.samples.ids, **columns}),
        "data.tsv": scores,
        "samples.tsv": sheet,
    }
    if annotated:
        programs = Frame({"program": scores.features})
        files["data.h5ad"] = Annotated(
            scores.values, sheet, programs, obsm={"X_programs": scores.values}
        )
    return files


def loadings_frame(model: Model) -> Frame:
    """A row for each cell type and gene."""
    cell_types, genes = model.columns
    columns = by_column(model.programs, model.loadings)
    return Frame({"cell_type": cell_types, "gene": genes, **columns}, keys=2)


def loadings_anndata(model: Model) -> Annotated:
    """An observation for each program and cell type, by genes, as decoupler takes contrasts."""
    genes = np.unique(np.concatenate([panel.genes for panel in model.panels]))
    values = np.zeros((len(model.programs), len(model.panels), len(genes)))
    for at, (panel, span) in enumerate(zip(model.panels, model.spans, strict=True)):
        values[:, at, np.searchsorted(genes, panel.genes)] = model.loadings[span].T
    rows = [
        {"name": f"{program}|{cell_type}", "program": program, "cell_type": cell_type}
        for program in model.programs
        for cell_type in model.cell_types
    ]
    names = Frame({"gene": [model.genes[gene] for gene in genes]})
    return Annotated(values.reshape(len(rows), -1), from_rows(rows), names)


def signature_frame(model: Model, signs: Signs) -> Frame:
    """In order of name within a program: the order of strength would tell more than the signs."""
    cell_types, genes = model.columns
    programs, columns = np.nonzero(signs.T)
    return Frame(
        {
            "program": [model.programs[program] for program in programs],
            "cell_type": [cell_types[column] for column in columns],
            "gene": [genes[column] for column in columns],
            "sign": signs[columns, programs].astype(np.int64),
        },
        keys=0,
    )


def cell_types_frame(fit: Fit) -> Frame:
    """Every cell type that any site has, and what became of it."""
    cohort = fit.cohort
    used = {panel.cell_type: len(panel.genes) for panel in fit.model.panels}
    reasons = [
        reason or ("" if name in used else "no gene varies in enough donors")
        for name, reason in zip(cohort.offered, cohort.reasons, strict=True)
    ]
    return Frame(
        {
            "cell_type": cohort.offered,
            "status": ["left out" if reason else "used" for reason in reasons],
            "reason": [reason or None for reason in reasons],
            "donors": cohort.holders.samples,
            "sites": cohort.holders.sites,
            "genes": [used.get(name, 0) for name in cohort.offered],
            "rare_genes": [fit.rare_genes.get(name) for name in cohort.offered],
        }
    )


def associations_frame(rows: Sequence[Row]) -> Frame:
    """A row for each program and column. Numbers that a test does not give are NaN."""
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in COLUMNS}
    for name in ("auc", "effect", "r_squared"):
        columns[name] = np.array(columns[name], np.float64)
    return Frame(columns, keys=2)


def tucker_files(model: Model, tucker: Mapping[str, Any]) -> dict[str, Artifact]:
    """The core, with a row for each program and cell-type factor, and the two sets of factors."""
    core = tucker["core"]
    cell_type_names = [f"cell_type_factor_{n}" for n in range(1, core.shape[1] + 1)]
    gene_names = [f"gene_factor_{n}" for n in range(1, core.shape[2] + 1)]
    core_keys = {
        "program": [program for program in model.programs for _ in cell_type_names],
        "cell_type_factor": cell_type_names * len(core),
    }
    genes = [model.genes[gene] for gene in tucker["genes"]]
    return {
        "core.tsv": Frame(core_keys | by_column(gene_names, core.reshape(-1, core.shape[2])), 2),
        "gene_factors.tsv": Frame({"gene": genes, **by_column(gene_names, tucker["gene_factors"])}),
        "cell_type_factors.tsv": Frame(
            {"cell_type": model.cell_types}
            | by_column(cell_type_names, tucker["cell_type_factors"])
        ),
    }
