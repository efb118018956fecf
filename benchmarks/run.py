"""Run every benchmark: python -m benchmarks.run --data DIR"""

import pkgutil
from importlib import import_module

import benchmarks
from benchmarks.timing import Bench, main


def run(bench: Bench) -> None:
    for found in pkgutil.iter_modules(benchmarks.__path__):
        if found.name != "run" and hasattr(
            module := import_module(f"benchmarks.{found.name}"), "run"
        ):
            module.run(bench)


if __name__ == "__main__":
    main(run)
