"""The report of `pseudobulk`."""

from typing import cast

import numpy as np

from unpooled.data.artifacts import Output
from unpooled.record import Record
from unpooled.report import charts
from unpooled.report.charts import Axis
from unpooled.report.content import Account, Listing, Section
from unpooled.report.figure import Figure
from unpooled.report.sections import columns_of
from unpooled.report.wording import whole
from unpooled.settings.pseudobulk import Pseudobulk

_COUNTS = {"donors": "Donors", "cell_types": "Cell types", "blocks": "Blocks", "genes": "Genes"}
_MOST_DONORS = 60


def shared(record: Record) -> Account:
    settings, counts = cast(Pseudobulk, record.settings), record.common.summary["counts"]
    rows = [(site, *(whole(own[key]) for key in _COUNTS)) for site, own in counts.items()]
    guide = (
        "A block is the sum of the counts of one donor's cells of one type. Each site's folder "
        "holds its blocks, and can be given to `unpooled programs` in place of the cells."
    )
    table = Listing(("Site", *_COUNTS.values()), rows, tuple(_COUNTS.values()))
    methods = (
        f"Raw counts of single cells were summed for each donor (column {settings.donor}) and "
        f"cell type (column {settings.cell_type})."
    )
    return Account("Pseudobulk", (), [Section("Blocks at each site", [guide, table])], methods)


def own(record: Record, output: Output) -> list[Section]:
    sheet = columns_of(output.local, "samples.tsv")
    donors, donor = np.unique(sheet["donor"], return_inverse=True)
    cell_types, cell_type = np.unique(sheet["cell_type"], return_inverse=True)
    names = cell_types.tolist()
    holders = charts.bars(
        names, {"Donors": np.bincount(cell_type)}, Axis("Donors", whole, whole_numbers=True)
    )
    caption = "A cell type that few donors have adds little to the programs."
    figures = [Figure("donors", "Donors with each cell type", caption, holders)]
    if "n_cells" in sheet:
        cells = np.full((len(donors), len(names)), np.nan)
        cells[donor, cell_type] = np.array(sheet["n_cells"], float)
        if len(donors) <= _MOST_DONORS and len(names) <= 12:
            drawing = charts.heat_map(
                cells, donors.tolist(), names, "Cells", write=whole, gap="no block"
            )
        else:
            drawing = charts.strips(names, cells, donors.tolist(), None, Axis("Cells", whole, (0,)))
        figures.append(
            Figure("cells", "Cells in each block", "Blocks of few cells are noisy.", drawing)
        )
    return [Section("Your donors", figures)]
