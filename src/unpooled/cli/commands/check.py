"""`unpooled check`."""

from dataclasses import replace
from pathlib import Path

import click

from unpooled.cli.study_options import (
    max_leverage_option,
    min_samples_option,
    own_site,
    site_argument,
    study_argument,
)
from unpooled.terminal import progress_bars


@click.command("check")
@study_argument
@site_argument
@click.option(
    "--key",
    type=click.Path(path_type=Path),
    metavar="NAME.key",
    help="Check too that the study lists this key.",
)
@min_samples_option
@max_leverage_option
def command(
    study_file: Path,
    source: str | None,
    key: Path | None,
    min_samples: int | None,
    max_leverage: float | None,
) -> None:
    """Show what a study would open, and check your data against it.

    Nothing leaves this machine. Without a SITE, only the study is shown.
    """
    from unpooled.study.checking import check_site
    from unpooled.study.consent import consent_text, describe
    from unpooled.study.identity import read_identity
    from unpooled.study.study_file import read_study

    study = read_study(study_file)
    study.check_steps()
    site = own_site(source, min_samples, max_leverage)
    name = study.member_of(read_identity(key)).name if key else None
    click.echo(consent_text(describe(study, name, site)))
    if site is not None:
        with progress_bars():
            remarks = check_site(study, replace(site, name=name or site.name))
        click.echo()
        for remark in remarks:
            click.echo(f"Note: {remark}")
        click.echo(f"The data in {source} passes every check that can be made alone.")
