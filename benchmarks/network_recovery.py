"""Kill the hub, the first site or another at every phase of a study, and start it again."""

from benchmarks.timing import Bench, main
from tests.network.consortium import HUB, Consortium
from unpooled.data.simulate import simulate_bulk, simulate_cohort

STUDIES = {
    "correct, then cluster": (
        lambda: simulate_bulk(36, 40, affected=0.5, effect=3).sites,
        [("correct", {"keep": "condition"}), ("cluster", {"k": 2, "starts": 1})],
    ),
    "pseudobulk, then programs": (
        lambda: simulate_cohort(30, 3, 40).sites,
        [("pseudobulk", {}), ("programs", {"rank": 2})],
    ),
}


def phases(bench: Bench, sites, steps) -> dict[str, list[str]]:
    """Those of each victim, from a run in which nobody is killed."""
    with bench.scratch() as folder, Consortium(folder, sites, steps) as consortium:
        consortium.start_hub()
        members = consortium.run()
        first, *_, last = consortium.names
        return {HUB: members[first].phases} | {name: members[name].phases for name in (first, last)}


def difference_after_crash(bench: Bench, sites, steps, victim: str, phase: str) -> float:
    with bench.scratch() as folder, Consortium(folder, sites, steps) as consortium:
        consortium.start_hub()
        try:
            consortium.run_with_crash(victim, phase)
        except AssertionError as error:
            error.add_note(f"{victim} was killed at {phase}.")
            raise
        return consortium.largest_difference()


def run(bench: Bench) -> None:
    bench.table(
        "A kill and a restart at each phase (simulated data; a failure ends the benchmark)",
        *["Study", "Killed", "Phases", "Largest relative difference from the trial"],
    )
    for title, (simulate, steps) in STUDIES.items():
        sites = simulate()
        for victim, passed in phases(bench, sites, steps).items():
            chosen = passed[:: 10 if bench.quick else 1]
            differences = [difference_after_crash(bench, sites, steps, victim, p) for p in chosen]
            bench.row(title, victim, len(chosen), max(differences))


if __name__ == "__main__":
    main(run)
