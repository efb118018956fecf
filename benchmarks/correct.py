"""`correct` beside limma's pooled removeBatchEffect: time, and agreement on public data.

It needs R with limma and data.table.
"""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import unpooled
from benchmarks.timing import Bench, main
from unpooled.data.simulate import simulate_bulk, write_sites
from unpooled.data.sites import open_site
from unpooled.data.writing import to_pandas

LIMMA = ("Rscript", Path(__file__).with_suffix(".R"))
GAPS = {"missing": 0.2, "absent": 0.1}
# Features, samples, sites, the simulator's other keywords, and the kept columns.
SMALL = [(3_000, 120, 5, GAPS, ["condition"])]
LARGE = [
    (20_000, 600, 6, GAPS, ["condition"]),
    (20_000, 600, 6, {}, ["condition"]),
    (20_000, 600, 6, GAPS | {"batches_per_site": 4}, ["condition", "age", "sex"]),
    (500_000, 60, 3, {"missing": 0.02}, ["condition"]),
    (2_000, 5_000, 50, GAPS, ["condition"]),
]


def run(bench: Bench) -> None:
    if bench.data:
        agreement(bench)
    bench.table(
        "correct, on simulated data (seconds)",
        *("Features x samples", "Sites", "Batches", "Missing", "Kept columns"),
        *("API", "API, one site", "limma's call", "Times as fast"),
        *("Command", "limma with data.table", "Times as fast"),
    )
    for case in SMALL if bench.quick else SMALL + LARGE:
        with bench.scratch() as folder:
            speed(bench, folder, *case)


def speed(bench, folder, features, samples, sites, keywords, keep):
    study = simulate_bulk(samples, features, sites=sites, **keywords)
    frames = {name: as_frames(table) for name, table in study.sites.items()}
    # limma's side takes batches in order of first mention.
    order = np.argsort(study.pooled.samples.text("batch"), kind="stable")
    (pooled,) = write_sites({"pooled": study.pooled.take(order)}, folder)
    paths = write_sites(study.sites, folder)

    correct = partial(unpooled.correct, keep=keep, batch="batch")
    api = bench.seconds(lambda: [site.data for site in correct(frames).sites.values()])
    alone = bench.seconds(partial(correct, as_frames(study.pooled)))
    call = float(limma("call", pooled, bench.repeats, *keep))
    options = ["--keep", ",".join(keep), "--batch", "batch", "--out", folder / "out", "--overwrite"]
    command = bench.command("correct", *paths, *options).seconds
    script = bench.process(*LIMMA, "file", pooled, *keep).seconds
    bench.row(
        f"{features:,} x {samples:,}",
        sites,
        len(set(study.pooled.samples.text("batch"))),
        f"{np.isnan(study.pooled.values).mean():.0%}",
        len(keep),
        *(api, alone, call, call / api),
        *(command, script, script / command),
    )


def agreement(bench):
    bench.table(
        "correct against limma, on public data",
        *("Data", "Features", "Corrected", "Largest difference"),
        *("Batch share before", "after", "Largest change in a kept effect"),
    )
    for name, keep in {"ecoli": ["condition"], "quartet_proteomics": ["D5", "F7", "M8"]}.items():
        paths = sorted(path for path in (bench.data / name).iterdir() if path.is_dir())
        result = unpooled.correct(paths, keep=keep)
        ours = pd.concat([site.data for site in result.sites.values()], axis=1)
        data, samples = pooled_frames(paths)
        data, ours = data.loc[ours.index], ours[data.columns]
        with bench.scratch() as folder:
            data.to_csv(folder / "data.tsv", sep="\t")
            samples.to_csv(folder / "samples.tsv", sep="\t")
            limma("exact", folder, *keep)
            theirs = np.fromfile(folder / "limma.bin").reshape(data.shape, order="F")
        assert np.array_equal(ours.isna(), np.isnan(theirs))
        shares = result.variance.loc["batch"]
        kept = pd.get_dummies(samples[keep], drop_first=True, dtype=float)
        change = effects(ours, kept, pd.Series(0, samples.index)) - effects(
            data, kept, samples.batch
        )
        bench.row(
            name,
            *(result.summary["features"], result.summary["corrected"]),
            np.nanmax(np.abs(ours.to_numpy() - theirs)).item(),
            *(f"{shares.before:.1%}", f"{shares.after:.1%}", np.abs(change).max().item()),
        )


def pooled_frames(paths):
    """The sites' data and sheets side by side, with the batches in limma's order."""
    data, sheets = [], []
    for path in paths:
        site = open_site(path)
        values, sheet = as_frames(site.table())
        batch = sheet.get("batch", pd.Series("", sheet.index))
        is_reference = batch == site.settings.get("fedrbe", {}).get("reference_batch")
        sheet = sheet.assign(last=is_reference, batch=f"{site.name} " + batch)
        sheets.append(sheet.sort_values(["last", "batch"]))
        data.append(values[sheets[-1].index])
    return pd.concat(data, axis=1), pd.concat(sheets)


def effects(data, kept, batch):
    """The kept columns' least-squares effects, adjusted for `batch`, on features without gaps."""
    design = np.hstack([kept, pd.get_dummies(batch, dtype=float)])
    return np.linalg.lstsq(design, data.dropna().T)[0][: kept.shape[1]]


def as_frames(table):
    return to_pandas(table).copy(), pd.DataFrame(table.samples.columns, table.samples.ids)


def limma(*arguments):
    command = [*map(str, LIMMA), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    main(run)
