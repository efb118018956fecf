"""Batch correction. Other analyses use the names below; `analysis.correct` is the whole step."""

from unpooled.analyses.correct.design import read_design
from unpooled.analyses.correct.model import Correction, remove_batch_effects
from unpooled.analyses.correct.openings import BATCH_OPENINGS

__all__ = ["BATCH_OPENINGS", "Correction", "read_design", "remove_batch_effects"]
