"""Membership risk of each release, the signature's trade-off, and what an audit costs.

Simulated members are attacked beside outsiders and a reference that are simulated on top of them.
"""

from dataclasses import replace

import numpy as np

import unpooled
from benchmarks.timing import main
from unpooled.analyses.audit.analysis import audit
from unpooled.analyses.audit.evidence import weigh
from unpooled.analyses.audit.output import strongest
from unpooled.analyses.audit.population import Split, gather
from unpooled.data.simulate import simulate_cohort, write_sites
from unpooled.settings.programs import Programs
from unpooled.study.steps.programs import STEP

ATLAS = {"cell_types": 6, "genes": 2000}
PANEL = {"cell_types": 4, "genes": 500}
DENSE = {"active": 1.0, "strength": 0.15}
FAINT = {"active": 0.01, "strength": 0.15}
OUTSIDERS = 300
LENGTHS = (1, 3, 10, 30, 100, 300, 1000)


def attacked(members, reference, design, seeds, lengths=(), rank=None):
    """Outcomes over seeds. Small cohorts are drawn several times from each population."""
    settings = Programs(rank=rank)
    terms = STEP.terms(settings, None, pooled=False)
    draws = max(1, 200 // members)
    donors = draws * members + OUTSIDERS + reference
    for seed in seeds:
        rng = np.random.default_rng(seed)
        population = gather(simulate_cohort(donors, seed=seed, **design).sites, settings, rng)
        by_site = [rng.permutation(np.flatnonzero(population.strata == s)) for s in range(3)]
        in_turn = np.concatenate([np.array(three) for three in zip(*by_site, strict=False)])
        *cohorts, outsiders, rest = np.split(
            in_turn, np.cumsum([members] * draws + [OUTSIDERS]).tolist()
        )
        splits = [Split(cohort, outsiders, rest) for cohort in cohorts]
        for outcome in audit(population, splits, settings, terms, lengths).outcomes:
            yield renumbered(outcome, seed * donors)


def renumbered(outcome, first):
    """Each seed has donors of its own, which the intervals must know."""
    listings = [listing.guesses for listing in outcome.curve.values()]
    for by_attack in [*outcome.guesses.values(), *listings]:
        for attack, old in by_attack.items():
            by_attack[attack] = replace(
                old, members=old.members + first, outsiders=old.outsiders + first
            )
    return outcome


def interval(evidence):
    return f"{evidence.auc:.2f} ({evidence.low:.2f}-{evidence.high:.2f})"


def releases(bench, seeds):
    outcomes = list(attacked(261, 261, ATLAS, seeds))
    bench.table(
        "Releases of 261 simulated donors, with a reference of 261",
        *("Release", "Projection or matching", "Strongest attack", "Found at 1% false alarms"),
    )
    for release, (simplest, *_) in outcomes[0].guesses.items():
        by_split = [outcome.guesses[release] for outcome in outcomes]
        best = strongest(by_split)
        plain = weigh([guesses[simplest] for guesses in by_split])
        bench.row(release, f"{plain.auc:.2f}", interval(best), f"{best.true_positive_rate:.0%}")


def signatures(bench, seeds):
    atlas = PANEL if bench.quick else ATLAS
    regimes = [
        ("sparse", 261, atlas),
        ("sparse, ten of them", 261, atlas | {"programs": 10}),
        ("sparse and faint", 261, atlas | FAINT),
        ("dense", 261, atlas | DENSE),
        *(("sparse", members, PANEL) for members in (1000, 60, 20)),
        *(("dense", members, PANEL | DENSE) for members in (1000, 20)),
    ]
    bench.table(
        "The signature, with a reference of 1,000",
        *("Programs", "Donors", "Genes", "Strongest attack", "Mean correlation", "Lowest"),
    )
    for name, members, design in regimes:
        listings = [outcome.signature for outcome in attacked(members, 1000, design, seeds)]
        planted = np.array([each.correlations[: design.get("programs", 3)] for each in listings])
        bench.row(
            f"{name}, {design['cell_types']} x {design['genes']:,}",
            members,
            f"{np.mean([listing.sizes.sum() for listing in listings]):,.1f}",
            interval(strongest([listing.guesses for listing in listings])),
            f"{planted.mean():.3f}",
            f"{planted.min():.3f}",
        )


def curves(bench, seeds):
    atlas = PANEL if bench.quick else ATLAS
    regimes = {
        "Sparse, 261": (261, atlas),
        "Faint, 261": (261, atlas | FAINT),
        "Dense, 261": (261, atlas | DENSE),
        "Sparse, 20": (20, PANEL),
    }
    found = [list(attacked(n, 1000, each, seeds, LENGTHS, rank=3)) for n, each in regimes.values()]
    bench.table("Top genes of 3 programs: strongest attack / mean correlation", "Genes", *regimes)
    for length in LENGTHS:
        by_regime = [[outcome.curve[length] for outcome in outcomes] for outcomes in found]
        cells = [
            f"{strongest([listing.guesses for listing in listings]).auc:.2f} / "
            f"{np.mean([listing.correlations for listing in listings]):.2f}"
            for listings in by_regime
        ]
        bench.row(length, *cells)


def real_cohorts(bench):
    results = {
        name: unpooled.audit(sorted((bench.data / name).iterdir()))
        for name in ("kuppe_heart", "velmeshev_cortex")
    }
    bench.table("The audit of real cohorts: strongest attack", "Release", *results)
    cell = "{auc:.2f} ({auc_low:.2f}-{auc_high:.2f})".format_map
    for release in results["kuppe_heart"].audit.index.unique("release"):
        rows = [
            result.audit.loc[release].sort_values("auc").iloc[-1] for result in results.values()
        ]
        bench.row(release, *map(cell, rows))
    for length in (3, 30):
        bench.row(f"top {length} genes", *(cell(r.tradeoff.loc[length]) for r in results.values()))


def timings(bench):
    bench.table("Time of the commands", "Input", "audit, s", "MB", "ledger, s")
    cohorts = {"24 donors x 4 x 500": (24, PANEL), "261 donors x 6 x 2,000": (261, ATLAS)}
    for name, (donors, design) in list(cohorts.items())[: 1 if bench.quick else None]:
        with bench.scratch() as folder:
            sites = write_sites(simulate_cohort(donors, **design).sites, folder)
            cost = bench.command("audit", *sites, "--out", folder / "audit", "--overwrite")
            unpooled.programs(sites, out=folder / "programs")
            ledger = bench.command("ledger", folder / "programs")
            bench.row(name, cost.seconds, cost.megabytes, ledger.seconds)


def run(bench):
    seeds = range(2 if bench.quick else 5)
    timings(bench)
    releases(bench, seeds)
    signatures(bench, seeds)
    curves(bench, seeds[:3])
    if bench.data:
        real_cohorts(bench)


if __name__ == "__main__":
    main(run)
