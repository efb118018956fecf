"""Settings of `programs`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.settings.options import Settings, option


@dataclass(frozen=True, kw_only=True)
class Programs(Settings):
    """Find multicellular programs in single-cell data.

    A program is a set of genes that rise and fall together across donors, in several cell types
    at once. Each donor gets a score for each program, and scores stay at their site.
    """

    analysis = "programs"

    donor: str = option("donor", "The column that names the donor.", role="column")
    cell_type: str = option("cell_type", "The column that names the cell type.", role="column")
    rank: int | None = option(
        None, "How many programs to find. Without it: a fifth of the donors, at most 10.", least=1
    )
    label: str | None = option(
        None, "A column about donors, such as a diagnosis, to test programs against.", role="column"
    )
    layout: Literal["horizontal", "vertical"] = option(
        "horizontal", "Whether sites hold different donors, or different cell types (vertical)."
    )
    normalize: Literal["tmm", "cpm", "none"] = option(
        "tmm", "How counts are corrected for sequencing depth."
    )
    genes: int | Literal["all"] = option(
        500, "How many of the most variable genes to take from each cell type.", least=1
    )
    scale: Literal["dispersion", "unit", "none"] = option(
        "dispersion", "How genes are weighted: by their excess variance, equally, or as they are."
    )
    rotation: Literal["varimax", "hybrid", "none"] = option(
        "varimax", "How programs are turned to be easier to read."
    )
    max_leverage: float = option(
        0.5, "The most that one donor may weigh in the programs. 1 lifts this.", least=0.05, most=1
    )
