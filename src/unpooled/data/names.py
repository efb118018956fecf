"""Reconcile the names that sites use for the same features, levels and cell types.

These are pure functions of the exchanged catalogues, so every site reaches the same answer.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import combinations, zip_longest

from unpooled.data.table import Table, fold
from unpooled.errors import SharedInputError, listing

Catalogues = Mapping[str, Sequence[str]]

# Overlaps are shares of the smaller of two catalogues.
GOOD_OVERLAP = 0.5
LEAST_OVERLAP = 0.05
_VERSIONED = re.compile(r"(ENS[A-Z]*\d{11}|[NX][MRP]_\d+)\.\d+")


@dataclass(frozen=True)
class FeatureMatch:
    """Each site's features under their common ids: unique, and in its catalogue's order."""

    ids: dict[str, list[str]]
    notes: tuple[str, ...] = ()


def feature_catalogue(table: Table) -> list[str]:
    """What a site offers for matching: for each feature, its id and aliases joined by tabs."""
    if not table.aliases:
        return table.features
    return ["\t".join(ids) for ids in zip(table.features, *table.aliases.values(), strict=True)]


def match_features(catalogues: Catalogues) -> FeatureMatch:
    """Find the ids under which the sites' features agree, or refuse and show the overlap."""
    columns = {site: _columns(entries) for site, entries in catalogues.items()}
    own = {site: offered[0] for site, offered in columns.items()}
    reference = max(own, key=lambda site: len(own[site]))
    if all(ids == own[reference] for ids in own.values()):
        return FeatureMatch(own)

    choices = [_closest(columns, target) for target in columns[reference]]
    chosen = next(
        (choice for choice in choices if _worst(choice) >= GOOD_OVERLAP), max(choices, key=_worst)
    )
    if _worst(chosen) < LEAST_OVERLAP:
        raise SharedInputError(_too_little_overlap(own, reference))
    ids = {site: _renamed(own[site], common) for site, (_, common) in chosen.items()}
    notes = [_renaming_note(site, own[site], ids[site]) for site in own if ids[site] != own[site]]
    if len(_union(bare := _without_versions(ids))) < len(_union(ids)):
        ids = bare
        notes.append("Version suffixes differ between sites, so features are matched without them.")
    return FeatureMatch(ids, tuple(notes))


def _columns(entries: Sequence[str]) -> list[list[str]]:
    if not entries or "\t" not in entries[0]:
        return [list(entries)]
    rows = (entry.split("\t") for entry in entries)
    return [list(column) for column in zip_longest(*rows, fillvalue="")]


def _bare(ids: Sequence[str]) -> list[str]:
    return [m[1] if "." in name and (m := _VERSIONED.fullmatch(name)) else name for name in ids]


def _without_versions(ids: Catalogues) -> dict[str, list[str]]:
    return {site: _renamed(names, _bare(names)) for site, names in ids.items()}


def _union(catalogues: Catalogues) -> set[str]:
    return set().union(*catalogues.values())


def _closest(
    columns: Mapping[str, list[list[str]]], target: list[str]
) -> dict[str, tuple[float, list[str]]]:
    """Each site's column that overlaps `target` most, with that overlap."""
    wanted = set(_bare(target)) - {""}

    def overlap(ids: list[str]) -> tuple[float, list[str]]:
        return len(wanted.intersection(_bare(ids))) / max(1, min(len(ids), len(target))), ids

    return {
        site: max(map(overlap, offered), key=lambda scored: scored[0])
        for site, offered in columns.items()
    }


def _worst(choice: Mapping[str, tuple[float, list[str]]]) -> float:
    return min(overlap for overlap, _ in choice.values())


def _renamed(own: Sequence[str], other: Sequence[str]) -> list[str]:
    """`other` ids where they name one feature only. The rest keep their own."""
    if own == other:
        return list(own)
    uses, taken = Counter(other), set(own)
    return [
        new if new and uses[new] == 1 and new not in taken else old
        for old, new in zip(own, other, strict=True)
    ]


def _renaming_note(site: str, own: list[str], common: list[str]) -> str:
    old, new = next((old, new) for old, new in zip(own, common, strict=True) if old != new)
    return f"The features of {site} are matched through another of its columns: '{old}' is '{new}'."


def _too_little_overlap(own: Catalogues, reference: str) -> str:
    known = set(own[reference])
    lines = [
        f"{site} has {len(ids):,}, such as {listing(ids[:3])}"
        + ("" if site == reference else f": {len(known.intersection(ids)):,} also at {reference}")
        for site, ids in own.items()
    ]
    return (
        f"The sites have too few feature ids in common. {'. '.join(lines)}. Use one kind of id at "
        "all sites, or name a column that holds it as feature_id under [data] in site.toml."
    )


def unify_levels(catalogues: Catalogues) -> dict[str, str]:
    """Map every spelling of a level to the one that all sites use for it.

    Case and spacing do not count. The choice does not depend on the order of the sites.
    """
    common: dict[str, str] = {}
    return {
        level: common.setdefault(fold(level), " ".join(level.split()))
        for level in sorted(_union(catalogues), key=str.split)
    }


def check_cell_types(catalogues: Catalogues) -> tuple[str, ...]:
    """Notes on similar names that no site has both of, since they may mean one cell type.

    Names that differ only by separators or a plural surely do, and are refused.
    """
    common = unify_levels(catalogues)
    holders: dict[str, list[str]] = {}
    for site, names in catalogues.items():
        for name in names:
            holders.setdefault(common[name], []).append(site)
    notes = []
    for first, second in combinations(sorted(holders), 2):
        if set(holders[first]) & set(holders[second]):
            continue
        pair = f"'{first}' at {holders[first][0]} and '{second}' at {holders[second][0]}"
        remedy = f'put "{second}" = "{first}" under [cell_types] in site.toml'
        stems = _stem(first), _stem(second)
        if stems[0] == stems[1]:
            raise SharedInputError(
                f"The cell types {pair} look like one. Rename one of them, or {remedy}."
            )
        if SequenceMatcher(None, *stems).ratio() >= 0.75 or stems[1].startswith(stems[0]):
            notes.append(f"The cell types {pair} are kept apart. If they are one, {remedy}.")
    return tuple(notes)


def _stem(name: str) -> str:
    """A name without separators or a plural. Signs stay, since CD16+ is not CD16-."""
    return re.sub(r"[\s_.]|-(?=\w)", "", fold(name)).removesuffix("s")
