"""All donors that the user holds, and how they are split into members and others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.blocks import Blocks, places_of, prepare
from unpooled.arrays import Array, Integers, Matrix
from unpooled.data.names import feature_catalogue, match_features
from unpooled.data.table import Sheet, Table, fold
from unpooled.errors import InputError
from unpooled.federation.rules import MIN_SITES
from unpooled.settings.programs import Programs

# Two members at each of three sites, as many in the reference, and three outsiders.
MIN_DONORS = 15
_FOLDS = 5


@dataclass(frozen=True)
class Split:
    """Places of donors: those analysed, those not, and those whom the attacker learns from."""

    members: Integers
    outsiders: Integers
    reference: Integers

    @property
    def targets(self) -> Integers:
        return np.concatenate([self.members, self.outsiders])


@dataclass(frozen=True)
class Population:
    """Every block, with the site that holds it in a trial."""

    blocks: Blocks
    homes: Array  # of each row of the table
    strata: Integers  # of each donor: its site in the horizontal layout
    dealt: bool  # whether the sites were made up

    @property
    def donors(self) -> int:
        return len(self.strata)

    def tables(self, donors: Integers) -> dict[str, Table]:
        """Those donors' blocks, by site."""
        rows = np.flatnonzero(np.isin(self.blocks.donor_of, donors))
        return {
            str(site): self.blocks.table.take(rows[self.homes[rows] == site])
            for site in dict.fromkeys(self.homes[rows])
        }

    def splits(self, count: int, rng: np.random.Generator) -> Iterator[Split]:
        """Two fifths members, one fifth outsiders and two fifths reference, at every site alike.

        The fifths take turns, so that five splits in a row try each donor in each role.
        """
        for number in range(count):
            if number % _FOLDS == 0:
                order = np.lexsort([rng.random(self.donors), self.strata])
            turn = (np.arange(self.donors) + number) % _FOLDS
            yield Split(order[turn < 2], order[turn == 2], order[turn > 2])


def gather(tables: Mapping[str, Table], settings: Programs, rng: np.random.Generator) -> Population:
    """Pool the sites' blocks. Sites are kept if they can make a federation, or else made up."""
    vertical = settings.layout == "vertical"
    homes = np.repeat(list(tables), [len(table.values) for table in tables.values()])
    table = Table(*_pooled_values(tables), _pooled_sheet(tables, same_donors=vertical))
    blocks = prepare(table, counts=settings.normalize != "none", min_cells=settings.min_cells)
    used = blocks.donor_of >= 0
    sites_of = np.zeros((len(blocks.donors.ids), len(tables)), bool)
    sites_of[blocks.donor_of[used], places_of(homes[used].tolist(), list(tables))] = True
    kept = np.flatnonzero(sites_of.all(axis=1) if vertical else sites_of.any(axis=1))
    if vertical and not (len(kept) and len(blocks.rows) > 1):
        raise InputError(
            "The vertical layout needs sites with different cell types of the same donors, under "
            "the same pseudonyms. If the sites hold different donors, use --layout horizontal."
        )
    if len(kept) < MIN_DONORS:
        raise InputError(
            f"There are too few donors for an audit: {len(kept)}, where members, outsiders and a "
            f"reference take at least {MIN_DONORS}. Assume that every release of so small a cohort "
            "shows who took part, or audit a larger cohort of the same tissue."
        )
    blocks, strata = blocks.only(kept), sites_of[kept].argmax(axis=1)
    if vertical:
        dealt = len(tables) == 1
        return Population(blocks, _panels(blocks) if dealt else homes, strata, dealt)
    sizes = np.bincount(strata, minlength=len(tables))
    if len(tables) >= MIN_SITES and sizes.min() >= _FOLDS:
        return Population(blocks, homes, strata, dealt=False)
    strata = rng.permutation(len(kept)) % MIN_SITES
    return Population(blocks, _site_names(strata[blocks.donor_of]), strata, dealt=True)


def _panels(blocks: Blocks) -> Array:
    places = np.zeros(len(blocks.donor_of), np.int64)
    for place, rows in enumerate(blocks.rows.values()):
        places[rows] = place % MIN_SITES
    return _site_names(places)


def _site_names(places: Integers) -> Array:
    return np.char.add("site_", (places + 1).astype(str))


def _pooled_values(tables: Mapping[str, Table]) -> tuple[Matrix, list[str]]:
    """As in `programs`, a cell type keeps the genes that all of its sites measured."""
    ids = match_features({site: feature_catalogue(table) for site, table in tables.items()}).ids
    genes = sorted(set().union(*ids.values()))
    places = {site: places_of(genes, own) for site, own in ids.items()}
    cell_types = {s: list(map(fold, t.samples.complete("cell_type"))) for s, t in tables.items()}
    measured: dict[str, Array] = {}
    for site, names in cell_types.items():
        for name in set(names):
            measured[name] = measured.get(name, True) & (places[site] >= 0)
    values = np.concatenate([tables[site].values.take(places[site], axis=1) for site in tables])
    values[~np.array([measured[name] for names in cell_types.values() for name in names])] = 0
    return values, genes


def _pooled_sheet(tables: Mapping[str, Table], *, same_donors: bool) -> Sheet:
    """A column that a site lacks has gaps there. Two sites may number their donors alike."""
    sheets = [table.samples for table in tables.values()]
    names = {fold(name): name for sheet in sheets for name in sheet.columns}
    columns = {
        name: [
            entry
            for sheet in sheets
            for entry in (sheet.text(name) if sheet.has(name) else [None] * len(sheet.ids))
        ]
        for name in names.values()
    }
    prefixes = [f"{site}/" * (len(tables) > 1) for site, t in tables.items() for _ in t.samples.ids]
    if not same_donors:
        columns["donor"] = [
            f"{p}{name}" for p, name in zip(prefixes, columns["donor"], strict=True)
        ]
    blocks = [block for sheet in sheets for block in sheet.ids]
    return Sheet([prefix + block for prefix, block in zip(prefixes, blocks, strict=True)], columns)
