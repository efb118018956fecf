"""What the commands of a study share."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unpooled.errors import InputError

if TYPE_CHECKING:
    from unpooled.data.sites import Site

study_argument = click.argument("study_file", type=click.Path(path_type=Path), metavar="STUDY.toml")
site_argument = click.argument("source", required=False, metavar="[SITE]")
min_samples_option = click.option(
    "--min-samples",
    type=click.IntRange(min=3),
    metavar="N",
    help="Insist that every opened sum rests on this many samples, whatever the study says.",
)
max_leverage_option = click.option(
    "--max-leverage",
    type=click.FloatRange(0.05, 1),
    metavar="X",
    help="Insist that no donor weighs more than this in the programs, whatever the study says.",
)


def own_site(
    source: str | None, min_samples: int | None, max_leverage: float | None
) -> "Site | None":
    """A member's data, under the strictest of its files' rules and those on the command line."""
    from unpooled.data.sites import open_site

    if source is None:
        if min_samples or max_leverage:
            raise InputError("Rules belong to a site's data. Give the SITE too.")
        return None
    site = open_site(source)
    return replace(
        site,
        min_samples=max(filter(None, [site.min_samples, min_samples]), default=None),
        max_leverage=min(filter(None, [site.max_leverage, max_leverage]), default=None),
    )
