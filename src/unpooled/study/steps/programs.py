"""The `programs` step."""

from pathlib import Path

from unpooled.analyses.correct import read_design
from unpooled.analyses.programs.analysis import Inputs, find_programs
from unpooled.analyses.programs.blocks import prepare
from unpooled.analyses.programs.openings import OPENINGS
from unpooled.analyses.programs.variables import check_column
from unpooled.data.gene_sets import read_gene_sets
from unpooled.data.sites import Site
from unpooled.errors import InputError, listing
from unpooled.federation import Rules
from unpooled.settings.programs import Programs
from unpooled.study.step import FederatedStep


def load(site: Site, settings: Programs) -> Inputs:
    """Read a site's blocks, and check the columns that the settings name."""
    gene_sets = read_gene_sets(Path(settings.gene_sets)) if settings.gene_sets else None
    counts = settings.normalize != "none"
    table = site.blocks(settings.donor, settings.cell_type, counts=counts)
    blocks = prepare(table, counts=counts, min_cells=settings.min_cells)
    donors = blocks.donors
    # In the vertical layout, another site may hold a column.
    needed = {n for n in settings.named_columns if settings.layout == "horizontal" or donors.has(n)}
    for name in (*settings.tested, *settings.adjust):
        if name in needed:
            check_column(name, donors)
    if settings.correct or settings.batch in needed:
        batches = read_design(donors, batch=settings.batch, keep=settings.keep).batches
        lonely = [donors.ids[rows[0]] for rows in batches.values() if len(rows) == 1]
        if lonely and settings.correct:
            raise InputError(
                f"{donors.source}: --correct would erase a donor who is alone in a batch, as it is "
                f"with {listing(lonely)}. Merge batches, or leave those donors out."
            )
    return Inputs(blocks, gene_sets, site.is_anndata)


STEP = FederatedStep(
    OPENINGS,
    load,
    find_programs,
    rules=lambda settings, pooled: Rules(max_leverage=settings.max_leverage),
    vertical=lambda settings: settings.layout == "vertical",
)
