"""Both main analyses on simulated sites, beside the pooled result and the planted truth."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from unpooled.arrays import Matrix
from unpooled.data.simulate import pool, simulate_bulk, simulate_cohort, write_sites
from unpooled.errors import InputError
from unpooled.progress import advance
from unpooled.study.folders import staged
from unpooled.study.result import Result
from unpooled.study.runner import run_analysis

_FOLDERS = ("data", "programs", "correct")


@dataclass(frozen=True)
class Demo:
    """The federated results by analysis, and an account of them for people."""

    results: dict[str, Result]
    lines: list[str]


def run_demo(out: Path) -> Demo:
    """Write the simulated sites to `out`/data, and each analysis's results beside them."""
    if out.is_file() or any((out / name).exists() for name in _FOLDERS):
        raise InputError(f"{out} is already in use. Choose another folder.")
    with staged(out) as folder:
        advance("Simulating sites")
        programs, about_programs = _programs(folder)
        corrected, about_correct = _correct(folder)
    return Demo({"programs": programs, "correct": corrected}, [*about_programs, "", *about_correct])


def _programs(folder: Path) -> tuple[Result, list[str]]:
    cohort = simulate_cohort([60, 50, 40], 5, 600, case_fractions=[0.3, 0.5, 0.7], missing=0.03)
    sites = write_sites(cohort.sites, folder / "data")
    settings = {"rank": cohort.scores.shape[1], "label": "disease"}
    result = run_analysis("programs", sites, settings, out=folder / "programs")
    scores = _gathered(result)
    pooled = _gathered(run_analysis("programs", cohort.pooled, settings))
    difference = np.abs(scores - pooled).max() / np.abs(pooled).max()
    rank = scores.shape[1]
    matches = np.abs(np.corrcoef(cohort.scores.T, scores.T)[:rank, rank:]).max(axis=1)
    return result, [
        f"Multicellular programs at {len(sites)} simulated hospitals",
        f"  {result.finding}",
        f"  Pooled result: scores differ by at most {difference:.0e} of the largest score.",
        f"  Planted truth: scores correlate with it at {matches.min():.3f} or more.",
    ]


def _correct(folder: Path) -> tuple[Result, list[str]]:
    study = simulate_bulk(
        [50, 40, 30, 30], 2000, case_fractions=[0.3, 0.5, 0.5, 0.7], missing=0.2, complete=0.5
    )
    sites = write_sites(study.sites, folder / "data")
    result = run_analysis("correct", sites, {"keep": "condition"}, out=folder / "correct")
    values = _gathered(result)
    pooled = _gathered(
        run_analysis("correct", study.pooled, {"keep": "condition", "batch": "site"})
    )
    before, after = (
        np.sqrt(np.nanvar(each - study.clean, axis=0).mean())
        for each in (study.pooled.values, values)
    )
    return result, [
        f"Batch correction at {len(sites)} simulated labs",
        f"  {result.finding}",
        f"  Pooled result: values differ by at most {np.nanmax(np.abs(values - pooled)):.0e}.",
        f"  Planted truth: the typical error falls from {before:.2f} to {after:.2f} log2 units.",
    ]


def _gathered(result: Result) -> Matrix:
    """All sites' own results in one matrix, which only a trial on one machine can make."""
    return pool(site.as_site().table() for site in result.sites.values()).values
