"""Reading and writing simulated tables of several shapes, beside pandas and polars."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.timing import Bench, main
from unpooled.data.artifacts import sheet_frame
from unpooled.data.sites import open_site
from unpooled.data.table import Sheet, Table
from unpooled.data.writing import write_artifact

# Features, samples, and whether the features are in rows. The second is ten times the first.
SMALL = [(20_000, 100, True)]
LARGE = [(200_000, 100, True), (20_000, 600, True), (2_000, 5_000, True), (500_000, 20, False)]

READ = "import sys; from unpooled.data.sites import open_site; open_site(sys.argv[1]).table()"


def simulated(features: int, samples: int) -> Table:
    """Log intensities at full precision, with 28% missing."""
    rng = np.random.default_rng(0)
    values = rng.normal(20, 2, (samples, features))
    values[rng.random(values.shape) < 0.28] = np.nan
    sheet = Sheet([f"sample_{n}" for n in range(samples)], {"group": ["a", "b"] * (samples // 2)})
    return Table(values, [f"protein_{n}" for n in range(features)], sheet)


def compare(bench: Bench, table: Table, in_rows: bool, folder: Path) -> list[float]:
    """The file's megabytes, seconds to write and to read it, and a reading process's megabytes."""
    path = folder / "data.tsv"
    write_artifact(sheet_frame(table), folder / "samples.tsv")
    writing = bench.seconds(lambda: write_artifact(table, path))
    if not in_rows:
        turned = Table(table.values.T, table.samples.ids, Sheet(table.features))
        write_artifact(turned, path)
    np.testing.assert_array_equal(open_site(folder).table().values, table.values)
    return [
        path.stat().st_size / 1e6,
        writing,
        bench.seconds(open_site(folder).table),
        bench.seconds(lambda: pl.read_csv(path, separator="\t", null_values="NA")),
        bench.seconds(lambda: pd.read_csv(path, sep="\t", float_precision="round_trip")),
        bench.process(sys.executable, "-c", READ, folder).megabytes,
    ]


def run(bench: Bench) -> None:
    bench.table(
        "Tables of log intensities, 28% missing",
        *("Features x samples", "Features in", "File (MB)", "Write (s)", "Read and check (s)"),
        *("polars (s)", "pandas (s)", "Peak (MB)"),
    )
    for features, samples, in_rows in SMALL if bench.quick else SMALL + LARGE:
        with bench.scratch() as folder:
            figures = compare(bench, simulated(features, samples), in_rows, folder)
        bench.row(f"{features:,} x {samples:,}", "rows" if in_rows else "columns", *figures)


if __name__ == "__main__":
    main(run)
