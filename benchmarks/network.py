"""Real studies on loopback: a process for each member, a hub, and links that delay or throttle.

Times run from starting the members' commands to the end of the last, so they include Python's
start-up, reading and writing, with all members sharing this machine's cores.
"""

import os
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass

from benchmarks.timing import Bench, main
from tests.network.consortium import Consortium
from tests.network.wires import Wire
from unpooled.data.simulate import simulate_bulk, simulate_cohort
from unpooled.federation.ledger import read_ledger

DELAY = 0.05
CORRECT = "correct", {"keep": "condition"}


@dataclass(frozen=True)
class Measured:
    seconds: float
    processor_seconds: float  # of all members together
    exchanges: int
    sent: list[float]  # megabytes on each member's link, TLS and all
    received: list[float]
    difference: float  # from the local trial


def measure(bench: Bench, sites, step, *, delay=DELAY, slow=None, rate=None) -> Measured:
    """One study. Every link has the round-trip `delay`, and that of `slow` also a `rate`."""
    with bench.scratch() as folder, ExitStack() as stack:
        consortium = stack.enter_context(Consortium(folder, sites, [step]))
        consortium.start_hub()
        wires, members, start, used = [], [], time.perf_counter(), _processor_seconds()
        for name in consortium.names:
            wire = Wire(consortium.ports["tls"], delay=delay, rate=rate if name == slow else None)
            wires.append(stack.enter_context(wire))
            arguments = [*consortium.joining(name), "--hub", f"127.0.0.1:{wire.port}"]
            members.append(_start(arguments, folder / f"{name}.log", stack))
        for name, member in zip(consortium.names, members, strict=True):
            if member.wait():
                raise RuntimeError((folder / f"{name}.log").read_text())
        seconds = time.perf_counter() - start
        ledger = read_ledger(consortium.out(consortium.names[0]) / "ledger.jsonl")
        return Measured(
            seconds,
            _processor_seconds() - used,
            max(entry.exchange for entry in ledger),
            [wire.sent / 1e6 for wire in wires],
            [wire.received / 1e6 for wire in wires],
            consortium.largest_difference(),
        )


def _processor_seconds() -> float:
    return os.times().children_user + os.times().children_system


def _start(arguments, log, stack: ExitStack) -> subprocess.Popen:
    command = [sys.executable, "-m", "unpooled", *map(str, arguments)]
    output = stack.enter_context(log.open("w"))
    member = stack.enter_context(subprocess.Popen(command, stdout=output, stderr=output))
    stack.callback(member.kill)
    return member


def studies(bench: Bench):
    """Each as a title, its sites and its step."""
    if bench.data:
        labs = {lab.name: lab for lab in sorted((bench.data / "ecoli").glob("lab_*"))}
        yield "correct: E. coli, 118 x 3,059", labs, CORRECT
    bulk = simulate_bulk(300, 2000).sites
    yield "correct: 300 x 2,000", bulk, CORRECT
    yield "cluster: 300 x 2,000", bulk, ("cluster", {"k": 2})
    yield "classify: 300 x 2,000", bulk, ("classify", {"label": "condition"})
    cohort = simulate_cohort(261, 7, 5000)
    title = "programs, {}: 261 donors, 7 cell types, 5,000 genes"
    yield title.format("horizontal"), cohort.sites, ("programs", {})
    yield title.format("vertical"), cohort.panels(3), ("programs", {"layout": "vertical"})
    if not bench.quick:
        yield "correct: 400 x 2,000", simulate_bulk(400, 2000, sites=20).sites, CORRECT
        cohort = simulate_cohort(261, 7, 1000, sites=20)
        yield "programs: 261 donors, 7 cell types, 1,000 genes", cohort.sites, ("programs", {})


def run(bench: Bench) -> None:
    bench.table(
        "Studies with 50 ms of round-trip delay to the hub (simulated data, but for E. coli)",
        *[
            "Study",
            "Sites",
            "Seconds",
            "CPU seconds",
            "Exchanges",
            "First site: MB sent / received",
        ],
        *["Other sites, at most", "Largest relative difference from the trial"],
    )
    for title, sites, step in studies(bench):
        got = measure(bench, sites, step)
        first = f"{got.sent[0]:.2f} / {got.received[0]:.2f}"
        others = f"{max(got.sent[1:]):.2f} / {max(got.received[1:]):.2f}"
        times = got.seconds, got.processor_seconds
        bench.row(title, len(sites), *times, got.exchanges, first, others, got.difference)
    if bench.quick:
        return
    bench.table(
        "One site behind 10 Mbit/s and 50 ms (simulated data)",
        *["Study", "MB sent / received", "Seconds", "Seconds that the link alone needs"],
    )
    sites = simulate_cohort([10, 10, 250], 5, 2000).sites
    step, rate = ("programs", {"genes": "all"}), 10e6 / 8
    got = measure(bench, sites, step, slow=list(sites)[-1], rate=rate)
    traffic = f"{got.sent[-1]:.1f} / {got.received[-1]:.1f}"
    least = (got.sent[-1] + got.received[-1]) * 1e6 / rate
    bench.row("programs: 250 of 270 donors, 10,000 columns", traffic, got.seconds, least)


if __name__ == "__main__":
    main(run)
