"""`unpooled study`."""

import shlex
from dataclasses import replace
from pathlib import Path

import click

from unpooled.cli.analysis import command_option, given_settings
from unpooled.errors import InputError, suggestion
from unpooled.settings import ANALYSES, make_settings
from unpooled.settings.options import Settings, options

_PATH = click.Path(path_type=Path)


@click.command("study")
@click.argument("sites", nargs=-1, required=True, type=_PATH, metavar="SITE.pub...")
@click.option("--name", required=True, help="What the study is called.")
@click.option(
    "--step",
    "steps",
    multiple=True,
    required=True,
    metavar='"ANALYSIS OPTIONS"',
    help='An analysis with its options, such as "correct --keep condition". Repeat it to chain.',
)
@click.option(
    "--hub",
    "addresses",
    multiple=True,
    required=True,
    metavar="ADDRESS",
    help="Where members reach the hub: tls://HOST:4222, wss://HOST:443, or one after the other.",
)
@click.option(
    "--without-data",
    multiple=True,
    type=_PATH,
    metavar="MEMBER.pub",
    help="A member that has no data and assists the sealed solver.",
)
@click.option(
    "--min-samples",
    type=int,
    default=3,
    show_default=True,
    metavar="N",
    help="The fewest samples that an opened sum may rest on. A site may ask for more.",
)
@click.option(
    "--certificate",
    type=_PATH,
    metavar="FILE",
    help="The certificate of an existing hub or its authority. Without it, one is made.",
)
@click.option(
    "--public-certificate", is_flag=True, help="The hub has a certificate from a public authority."
)
@click.option(
    "--out", type=_PATH, default="study.toml", show_default=True, metavar="FILE", help="Its file."
)
def command(
    sites: tuple[Path, ...],
    name: str,
    steps: tuple[str, ...],
    addresses: tuple[str, ...],
    without_data: tuple[Path, ...],
    min_samples: int,
    certificate: Path | None,
    public_certificate: bool,
    out: Path,
) -> None:
    """Write the study file that all members share.

    Give each site's public key from `unpooled keygen`. The first site adds up the masked sums, so
    put one with a good connection first.
    """
    from unpooled.study.certificates import HUB_KEY_FILE
    from unpooled.study.identity import read_card
    from unpooled.study.study_file import create_study

    assistants = [replace(read_card(path), has_data=False) for path in without_data]
    study = create_study(
        out,
        name=name,
        members=[*map(read_card, sites), *assistants],
        steps=list(map(_settings, steps)),
        addresses=addresses,
        certificate=certificate,
        public_certificate=public_certificate,
        min_samples=min_samples,
    )
    click.echo(f"Study file: {out} (send it to every member)")
    if certificate is None and not public_certificate:
        click.echo(
            f"Hub's key: {out.with_name(HUB_KEY_FILE)} (a secret, for the hub's machine only)"
        )
    click.echo(f"Fingerprint: {study.fingerprint}")


def _settings(step: str) -> Settings:
    """The settings in a step that is written as its command would be."""
    try:
        analysis, *arguments = shlex.split(step) or [""]
        if analysis not in ANALYSES:
            raise InputError(f"There is no analysis '{analysis}'. {suggestion(analysis, ANALYSES)}")
        known: list[click.Parameter] = list(map(command_option, options(ANALYSES[analysis])))
        parser = click.Command(analysis, params=known, add_help_option=False)
        values = parser.make_context(analysis, arguments).params
        return make_settings(analysis, given_settings(values))
    except click.UsageError as error:
        raise InputError(f"--step {step!r}: {error.format_message()}") from error
    except (InputError, ValueError) as error:
        raise InputError(f"--step {step!r}: {error}") from error
