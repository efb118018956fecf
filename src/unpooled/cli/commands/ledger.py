"""`unpooled ledger`."""

from pathlib import Path

import click


@click.command("ledger")
@click.argument("path", type=click.Path(path_type=Path))
def command(path: Path) -> None:
    """Say in plain words what left a site and who learned what.

    PATH is a ledger.jsonl, the folder of a site that holds one, or a folder of results.
    """
    from unpooled.report.ledger_text import ledger_text
    from unpooled.study.ledgers import read_ledgers

    accounts = [ledger_text(str(file), entries) for file, entries in read_ledgers(path).items()]
    click.echo("\n\n\n".join(accounts))
