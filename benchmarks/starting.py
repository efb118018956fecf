"""The commands whose time is mostly that of starting."""

from contextlib import chdir

from benchmarks.timing import Bench, main


def run(bench: Bench) -> None:
    bench.table("Short commands, on the demo's data", "Command", "Seconds", "Peak MB")
    labs = [f"unpooled-demo/data/lab_{number}" for number in (1, 2, 3)]
    out = "--overwrite", "--out"
    commands = [
        ("--help",),
        ("demo",),
        ("classify", *labs, "--label", "condition", *out, "forest"),
        ("predict", labs[0], "--model", "forest/shared/model.json", *out, "predicted"),
    ]
    with bench.scratch() as folder, chdir(folder):
        for command in commands:
            cost = bench.command(*command)
            bench.row(f"`{command[0]}`", cost.seconds, cost.megabytes)


if __name__ == "__main__":
    main(run)
