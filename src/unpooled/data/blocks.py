"""Blocks: the rows that belong to one donor and one cell type."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from unpooled.arrays import Integers, Mask
from unpooled.data.grouping import Columns, Groups, group_sheet, sheet_columns
from unpooled.data.table import Sheet, Table, fold
from unpooled.data.values import check_counts
from unpooled.errors import InputError, listing

# What demultiplexers and annotation tools write where they could not tell.
_NO_LABEL = ("", "none", "unknown", "unassigned", "doublet", "multiplet")
_CELL_COUNTS = ("n_cells", "ncells", "psbulk_n_cells", "psbulk_cells", "n_obs_aggregated")
_FEW_ROWS = 5  # on average; blocks with more are made of single cells


@dataclass(frozen=True)
class Keys:
    """The columns that define blocks, and the site's renaming of its cell types."""

    donor: str
    cell_type: str
    renamed: Mapping[str, str]


@dataclass(frozen=True)
class Blocks:
    """Each row's block, and a sheet about the blocks. Rows in no block come after the last."""

    of_row: Integers
    sheet: Sheet
    are_single_rows: bool
    notes: tuple[str, ...]


def find_blocks(columns: Columns, keys: Keys, source: str, unusable: dict[str, str]) -> Blocks:
    """Group rows by donor and cell type, both in sorted order."""
    lookup = Sheet([], {name: [] for name in columns}, source, unusable)
    donor, cell_type = lookup.spelling(keys.donor), lookup.spelling(keys.cell_type)
    notes: list[str] = []
    donor_codes, donors = _labels(columns, donor, lambda _: lambda label: label, notes)
    type_codes, types = _labels(columns, cell_type, _cell_type_names(keys.renamed, notes), notes)
    labelled = (donor_codes >= 0) & (type_codes >= 0)
    if not labelled.any():
        raise InputError(
            f"{source}: no row has both a '{donor}' and a '{cell_type}'. Fill these columns in, "
            "or choose others."
        )
    of_row, pairs = _number_pairs(donor_codes * len(types) + type_codes, labelled)
    owners = [donors[pair // len(types)] for pair in pairs]
    kinds = [types[pair % len(types)] for pair in pairs]
    groups = Groups(of_row, [f"{d}|{c}" for d, c in zip(owners, kinds, strict=True)], owners)
    sizes = np.bincount(of_row, minlength=len(pairs))[: len(pairs)]
    counted, cells = _cell_counts(columns, groups, sizes)
    others = {n: read for n, read in columns.items() if n not in (donor, cell_type, counted)}
    sheet = group_sheet(others, groups, source, unusable)
    own = {"donor": owners, "cell_type": kinds} | ({"n_cells": cells} if cells else {})
    own |= {
        name: own[key]
        for name, key in ((donor, "donor"), (cell_type, "cell_type"))
        if fold(name) not in own
    }
    if len({fold(owner) for owner in owners}) < len(set(owners)):
        notes.append(
            f"Some ids in '{donor}' differ only by case. They are kept as separate donors."
        )
    return Blocks(of_row, _with_own(sheet, own), bool(sizes.max() == 1), tuple(notes))


Naming = Callable[[list[str]], Callable[[str], str]]


def _labels(
    columns: Columns, name: str, naming: Naming, notes: list[str]
) -> tuple[Integers, list[str]]:
    """Each row's place among a column's sorted labels, or -1 if it has none."""
    codes, levels = columns[name](None).coded()
    uses = np.bincount(codes + 1, minlength=len(levels) + 1)
    used = [level for level, count in zip(levels, uses[1:], strict=True) if count]
    rename = naming(used)
    kept = {old: new for old in used if fold(new := rename(old)) not in _NO_LABEL}
    labels = sorted(set(kept.values()))
    place = {label: at for at, label in enumerate(labels)}
    codes = np.array([*(place[kept[old]] if old in kept else -1 for old in levels), -1])[codes]
    if left_out := np.count_nonzero(codes < 0):
        dropped = listing(level for level in used if level not in kept)
        notes.append(
            f"{left_out:,} of {len(codes):,} cells or samples are left out, since their '{name}' "
            f"is missing{f' or {dropped}' if dropped else ''}."
        )
    return codes, labels


def _cell_type_names(renamed: Mapping[str, str], notes: list[str]) -> Naming:
    """Apply the site's renaming, then merge spellings that differ only by case and spacing."""
    mapping = {fold(old): new for old, new in renamed.items()}

    def naming(levels: list[str]) -> Callable[[str], str]:
        present = set(map(fold, levels))
        if idle := [
            old for old, new in renamed.items() if new and not {fold(old), fold(new)} & present
        ]:
            notes.append(f"site.toml renames cell types that are not in the data: {listing(idle)}.")
        new = {level: mapping.get(fold(level), level) for level in levels}
        spellings = {fold(name): name for name in sorted(new.values(), reverse=True)}
        return lambda level: spellings[fold(new[level])]

    return naming


def _number_pairs(pairs: Integers, labelled: Mask) -> tuple[Integers, list[int]]:
    distinct = np.unique(pairs[labelled])
    return np.where(labelled, distinct.searchsorted(pairs), len(distinct)), distinct.tolist()


def _cell_counts(columns: Columns, groups: Groups, sizes: Integers) -> tuple[str | None, list[str]]:
    """The column that counts cells, if rows are sums already, and each block's number of cells."""
    stated = next((name for name in columns if fold(name) in _CELL_COUNTS), None)
    if stated and sizes.mean() < _FEW_ROWS:
        codes, levels = columns[stated](None).coded()
        numbers = Sheet(levels, {stated: [*levels, None]}).numbers(stated)
        if numbers is not None:
            totals = np.bincount(groups.of_row, numbers[codes])[: len(sizes)]
            return stated, ["" if np.isnan(total) else f"{total:.0f}" for total in totals]
    return None, list(map(str, sizes)) if sizes.max() > 1 else []


def _with_own(sheet: Sheet, own: Mapping[str, list[str]]) -> Sheet:
    """Put the blocks' own columns first. Another column of the same name is renamed."""
    columns: dict[str, list[str | None]] = {
        name: [entry or None for entry in entries] for name, entries in own.items()
    }
    for name, entries in sheet.columns.items():
        if fold(name) not in own:
            columns[name] = entries
        elif entries != columns[fold(name)]:
            columns[f"{name}_original"] = entries
    unusable = {name: why for name, why in sheet.unusable.items() if fold(name) not in own}
    return replace(sheet, columns=columns, unusable=unusable)


def table_blocks(table: Table, keys: Keys, *, counts: bool, fractional: bool) -> Table:
    """The blocks of a table. Rows of one block are added up, which only counts can be."""
    sheet = table.samples
    blocks = find_blocks(sheet_columns(sheet), keys, sheet.source, sheet.unusable)
    count = len(blocks.sheet.ids)
    rows = np.flatnonzero(blocks.of_row < count)
    if counts or not blocks.are_single_rows:
        check_counts(
            table if len(rows) == len(sheet.ids) else table.take(rows), fractional=fractional
        )
    notes = (*table.notes, *blocks.notes)
    if np.array_equal(blocks.of_row, np.arange(count)):
        return replace(table, samples=blocks.sheet, notes=notes)
    sums = np.zeros((count, len(table.features)))
    for row in rows:
        sums[blocks.of_row[row]] += table.values[row]
    if not blocks.are_single_rows:
        notes += (f"{len(rows):,} rows are added up into {count:,} blocks.",)
    return replace(table, values=sums, samples=blocks.sheet, notes=notes)


def donor_sheet(blocks: Table) -> Sheet:
    """One row for each donor, in sorted order, with the columns that have one value a donor."""
    sheet = blocks.samples
    owners = sheet.complete("donor")
    place = {donor: at for at, donor in enumerate(sorted(set(owners)))}
    groups = Groups(np.array([place[donor] for donor in owners], np.int64), [*place], [*place])
    return group_sheet(sheet_columns(sheet), groups, sheet.source, sheet.unusable)
