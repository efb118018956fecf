"""Put a fit and its tests into words and files."""

from typing import Any

import numpy as np

from unpooled.analyses.programs import tables
from unpooled.analyses.programs.description import Description
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.model_file import model_document
from unpooled.analyses.programs.relations import Relations
from unpooled.arrays import Matrix
from unpooled.data.artifacts import Artifact, Frame, Output
from unpooled.data.table import Table
from unpooled.errors import listing
from unpooled.settings.programs import Programs

Record = dict[str, Any]

SIGNIFICANT = 0.05
_MOSTLY = 0.5
_SINGLE_CELL_TYPE = 0.8  # of a program's squared loadings
_NORMAL_95 = 1.959964


def make_output(
    fit: Fit, described: Description, relations: Relations, settings: Programs, *, annotated: bool
) -> Output:
    """One site's output."""
    model, cohort = fit.model, fit.cohort
    programs = _programs(fit, described, relations)
    cell_types = tables.cell_types_frame(fit)
    shared: dict[str, Artifact] = {
        "loadings.tsv": tables.loadings_frame(model),
        "signature.tsv": tables.signature_frame(model, described.signs),
        "programs.tsv": tables.from_rows(programs),
        "variance.tsv": Frame(
            {"cell_type": model.cell_types}
            | tables.by_column(model.programs, described.explained_by_cell_type)
        ),
        "cell_types.tsv": cell_types,
        "model.json": model_document(model, described.signs, corrected=settings.correct),
    }
    summary = {
        "donors": int(cohort.donors.samples),
        "cell_types": model.cell_types,
        "columns": len(model.loadings),
        "rank": len(programs),
        "suggested_rank": described.suggested_rank,
        "explained": float(described.explained.sum()),
        "solver_passes": fit.decomposition.passes,
        "programs": programs,
    }
    _add_extras(shared, summary, fit, described, relations)
    if settings.anndata:
        shared["loadings.h5ad"] = tables.loadings_anndata(model)

    scores = Table(fit.scores, model.programs, fit.donors)
    local = tables.score_files(scores, annotated=annotated or settings.anndata)
    if relations.own_associations:
        local["associations.tsv"] = tables.associations_frame(relations.own_associations)
    return Output(
        finding=_finding(summary, relations, settings),
        summary=summary,
        shared=shared,
        cautions=(*fit.cautions, *_cautions(summary, described, settings), *relations.cautions),
        withheld=(*_withheld(fit, cell_types, programs, settings), *relations.withheld),
        local=local,
        notes=(*cohort.blocks.notes, *relations.notes),
        onward=scores,
    )


def _programs(fit: Fit, described: Description, relations: Relations) -> list[Record]:
    weights = described.weight_by_cell_type
    return [
        {
            "program": program,
            "explained": float(described.explained[k]),
            "main_cell_type": fit.model.cell_types[weights[:, k].argmax()],
            "main_cell_type_weight": float(weights[:, k].max()),
            "multicellular": bool(weights[:, k].max() < _SINGLE_CELL_TYPE),
            "signature_genes": int(np.count_nonzero(described.signs[:, k])),
            **{f"{name}_share": float(share[k]) for name, share in relations.shares.items()},
        }
        for k, program in enumerate(fit.model.programs)
    ]


def _add_extras(
    shared: dict[str, Artifact],
    summary: Record,
    fit: Fit,
    described: Description,
    relations: Relations,
) -> None:
    """What only some settings give."""
    if relations.associations:
        shared["associations.tsv"] = tables.associations_frame(relations.associations)
        summary["associations"] = relations.associations
    if relations.comparison is not None:
        rows = _comparison(relations.comparison, fit.model.cell_types)
        shared["comparison.tsv"] = tables.from_rows(rows)
        if len(rows) > 1:
            best = max(rows[1:], key=lambda row: row["auc"])
            summary["comparison"] = {
                "auc": rows[0]["auc"],
                "best_cell_type": best["features"],
                "best_auc": best["auc"],
                **{name: best[name] for name in ("gap", "gap_low", "gap_high")},
            }
    if described.tucker:
        shared |= tables.tucker_files(fit.model, described.tucker)
        summary["gene_rank"] = described.tucker["core"].shape[2]
        summary["tucker_kept"] = described.tucker["kept"]
    if described.enrichment:
        shared["enrichment.tsv"] = Frame(described.enrichment, keys=3)
        summary["enriched"] = int(np.sum(described.enrichment["fdr"] < SIGNIFICANT))


