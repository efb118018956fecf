"""Settings of `pseudobulk`."""

from dataclasses import dataclass

from unpooled.settings.options import Settings, option


@dataclass(frozen=True, kw_only=True)
class Pseudobulk(Settings):
    """Sum single cells' counts for each donor and cell type.

    Each site does this on its own, and nothing leaves it. The result is a small table that
    `programs` reads in place of the cells.
    """

    analysis = "pseudobulk"

    donor: str = option("donor", "The column that names each cell's donor.", role="column")
    cell_type: str = option("cell_type", "The column that names each cell's type.", role="column")
