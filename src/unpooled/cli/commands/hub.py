"""`unpooled hub`."""

import os
import subprocess
import sys
from pathlib import Path

import click

from unpooled.cli.study_options import study_argument

_PATH = click.Path(path_type=Path)
_PORT = click.IntRange(1, 65535)


@click.command("hub")
@study_argument
@click.option(
    "--listen",
    default="127.0.0.1",
    show_default=True,
    metavar="ADDRESS",
    help="The interface to listen on. With 0.0.0.0, other machines can connect.",
)
@click.option("--tls-port", type=_PORT, metavar="N", help="Listen here, if a port is forwarded.")
@click.option("--wss-port", type=_PORT, metavar="N", help="The same for the wss:// address.")
@click.option(
    "--key", type=_PATH, metavar="FILE", help="Its TLS key.  [default: hub.key beside the study]"
)
@click.option(
    "--certificate", type=_PATH, metavar="FILE", help="Its certificate, if not the study file's."
)
@click.option(
    "--store",
    type=_PATH,
    metavar="DIR",
    help="Where messages wait, encrypted.  [default: hub-store beside the study]",
)
@click.option(
    "--print-config",
    is_flag=True,
    help="Start nothing, and print the account to add to an existing NATS server or cluster.",
)
def command(
    study_file: Path,
    listen: str,
    tls_port: int | None,
    wss_port: int | None,
    key: Path | None,
    certificate: Path | None,
    store: Path | None,
    print_config: bool,
) -> None:
    """Run the relay through which a study's members talk.

    The hub is a NATS server that admits the study's members only. It passes on messages that it
    cannot read, and may be stopped and started again at any time.
    """
    from unpooled.study.certificates import HUB_KEY_FILE
    from unpooled.study.hub import LOOPBACK, HubSetup, account_configuration, prepare_hub
    from unpooled.study.study_file import read_study

    study = read_study(study_file)
    if print_config:
        click.echo(account_configuration(study), nl=False)
        return
    key = key or study_file.with_name(HUB_KEY_FILE)
    store = store or study_file.with_name("hub-store")
    ports = {scheme: port for scheme, port in {"tls": tls_port, "wss": wss_port}.items() if port}
    server = prepare_hub(study, HubSetup(key, store, listen, certificate, ports))
    click.echo(f"The hub of '{study.name}' is starting. Stop it with Ctrl-C.")
    if listen == LOOPBACK:
        click.echo("Only this machine can reach it. For others, add --listen 0.0.0.0.")
    if sys.platform == "win32":
        raise SystemExit(subprocess.call(server))
    # This process becomes the server, so that a signal to it leaves nothing behind.
    os.execv(server[0], server)
