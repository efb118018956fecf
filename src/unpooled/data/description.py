"""What was understood of a site's files. It quotes the sheet, so it stays at the site."""

from dataclasses import dataclass
from typing import Literal

SHOWN_LEVELS = 6


@dataclass(frozen=True)
class ColumnSummary:
    """A column of the sample sheet or cell table: its first few levels, and how many it has."""

    name: str
    levels: tuple[str, ...]
    distinct: int
    gaps: int
    numeric: bool


@dataclass(frozen=True)
class Description:
    """A site at a glance. `rows` counts samples, or cells where the kind is "cells"."""

    kind: Literal["table", "cells"]
    source: str
    rows: int
    features: int
    columns: tuple[ColumnSummary, ...]
    notes: tuple[str, ...] = ()
