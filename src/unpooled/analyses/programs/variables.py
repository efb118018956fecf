"""Columns about donors, coded alike at every site."""

from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Mask, Matrix, Vector
from unpooled.data.names import unify_levels
from unpooled.data.spelling import NUMBER
from unpooled.data.table import Sheet
from unpooled.errors import InputError, listing
from unpooled.federation import Federation, Support
from unpooled.federation.rules import MIN_SITES

MAX_LEVELS = 20
# A column with a level of its own for nearly every donor holds ids, which must not be listed.
_MAX_LEVELS_PER_DONOR = 0.8
_CODES = (0, 1, 2)


class UnusableError(Exception):
    """A column cannot be tested. The message completes a sentence that starts with its name."""


@dataclass(frozen=True)
class Variable:
    """`values` are centred over all sites and 0 in gaps: a number, or all levels but the first."""

    name: str
    values: Matrix
    observed: Mask
    levels: tuple[str, ...] = ()
    sizes: tuple[int, ...] = ()  # each level's donors over all sites
    spread_out: bool = True  # whether enough sites lie behind every level to sum scores over it
    rare_levels: int = 0  # too small to test, so their donors count as gaps
    unit: float = 1  # what a number was divided by

    @property
    def cases(self) -> Mask:
        """Of two classes: who is in the second."""
        return self.values[:, 0] > 0

    @property
    def contrast(self) -> Vector:
        """Of two classes: the weights that give the second's mean less the first's."""
        return np.where(self.cases, 1 / self.sizes[1], -1 / self.sizes[0]) * self.observed


def check_column(name: str, sheet: Sheet) -> None:
    """Refuse numbers with a few words among them, which would be listed as a category's levels."""
    entries = sorted({entry for entry in sheet.text(name) if entry is not None})
    words = [entry for entry in entries if not NUMBER.fullmatch(entry)]
    if 0 < len(words) < len(entries) / 2:
        raise InputError(
            f"{sheet.source}: column '{name}' holds numbers, but also {listing(words)}. Make those "
            "entries numbers, or leave them empty."
        )


def encode(name: str, sheet: Sheet, federation: Federation) -> Variable:
    """A column of words, or of the codes 0, 1 and 2, is a category. Other numbers are a scale."""
    entries, numbers = sheet.text(name), sheet.numbers(name)
    if numbers is not None:
        entries = [None if np.isnan(number) else f"{number + 0:g}" for number in numbers]
    given = [entry for entry in entries if entry is not None]
    on_scale = numbers is not None and not np.isin(numbers[~np.isnan(numbers)], _CODES).all()
    own = [numbers is None, on_scale, len(given), 0 if on_scale else len(set(given))]
    (totals,) = federation.sum(column_kinds=np.array([*own, own[-1] > MAX_LEVELS], np.int32))
    worded, scaled, donors, levels, crowded = totals
    if worded and scaled:
        raise UnusableError("holds words at some sites and numbers at others")
    if numbers is not None and scaled:
        return _scale(name, numbers, federation)
    if crowded or levels > _MAX_LEVELS_PER_DONOR * donors:
        raise UnusableError(f"has over {MAX_LEVELS} groups, or nearly one for each donor of a site")
    return _category(name, entries, federation)


def _category(name: str, entries: list[str | None], federation: Federation) -> Variable:
    (catalogues,) = federation.catalogue(levels=sorted({e for e in entries if e is not None}))
    common = unify_levels(catalogues)
    levels = sorted(set(common.values()))
    own = np.array([common.get(entry or "", "") for entry in entries], str)
    members = own[:, None] == np.array(levels, str)
    (support,) = federation.count(level_donors=members.sum(axis=0))
    kept = np.flatnonzero(support.samples >= federation.rules.min_samples)
    if len(kept) < 2:
        raise UnusableError(f"needs two groups of at least {federation.rules.min_samples} donors")
    members, sizes = members[:, kept], support.samples[kept]
    observed = np.asarray(members.any(axis=1))
    return Variable(
        name,
        (members - sizes / sizes.sum())[:, 1:] * observed[:, None],
        observed,
        tuple(levels[level] for level in kept),
        tuple(sizes.tolist()),
        bool(federation.allows(support[kept]).all()),
        len(levels) - len(kept),
    )


def _scale(name: str, numbers: Vector, federation: Federation) -> Variable:
    observed = np.isfinite(numbers)
    given = numbers[observed]
    own = np.array([len(given), np.count_nonzero(given), len(np.unique(given)) > 1])
    (counts,) = federation.count(column_donors=own)
    # A number that is constant within sites, like a site's code, would open their mean scores.
    support = Support(counts.samples[1], counts.sites[2])
    if not federation.allows(support):
        spread = "" if federation.pooled else f", within each of {MIN_SITES} sites"
        raise UnusableError(
            f"must vary over at least {federation.rules.min_samples} donors{spread}"
        )
    (total,) = federation.sum(column_moments=support.backs(given.sum()))
    centred = np.where(observed, numbers - total / counts.samples[0], 0)
    (squares,) = federation.sum(column_moments=support.backs(centred @ centred))
    unit = float(np.sqrt(squares / counts.samples[0]))
    return Variable(name, centred[:, None] / unit, observed, unit=unit)
