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
    categorical: tuple[str, ...] = option(
        (), "Kept or removed columns whose numbers name groups, such as a plate.", role="column"
    )
    log2: bool = option(False, "Take log2(x + 1) first, for raw counts or intensities.")
    zeros: Literal["missing", "measured"] | None = option(
        None, "What a zero stands for. Needed only if zeros lie far from all other values."
    )
    check_scale: bool = option(
        True, "Refuse values that look raw without --log2, or like logarithms with it."
    )
    level: Literal["limma", "mean"] = option(
        "limma", "The level that batches are brought to: limma's, or always the batches' mean."
    )
