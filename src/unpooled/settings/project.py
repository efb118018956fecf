"""Settings of `project`."""

from dataclasses import dataclass

from unpooled.settings.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class Project(Settings):
    """Score new donors with saved programs, alone and offline."""

    analysis = "project"

    model: str = option(REQUIRED, "The model.json that `programs` wrote.", role="file")
    donor: str = option("donor", "The column that names the donor.", role="column")
    cell_type: str = option("cell_type", "The column that names the cell type.", role="column")