def _comparison(rows: Matrix, cell_types: list[str]) -> list[Record]:
    """Each gap is the programs' AUC less the row's, with its 95% interval."""
    return [
        {
            "features": name,
            "auc": area,
            "gap": (gap := float(rows[0, 0]) - area),
            "gap_low": gap - _NORMAL_95 * error,
            "gap_high": gap + _NORMAL_95 * error,
        }
        for name, (area, error, made) in zip(
            ["all cell types", *cell_types], rows.tolist(), strict=True
        )
        if made
    ]


def _finding(summary: Record, relations: Relations, settings: Programs) -> str:
    rank, cell_types = summary["rank"], len(summary["cell_types"])
    finding = (
        f"{rank} program{'s explain' if rank > 1 else ' explains'} {summary['explained']:.0%} of "
        f"the variance among {summary['donors']:,} donors in {cell_types} cell "
        f"type{'s' * (cell_types > 1)}."
    )
    rows = [row for row in relations.associations if row["column"] == settings.label]
    if not rows:
        return finding
    best = min(rows, key=lambda row: row["p"])
    if best["fdr"] >= SIGNIFICANT:
        return f"{finding} None is significantly associated with {settings.label}."
    size = f"AUC {best['auc']:.2f}" if best["auc"] else f"R squared {best['r_squared']:.2f}"
    if settings.adjust and best["test"] == "rank":
        size += ", unadjusted"
    return f"{finding} {best['program']} follows {settings.label} ({size}, FDR {best['fdr']:.1g})."


def _cautions(summary: Record, described: Description, settings: Programs) -> list[str]:
    cautions = []
    if not described.suggested_rank:
        cautions.append("No program is clearly stronger than noise, so they may mean nothing.")
    for name, plural in (("site", "sites"), ("batch", "batches")):
        following = [
            p["program"] for p in summary["programs"] if p.get(f"{name}_share", 0) > _MOSTLY
        ]
        if following:
            cautions.append(
                f"Most of the variance of {', '.join(following)} lies between {plural}. Unless "
                "their patients differ too, it is technical, and --correct removes it."
            )
    if settings.local_rank:
        cautions.append("With a local rank, the programs only approximate the pooled ones.")
    if described.enrichment is not None and not len(described.enrichment["p"]):
        cautions.append(
            "No gene set has enough of the programs' genes to be tested. Check that the file "
            "uses the same kind of gene ids as the data."
        )
    return [
        *cautions,
        "loadings.tsv and model.json are for the consortium: with someone's expression profile, "
        "they can show whether that person took part. Publish signature.tsv instead.",
    ]


def _withheld(fit: Fit, cell_types: Frame, programs: list[Record], settings: Programs) -> list[str]:
    by_reason: dict[str, list[str]] = {}
    for name, reason in zip(fit.cohort.offered, cell_types.columns["reason"], strict=True):
        if reason:
            by_reason.setdefault(reason, []).append(name)
    sentences = [
        f"Cell types left out ({reason}): {listing(names)}. See cell_types.tsv."
        for reason, names in by_reason.items()
    ]
    sentences += fit.withheld
    if settings.untestable:
        sentences.append(
            f"There is no test of {listing(settings.untestable)}: a column in --keep shapes the "
            "programs, and would seem significant by that alone. Test it in a run without --keep."
        )
    if unsigned := [each["program"] for each in programs if not each["signature_genes"]]:
        sentences.append(
            f"There is no signature for {', '.join(unsigned)}: no genes stand out far enough to "
            "be printed without pointing to a donor."
        )
    return sentences
