"""What every benchmark uses: scratch space, timers and a table of results."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

# A run that takes longer than this is not repeated.
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Process:
    """The cost of a whole process."""

    seconds: float
    megabytes: float  # peak resident memory


@dataclass(frozen=True)
class Bench:
    """One run of the benchmarks. `data` is the folder of public data sets, if one was given."""

    data: Path | None
    quick: bool  # leave out the large inputs
    repeats: int

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder that is deleted afterwards."""
        with TemporaryDirectory(prefix="unpooled-benchmark-") as folder:
            yield Path(folder)

    def seconds(self, work: Callable[[], object], clock=time.perf_counter) -> float:
        """The median time of a call. The first call warms caches and counts only if it is slow."""
        times = []
        while len(times) <= self.repeats and sum(times[1:]) < _PATIENCE_SECONDS:
            start = clock()
            work()
            times.append(clock() - start)
            if times[0] > _PATIENCE_SECONDS:
                return times[0]
        return statistics.median(times[1:])

    def process(self, *command: object) -> Process:
        """The median time and the peak memory of a command, which must succeed."""
        peaks = []

        def run() -> None:
            # GNU time forks from a small process; a child of this one would inherit its peak.
            finished = subprocess.run(
                ["/usr/bin/time", "--format=%M", *map(str, command)], capture_output=True, text=True
            )
            if finished.returncode:
                raise RuntimeError(f"{command} failed:\n{finished.stderr}")
            peaks.append(int(finished.stderr.split()[-1]) / 1024)

        return Process(self.seconds(run), max(peaks))

    def command(self, *arguments: object) -> Process:
        """The same for an `unpooled` command. Give `--overwrite`, since it is repeated."""
        return self.process(Path(sys.executable).with_name("unpooled"), *arguments)

    def table(self, title: str, *columns: str) -> None:
        """Start a Markdown table."""
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells: object) -> None:
        """Print a row. Floats get three significant digits."""
        texts = (f"{float(f'{c:.3g}'):g}" if isinstance(c, float) else str(c) for c in cells)
        print(f"| {' | '.join(texts)} |", flush=True)


def parser(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every benchmark takes."""
    arguments = argparse.ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, help="the folder of public data sets")
    arguments.add_argument("--quick", action="store_true", help="leave out the large inputs")
    arguments.add_argument("--repeats", type=int, default=3)
    return arguments


def main(run: Callable[[Bench], None], arguments: Sequence[str] | None = None) -> None:
    """Run one benchmark module, as in `python -m benchmarks.correct --data DIR`."""
    given = parser(sys.modules[run.__module__].__doc__).parse_args(arguments)
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}")
    run(Bench(given.data, given.quick, given.repeats))
