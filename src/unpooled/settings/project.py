"""Settings of `project`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Project(Settings):
    """Score new donors with saved programs, alone and offline.

    A model.json scores a cohort or one patient. A published signature.tsv holds no means, so it
    scores the donors of a cohort relative to each other.
    """

    analysis = "project"

    model: str = option(
        REQUIRED, "The model.json or signature.tsv that `programs` wrote.", role="file"
    )
    donor: str = option("donor", "The column that names the donor.", role="column")
    cell_type: str = option("cell_type", "The column that names the cell type.", role="column")
    signature: bool = option(False, "Score with the model's signature instead of its loadings.")
    normalize: Literal["tmm", "cpm", "none"] = option(
        "tmm", "With a signature.tsv: how counts are corrected for sequencing depth."
    )
    min_cells: int = option(5, "The fewest cells that a donor's cell type needs.", least=1)
    anndata: bool = option(False, "Write results as .h5ad too, even if the input is not.")
