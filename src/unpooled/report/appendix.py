"""How a result came about: what was withheld and opened, under which rules and settings."""

import platform
from collections.abc import Iterator
from pathlib import PureWindowsPath

import cryptography
import numpy as np

from unpooled import __version__
from unpooled.federation import Kind
from unpooled.federation.ledger import Entry
from unpooled.record import RESULTS_FORMAT, Record
from unpooled.report.content import Account, Block, Heading, Listing, Points, Quote, Section
from unpooled.report.ledger import Line, account, overview
from unpooled.report.wording import counted, in_words, prose, size
from unpooled.settings.options import Option, options

# Which of these a member sends depends on its place in the run, so only its own report lists them.
# What they reveal is among an analysis's remarks.
_KINDS_BY_ROLE = (Kind.AGREED, Kind.PROTOCOL, Kind.PSEUDONYMS)
_NAMES_BY_ROLE = ("solver_size", "solver_plan")


def appendix(record: Record, site: str | None, told: Account) -> list[Section]:
    """The closing sections. Those of the shared report name no member's role, sizes or times."""
    withheld = record.common.withheld
    opened = [*(_opened(record) if site is None else _left_the_site(record, site))]
    if told.remarks and _federated(record):
        opened += Heading("What some members learn besides"), Points(told.remarks)
    if told.rules:
        opened += Heading("Disclosure rules in force"), Points(told.rules)
    return [
        Section("What was withheld", [Points(withheld) if withheld else "Nothing was withheld."]),
        Section("What was opened", opened),
        Section("Settings and versions", [*_settings(record), _versions(record, site)]),
        Section("Methods for a paper", [Quote(prose(told.methods, _federation_methods(record)))]),
    ]


def _federated(record: Record) -> bool:
    return record.rules is not None and len(record.sites) > 1


def _opened(record: Record) -> Iterator[Block]:
    if not _federated(record):
        yield "Nothing was sent anywhere: this analysis ran on one machine, without other members."
        return
    yield (
        "This is what the members told each other; 'this site' stands for each of them. They also "
        "exchanged keys, random shares and decisions that follow from the values below. Each "
        "site's own report and its ledger.jsonl list all that left it."
    )
    entries = [entry for ledger in record.ledgers.values() for entry in ledger]
    for group in account(sorted(entries, key=lambda entry: entry.exchange)):
        if group.kind not in _KINDS_BY_ROLE:
            meanings = dict.fromkeys(
                line.meaning for line in group.lines if line.name not in _NAMES_BY_ROLE
            )
            yield from (Heading(group.heading), group.explanation, Points(list(meanings)))


def _left_the_site(record: Record, site: str) -> Iterator[Block]:
    entries: list[Entry] = record.ledgers.get(site, [])
    yield overview(entries) + " Each is a line of ledger.jsonl." * bool(entries)
    others = set(record.sites) - {site}
    for group in account(entries):
        yield from (Heading(group.heading), group.explanation)
        tables: dict[str, list[tuple[str, str, str]]] = {}
        for line in group.lines:
            row = line.meaning, f"{line.messages:,}", size(line.bytes)
            tables.setdefault(f"{line.protection}. {_learners(line, others)}", []).append(row)
        for how, rows in tables.items():
            yield Listing((how, "Times", "Size"), rows, ("Times", "Size"))


def _learners(line: Line, others: set[str]) -> str:
    if not line.learned_by:
        return f"Sent to {in_words(line.sent_to, 4)}."
    everyone = set(line.learned_by) >= others
    return f"Opened to {'all sites' if everyone else in_words(line.learned_by, 4)}."


def _settings(record: Record) -> Iterator[Block]:
    values = [
        (each, getattr(record.settings, each.name)) for each in options(type(record.settings))
    ]
    unset = [option.flag for option, value in values if value in (None, ())]
    rows = [(o.flag, _setting(o, value), o.help) for o, value in values if o.flag not in unset]
    yield Listing(("Setting", "Value", "Meaning"), rows)
    yield f"Not set: {', '.join(f'`{flag}`' for flag in unset)}." if unset else None


def _setting(option: Option, value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, tuple):
        return ", ".join(value)
    # Folders differ between members and may hold a user's name. This splits at / and at \ alike.
    return PureWindowsPath(str(value)).name if option.role == "file" else str(value)


def _versions(record: Record, site: str | None) -> str:
    versions = f"Made by unpooled {__version__}, in results format {RESULTS_FORMAT}."
    if site is None:
        return f"{versions} Sites: {', '.join(record.sites)}."
    return (
        f"{versions} This site ran Python {platform.python_version()}, NumPy {np.__version__} "
        f"and cryptography {cryptography.__version__}."
    )


def _federation_methods(record: Record) -> str:
    software = f"unpooled {__version__}"
    if record.rules is None or not _federated(record):
        return f"The analysis was run on one machine with {software}."
    sites = counted(len(record.sites), "site")
    how = (
        f"as a local trial of a federation of {sites}, on one machine"
        if len(record.outputs) > 1
        else f"as a federation of {sites}"
    )
    relay = " The platform's relay was trusted to pass on public keys." * record.trusted_relay
    return (
        f"The analysis was run with {software} {how}. Sums over sites were computed by secure "
        "aggregation with pairwise masks, and no statistic of the measurements was opened unless "
        f"it rested on at least {counted(record.rules.min_samples, 'sample')}.{relay}"
    )
