"""Every timing of docs/performance.md: python -m benchmarks.run --data DIR"""

from benchmarks import (
    audit,
    correct,
    federation,
    learning,
    network,
    programs,
    pseudobulk,
    reading,
    starting,
    web,
)
from benchmarks.timing import Bench, main


def run(bench: Bench) -> None:
    for module in (starting, federation, correct, programs, pseudobulk, reading, network, web):
        module.run(bench)
    learning.speed(bench)
    audit.timings(bench)


if __name__ == "__main__":
    main(run)
