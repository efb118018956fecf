"""App processes under the tests' stand-in controller, beside the local trial, on public data.

A real controller's pace is its polling, so the figure that carries over is the number of polls.
"""

import shutil
import time

import numpy as np
import pandas as pd
import yaml

import unpooled
from benchmarks.timing import Bench, main
from tests.featurecloud.controller import app_processes, conduct

# Long enough for a site to answer between two polls, as it would on the platform.
INTERVAL = 0.1
# The data set, the analysis with its settings, and the file that is compared.
CASES = [
    ("quartet_proteomics", "correct", None, "data.tsv"),
    ("ecoli", "correct", {"keep": "condition"}, "data.tsv"),
    ("kuppe_heart", "programs", {"label": "ischemic"}, "scores.tsv"),
    ("ecoli", "cluster", {"k": 2}, "clusters.tsv"),
    ("ecoli", "classify", {"label": "condition"}, "predictions.tsv"),
]


def run(bench: Bench) -> None:
    if not bench.data:
        return
    bench.table(
        f"FeatureCloud app, with a stand-in controller that polls every {INTERVAL} s",
        *("Data", "Analysis", "Sites", "Largest difference from the local trial"),
        *("Polls that carried something", "MB carried", "Seconds"),
    )
    for case in CASES[:1] if bench.quick else CASES:
        with bench.scratch() as scratch:
            compare(bench, scratch, *case)


def compare(bench, scratch, data, analysis, settings, file):
    """Without settings, the sites' own config.yml is used as it is."""
    folders = sorted((bench.data / data).iterdir())
    if settings is not None:
        folders = [configured(each, scratch / each.name, analysis, settings) for each in folders]
    getattr(unpooled, analysis)(folders, out=scratch / "trial", **settings or {})
    with app_processes(folders, scratch / "apps") as clients:
        start = time.perf_counter()
        traffic = conduct(clients, interval=INTERVAL, seconds=1800)
        seconds = time.perf_counter() - start
    largest = 0.0
    for client, folder in zip(clients, folders, strict=True):
        own = f"sites/{folder.name}/{file}"
        found = client.out / (own if settings else "only_batch_corrected_data.csv")
        largest = max(largest, difference(found, scratch / "trial" / own))
    megabytes = sum(map(len, traffic.payloads)) / 1e6
    bench.row(data, analysis, len(folders), largest, traffic.polls, megabytes, seconds)


def configured(source, folder, analysis, settings):
    folder.mkdir()
    for file in source.iterdir():
        shutil.copyfile(file, folder / file.name)
    section = {"analysis": analysis, "name": folder.name, "settings": settings}
    (folder / "config.yml").write_text(yaml.safe_dump({"unpooled": section}))
    return folder


def difference(*paths):
    """The largest difference between two tables' numbers. All else must be equal."""
    found, expected = (
        pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip") for path in paths
    )
    pd.testing.assert_frame_equal(found, expected, check_names=False, atol=1e-3)
    return float(
        np.nanmax((found.select_dtypes("number") - expected.select_dtypes("number")).abs())
    )


if __name__ == "__main__":
    main(run)
