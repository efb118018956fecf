"""A site's pseudobulk, arranged by cell type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unpooled.arrays import Integers, Mask, Matrix
from unpooled.data.blocks import donor_sheet
from unpooled.data.table import Sheet, Table, fold
from unpooled.errors import InputError

MIN_CELLS = 5
_ABOUT_BLOCKS = ("donor", "cell_type", "n_cells")


@dataclass(frozen=True)
class Blocks:
    """The rows of `table`, each with its donor's place in `donors`, or -1 if it is not used."""

    table: Table
    donors: Sheet
    donor_of: Integers
    rows: dict[str, Integers]  # by folded cell type
    notes: tuple[str, ...] = ()

    @property
    def cell_types(self) -> list[str]:
        """As this site spells them."""
        names = self.table.samples.complete("cell_type")
        return sorted(names[rows[0]] for rows in self.rows.values())

    @property
    def usable_donors(self) -> int:
        """How many donors have a block that is used."""
        return len(np.unique(self.donor_of[self.donor_of >= 0]))

    def _used(self, cell_type: str) -> Integers:
        rows = self.rows.get(fold(cell_type), np.empty(0, np.int64))
        return rows[self.donor_of[rows] >= 0]

    def holders(self, cell_type: str) -> Integers:
        """The places of the donors who have a cell type."""
        return self.donor_of[self._used(cell_type)]

    def values(self, cell_type: str, features: Integers) -> Matrix:
        """Those donors' values of the features at these places, with zeros for a place of -1."""
        values = self.table.values[self._used(cell_type)].take(features, axis=1)
        values[:, features < 0] = 0
        return np.asarray(values, np.float64)

    def presence(self, cell_types: Sequence[str]) -> Mask:
        """Donors x cell types: which blocks there are."""
        present = np.zeros((len(self.donors.ids), len(cell_types)), bool)
        for column, cell_type in enumerate(cell_types):
            present[self.holders(cell_type), column] = True
        return present

    def only(self, donors: Integers) -> "Blocks":
        """The blocks of the donors at these places, in this order."""
        places = np.full(len(self.donors.ids) + 1, -1)
        places[donors] = np.arange(len(donors))
        return replace(self, donors=self.donors.take(donors), donor_of=places[self.donor_of])


def prepare(table: Table, *, counts: bool = True, min_cells: int = MIN_CELLS) -> Blocks:
    """Arrange a table with one row for each donor and cell type, leaving out thin blocks."""
    sheet, donors = table.samples, donor_sheet(table)
    about_donors = {n: c for n, c in donors.columns.items() if fold(n) not in _ABOUT_BLOCKS}
    places = {donor: place for place, donor in enumerate(donors.ids)}
    donor_of = np.array([places[donor] for donor in sheet.complete("donor")], np.int64)
    rows: dict[str, list[int]] = {}
    for row, cell_type in enumerate(sheet.complete("cell_type")):
        rows.setdefault(fold(cell_type), []).append(row)

    thin = _too_thin(table, counts, min_cells)
    if thin.all():
        raise InputError(
            f"{table.source} has no block of at least {min_cells} cells with any counts. Check "
            "that --donor and --cell-type name the right columns, or lower --min-cells."
        )
    donor_of[thin] = -1
    note = f"Blocks with no counts or under {min_cells} cells are left out: {thin.sum():,}."
    return Blocks(
        table,
        replace(donors, columns=about_donors),
        donor_of,
        {cell_type: np.array(each, np.int64) for cell_type, each in rows.items()},
        (*table.notes, *([note] if thin.any() else [])),
    )


def _too_thin(table: Table, counts: bool, min_cells: int) -> Mask:
    totals = table.values.sum(axis=1)
    if np.isnan(totals).any():
        row, column = np.argwhere(np.isnan(table.values))[0]
        raise InputError(
            f"{table.source}: '{table.features[column]}' of '{table.samples.ids[row]}' is missing. "
            "A block must be whole. Fill in the value, or leave out that gene or block."
        )
    thin: Mask = (totals == 0) & counts
    if table.samples.has("n_cells"):
        cells = table.samples.numbers("n_cells")
        if cells is None:
            raise InputError(
                f"{table.samples.source}: column 'n_cells' must hold numbers of cells. "
                "Correct it, or remove it."
            )
        thin |= cells < min_cells
    return thin


def places_of(wanted: Sequence[str], offered: Sequence[str]) -> Integers:
    """Where each wanted name stands among those offered, or -1."""
    places = {name: place for place, name in enumerate(offered)}
    return np.array([places.get(name, -1) for name in wanted], np.int64)
