"""The command of an analysis, made from its settings class."""

import inspect
from pathlib import Path
from typing import Any

import click

from unpooled.cli.common import engine_option, out_option, overwrite_option, show_outcome
from unpooled.settings import Engine
from unpooled.settings.options import Option, Settings, options
from unpooled.terminal import progress_bars

_ABOUT_SITES = (
    "A SITE is one hospital's or lab's data: an .h5ad file, a folder that holds data.* and "
    "samples.*, a site.toml, fedRBE's config.yml, or the results of an earlier command."
)


def analysis_command(settings: type[Settings]) -> click.Command:
    """`unpooled ANALYSIS SITE... --out DIR`, with an option for each setting."""

    @click.argument("sites", nargs=-1, required=True, metavar="SITE...")
    @out_option
    @overwrite_option
    @engine_option
    def run(
        sites: tuple[str, ...], out: Path, overwrite: bool, engine: Engine, **values: Any
    ) -> None:
        from unpooled.study.runner import run_analysis

        given = given_settings(values)
        with progress_bars():
            result = run_analysis(
                settings.analysis, list(sites), given, out=out, overwrite=overwrite, engine=engine
            )
        show_outcome(result.record, out)

    about = f"{inspect.getdoc(settings)}\n\n{_ABOUT_SITES}"
    command = click.command(settings.analysis, help=about)(run)
    command.params[2:2] = map(command_option, options(settings))
    return command


def given_settings(values: dict[str, Any]) -> dict[str, Any]:
    """The options that the user typed. A repeated list option counts as one list."""
    return {
        name: ",".join(value) if isinstance(value, tuple) else value
        for name, value in values.items()
        if value not in (None, ())
    }


def command_option(option: Option) -> click.Option:
    """A setting as an option. Its text is checked by the settings class, not here."""
    if option.kind is bool:
        flags = f"{option.flag}/--no-{option.flag[2:]}"
        return click.Option([flags, option.name], default=None, help=option.help)
    shown = (
        "" if option.required or option.default in (None, ()) else f"  [default: {option.default}]"
    )
    return click.Option(
        [option.flag, option.name],
        metavar=_placeholder(option),
        multiple=option.kind is tuple,
        required=option.required,
        help=option.help + shown,
    )


def _placeholder(option: Option) -> str:
    name = {"column": "COL", "file": "FILE", None: "NAME"}[option.role]
    kinds: dict[type | None, str] = {int: "N", float: "X", str: name, tuple: f"{name},{name}"}
    return "|".join(filter(None, [kinds.get(option.kind), *option.choices]))
