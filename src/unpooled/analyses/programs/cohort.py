"""Agree on what the joint cohort is: its donors, cell types and genes, and the rank."""

from dataclasses import dataclass, replace

import numpy as np

from unpooled.analyses.programs.blocks import Blocks, places_of
from unpooled.arrays import Integers, Mask
from unpooled.data.names import check_cell_types, feature_catalogue, match_features, unify_levels
from unpooled.data.table import fold
from unpooled.errors import DisclosureError, SharedInputError, listing, suggestion
from unpooled.federation import Federation, Support
from unpooled.federation.decomposition import choose_rank
from unpooled.federation.rules import DONORS_PER_PROGRAM, MIN_SITES, OUTSIDERS_PER_PROGRAM
from unpooled.settings.programs import Programs

_UNLIKELY_AT_ONE_SITE = 17


@dataclass(frozen=True)
class Cohort:
    """`blocks` and `own_genes` are this site's. The rest is the same everywhere."""

    blocks: Blocks
    own_genes: Integers  # each gene's place among this site's features, or -1
    genes: list[str]
    aliases: dict[str, list[str]]  # other ids of those genes that have any
    donors: Support
    least_donors: Integers  # a row for each kept cell type: the non-zero donors that a gene needs
    offered: list[str]  # all cell types
    holders: Support  # the donors who have each of those
    reasons: list[str]  # why each is left out, or ""
    measured: dict[str, Mask]  # by kept cell type: the genes of all the sites that have it
    cautions: tuple[str, ...]

    def support(self, cell_type: str) -> Support:
        """The donors who have a cell type."""
        return self.holders[self.offered.index(cell_type)]


def agree_cohort(blocks: Blocks, settings: Programs, federation: Federation) -> Cohort:
    """Match names and, in the vertical layout, donors. Leave out cell types that are too rare."""
    features, cell_types = federation.catalogue(
        genes=feature_catalogue(blocks.table), cell_types=blocks.cell_types
    )
    homes = _homes(cell_types, federation)
    match = match_features(features)
    cautions = match.notes + (() if federation.vertical else check_cell_types(cell_types))
    if federation.vertical:
        blocks = _shared_donors(blocks, federation)

    offered = list(homes)
    own = blocks.presence(offered).sum(axis=0)
    (holders,) = federation.count(cell_type_donors=own)
    everyone = int(_count_donors(blocks, federation).samples)
    rank, _ = choose_rank(blocks.usable_donors, everyone, settings.rank, federation)
    reasons = _reasons_to_leave_out(offered, own, holders, rank, settings, federation)
    kept = [name for name, reason in zip(offered, reasons, strict=True) if not reason]

    has_any = np.asarray(blocks.presence(kept).any(axis=1))
    if federation.vertical:
        has_any = federation.sum(donor_has_blocks=has_any)[0] > 0
    blocks = _without_empty_donors(blocks, has_any)
    donors = _count_donors(blocks, federation)

    genes = sorted(set().union(*match.ids.values()))
    places = {site: places_of(genes, ids) for site, ids in match.ids.items()}
    measured = {name: np.all([places[site] >= 0 for site in homes[name]], axis=0) for name in kept}
    return Cohort(
        blocks,
        places[federation.name],
        genes,
        _aliases(features, match.ids),
        donors,
        _least_expressing(holders.samples[np.isin(offered, kept), None], rank, federation),
        offered,
        holders,
        reasons,
        measured,
        cautions,
    )


