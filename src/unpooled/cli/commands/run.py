"""`unpooled run`."""

from pathlib import Path

import click

from unpooled.cli.common import engine_option, out_option, overwrite_option, show_outcome
from unpooled.cli.study_options import study_argument
from unpooled.settings import Engine
from unpooled.terminal import progress_bars


@click.command("run")
@study_argument
@click.argument("sites", nargs=-1, metavar="[SITE]...")
@out_option
@overwrite_option
@engine_option
def command(
    study_file: Path, sites: tuple[str, ...], out: Path, overwrite: bool, engine: Engine
) -> None:
    """Try a study file on this machine.

    Give data for each of the study's sites, such as simulated or public data, unless the file
    names it with `trial`. No keys and no hub are needed.
    """
    from unpooled.study.study_file import read_study
    from unpooled.study.trying import run_study

    study = read_study(study_file)
    with progress_bars():
        results = run_study(study, list(sites) or None, out=out, overwrite=overwrite, engine=engine)
    for step in study.steps:
        show_outcome(results[step.name].record, study.folder(step, out))
