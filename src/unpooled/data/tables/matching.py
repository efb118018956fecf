"""Find a sheet's samples among the names in a data file, however programs have altered them."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from unpooled.data.table import fold

# MaxQuant has a column for each of these and each sample. The first that is there is used.
_QUANTITIES = ("LFQ intensity ", "Reporter intensity corrected ", "Intensity ", "iBAQ ")
MAXQUANT_PREFIXES = (*_QUANTITIES, *(name.replace(" ", ".") for name in _QUANTITIES))  # via R
_RAW_FILE = re.compile(r"(\.(raw|d|dia|wiff|mzml|mzxml|bam|sam|cel|gz))+$", re.IGNORECASE)


@dataclass(frozen=True)
class Match:
    """For each matched name's position, its sample's position in the sheet."""

    pairs: dict[int, int]
    prefix: str = ""


def match_samples(ids: Sequence[str], names: Sequence[str], prefix: str | None = None) -> Match:
    """Match names to ids, each as it is or after the prefix of a MaxQuant column."""
    best = Match({})
    for start in [prefix] if prefix else ["", *MAXQUANT_PREFIXES]:
        rest = {at: name[len(start) :] for at, name in enumerate(names) if name.startswith(start)}
        pairs = _pairs(ids, rest)
        if len(pairs) > len(best.pairs):
            best = Match(pairs, start)
        if pairs and (start or len(pairs) >= len(ids)):
            break
    return best


def _pairs(ids: Sequence[str], names: dict[int, str]) -> dict[int, int]:
    """Exact matches first. A looser form counts only where it leaves no choice."""
    rows = {sample: row for row, sample in enumerate(ids) if sample}
    pairs = {at: rows[name] for at, name in names.items() if name in rows}
    forms: tuple[Callable[[str], str], ...] = (fold, _as_r_would, _run_name, _bare_barcode)
    for form in forms:
        taken = set(pairs.values())
        free = {row: form(sample) for sample, row in rows.items() if row not in taken}
        if not free or len(pairs) == len(names):
            break
        loose = {at: form(name.strip()) for at, name in names.items() if at not in pairs and name}
        uses, offers = Counter(loose.values()), Counter(free.values())
        single = {key: row for row, key in free.items() if offers[key] == 1 and uses[key] == 1}
        pairs.update({at: single[key] for at, key in loose.items() if key in single})
    return dict(sorted(pairs.items()))


def _as_r_would(name: str) -> str:
    """R puts dots for signs and an X before a digit; Excel drops a number's leading zeros."""
    dotted = re.sub(r"^x(?=[\d_.])", "", re.sub(r"\W", ".", fold(name)))
    return dotted.lstrip("0") or "0" if dotted.isdecimal() else dotted


def _run_name(name: str) -> str:
    """DIA-NN and featureCounts name a sample by the path of its raw file."""
    return _as_r_would(_RAW_FILE.sub("", PureWindowsPath(name).name) if "." in name else name)


def _bare_barcode(name: str) -> str:
    """Seurat may drop the -1 that Cell Ranger puts after a barcode."""
    return name[:-2] if re.fullmatch(r"[ACGT]{8,}[-.]1", name) else name
