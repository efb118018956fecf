"""Cells as a table: summed into blocks, or with each row as a sample."""

from collections import Counter
from dataclasses import replace

import numpy as np

from unpooled.arrays import Matrix
from unpooled.data import features, limits
from unpooled.data.blocks import Keys, find_blocks
from unpooled.data.cells.dataset import Assay, Axis, Cells
from unpooled.data.cells.matrices import DamagedMatrixError
from unpooled.data.cells.summing import Expected, NotCountsError, sum_rows
from unpooled.data.grouping import Column
from unpooled.data.headings import names_features
from unpooled.data.manifest import Layout
from unpooled.data.table import Sheet, Table, fold
from unpooled.data.tables.ids import check_ids
from unpooled.data.values import without_infinities
from unpooled.errors import InputError, listing, suggestion

_COUNT_LAYERS = ("counts", "count", "raw_counts", "counts_raw", "rawcounts", "raw", "umi", "umis")


def cell_blocks(cells: Cells, keys: Keys, layout: Layout, *, counts: bool) -> Table:
    """The counts summed by block. Without `counts`, rows that are blocks may be anything."""
    main = main_assay(cells, layout)
    size = cells.assays[main]().matrix.shape[0]
    limits.check_size(cells.source, size, limits.MOST_CELLS, "cells", "Split it by donor.")
    blocks = find_blocks(cells.cells.columns, keys, cells.source, cells.cells.unusable)
    as_they_are = blocks.are_single_rows and not counts
    expected: Expected = "fractional counts" if layout.fractional_counts else "counts"
    expected = "anything" if as_they_are else expected
    candidates = [main] if as_they_are or layout.layer else _count_assays(cells)
    for name in candidates:
        assay, count = cells.assays[name](), len(blocks.sheet.ids)
        limits.check_shape(cells.source, count, assay.matrix.shape[1], "blocks")
        named = _genes(cells, assay, len(blocks.of_row), layout)
        try:
            sums = sum_rows(assay.matrix, blocks.of_row, count, expected)
        except NotCountsError:
            continue
        used = f"The {'values' if as_they_are else 'counts'} in {_spoken(name)} are used."
        return _filled(named, assay, sums, blocks.sheet, (used, *blocks.notes))
    raise InputError(_no_counts(cells, candidates))


def _no_counts(cells: Cells, tried: list[str]) -> str:
    others = listing(_plain(name) for name in cells.assays if name not in tried)
    elsewhere = f"If they are in {others}, name that as layer under [data] in site.toml. "
    return (
        f"{cells.source} has no raw counts in {' or '.join(map(_spoken, tried))}: the values are "
        "fractional, negative or missing, and normalised values cannot be added up. Save the "
        f'counts as layers["counts"]. {elsewhere if others else ""}For estimated counts, put '
        "fractional_counts = true under [data] in site.toml."
    )


def cell_table(cells: Cells, layout: Layout) -> Table:
    """Each row as a sample."""
    name = main_assay(cells, layout)
    assay = cells.assays[name]()
    limits.check_shape(cells.source, *assay.matrix.shape)
    ids = cells.cells.ids()
    check_ids(cells.source, "sample", ids, lambda row: f"row {row + 1}")
    named = _genes(cells, assay, len(ids), layout)
    columns = {column: _entries(read(None)) for column, read in cells.cells.columns.items()}
    values = sum_rows(assay.matrix, np.arange(len(ids)), len(ids), "anything")
    sheet = Sheet(ids, columns, cells.source, cells.cells.unusable)
    notes = (f"The values in {_spoken(name)} are used.",) if len(cells.assays) > 1 else ()
    return _filled(named, assay, values, sheet, notes)


def main_assay(cells: Cells, layout: Layout) -> str:
    """The matrix that site.toml names, or else X."""
    if layout.layer:
        for name in (f"layers/{layout.layer}", layout.layer):
            if name in cells.assays:
                return name
        hint = suggestion(layout.layer, map(_plain, cells.assays))
        raise InputError(f"{cells.source} has no layer '{layout.layer}'. {hint}")
    if "X" in cells.assays:
        return "X"
    if found := _count_assays(cells) or (list(cells.assays) if len(cells.assays) == 1 else []):
        return found[0]
    raise InputError(
        f"{cells.source} has no X. Save its values there, or name a layer "
        "under [data] in site.toml."
    )


def _count_assays(cells: Cells) -> list[str]:
    """Where counts may be, the surest place first. Other layers of whole numbers are not counts."""
    layers = {fold(name): name for name in cells.assays}
    named = [layers[key] for name in _COUNT_LAYERS if (key := f"layers/{name}") in layers]
    return named + [name for name in ("X", "raw") if name in cells.assays]


def _plain(assay: str) -> str:
    return assay.removeprefix("layers/")


def _spoken(assay: str) -> str:
    return {"X": "X", "raw": "raw.X"}.get(assay, f'layers["{_plain(assay)}"]')


def _entries(column: Column) -> list[str | None]:
    codes, levels = column.coded()
    entries = [*levels, None]
    return [entries[code] for code in codes.tolist()]


def _genes(cells: Cells, assay: Assay, rows: int, layout: Layout) -> Table:
    """A table with only its features yet, so that faults in them show before the long read."""
    index, source = assay.genes.ids(), cells.source
    if assay.matrix.shape != (rows, len(index)):
        raise DamagedMatrixError("its matrix does not fit its cells and genes")
    chosen = None
    if layout.feature_id is not None:
        lookup = Sheet([], {name: [] for name in assay.genes.columns}, f"var of {source}")
        chosen = lookup.spelling(str(layout.feature_id))
    columns = {"index": index} | _id_columns(assay.genes, chosen)
    if assay.wanted:
        columns = {name: [ids[at] for at in assay.wanted] for name, ids in columns.items()}
    ids = columns.pop(chosen or "index")
    aliases, notes = features.aliases_among(columns, ids), cells.notes
    uses = Counter(ids)
    unclear = [name for name in ids if uses[name] > 1 or not name]
    if (
        unclear
        and layout.repeated_features == "refuse"
        and (other := features.unique_alias(aliases))
    ):
        pairs = zip(ids, aliases[other], strict=True)
        ids = [name if name and uses[name] == 1 else alias for name, alias in pairs]
        notes += (
            f"{len(unclear):,} features whose names are repeated or empty go by their '{other}': "
            f"{listing(dict.fromkeys(unclear))}.",
        )
    if layout.repeated_features == "refuse" or "" in ids:
        check_ids(source, "feature", ids, lambda at: f"row {at + 1} of var", features.SUM_REPEATS)
    return Table(np.empty((0, len(ids))), ids, Sheet([]), source, notes, aliases)


def _id_columns(genes: Axis, chosen: str | None) -> dict[str, list[str]]:
    return {
        name: [entry or "" for entry in _entries(read(None))]
        for name, read in genes.columns.items()
        if name == chosen or names_features(name)
    }


def _filled(
    named: Table, assay: Assay, values: Matrix, sheet: Sheet, notes: tuple[str, ...]
) -> Table:
    if assay.wanted:
        values = values.take(assay.wanted, axis=1)
    table = replace(named, values=values, samples=sheet, notes=notes + named.notes)
    return without_infinities(features.sum_repeats(table))
