"""What a site's sample sheet says about batches and covariates. All of it is checked offline."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unpooled.arrays import Integers, Vector
from unpooled.data.table import Sheet, fold
from unpooled.errors import InputError, SharedInputError, listing, suggestion

_THOUSANDS = re.compile(r"-?\d{1,3}([,.'\s]\d{3})+([,.]\d+)?")


@dataclass(frozen=True, eq=False)
class Covariate:
    """A column whose effect is kept or removed. It holds levels, unless it has `numbers`."""

    name: str
    kept: bool
    entries: list[str]
    numbers: Vector | None
    declared: bool = False  # whether the user said that it holds levels


@dataclass(frozen=True)
class Design:
    """One site's batches, in order of name, and its covariates, with the kept ones first.

    The last three fields come from fedRBE's config.yml. `position` is the site's place in the order
    of batches, on which only limma's level depends; with `has_reference`, its last batch comes last
    of all. `min_sites` asks that more sites than the rules require have each feature.
    """

    sheet: Sheet
    batch_column: str | None
    batches: dict[str, Integers]
    covariates: tuple[Covariate, ...]
    position: int | None = None
    has_reference: bool = False
    min_sites: int = 0

    def with_reference(self, reference: str | bool) -> "Design":
        """The design with fedRBE's `reference_batch`: a batch's name, or True for the last."""
        batches = dict(self.batches)
        if isinstance(reference, str) and "" not in batches:
            name = next((name for name in batches if fold(name) == fold(reference)), None)
            if name is None:
                raise InputError(
                    f"reference_batch is '{reference}', which is no batch in {self.sheet.source}. "
                    + suggestion(reference, batches)
                )
            batches[name] = batches.pop(name)
        return replace(self, batches=batches, has_reference=bool(reference))


def read_design(
    sheet: Sheet,
    *,
    batch: str | None = None,
    keep: Sequence[str] = (),
    remove: Sequence[str] = (),
    categorical: Sequence[str] = (),
) -> Design:
    """Read the named columns. Without `batch`, the site is one batch, whose name is empty."""
    uses = Counter(map(fold, [*keep, *remove, *([batch] if batch else [])]))
    if repeated := [name for name, count in uses.items() if count > 1]:
        raise SharedInputError(
            f"{listing(repeated)} is named more than once in --keep, --remove and --batch. "
            "Give each column one role."
        )
    if unused := [name for name in categorical if fold(name) not in uses]:
        raise SharedInputError(
            f"--categorical names {listing(unused)}. Name it in --keep or --remove too."
        )
    coded = set(map(fold, categorical))
    covariates = tuple(
        _covariate(sheet, name, kept=name in keep, coded=fold(name) in coded)
        for name in [*keep, *remove]
    )
    names = sheet.complete(batch) if batch else [""] * len(sheet.ids)
    return Design(sheet, batch, _batches(names), covariates)


def _covariate(sheet: Sheet, name: str, *, kept: bool, coded: bool) -> Covariate:
    entries = sheet.complete(name)
    numbers = {entry: _number(entry) for entry in entries}
    words = [entry for entry, number in numbers.items() if number is None]
    if coded:
        # A spreadsheet at one site writes 1.0 where another has 1.
        levels = [
            entry if numbers[entry] is None else f"{numbers[entry]:.15g}" for entry in entries
        ]
        return Covariate(name, kept, levels, None, declared=True)
    if not words:
        return Covariate(name, kept, entries, np.array([numbers[entry] for entry in entries]))
    if all(map(_THOUSANDS.fullmatch, words)):
        raise InputError(
            f"{sheet.source}: column '{name}' has numbers with separators between thousands, such "
            f"as '{words[0]}'. Write them without."
        )
    if len(words) <= len(numbers) / 2:
        raise InputError(
            f"{sheet.source}: column '{name}' holds numbers, but also {listing(words)}. Correct "
            f"those entries, or add --categorical {name} if the numbers are names of groups."
        )
    return Covariate(name, kept, entries, None)


def _batches(names: list[str]) -> dict[str, Integers]:
    """Each batch's rows. Names that are all numbers sort as numbers, as they do in R."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(names):
        rows.setdefault(fold(name), []).append(row)
    numbered = all(_number(name) is not None for name in rows)
    order = sorted(rows, key=float) if numbered else sorted(rows)
    return {names[rows[name][0]]: np.array(rows[name]) for name in order}


def _number(entry: str) -> float | None:
    try:
        number = float(entry)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
