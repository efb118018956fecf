"""Settings of `programs`."""

from dataclasses import dataclass
from typing import Literal

from unpooled.errors import SharedInputError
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
    cell_types: tuple[str, ...] = option((), "Use only these cell types.")
    min_cells: int = option(5, "The fewest cells that a donor's cell type needs.", least=1)
    associate: tuple[str, ...] = option(
        (), "Further columns about donors to test programs against.", role="column"
    )
    adjust: tuple[str, ...] = option(
        (), "Columns, such as age and sex, that those tests allow for.", role="column"
    )
    compare: bool = option(
        False, "Test whether the programs predict the label better than any single cell type."
    )
    gene_sets: str | None = option(
        None, "A GMT file of gene sets to look for in each program.", role="file"
    )
    batch: str | None = option(
        None, "The column that names each donor's batch within its site.", role="column"
    )
    correct: bool = option(
        False, "Remove differences between sites, or between batches, before finding programs."
    )
    keep: tuple[str, ...] = option(
        (), "With --correct: columns, such as a diagnosis, whose effects must stay.", role="column"
    )
    gene_rank: int | None = option(
        None, "Also give the programs as a Tucker model with this many gene factors.", least=1
    )
    local_rank: int | None = option(
        None, "Cut each site's data to this rank first: approximate, for huge cohorts.", least=1
    )
    anndata: bool = option(False, "Write results as .h5ad too, even if the input is not.")

    def __post_init__(self) -> None:
        super().__post_init__()
        needs = [
            (self.compare and not self.label, "--compare needs --label."),
            (
                self.adjust and not (self.label or self.associate),
                "--adjust needs --label or --associate.",
            ),
            (self.keep and not self.correct, "--keep needs --correct."),
            (
                self.correct and self.layout == "vertical" and not self.batch,
                "In the vertical layout each cell type is centred at its one site already, so "
                "--correct needs --batch.",
            ),
            (
                self.compare and self.label in self.untestable,
                "--compare is fair only if the label had no part in the fit. Drop it from --keep.",
            ),
        ]
        for broken, message in needs:
            if broken:
                raise SharedInputError(message)

    @property
    def tested(self) -> tuple[str, ...]:
        """The columns that programs are tested against, the label first."""
        asked = dict.fromkeys(filter(None, (self.label, *self.associate)))
        return tuple(name for name in asked if name not in self.untestable)

    @property
    def untestable(self) -> tuple[str, ...]:
        """Columns that the correction keeps. It writes even their chance effects into the data."""
        kept = {name.casefold() for name in self.keep}
        return tuple(n for n in (self.label, *self.associate) if n and n.casefold() in kept)

    @property
    def named_columns(self) -> tuple[str, ...]:
        """The columns about donors that programs are related to."""
        return tuple(dict.fromkeys(filter(None, (*self.tested, *self.adjust, self.batch))))
