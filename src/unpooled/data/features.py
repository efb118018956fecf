"""Feature ids: which other columns also name features, and ids that cannot be right."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from unpooled.data.spelling import SHEET_GAPS
from unpooled.data.table import Table

_MOST_ALIASES = 4
_MONTH = "(Jan|Feb|Mar|Mrz|Mär|Apr|Sep|Sept|Oct|Okt|Nov|Dec|Dez)"
_DATE = re.compile(
    rf"(?i:\d\d?(-|\. ?){_MONTH}(-\d\d|-\d{{4}})?)|{_MONTH}[- ]\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?[/.]\d\d?[/.]20\d\d"
)
_SUSPECT = re.compile(r"\n(\d.*|...[- ]\d\d)(?!.)")
SUM_REPEATS = (
    'To add up repeated features, put repeated_features = "sum" under [data] in site.toml.'
)


def aliases_among(columns: Mapping[str, Sequence[str]], ids: list[str]) -> dict[str, list[str]]:
    """The columns that could stand in for the ids. Other sites see them, so nothing else may."""
    found = {}
    for name, cells in columns.items():
        entries = ["" if cell in SHEET_GAPS else cell for cell in cells]
        if 2 * len(set(entries) - {""}) > len(ids) and entries != ids:
            found[name] = entries
    return dict(list(found.items())[:_MOST_ALIASES])


def unique_alias(aliases: Mapping[str, list[str]]) -> str | None:
    """The first column that gives each feature an id of its own."""
    return next((name for name, ids in aliases.items() if len(set(ids) - {""}) == len(ids)), None)


def turned_into_dates(ids: Sequence[str]) -> list[str]:
    """The ids that were gene names, such as MARCH1, until Excel saw them."""
    suspects = _SUSPECT.findall("\n" + "\n".join(ids))
    numbers = list(filter(str.isdecimal, suspects))
    # Among gene symbols, a rare number may be a date as Excel stores it.
    days = filter(_is_gene_day, numbers) if 10 * len(numbers) <= len(ids) else ()
    return [*filter(_DATE.fullmatch, suspects), *days]


def _is_gene_day(number: str) -> bool:
    if len(number) != 5 or number[0] not in "34":
        return False
    day = date(1899, 12, 30) + timedelta(int(number))
    return day.month in (3, 9, 12) and day.day <= 15


def sum_repeats(table: Table) -> Table:
    """Add up the features that share an id."""
    columns: dict[str, int] = {}
    targets = [columns.setdefault(name, len(columns)) for name in table.features]
    if len(columns) == len(targets):
        return table
    firsts = np.unique(targets, return_index=True)[1]
    values = table.values[:, firsts]
    for repeat in np.setdiff1d(np.arange(len(targets)), firsts):
        values[:, targets[repeat]] += table.values[:, repeat]
    aliases = {name: [ids[first] for first in firsts] for name, ids in table.aliases.items()}
    note = f"{len(targets) - len(columns):,} features were added to others of the same id."
    return replace(
        table, values=values, features=list(columns), aliases=aliases, notes=(*table.notes, note)
    )
