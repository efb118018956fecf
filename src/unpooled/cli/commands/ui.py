"""`unpooled ui`."""

from pathlib import Path

import click


@click.command("ui")
@click.option(
    "--folder",
    type=click.Path(path_type=Path),
    default="~/unpooled-work",
    show_default=True,
    metavar="DIR",
    help="Where results, identities and studies are kept.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    metavar="N",
    help="The port to listen on.  [default: any free one]",
)
@click.option(
    "--browser/--no-browser", default=True, help="Open the page, or only print its address."
)
def command(folder: Path, port: int, browser: bool) -> None:
    """Work in your browser instead of the terminal.

    Try the demo, analyse your data, and create or join a study. The pages are served to this
    computer alone, and only at the address that is printed.
    """
    import asyncio
    import webbrowser
    from contextlib import suppress
    from threading import Thread

    from unpooled.web.server import serve
    from unpooled.web.workspace import Workspace

    workspace = Workspace(folder)

    def ready(address: str, doorway: str) -> None:
        click.echo(f"unpooled is at {address}")
        click.echo(f"Keep that address to yourself. Results go to {workspace.results}.")
        click.echo("Leave this window open while you work. Ctrl-C ends it.")
        if browser:
            Thread(target=webbrowser.open, args=[doorway], daemon=True).start()

    with suppress(KeyboardInterrupt):
        asyncio.run(serve(workspace, port, ready))
