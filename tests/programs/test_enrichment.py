from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import mannwhitneyu

import unpooled
from tests.programs.cohorts import cohort
from unpooled.data.gene_sets import read_gene_sets
from unpooled.errors import InputError

COHORT = cohort(programs=1, genes=200)
GENES = np.array(COHORT.pooled.features)
SETS = {
    "planted": list(GENES[COHORT.loadings[1, :, 0] > 0]),
    "random": [*GENES[::9], "unknown"],
    "tiny": list(GENES[:3]),
}


def gmt(path, sets):
    path.write_text(
        "".join("\t".join([name, "about", *genes]) + "\n" for name, genes in sets.items())
    )
    return path


def test_p_values_equal_scipy_and_the_planted_set_comes_first(tmp_path):
    result = unpooled.programs(COHORT.sites, rank=2, gene_sets=gmt(tmp_path / "sets.gmt", SETS))
    assert len(result.enrichment) == 2 * 3 * 2
    assert result.enrichment.index[0] == ("program_1", "type_2", "planted")
    assert result.summary["enriched"] == sum(result.enrichment.fdr < 0.05) > 0
    for (program, cell_type, name), row in result.enrichment.iterrows():
        loadings = result.loadings[program][cell_type]
        inside = loadings.index.isin(SETS[name])
        test = mannwhitneyu(loadings[inside], loadings[~inside], use_continuity=False)
        assert (row.p, row.genes) == (pytest.approx(test.pvalue), inside.sum())
        assert (row.score > 0) == (test.statistic > inside.sum() * (~inside).sum() / 2)


def test_sets_find_genes_by_their_other_ids(tmp_path):
    symbols = {name: [f"SYMBOL_{gene}" for gene in genes] for name, genes in SETS.items()}
    path = gmt(tmp_path / "sets.gmt", symbols)
    table = replace(COHORT.pooled, aliases={"symbol": [f"Symbol_{gene}" for gene in GENES]})
    assert unpooled.programs(table, rank=1, gene_sets=path).enrichment.index[0][2] == "planted"
    cautions = unpooled.programs(COHORT.pooled, rank=1, gene_sets=path).summary["cautions"]
    assert any("same kind of gene ids" in caution for caution in cautions)


def test_a_file_from_a_spreadsheet_reads_alike(tmp_path):
    path = tmp_path / "sets.gmt"
    path.write_text(
        '"a, b"\t\tX \tY,1.0\t\t\r\n\t\t\r\nc\tabout\tZ\r\n', encoding="utf-16", newline=""
    )
    assert read_gene_sets(path) == {"a, b": ["X", "Y"], "c": ["Z"]}


@pytest.mark.parametrize(("text", "message"), [("a,b,c\n", "line 1"), ("", "lists no genes")])
def test_other_files_are_refused(tmp_path, text, message):
    (tmp_path / "sets.gmt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_gene_sets(tmp_path / "sets.gmt")
