"""The analyses as the pages name them."""

import inspect
from dataclasses import dataclass

from unpooled.errors import InputError
from unpooled.settings import ANALYSES
from unpooled.settings.options import options

# A title, and the file that a site most wants from the results, with what it holds.
_WORDS = {
    "correct": ("Correct batch effects", "data.tsv", "the corrected values"),
    "programs": ("Find multicellular programs", "scores.tsv", "each donor's scores"),
    "cluster": ("Cluster samples", "clusters.tsv", "each sample's cluster"),
    "classify": ("Train a classifier", "predictions.tsv", "each tested sample's prediction"),
    "pseudobulk": ("Sum cells into pseudobulk", "data.tsv", "the summed counts"),
    "project": ("Score new donors", "scores.tsv", "each donor's scores"),
    "predict": ("Label new samples", "predictions.tsv", "each sample's prediction"),
    "audit": ("Audit the privacy of programs", "audit.tsv", "the risk of each release"),
}


@dataclass(frozen=True)
class Analysis:
    name: str
    title: str
    main_file: str
    main_content: str
    summary: str
    details: str

    @property
    def for_cells(self) -> bool:
        return any(option.name == "cell_type" for option in options(ANALYSES[self.name]))


def find_analysis(name: str) -> Analysis:
    """An analysis, with the help of its settings class."""
    if name not in ANALYSES:
        raise InputError(f"This version of unpooled has no analysis '{name}'.")
    about = (inspect.getdoc(ANALYSES[name]) or "").replace("`", "'")
    summary, _, details = about.partition("\n\n")
    return Analysis(name, *_WORDS[name], summary, details)


def all_analyses(*, cells_first: bool = False) -> list[Analysis]:
    """The most used first. With `cells_first`, those for single cells come before all others."""
    return sorted(map(find_analysis, _WORDS), key=lambda each: cells_first and not each.for_cells)
