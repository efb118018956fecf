"""Reports say what the data and the settings say."""

from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest

import unpooled
from tests.report.studies import BULK, COHORT, LABEL, Page, run, tagged
from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.report import render


def words(figure):
    """A figure's labels in full, in the order in which they are drawn."""
    texts = ElementTree.fromstring(figure.svg).iterfind("{*}text")
    return [text.findtext("{*}title") or text.text for text in texts]


def methods(result):
    return Page(render(result.record)).pieces[-2]


@pytest.mark.parametrize(
    ("option", "phrase"),
    [
        ({"keep": "condition,sex"}, "effect of condition and sex was preserved"),
        ({"remove": "age"}, "effect of age was removed"),
        ({"batch": "batch"}, "6 batches, within sites"),
        ({"level": "mean"}, "mean of their levels"),
        ({"log2": True, "check_scale": False}, "log2(x + 1)"),
    ],
)
def test_methods_of_correct_follow_the_settings(option, phrase):
    assert phrase in methods(unpooled.correct(BULK.sites, **option))
    assert phrase not in methods(unpooled.correct(BULK.sites))


@pytest.mark.parametrize(
    ("option", "said", "unsaid"),
    [
        ({}, "TMM", "F test"),
        ({"normalize": "cpm"}, "library size", "TMM"),
        ({"genes": "all", "scale": "unit"}, "unit variance", "over-dispers"),
        ({"rotation": "none", "rank": 1}, "(rank 1)", "varimax"),
        ({"max_leverage": 1}, "60 donors", "leverage"),
        ({"label": "disease", "adjust": "age"}, "adjusting for age", "DeLong"),
        ({"gene_rank": 4}, "4 gene factors", "secret shares"),
    ],
)
def test_methods_of_programs_follow_the_settings(option, said, unsaid):
    written = methods(unpooled.programs(COHORT.pooled, **{"rank": 2, **option}))
    assert said in written
    assert unsaid not in written


def test_the_heat_map_shows_the_planted_genes():
    planted = np.array(tagged(COHORT.pooled).features)[COHORT.loadings[:, :, 0].any(axis=0)]
    shown = {
        word for word in words(run("programs").plots()["loadings_program_1"]) if "gene_" in word
    }
    assert len(shown) == 20
    assert shown <= set(planted)


def test_only_the_planted_association_is_starred():
    plots = run("programs").plots()
    starred = [word for word in words(plots[f"association_{LABEL}"]) if word.endswith("*")]
    assert starred == ["program_1 *"]


def test_loadings_are_marked_as_for_the_consortium():
    text = Page(render(run("programs").record)).text
    assert "Loadings are for the consortium" in text
    assert "For publication, use signature.tsv" in text


def test_a_vertical_run_says_that_scores_are_known_to_all():
    result = unpooled.programs(COHORT.panels(3), layout="vertical", rank=2, label="disease")
    text = Page(render(result.record, "panel_1")).text
    assert "every site learns all those donors' scores" in text
    assert "contributing sites" not in text


def test_a_hundred_cell_types_are_cut_to_the_strongest():
    plots = unpooled.programs(simulate_cohort(20, 100, 30).pooled, rank=1).plots()
    shown = {name: {w for w in words(plots[name]) if "type_" in w} for name in plots}
    assert len(shown["cell_types"]) == 100
    assert len(shown["loadings_program_1"]) == 10


def test_the_confusion_matrix_has_true_classes_in_rows():
    noise = simulate_bulk(60, 20, affected=0, case_fractions=0.3)
    result = unpooled.classify(noise.sites, label="condition", trees=5)
    rows = [row for site in result.sites.values() for row in site.predictions.itertuples()]
    classes = "case", "control"
    counts = [sum((r.label, r.predicted) == (a, b) for r in rows) for a in classes for b in classes]
    assert counts[1] != counts[2]
    assert [int(word) for word in words(result.plots()["confusion"]) if word.isdigit()][
        :4
    ] == counts

    site = result.sites["lab_1"]
    wrong = site.predictions.query("label != predicted").index
    assert f"differ from the label for {len(wrong)} samples" in render(result.record, site.name)


def test_ages_are_shown_as_three_ranges():
    plots = unpooled.correct(BULK.sites, keep="age").sites["lab_1"].plots()
    ages = BULK.sites["lab_1"].samples.numbers("age")
    ranges = [word.split(" to ") for word in words(plots["after_by_biology"]) if " to " in word]
    assert len(ranges) == 3
    assert [float(ranges[0][0]), float(ranges[2][1])] == [ages.min(), ages.max()]


def test_many_clusters_become_a_table():
    result = unpooled.cluster(simulate_bulk(200, 10).pooled, k=8)
    assert set(map(str, result.summary["sizes"])) <= set(words(result.plots()["by_site"]))


def test_the_audit_shows_each_release_s_strongest_attack():
    result = run("audit")
    opened = result.record.common.shared["audit.tsv"].columns
    areas = [
        auc
        for name, auc in zip(opened["release"], opened["auc"], strict=True)
        if name == "loadings"
    ]
    shown = words(result.plots()["risk_opened"])
    names = list(dict.fromkeys(word.split(":")[0] for word in shown if ":" in word))
    assert len(set(areas)) > 1
    assert shown[-len(names) :][names.index("loadings")] == f"{max(areas):.2f}"


def test_symbols_stand_in_for_ensembl_ids():
    symbols = COHORT.pooled.features
    ids = [f"ENSG{number:011}" for number in range(len(symbols))]
    table = replace(COHORT.pooled, features=ids, aliases={"symbol": symbols})
    shown = words(unpooled.programs(table, rank=1).plots()["loadings_program_1"])
    assert len(set(shown) & set(symbols)) == 20
