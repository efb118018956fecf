"""`unpooled featurecloud`."""

from pathlib import Path

import click

_FOLDER = click.Path(path_type=Path)
_PORT = click.IntRange(0, 65535)


@click.command("featurecloud", context_settings={"show_default": True})
@click.option(
    "--input",
    "source",
    type=_FOLDER,
    default="/mnt/input",
    metavar="DIR",
    help="The folder with config.yml and the data.",
)
@click.option(
    "--output", type=_FOLDER, default="/mnt/output", metavar="DIR", help="The folder for results."
)
@click.option(
    "--listen",
    default="127.0.0.1",
    metavar="ADDRESS",
    help="Where to listen. The API has no password: open it up only inside a container.",
)
@click.option("--api-port", type=_PORT, default=9000, metavar="N", help="The controller's port.")
@click.option("--page-port", type=_PORT, default=9001, metavar="N", help="The status page's port.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=6 * 3600,
    metavar="SECONDS",
    help="How long to wait when nothing comes from the other clients.",
)
def command(
    source: Path, output: Path, listen: str, api_port: int, page_port: int, timeout: float
) -> None:
    """Serve as an app on the FeatureCloud platform.

    This is what the Docker image runs. The platform's controller starts the analysis that
    config.yml names, and carries its messages. fedRBE's config.yml works as it is.
    """
    import asyncio
    import logging

    from unpooled.featurecloud.server import App, serve

    def ready(api: int, page: int) -> None:
        click.echo(f"Listening on {listen}: the API on port {api}, the page on port {page}.")

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("unpooled").setLevel(logging.INFO)
    asyncio.run(serve(App(source, output, timeout), listen, (api_port, page_port), ready))
