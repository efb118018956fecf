"""`unpooled keygen`."""

from pathlib import Path

import click


@click.command("keygen")
@click.argument("name")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder for the two files.  [default: this one]",
)
def command(name: str, out: Path) -> None:
    """Make your identity as a member of studies.

    NAME is what the other members will call you. NAME.key is your secret and stays on this
    machine. NAME.pub goes to whoever writes the study file.
    """
    from unpooled.study.identity import make_identity

    secret, card = make_identity(name, out)
    click.echo(f"Secret key: {secret} (keep it here; only you can read it)")
    click.echo(f"Public key: {card} (send it to whoever writes the study file)")
