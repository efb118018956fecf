"""What holds for the reports of every analysis, on real runs."""

import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

import unpooled
from tests.report.studies import ANALYSES, BULK, TAG, WITH_SAMPLES, Page, run
from unpooled import settings
from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.federation import Kind, Rules
from unpooled.report import render

FIGURES = {
    "pseudobulk": ("", "donors cells"),
    "correct": (
        "variance variance_by_source features",
        "before_by_batch after_by_batch before_by_biology after_by_biology distances",
    ),
    "programs": (
        "scree cell_types association_state association_age comparison comparison_gap "
        "loadings_program_1 loadings_program_2 enrichment_program_1",
        "scores score_plane",
    ),
    "project": ("", "scores score_plane coverage"),
    "cluster": ("by_label by_site centroids", "distances"),
    "classify": ("confusion by_site importance", "probabilities"),
    "predict": ("predictions", "probabilities"),
    "audit": ("risk_opened risk_closed risk_published risk_control tradeoff_risk tradeoff_use", ""),
}
each_analysis = pytest.mark.parametrize("analysis", ANALYSES)


def pages(analysis):
    record = run(analysis).record
    return Page(render(record)), Page(render(record, record.sites[-1]))


def test_every_analysis_is_covered():
    assert set(ANALYSES) == set(settings.ANALYSES)


@each_analysis
def test_notebooks_get_the_plots_of_the_reports(analysis):
    result = run(analysis)
    site = result.record.sites[0]
    found = {None: result.plots(), site: result.sites[site].plots()}
    for (whose, plots), expected in zip(found.items(), FIGURES[analysis], strict=True):
        assert [name.removesuffix(TAG) for name in plots] == expected.split()
        html = render(result.record, whose)
        for figure in plots.values():
            assert figure._repr_svg_() in html
            assert figure._repr_svg_() in figure._repr_html_()
            assert ElementTree.fromstring(figure.svg)[0].text == figure.title


@each_analysis
def test_the_finding_opens_and_the_methods_close(analysis):
    common = run(analysis).record.common
    for page in pages(analysis):
        closing = ["What was withheld", "What was opened", "Settings and versions", "Methods for"]
        places = [page.text.index(common.finding), *map(page.text.rindex, closing)]
        assert places == sorted(places)
        assert f"unpooled {unpooled.__version__}" in page.pieces[-2]
        assert all(sentence in page.text for sentence in common.withheld)
        assert all(sentence.split("`")[0] in page.text for sentence in common.cautions)
        assert not re.search(r"\bnan\b|\binf\b|\bNone\.|\{", page.text)


@each_analysis
def test_names_like_html_tags_stay_text_and_nothing_is_fetched(analysis):
    shared, own = pages(analysis)
    assert TAG in own.text or analysis not in WITH_SAMPLES
    for page in shared, own:
        assert not page.elements & {"img", "script", "iframe", "image", "use"}
        assert not {name for name, _ in page.attributes} & {"src", "onerror"}
        links = [value for name, value in page.attributes if name == "href"]
        assert all(link.startswith(("#", "data:")) for link in links)


@pytest.mark.parametrize("analysis", WITH_SAMPLES)
def test_a_sample_is_named_at_its_own_site_only(analysis):
    record = run(analysis).record
    shared, own = (set(re.findall(r"(?:sample|donor)_\d+", page.text)) for page in pages(analysis))
    local = record.outputs[record.sites[-1]].local
    first = next(local[f] for f in ("samples.tsv", "clusters.tsv", "predictions.tsv") if f in local)
    ids = " ".join(next(iter(first.columns.values())))
    assert not shared
    assert own
    assert own == set(re.findall(r"(?:sample|donor)_\d+", ids))


def as_seen_by(record, site):
    output = record.outputs[site]
    return replace(
        record, common=output, outputs={site: output}, ledgers={site: record.ledgers[site]}
    )


@pytest.mark.parametrize("analysis", ["correct", "programs", "cluster", "classify"])
def test_every_member_gets_the_same_shared_report(analysis):
    record = run(analysis).record
    reports = {render(as_seen_by(record, site)) for site in record.sites}
    assert len(reports) == 1


@pytest.mark.parametrize("analysis", ["correct", "programs", "cluster", "classify"])
def test_reports_tell_all_that_the_ledger_holds(analysis):
    record = run(analysis).record
    shared, own = pages(analysis)
    ledger = record.ledgers[record.sites[-1]]
    assert all(entry.meaning.split("`")[0] in own.text for entry in ledger)
    assert all(entry.meaning in shared.text for entry in ledger if entry.kind is Kind.MEASUREMENTS)
    assert f"{len(ledger):,} items left this site" in own.text


def test_notes_stay_in_their_site_s_report():
    record = run("correct").record
    first, second, _ = record.sites
    output = replace(record.outputs[first], notes=("A private note.",))
    record = replace(record, common=output, outputs={**record.outputs, first: output})
    told = ["A private note." in render(record, site) for site in (first, second, None)]
    assert told == [True, False, False]


def test_a_trusted_relay_is_stated():
    record = run("correct").record
    assert "relay" not in render(record)
    assert "trusted the platform's relay" in Page(render(replace(record, trusted_relay=True))).text


def test_the_rules_are_those_that_the_members_agreed_on():
    text = Page(render(replace(run("programs").record, rules=Rules(7, 0.25)))).text
    assert "fewer than 7 samples" in text
    assert "leverage above 0.25" in text


def test_a_file_is_named_without_its_folder():
    assert "sets.gmt" in pages("programs")[0].pieces


def test_a_pooled_run_claims_no_federation():
    text = Page(render(unpooled.correct(BULK.pooled, batch="batch").record)).text
    assert "Nothing was sent anywhere" in text
    assert "secure aggregation" not in text
    assert "Disclosure rules" not in text


def test_a_fault_in_a_plot_does_not_cost_the_results():
    record = run("correct").record
    broken = replace(record, common=replace(record.common, summary={}))
    with pytest.warns(UserWarning, match="plots could not be drawn"):
        text = Page(render(broken)).text
    assert record.common.finding in text
    assert "The result files are complete" in text


@pytest.mark.parametrize(
    "analyse",
    [
        lambda: unpooled.correct(simulate_bulk(18, 50_000).sites, keep="condition"),
        lambda: unpooled.programs(
            simulate_cohort(15, 2, 50_000, counts=False).pooled, normalize="none", genes="all"
        ),
    ],
    ids=["correct", "programs"],
)
def test_a_report_on_50_000_features_stays_under_5_mb(analyse):
    record = analyse().record
    assert len(render(record, record.sites[0]).encode()) < 5e6