def _least_expressing(holders: Integers, rank: int, federation: Federation) -> Integers:
    """How many non-zero donors a gene needs, given how many have its cell type.

    Its loadings, mean and variance are rank + 2 equations in those donors' values. And a site can
    subtract its own donors, so they must be more than one of three equal sites is likely to hold.
    """
    at_one_site = np.minimum(-(-holders // MIN_SITES), _UNLIKELY_AT_ONE_SITE)
    least: Integers = np.maximum(rank, at_one_site) + max(3, federation.rules.min_samples)
    return least


def _homes(catalogues: dict[str, list[str]], federation: Federation) -> dict[str, list[str]]:
    """The sites that have each cell type, which must suit the layout."""
    common = unify_levels(catalogues)
    homes: dict[str, list[str]] = {name: [] for name in sorted(set(common.values()))}
    for site, names in catalogues.items():
        for name in names:
            homes[common[name]].append(site)
    several = [name for name, sites in homes.items() if len(sites) > 1]
    if federation.vertical and several:
        raise SharedInputError(
            f"In the vertical layout each cell type is at one site, but '{several[0]}' is at "
            f"{listing(homes[several[0]])}. If the sites hold different donors, use --layout "
            "horizontal. Otherwise keep it at one of them, or give it different names."
        )
    if not (several or federation.vertical or federation.pooled):
        held = "; ".join(f"{site} has {listing(names, 3)}" for site, names in catalogues.items())
        raise SharedInputError(
            f"No two sites have a cell type in common: {held}. If they hold different cell types "
            "of the same donors, use --layout vertical. Otherwise give cell types the same names."
        )
    return homes


def _shared_donors(blocks: Blocks, federation: Federation) -> Blocks:
    shared = federation.intersect(blocks.donors.ids)
    if len(shared) < DONORS_PER_PROGRAM and not federation.pooled:
        raise DisclosureError(
            f"The sites have {len(shared)} donors in common, and the vertical layout needs at "
            f"least {DONORS_PER_PROGRAM}. A donor must have the very same pseudonym at every site."
        )
    if apart := len(blocks.donors.ids) - len(shared):
        note = f"{apart:,} donors are left out, because not every site has them."
        blocks = replace(blocks, notes=(*blocks.notes, note))
    return blocks.only(places_of(shared, blocks.donors.ids))


def _without_empty_donors(blocks: Blocks, has_any: Mask) -> Blocks:
    if empty := [blocks.donors.ids[place] for place in np.flatnonzero(~has_any)]:
        note = (
            f"Donors without enough cells of any cell type in use have no scores: {listing(empty)}."
        )
        blocks = replace(blocks, notes=(*blocks.notes, note))
    return blocks.only(np.flatnonzero(has_any))


def _count_donors(blocks: Blocks, federation: Federation) -> Support:
    if federation.vertical:
        return Support(np.array(len(blocks.donors.ids)), np.array(len(federation.sites)))
    return federation.count(donors=blocks.usable_donors)[0]


def _reasons_to_leave_out(
    offered: list[str],
    own: Integers,
    holders: Support,
    rank: int,
    settings: Programs,
    federation: Federation,
) -> list[str]:
    known = set(map(fold, offered))
    for name in settings.cell_types:
        if fold(name) not in known:
            raise SharedInputError(
                f"No site has the cell type '{name}'. {suggestion(name, offered)}"
            )
    asked = set(map(fold, settings.cell_types)) or known
    # With about as many programs as donors, a cell type's loadings would span each one's profile.
    least = rank + max(rank, 3, federation.rules.min_samples)
    # A site can subtract its own donors' part, and must not be left with so few either.
    several = not (federation.pooled or federation.vertical)
    outside = min(OUTSIDERS_PER_PROGRAM * rank, rank + 1 + federation.rules.min_samples)
    (dominating,) = federation.sum(dominating_sites=(holders.samples - own < outside) & several)
    failing = {
        "not asked for": np.array([fold(name) not in asked for name in offered]),
        f"in fewer than {least} donors": holders.samples < least,
        f"at fewer than {MIN_SITES} sites": ~federation.allows(holders),
        "nearly all at one site": dominating > 0,
    }
    reasons = np.select(list(failing.values()), list(failing), "").tolist()
    if all(reasons):
        spread = "" if federation.pooled or federation.vertical else f" at {MIN_SITES} sites"
        raise DisclosureError(
            f"No cell type is left: at rank {rank}, each needs {least} donors{spread} with at "
            f"least {settings.min_cells} cells of it. Ask for a lower rank, or merge cell types."
        )
    return list(reasons)


def _aliases(catalogues: dict[str, list[str]], ids: dict[str, list[str]]) -> dict[str, list[str]]:
    aliases: dict[str, list[str]] = {}
    for site in sorted(catalogues, reverse=True):
        if "\t" in catalogues[site][0]:
            for gene, entry in zip(ids[site], catalogues[site], strict=True):
                aliases[gene] = [name for name in entry.split("\t") if name and name != gene]
    return aliases
