"""Reports and their figures, drawn from a `Record` alone.

A module in `sections` tells one analysis: `shared(record)` from what all members have, and
`own(record, output)` from what stays at one site. Only the latter is ever given a site's output.
"""

import warnings
import weakref
from dataclasses import replace
from importlib import import_module
from types import ModuleType

from unpooled.record import Record
from unpooled.report.appendix import appendix
from unpooled.report.content import Account, Points, Section
from unpooled.report.figure import Figure
from unpooled.report.page import page

__all__ = ["Figure", "figures", "render"]

_NO_PLOTS = (
    "A fault in unpooled kept this report's plots and methods from being made. The result files "
    "are complete. Please report the warning that was printed."
)

# Every site's report repeats the shared part, which is drawn once. Records cannot be hashed.
_accounts: dict[int, Account] = {}


def render(record: Record, site: str | None = None) -> str:
    """The shared report.html, or with `site` that site's own."""
    try:
        account = _shared(record)
        own = [] if site is None else _own(record, site)
    except Exception as error:
        # Results are saved whole or not at all, and a plot is not worth a consortium's run.
        warnings.warn(f"The report's plots could not be drawn: {error!r}", stacklevel=2)
        account, own = Account(record.analysis, (), [Section("No plots", [_NO_PLOTS])]), []
    closing = appendix(record, site, account)
    return page(record, site, account, [*own, *account.sections], closing)


def figures(record: Record, site: str | None = None) -> dict[str, Figure]:
    """The figures of the shared report, or with `site` those about that site's samples."""
    sections = _shared(record).sections if site is None else _own(record, site)
    blocks = (block for section in sections for block in section.blocks)
    return {block.name: block for block in blocks if isinstance(block, Figure)}


def _teller(record: Record) -> ModuleType:
    return import_module(f"unpooled.report.sections.{record.analysis}")


def _shared(record: Record) -> Account:
    if id(record) not in _accounts:
        common = replace(record.common, local={}, notes=(), onward=None)
        _accounts[id(record)] = _teller(record).shared(replace(record, common=common, outputs={}))
        weakref.finalize(record, _accounts.pop, id(record), None)
    return _accounts[id(record)]


def _own(record: Record, site: str) -> list[Section]:
    output = record.outputs[site]
    notes = [Section("Notes on your data", [Points(output.notes)])] if output.notes else []
    return [*notes, *_teller(record).own(record, output)]
