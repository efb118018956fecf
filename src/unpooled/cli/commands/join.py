"""`unpooled join`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from unpooled.cli.common import out_option, show_outcome
from unpooled.cli.study_options import (
    max_leverage_option,
    min_samples_option,
    own_site,
    site_argument,
    study_argument,
)
from unpooled.progress import current_listener, listening
from unpooled.terminal import progress_bars

if TYPE_CHECKING:
    from unpooled.record import Record
    from unpooled.study.studies import StudyStep

_PATH = click.Path(path_type=Path)


@click.command("join")
@study_argument
@site_argument
@click.option("--key", required=True, type=_PATH, metavar="NAME.key", help="Your secret key.")
@out_option
@click.option("--yes", is_flag=True, help="Consent without being asked, as a script must.")
@click.option("--fingerprint", metavar="TEXT", help="Refuse a study with any other fingerprint.")
@min_samples_option
@max_leverage_option
@click.option(
    "--timeout",
    type=click.FloatRange(min=3),
    default=3600,
    show_default=True,
    metavar="SECONDS",
    help="Give up when a member or the hub has been gone for this long.",
)
@click.option("--hub", metavar="ADDRESS", help="Reach the hub here, not where the study says.")
@click.option("--proxy", metavar="URL", help="The proxy to go through.  [default: HTTPS_PROXY]")
@click.option(
    "--trust", type=_PATH, metavar="FILE", help="The certificate of a proxy that inspects TLS."
)
def command(
    study_file: Path,
    source: str | None,
    key: Path,
    out: Path,
    yes: bool,
    fingerprint: str | None,
    min_samples: int | None,
    max_leverage: float | None,
    timeout: float,
    hub: str | None,
    proxy: str | None,
    trust: Path | None,
) -> None:
    """Take part in a study with your own data.

    You are shown what the study opens, and asked for your consent. A member without data gives no
    SITE. After any interruption, the same command goes on from the last finished step.
    """
    from unpooled.federation.transports.nats.route import Address, Route
    from unpooled.study.checking import overruled_settings
    from unpooled.study.consent import consent_text, describe
    from unpooled.study.identity import read_identity
    from unpooled.study.joining import admitted, join_study
    from unpooled.study.study_file import read_study

    study, identity = read_study(study_file), read_identity(key)
    site = own_site(source, min_samples, max_leverage)
    route = Route(Address.parse(hub) if hub else None, proxy, trust)
    member = admitted(study, identity, site)
    if fingerprint is not None:
        study.require_fingerprint(fingerprint)
    click.echo(consent_text(describe(study, member.name, site)) + "\n")
    for remark in overruled_settings(study, site) if site else ():
        click.echo(f"Note: {remark}")
    if not (yes or _consents()):
        raise click.ClickException("You have not consented, and nothing was sent.")

    def finished(step: "StudyStep", record: "Record | None") -> None:
        folder = study.folder(step, out)
        if record is not None:
            show_outcome(record, folder)
        else:
            report = f" Report: {folder / 'shared' / 'report.html'}" if site else ""
            click.echo(f"The step '{step.name}' is finished.{report}")

    with _progress():
        join_study(study, identity, site, out, route=route, timeout=timeout, finished=finished)
    click.echo(f"The study is finished. All that left this machine is in {out / 'ledger.jsonl'}.")


def _consents() -> bool:
    try:
        return click.confirm("Take part in this study?")
    except click.Abort:
        click.echo("\nA script gives its consent with --yes.", err=True)
        return False


@contextmanager
def _progress() -> Iterator[None]:
    """A bar in a terminal. In a log, a line whenever the wait is for someone else."""
    shown = ""

    def log(task: str, done: int, total: int | None) -> None:
        nonlocal shown
        if task != shown and task.startswith(("Waiting", "Running")):
            click.echo(shown := task, err=True)

    with progress_bars(), listening(current_listener() or log):
        yield
