"""Options and output that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, get_args

import click

from unpooled.settings import Engine

if TYPE_CHECKING:
    from unpooled.record import Record

out_option = click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder for the results.",
)
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace earlier results in that folder."
)
engine_option = click.option(
    "--engine",
    type=click.Choice(get_args(Engine)),
    default="local",
    show_default=True,
    help="With nats, rehearse a real study on this machine: a relay, and a process for each site.",
)


def show_outcome(record: "Record", out: Path) -> None:
    """Print a step's finding, what the user must know about it, and where its report is."""
    for site, output in record.outputs.items():
        for note in output.notes:
            click.echo(f"Note ({site}): {note}", err=True)
    click.echo(record.common.finding)
    for caution in record.common.cautions:
        click.echo(f"Caution: {caution}")
    for sentence in record.common.withheld:
        click.echo(f"Left out: {sentence}")
    click.echo(f"Report: {out / 'shared' / 'report.html'}")
