"""`unpooled demo`"""

from itertools import count
from pathlib import Path

import click

from unpooled.terminal import progress_bars


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder for the data and results.  [default: a new unpooled-demo]",
)
def command(out: Path | None) -> None:
    """See both main analyses run on simulated hospitals.

    It prints how close they come to pooling the data and to the planted truth. Nothing is
    downloaded. The simulated sites are kept, to try other commands on.
    """
    from unpooled.study.demo import run_demo

    out = out or _unused_folder()
    with progress_bars():
        demo = run_demo(out)
    click.echo("\n".join(demo.lines))
    click.echo()
    for analysis in demo.results:
        click.echo(f"Report: {out / analysis / 'shared' / 'report.html'}")
    click.echo(f"The simulated sites are in {out / 'data'}")


def _unused_folder() -> Path:
    names = (f"unpooled-demo-{number}" if number > 1 else "unpooled-demo" for number in count(1))
    return next(path for path in map(Path, names) if not path.exists())
