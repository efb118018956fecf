"""`programs` and `project` on simulated cohorts, with all sites' work counted."""

import time
from functools import partial

import numpy as np
from tensorly.decomposition import tucker

import unpooled
from benchmarks.timing import Bench, main
from unpooled.data.simulate import deal, simulate_cohort, write_sites

_RANK, _GENE_RANK = 10, 20


def run(bench: Bench) -> None:
    _beside_tensorly(bench)
    _growth(bench)
    _commands(bench)


def _tensorly(table, cell_types):
    """The pooled peer. It is spared the reading, the TMM factors and the rotation."""
    levels = np.log1p(1e4 * table.values / table.values.sum(axis=1, keepdims=True))
    tensor = levels.reshape(-1, cell_types, levels.shape[1])
    tensor = (tensor - tensor.mean(axis=0)) / tensor.std(axis=0)
    return partial(tucker, tensor, [_RANK, cell_types, _GENE_RANK])


def _beside_tensorly(bench: Bench) -> None:
    columns = "Layout", "Seconds", "CPU seconds", "TensorLy, pooled", "Times as fast"
    title = f"Programs from pseudobulk, rank {_RANK}, gene rank {_GENE_RANK}, API"
    bench.table(title, "Donors x cell types x genes", *columns)
    for shape in [(60, 4, 1000), (261, 8, 1500)] + ([] if bench.quick else [(500, 12, 2000)]):
        cohort = simulate_cohort(*shape, programs=5)
        peer = bench.seconds(_tensorly(cohort.pooled, shape[1]))
        ways = {
            "pooled": (cohort.pooled, "horizontal"),
            "horizontal, 3 sites": (cohort.sites, "horizontal"),
            "vertical, 4 sites": (cohort.panels(4), "vertical"),
        }
        for way, (sites, layout) in ways.items():
            options = {"layout": layout, "rank": _RANK, "gene_rank": _GENE_RANK, "genes": "all"}
            work = partial(unpooled.programs, sites, **options)
            seconds, cpu = bench.seconds(work), bench.seconds(work, time.process_time)
            bench.row("{} x {} x {:,}".format(*shape), way, seconds, cpu, peer, peer / seconds)


def _atlas():
    """100 cell types, of which the k-th is found in about 8 / k of the donors."""
    table = simulate_cohort(100, 100, 8000).pooled
    kinds = np.array([int(name[5:]) for name in table.samples.text("cell_type")])
    table = table.take(np.flatnonzero(np.random.default_rng(0).random(len(kinds)) < 8 / kinds))
    return deal(table, table.samples.text("site"))


def _growth(bench: Bench) -> None:
    def sites(*shape, **options):
        return lambda: simulate_cohort(*shape, **options).sites

    tested = {"label": "disease", "adjust": "age,sex", "compare": True}
    cases = [
        ("261 x 8 x 1,500", sites(261, 8, 1500), {}),
        ("the same, with tests and the comparison", sites(261, 8, 1500), tested),
        ("the same, with site effects removed", sites(261, 8, 1500), {"correct": True}),
    ]
    if not bench.quick:
        cases += [
            ("261 x 8 x 20,000", sites(261, 8, 20_000), {}),
            ("100 x 100 x 8,000, most cell types rare", _atlas, {}),
            ("1,000 x 8 x 1,500", sites(1000, 8, 1500), {}),
            ("1,000 x 8 x 1,500, 50 sites", sites(1000, 8, 1500, sites=50), {}),
            ("5,000 x 4 x 1,500, local rank 50", sites(5000, 4, 1500), {"local_rank": 50}),
        ]
    columns = "Columns", "Solver passes", "Seconds", "Most MB sent by a site"
    bench.table("Programs by size, horizontal, API", "Donors x cell types x genes", *columns)
    for name, simulate, options in cases:
        work, results = partial(unpooled.programs, simulate(), **options), []
        seconds = bench.seconds(lambda work=work, results=results: results.append(work()))
        summary, homes = results[0].summary, results[0].sites.values()
        sent = max(sum(entry.bytes for entry in site.ledger) for site in homes)
        bench.row(name, f"{summary['columns']:,}", summary["solver_passes"], seconds, sent / 1e6)


def _commands(bench: Bench) -> None:
    bench.table("Programs, file to file with reports", "Input", "Command", "Seconds", "Peak MB")
    for shape in [(60, 4, 1000)] + ([] if bench.quick else [(261, 8, 20_000)]):
        cohort = simulate_cohort(*shape)
        with bench.scratch() as folder:
            sites = write_sites(cohort.sites, folder / "sites")
            (patient,) = write_sites({"patient": cohort.pooled.take(range(shape[1]))}, folder)
            programs = "programs", *sites, "--label", "disease", "--out", folder / "programs"
            project = "--model", folder / "programs/shared/model.json", "--out", folder / "scores"
            commands = {
                "programs": programs,
                "programs --engine nats": (*programs, "--engine", "nats"),
                "project, one patient": ("project", patient, *project),
            }
            for name, arguments in commands.items():
                cost = bench.command(*arguments, "--overwrite")
                bench.row("{} x {} x {:,}".format(*shape), name, cost.seconds, cost.megabytes)


if __name__ == "__main__":
    main(run)
