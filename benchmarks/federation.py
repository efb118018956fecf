"""The secure sum and the sealed solver on their own, with all members' work counted."""

import time
from functools import partial

import numpy as np
from scipy.linalg import subspace_angles

from benchmarks.timing import Bench, main
from tests.federation.harness import decomposed, planted, total, trial


def run(bench: Bench) -> None:
    _secure_sum(bench)
    _solver(bench)


def _secure_sum(bench: Bench) -> None:
    bench.table("Secure sum", "Values", "Sites", "Seconds", "CPU seconds", "Largest error")
    for values, sites in [(1000, 3), (5_000_000, 3), (100_000, 50)]:
        parts = np.random.default_rng(0).normal(size=(sites, values))
        work = partial(trial, total, parts)
        error = abs(work().results["site_2"] - parts.sum(axis=0, dtype=np.longdouble)).max()
        times = bench.seconds(work), bench.seconds(work, time.process_time)
        bench.row(f"{values:,}", sites, *times, float(error))


def _solver(bench: Bench) -> None:
    columns = "Seconds", "Pooled `numpy.linalg.svd`", "Sine to it", "Most MB sent by a site"
    bench.table("Sealed solver, rank 10, three sites", "Donors x columns", "Layout", *columns)
    for shape in [(60, 2000), (261, 12_000)] + ([] if bench.quick else [(1000, 30_000)]):
        matrix = planted(*shape, rank=10)
        svd = partial(np.linalg.svd, matrix, full_matrices=False)
        peer, expected = bench.seconds(svd), svd()[2][:10].T
        for layout in ("horizontal", "vertical"):
            work = partial(decomposed, matrix, rank=10, vertical=layout == "vertical")
            outcome = work()
            parts = [result.loadings for result in outcome.results.values()]
            loadings = np.concatenate(parts) if layout == "vertical" else parts[0]
            sine = float(np.sin(subspace_angles(loadings, expected).max()))
            sent = max(sum(entry.bytes for entry in each) for each in outcome.ledgers.values())
            size = "{:,} x {:,}".format(*shape)
            bench.row(size, layout, bench.seconds(work), peer, sine, sent / 1e6)


if __name__ == "__main__":
    main(run)
