"""Settings of `classify`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Classify(Settings):
    """Learn to predict a label with a random forest, and test it."""

    analysis = "classify"

    label: str = option(REQUIRED, "The column to predict.", role="column")
    validate: Literal["leave-one-site-out", "within-site"] = option(
        "leave-one-site-out", "Test on each site in turn, or on 30% of every site's samples."
    )
    correct: bool = option(False, "Remove batch effects first, without using the label.")
    seed: int = option(0, "Another number gives another forest.", least=0)
