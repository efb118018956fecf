"""Settings of `classify`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.errors import SharedInputError
from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Classify(Settings):
    """Learn to predict a label with a random forest, and test it.

    Values may be missing. The forest is saved for `predict`.
    """

    analysis = "classify"

    label: str = option(REQUIRED, "The column to predict.", role="column")
    validate: Literal["leave-one-site-out", "within-site"] = option(
        "leave-one-site-out", "Test on each site in turn, or on 30% of every site's samples."
    )
    correct: bool = option(False, "Remove batch effects first, without using the label.")
    batch: str | None = option(
        None,
        "The column that names the batches to correct. Without it, each site is one batch.",
        role="column",
    )
    trees: int = option(100, "How many trees to grow.", least=1, most=5000)
    depth: int = option(12, "The most questions that a tree asks about a sample.", least=1, most=30)
    seed: int = option(0, "Another number gives another forest.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.batch and not self.correct:
            raise SharedInputError("--batch has no effect alone. Add --correct, or leave it out.")
