"""Run part of an analysis within one site. In the vertical layout a site holds all donors."""

from collections.abc import Callable
from typing import TypeVar

from unpooled.analyses.programs.openings import OPENINGS
from unpooled.federation import Federation
from unpooled.federation.link import Terms
from unpooled.federation.trial import run_trial

T = TypeVar("T")


def alone(work: Callable[[Federation], T], federation: Federation) -> T:
    """The result of `work` in a federation of this site only, so that nothing leaves it."""
    terms = Terms("programs", OPENINGS, federation.rules)
    trial = run_trial(lambda _, own: work(own), {federation.name: None}, terms)
    return trial.results[federation.name]
