"""Small simulated runs of every analysis, and a reader for their reports."""

from dataclasses import replace
from functools import cache
from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import unpooled
from unpooled.data.simulate import deal, simulate_bulk, simulate_cells, simulate_cohort
from unpooled.data.table import Sheet

# Every name that users choose ends in this.
TAG = '<img src=x onerror="alert(1)">&amp;'
LABEL = f"state{TAG}"
_WORDS = ("condition", "disease", "cell_type", "batch", "donor")


def tagged(table):
    """The table with markup in its features, sample ids and levels, and in the label's name."""
    columns = {
        LABEL if name in _WORDS[:2] else name: [entry + TAG * (name in _WORDS) for entry in column]
        for name, column in table.samples.columns.items()
    }
    sheet = Sheet([sample + TAG for sample in table.samples.ids], columns)
    return replace(table, features=[name + TAG for name in table.features], samples=sheet)


def sites_of(table):
    return deal(table, table.samples.text("site"))


BULK = simulate_bulk(72, 60, batches_per_site=2, affected=0.4, effect=2, batch_effect=0.3)
COHORT = simulate_cohort(60, 3, 80, 2, active=0.15, missing=0.05)


def _programs():
    table = tagged(COHORT.pooled)
    raised = np.array(table.features)[COHORT.loadings[0, :, 0] > 0]
    with TemporaryDirectory() as folder:
        sets = Path(folder, "sets.gmt")
        sets.write_text("\t".join([f"planted{TAG}", "", *raised]) + "\n", encoding="utf-8")
        tests = {"label": LABEL, "associate": "age", "compare": True, "gene_sets": sets}
        return unpooled.programs(sites_of(table), rank=2, **tests)


_RUNS = {
    "pseudobulk": lambda: unpooled.pseudobulk(
        simulate_cells(tagged(COHORT.pooled).take(range(12)))
    ),
    "correct": lambda: unpooled.correct(sites_of(tagged(BULK.pooled)), keep=[LABEL], batch="batch"),
    "programs": _programs,
    "project": lambda: unpooled.project(tagged(COHORT.pooled), model=run("programs")),
    "cluster": lambda: unpooled.cluster(run("correct"), k=2, label=LABEL),
    "classify": lambda: unpooled.classify(sites_of(tagged(BULK.pooled)), label=LABEL, trees=10),
    "predict": lambda: unpooled.predict(tagged(BULK.pooled), model=run("classify")),
    "audit": lambda: unpooled.audit(sites_of(tagged(COHORT.pooled)), rank=2, splits=2),
}
ANALYSES = tuple(_RUNS)
WITH_SAMPLES = tuple(name for name in ANALYSES if name != "audit")


@cache
def run(analysis):
    return _RUNS[analysis]()


class Page(HTMLParser):
    """A report's elements, attributes and text, as a browser would find them."""

    def __init__(self, html):
        super().__init__()
        self.elements, self.attributes, self.pieces = set(), [], []
        self.feed(html)
        self.text = "\n".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.elements.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if self.lasttag != "style":
            self.pieces.append(data)
