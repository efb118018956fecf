"""The `unpooled` command."""

import pkgutil
from importlib import import_module
from typing import Any

import click

from unpooled import __version__
from unpooled.cli import commands
from unpooled.cli.analysis import analysis_command
from unpooled.errors import UnpooledError
from unpooled.settings import ANALYSES

_SECTIONS = {
    "Start here": ["demo", "ui"],
    "Analyses": list(ANALYSES),
    "Studies across machines": ["keygen", "study", "run", "check", "hub", "join"],
}


class _Commands(click.Group):
    """Lists commands by purpose, and shows users' mistakes without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UnpooledError as error:
            click.echo(f"Error: {error}", err=True)
            raise SystemExit(error.exit_status) from None
        except MemoryError:
            raise click.ClickException("This machine ran out of memory.") from None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        left = {name: command for name, command in self.commands.items() if not command.hidden}
        width = max(map(len, left))
        for title, names in {**_SECTIONS, "Other": list(left)}.items():
            listed = [(name, left.pop(name)) for name in names if name in left]
            if listed:
                with formatter.section(title):
                    formatter.write_dl(
                        [(name.ljust(width), each.get_short_help_str(200)) for name, each in listed]
                    )


@click.group("unpooled", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Pooled results from unpooled data.

    Hospitals and labs analyse their omics data together, and every sample stays home. Run
    `unpooled COMMAND --help` to learn about a command.
    """


for _settings in ANALYSES.values():
    main.add_command(analysis_command(_settings))
for _module in pkgutil.iter_modules(commands.__path__):
    main.add_command(import_module(f"{commands.__name__}.{_module.name}").command)
