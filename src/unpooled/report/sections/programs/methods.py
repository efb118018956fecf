"""The methods paragraph of `programs`."""

from typing import cast

from unpooled.record import Record
from unpooled.report.sections.rules import rules_of
from unpooled.report.wording import counted, in_words, plain, prose
from unpooled.settings.programs import Programs

_LOGS = "and transformed as ln(1 + counts per 10,000)."
_NORMALIZE = {
    "tmm": f"Counts were normalised by TMM against each cell type's mean profile {_LOGS}",
    "cpm": f"Counts were normalised by library size {_LOGS}",
    "none": "Values were not normalised.",
}
_SCALE = {
    "dispersion": ", and scaled to a variance equal to its over-dispersion",
    "unit": ", and scaled to unit variance",
    "none": "",
}
_ROTATION = {
    "varimax": ", rotated by varimax",
    "hybrid": ", rotated by independent components of the gene factors and varimax of the core",
    "none": "",
}


def methods(record: Record) -> str:
    """What was done, as the settings and the summary have it."""
    settings, summary = cast(Programs, record.settings), record.common.summary
    limit = rules_of(record).max_leverage
    return prose(
        f"Pseudobulk profiles of {counted(summary['donors'], 'donor')} in "
        f"{counted(len(summary['cell_types']), 'cell type')} were analysed, leaving out those "
        f"known to have fewer than {counted(settings.min_cells, 'cell')}.",
        settings.layout == "vertical" and "Sites held different cell types of the same donors.",
        "Genes and cell types that too few donors had were left out.",
        _NORMALIZE[settings.normalize],
        settings.correct and _correction(settings),
        settings.genes != "all"
        and f"The {settings.genes:,} most over-dispersed genes of each "
        "cell type were selected, and their union was used.",
        f"Each of the {summary['columns']:,} pairs of cell type and gene was centred on its mean "
        f"over all donors{_SCALE[settings.scale]}; a donor's missing cell types were set to that "
        "mean.",
        settings.local_rank and f"Each site's data were first cut to rank {settings.local_rank}.",
        f"Programs were the leading right singular vectors (rank {summary['rank']}) of the donor "
        f"by (cell type, gene) matrix{_ROTATION[settings.rotation]}.",
        limit < 1
        and f"Donors were down-weighted where needed to leave no leverage above {plain(limit)}.",
        len(record.sites) > 1
        and "The decomposition was computed on secret shares by three members.",
        settings.gene_rank
        and f"A Tucker form was derived with {summary['gene_rank']} gene factors.",
        *_tests(record, settings),
    )


def _correction(settings: Programs) -> str:
    kept = f", preserving the effect of {in_words(settings.keep)}" * bool(settings.keep)
    between = f"batches ({settings.batch})" if settings.batch else "sites"
    return f"Differences between {between} were removed with a linear model{kept}."


def _tests(record: Record, settings: Programs) -> list[object]:
    rows = record.common.summary.get("associations", [])
    by_test = {
        test: in_words(dict.fromkeys(row["column"] for row in rows if row["test"] == test))
        for test in ("F", "rank")
    }
    adjusted = f", adjusting for {in_words(settings.adjust)}" * bool(settings.adjust)
    enriched = "enrichment.tsv" in record.common.shared
    return [
        by_test["F"]
        and f"Scores were tested against {by_test['F']} by linear regression (F test){adjusted}.",
        by_test["rank"]
        and f"Scores were tested against {by_test['rank']} by an unadjusted "
        "Mann-Whitney test on binned scores.",
        "comparison" in record.common.summary
        and f"Prediction of {settings.label} from the "
        "programs and from each single cell type was compared by leave-one-donor-out AUC, with "
        "DeLong's intervals.",
        enriched
        and "Gene sets were tested in each program and cell type by a Mann-Whitney test "
        "of their loadings.",
        (rows or enriched) and "False discovery rates are Benjamini and Hochberg's.",
    ]
