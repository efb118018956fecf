"""fedRBE's three output files, for scripts and apps that expect them."""

import csv
import shutil
from pathlib import Path

import numpy as np
import polars as pl

from unpooled import __version__
from unpooled.data.manifest import Layout
from unpooled.data.spelling import defused
from unpooled.data.table import Table
from unpooled.record import Record

FILE_NAMES = CORRECTED, FULL, REPORT = (
    "only_batch_corrected_data.csv",
    "full_corrected_data.csv",
    "report.txt",
)


def write_fedrbe_files(record: Record, site: str, layout: Layout, folder: Path) -> None:
    """The corrected features in rows, the same with rows of covariates below, and a report."""
    table = record.outputs[site].onward
    assert table is not None
    separator = layout.separator or "\t"
    heading = layout.feature_id if isinstance(layout.feature_id, str) else ""
    with (folder / CORRECTED).open("w", encoding="utf-8", newline="") as file:
        header = map(defused, [heading, *table.samples.ids])
        csv.writer(file, delimiter=separator, lineterminator="\n").writerow(header)
    with (folder / CORRECTED).open("ab") as binary:
        _feature_rows(table).write_csv(binary, separator=separator, include_header=False)
    shutil.copyfile(folder / CORRECTED, folder / FULL)
    with (folder / FULL).open("a", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(
            map(defused, [name, *table.samples.complete(name)])
            for name in record.settings.as_dict()["keep"]
        )
    (folder / REPORT).write_text(_report(record, site), encoding="utf-8")


def _feature_rows(table: Table) -> pl.DataFrame:
    ids = pl.Series("feature", [defused(feature) for feature in table.features], pl.String)
    samples = (
        pl.Series(str(number), np.ascontiguousarray(row), nan_to_null=True)
        for number, row in enumerate(table.values)
    )
    return pl.DataFrame([ids, *samples])


def _report(record: Record, site: str) -> str:
    output = record.outputs[site]
    lines = [
        f"Client {site}, corrected by unpooled {__version__}",
        output.finding,
        *(f"Caution: {sentence}" for sentence in output.cautions),
        *(f"Left out: {sentence}" for sentence in output.withheld),
        "Identity keys were not pinned, so this run trusted the platform's relay.",
        "shared/features.tsv says what became of each feature, and "
        f"sites/{site}/uncorrected.tsv holds those that were left out.",
        "No coefficients are listed: those of batches would give away other sites' means.",
        f"The full report is sites/{site}/report.html.",
    ]
    return "\n".join(lines) + "\n"
