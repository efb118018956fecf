"""The two kinds of data that a site can have: a table, or single cells."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from unpooled.data.blocks import Keys, table_blocks
from unpooled.data.cells.dataset import Cells
from unpooled.data.cells.reading import cell_blocks, cell_table, main_assay
from unpooled.data.description import SHOWN_LEVELS, ColumnSummary, Description
from unpooled.data.digests import hash_cells, hash_files, hash_table
from unpooled.data.grouping import Column, Columns, sheet_columns
from unpooled.data.manifest import Manifest
from unpooled.data.spelling import NUMBER
from unpooled.data.table import Sheet, Table, fold

Value = TypeVar("Value")


@dataclass(frozen=True)
class TableSource:
    """Samples or blocks, which are read whole."""

    read: Callable[[], Table]
    files: tuple[Path, ...] = ()

    def digest(self) -> bytes:
        return hash_files(self.files) if self.files else hash_table(self.read())

    def table(self, manifest: Manifest) -> Table:
        table = self.read()
        if not manifest.columns:
            return table
        columns = _renamed(table.samples.columns, manifest.columns, table.samples.source)
        return replace(table, samples=replace(table.samples, columns=columns))

    def blocks(self, manifest: Manifest, keys: Keys, *, counts: bool) -> Table:
        fractional = manifest.data.fractional_counts
        return table_blocks(self.table(manifest), keys, counts=counts, fractional=fractional)

    def describe(self, manifest: Manifest) -> Description:
        table = self.table(manifest)
        columns = _summaries(sheet_columns(table.samples))
        rows, features = table.values.shape
        return Description("table", table.source, rows, features, columns, table.notes)


@dataclass(frozen=True)
class CellSource:
    """AnnData or a 10x folder, which is read a part at a time."""

    open: Callable[[], AbstractContextManager[Cells]]
    files: tuple[Path, ...] = ()
    origin: Any = None  # the AnnData, if there are no files

    def digest(self) -> bytes:
        if self.files:
            return hash_files(self.files)
        with self.open() as cells:
            return hash_cells(cells)

    def table(self, manifest: Manifest) -> Table:
        with self._opened(manifest) as cells:
            return cell_table(cells, manifest.data)

    def blocks(self, manifest: Manifest, keys: Keys, *, counts: bool) -> Table:
        with self._opened(manifest) as cells:
            return cell_blocks(cells, keys, manifest.data, counts=counts)

    def describe(self, manifest: Manifest) -> Description:
        with self._opened(manifest) as cells:
            assay = cells.assays[main_assay(cells, manifest.data)]()
            rows, features = assay.matrix.shape
            features = len(assay.wanted) if assay.wanted else features
            columns = _summaries(cells.cells.columns)
            return Description("cells", cells.source, rows, features, columns, cells.notes)

    @contextmanager
    def _opened(self, manifest: Manifest) -> Iterator[Cells]:
        with self.open() as cells:
            columns = _renamed(cells.cells.columns, manifest.columns, cells.source)
            yield replace(cells, cells=replace(cells.cells, columns=columns))


Source = TableSource | CellSource


def _renamed(
    columns: Mapping[str, Value], names: Mapping[str, str], source: str
) -> dict[str, Value]:
    """Columns under the study's names. One that had such a name before is set aside."""
    lookup = Sheet([], {name: [] for name in columns}, source)
    new = {lookup.spelling(old): name for old, name in names.items()}
    taken = set(map(fold, new.values()))
    return {
        new.get(name, f"{name}_original" if fold(name) in taken else name): entries
        for name, entries in columns.items()
    }


def _summaries(columns: Columns) -> tuple[ColumnSummary, ...]:
    return tuple(_summary(name, read(None)) for name, read in columns.items())


def _summary(name: str, column: Column) -> ColumnSummary:
    used = np.unique(column.values[column.present])
    gaps = int(np.count_nonzero(~column.present))
    if column.levels is None:
        shown = tuple(map(column.text, used[:SHOWN_LEVELS]))
        return ColumnSummary(name, shown, len(used), gaps, column.values.dtype.kind != "b")
    levels = sorted(map(column.text, used))
    numeric = bool(levels) and all(map(NUMBER.fullmatch, levels))
    levels = sorted(levels, key=float) if numeric else levels
    return ColumnSummary(name, tuple(levels[:SHOWN_LEVELS]), len(levels), gaps, numeric)
