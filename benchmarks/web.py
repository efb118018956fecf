"""The pages of `unpooled ui` beside the command, on simulated data."""

import json
import re
import subprocess
import sys
import time
from functools import partial
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from benchmarks.timing import Bench, main
from unpooled.data.simulate import simulate_bulk, write_sites

SIZES = [(3_000, 120, 5), (20_000, 600, 6)]  # features, samples and sites

fetch = build_opener(ProxyHandler({})).open


def run(bench: Bench) -> None:
    bench.table(
        "correct through the pages, on simulated data (seconds)",
        *("Features x samples", "Start of ui", "Describing the data", "Settings page"),
        *("From Run to results", "The command"),
    )
    for features, samples, sites in SIZES[:1] if bench.quick else SIZES:
        with bench.scratch() as scratch:
            study = simulate_bulk(samples, features, sites=sites, missing=0.1)
            folders = write_sites(study.sites, scratch / "sites")
            options = "--keep", "condition", "--out", scratch / "out", "--overwrite"
            command = bench.command("correct", *folders, *options).seconds
            bench.row(f"{features:,} x {samples:,}", *page_times(bench, scratch, folders), command)


def page_times(bench, scratch, folders):
    query = urlencode({"analysis": "correct", "site": folders}, doseq=True)
    command = [sys.executable, "-m", "unpooled", "ui", "--no-browser", "--folder", scratch / "ui"]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http\S+", server.stdout.readline())[0]
            started = time.perf_counter()
            fetch(f"{address}data?{query}").read()
            return (
                started - start,
                time.perf_counter() - started,
                bench.seconds(lambda: fetch(f"{address}analysis?{query}").read()),
                bench.seconds(partial(correct, address, query)),
            )
        finally:
            server.terminate()


def correct(address, query):
    page = fetch(f"{address}analysis", f"{query}&set.keep=condition".encode()).url
    while json.load(fetch(page.replace("/results/", "/progress/")))["running"]:
        pass
    if b"Open the report" not in fetch(page).read():
        raise RuntimeError("The run failed.")


if __name__ == "__main__":
    main(run)
