"""Settings of `correct`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.settings.options import Settings, option


@dataclass(frozen=True, kw_only=True)
class Correct(Settings):
    """Remove batch effects from bulk omics data.

    The result is what limma's removeBatchEffect gives on the pooled data. Values may be missing,
    and sites may have measured different features.
    """

    analysis = "correct"

    keep: tuple[str, ...] = option(
        (), "Columns whose effect is biology and must stay, such as the condition.", role="column"
    )
    batch: str | None = option(
        None, "The column that names batches. Without it, each site is one batch.", role="column"
    )
    remove: tuple[str, ...] = option(
        (), "Columns whose effect is unwanted and is removed too.", role="column"
    )
    log2: bool = option(False, "Take log2(x + 1) first, for raw counts or intensities.")
    level: Literal["limma", "mean"] = option(
        "limma", "The level that batches are brought to: limma's, or always the batches' mean."
    )
