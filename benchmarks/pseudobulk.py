"""Summing simulated cells by donor and cell type, beside scanpy's read and aggregate."""

import sys
import time
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import scanpy
from scipy import sparse

from benchmarks.timing import Bench, main
from unpooled.data.sites import open_site

GENES, PER_CELL, DONORS, CELL_TYPES = 20_000, 1_000, 100, 8
# Cells, layout and compression. The last is about ten times a usual site.
SMALL = [(10_000, "csr", None)]
LARGE = [(100_000, "csr", "gzip"), (100_000, "csc", None), (300_000, "csr", None)]

SCANPY = """
import sys, scanpy
cells = scanpy.read_h5ad(sys.argv[1])
scanpy.get.aggregate(cells, ["donor", "cell_type"], "sum")
"""


def write_cells(path: Path, cells: int, layout: str, compression: str | None) -> None:
    """Cells in random order with evenly spread genes, which is the worst case for caches."""
    rng = np.random.default_rng(0)
    stride = GENES // PER_CELL
    genes = rng.integers(0, stride, (cells, PER_CELL), np.int32)
    genes += np.arange(0, GENES, stride, dtype=np.int32)
    counts = rng.standard_exponential(genes.size, np.float32)
    np.ceil(counts, out=counts)
    pointers = np.arange(0, genes.size + 1, PER_CELL)
    matrix = sparse.csr_matrix((counts, genes.ravel(), pointers), (cells, GENES))
    donors = rng.integers(DONORS, size=cells)
    facts = {
        "donor": pd.Categorical(donors.astype(str)),
        "cell_type": pd.Categorical(rng.integers(CELL_TYPES, size=cells).astype(str)),
        "age": 20 + donors % 60,
        "mitochondrial_share": rng.random(cells),
    }
    obs = pd.DataFrame(facts, [f"cell_{n}" for n in range(cells)])
    var = pd.DataFrame(index=[f"gene_{n}" for n in range(GENES)])
    anndata.AnnData(matrix.asformat(layout), obs, var).write_h5ad(path, compression=compression)


def compare(bench: Bench, path: Path) -> list[float]:
    """Seconds in process, then the whole processes' seconds and megabytes."""
    sums = {}

    def ours() -> None:
        sums["ours"] = open_site(path).blocks("donor", "cell_type").values

    def theirs() -> None:
        summed = scanpy.get.aggregate(scanpy.read_h5ad(path), ["donor", "cell_type"], "sum")
        sums["theirs"] = summed.layers["sum"]

    own, peer = bench.seconds(ours), bench.seconds(theirs)
    np.testing.assert_array_equal(sums["ours"], sums["theirs"])
    command = bench.command("pseudobulk", path, "--out", path.with_name("out"), "--overwrite")
    script = bench.process(sys.executable, "-c", SCANPY, path)
    cpu = bench.seconds(ours, time.process_time)
    whole = [command.seconds, peer / command.seconds, command.megabytes, script.megabytes]
    return [peer, own, cpu, peer / own, *whole]


def run(bench: Bench) -> None:
    bench.table(
        f"pseudobulk: {GENES:,} genes, {PER_CELL:,} a cell, {DONORS * CELL_TYPES} blocks",
        *("Cells", "File", "scanpy in process (s)", "In process (s)", "Its CPU (s)", "Speed-up"),
        *("Command (s)", "Speed-up", "Peak (MB)", "scanpy's peak (MB)"),
    )
    for cells, layout, compression in SMALL if bench.quick else SMALL + LARGE:
        with bench.scratch() as folder:
            path = folder / "cells.h5ad"
            write_cells(path, cells, layout, compression)
            file = f"{layout}, {compression or 'plain'}, {path.stat().st_size / 1e6:,.0f} MB"
            bench.row(f"{cells:,}", file, *compare(bench, path))


if __name__ == "__main__":
    main(run)
