"""10x folders: Cell Ranger's matrix, barcodes and features, with a table about the cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from unpooled.arrays import Integers
from unpooled.data.cells.dataset import Assay, Axis, Cells
from unpooled.data.cells.matrices import (
    CellMatrix,
    DamagedMatrixError,
    Entries,
    Part,
    check_indices,
)
from unpooled.data.cells.stored import open_store, stored_sparse
from unpooled.data.files import kind_of, open_bytes, read_text, reading, stem_of
from unpooled.data.grouping import sheet_columns
from unpooled.data.manifest import Layout
from unpooled.data.spelling import as_text
from unpooled.data.table import Sheet
from unpooled.data.tables.formats import read_grid
from unpooled.data.tables.ids import check_ids
from unpooled.data.tables.matching import match_samples
from unpooled.data.tables.sheets import read_sheet
from unpooled.errors import InputError, listing

_BYTES_AT_ONCE = 1 << 22
_EXPRESSION = "Gene Expression"


@contextmanager
def open_tenx(path: Path, cell_table: Path, layout: Layout) -> Iterator[Cells]:
    """The cells of a matrix.mtx with its companions, or of Cell Ranger's .h5."""
    with reading(path, DamagedMatrixError, pl.exceptions.PolarsError, KeyError, ValueError):
        if kind_of(path) == ".mtx":
            lines, genes = map(_rows, companions(path))
            barcodes = [row[0] for row in lines]
            yield _cells(
                path, _market(path, len(barcodes), len(genes)), barcodes, genes, cell_table, layout
            )
            return
        with open_store(path) as root:
            group = root["matrix"]
            barcodes = list(map(as_text, group["barcodes"][:]))
            columns = (group["features"][name][:] for name in ("id", "name", "feature_type"))
            genes = [list(map(as_text, row)) for row in zip(*columns, strict=True)]
            matrix = stored_sparse(group, (len(barcodes), len(genes)), by_cell=True)
            yield _cells(path, matrix, barcodes, genes, cell_table, layout)


def companions(matrix: Path) -> list[Path]:
    """The files of barcodes and of features that a matrix needs."""
    if kind_of(matrix) != ".mtx":
        return []
    start = stem_of(matrix).lower().removesuffix("matrix")
    beside = {stem_of(path).lower(): path for path in sorted(matrix.parent.iterdir())}
    features = "genes" if f"{start}genes" in beside else "features"
    for kind in ("barcodes", features):
        if start + kind not in beside:
            raise InputError(f"{matrix} has no {start}{kind}.tsv beside it. Copy that file too.")
    return [beside[start + kind] for kind in ("barcodes", features)]


def _rows(path: Path) -> list[list[str]]:
    lines = read_text(path).split("\n")
    return [list(map(as_text, line.split("\t"))) for line in lines if line.strip()]


def _cells(
    path: Path,
    matrix: CellMatrix,
    barcodes: list[str],
    genes: list[list[str]],
    cell_table: Path,
    layout: Layout,
) -> Cells:
    check_ids(str(path), "cell", barcodes, lambda at: f"barcode {at + 1}")
    sheet, notes = _cell_sheet(cell_table, barcodes, layout)
    symbols = [row[min(1, len(row) - 1)] for row in genes]
    about = Sheet(symbols, {"gene_ids": [row[0] for row in genes]})
    wanted = [at for at, row in enumerate(genes) if row[2:3] == [_EXPRESSION]]
    if mixed := 0 < len(wanted) < len(genes):
        kinds = listing(sorted({row[2] for row in genes if row[2:]} - {_EXPRESSION}))
        notes += (f"{len(genes) - len(wanted):,} features are left out, being {kinds}.",)
    assay = Assay(matrix, Axis(lambda: symbols, sheet_columns(about)), wanted if mixed else None)
    cells = Axis(lambda: barcodes, sheet_columns(sheet), sheet.unusable)
    return Cells(str(path), cells, {"X": lambda: assay}, notes)


def _cell_sheet(path: Path, barcodes: list[str], layout: Layout) -> tuple[Sheet, tuple[str, ...]]:
    """The cell table in the order of the barcodes, with gaps for cells that it lacks."""
    grid = read_grid(path, layout, is_sheet=True)
    column = grid.first_column() if layout.sample_id is None else grid.find(layout.sample_id)
    sheet = read_sheet(grid, column)
    rows = match_samples(sheet.ids, barcodes).pairs
    if not rows:
        raise InputError(
            f"None of the cells in {path} ({listing(sheet.ids, 3)}) are among the barcodes "
            f"({listing(barcodes, 3)}). Put the barcodes in its first column."
        )
    columns = {
        name: [entries[rows[at]] if at in rows else None for at in range(len(barcodes))]
        for name, entries in sheet.columns.items()
    }
    absent = len(sheet.ids) - len(rows)
    notes = (f"{path} lists {absent:,} cells that are not in the matrix.",) if absent else ()
    return Sheet(barcodes, columns, sheet.source, sheet.unusable), grid.notes + notes


def _read_header(file: IO[bytes]) -> list[int]:
    """The numbers of rows, columns and entries."""
    words = file.readline(1000).lower().split()
    if words[2:3] != [b"coordinate"] or words[4:] != [b"general"]:
        raise DamagedMatrixError("it is not a general Matrix Market file of coordinates")
    sizes = next((line for line in file if line.strip() and not line.startswith(b"%")), b"")
    return list(map(int, sizes.split()))


def _market(path: Path, cells: int, genes: int) -> "_Market":
    with open_bytes(path) as file:
        rows, columns, size = _read_header(file)
    if (rows, columns) not in ((genes, cells), (cells, genes)):
        raise InputError(
            f"{path} is {rows:,} by {columns:,}, but there are {genes:,} features and {cells:,} "
            "barcodes. Use the three files of one run, without header lines."
        )
    return _Market(path, (cells, genes), size, genes_in_rows=rows == genes)


@dataclass(frozen=True)
class _Market:
    path: Path
    shape: tuple[int, int]
    size: int
    genes_in_rows: bool

    def parts(self, starts: Integers) -> Iterator[Part]:
        entries = 0
        with open_bytes(self.path) as file:
            _read_header(file)
            while lines := (file.read(_BYTES_AT_ONCE) + file.readline()).strip():
                entries += lines.count(b"\n") + 1
                yield partial(self._entries, starts, lines)
        if entries != self.size:
            raise DamagedMatrixError(f"it has {entries:,} of its {self.size:,} entries")

    def _entries(self, starts: Integers, lines: bytes) -> Entries:
        names = ("gene", "cell") if self.genes_in_rows else ("cell", "gene")
        schema = {names[0]: pl.Int64, names[1]: pl.Int64, "value": pl.Float64}
        separator = "\t" if b"\t" in lines[:100] else " "
        entries = pl.read_csv(lines, has_header=False, separator=separator, schema=schema)
        if any(column.has_nulls() for column in entries):
            raise DamagedMatrixError("one of its entries is incomplete")
        cells, genes, values = (np.asarray(entries[name]) for name in ("cell", "gene", "value"))
        cells, genes = cells - 1, genes - 1
        check_indices(cells, self.shape[0])
        check_indices(genes, self.shape[1])
        return starts[cells] + genes, values
