"""The `classify` step."""

from unpooled.analyses.classify.analysis import OPENINGS, classify
from unpooled.analyses.classify.training import Labelled, read_labelled
from unpooled.data.sites import Site
from unpooled.settings.classify import Classify
from unpooled.study.step import FederatedStep


def _load(site: Site, settings: Classify) -> Labelled:
    corrections = [step["settings"] for step in site.history if step["analysis"] == "correct"]
    return read_labelled(site.table(), settings, corrections)


STEP = FederatedStep(OPENINGS, _load, classify)
