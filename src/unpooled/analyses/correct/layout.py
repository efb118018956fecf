"""What the sites settle by name before any number is summed: columns and the order of batches."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unpooled.analyses.correct.design import Covariate, Design
from unpooled.arrays import Matrix
from unpooled.data.names import Catalogues, unify_levels
from unpooled.errors import InputError, SharedInputError, listing
from unpooled.federation import Federation

MOST_COLUMNS = 500
# More levels than this, with too few samples each, are taken for ids and are not sent.
_FEW_LEVELS = 8


@dataclass(frozen=True)
class Column:
    """A numeric covariate, or the indicator of one level, which `sites` have."""

    covariate: Covariate
    level: str | None = None
    sites: tuple[str, ...] = ()
    binary: bool = True  # whether it is 0 or 1 at all sites


@dataclass(frozen=True)
class Place:
    """Where a site's batches come in the order of all batches."""

    rank: int  # of the site in the order of sites
    first_batch: int  # how many batches come before its own, the final one apart
    has_final: bool  # whether its last batch comes last of all


class _Request(NamedTuple):
    """What a site says about its batches. It travels as text."""

    batches: str
    position: str
    reference: str
    min_sites: str


@dataclass(frozen=True)
class Layout:
    """One site's rows of the design matrix, and the place of its batches among all batches.

    A covariate's first level has no column in the model. It is among `unmodelled`, since its
    samples are counted like those of any other level.
    """

    design: Design
    columns: tuple[Column, ...]
    matrix: Matrix
    unmodelled: tuple[Column, ...]
    unmodelled_matrix: Matrix
    place: Place
    batches: int  # at all sites
    min_sites: int  # the most that any site asks for


def design_catalogues(design: Design, federation: Federation) -> dict[str, list[str]]:
    """The names that `agree_layout` needs from every site."""
    levels = []
    for number, covariate in enumerate(design.covariates):
        if covariate.numbers is None:
            own = sorted(set(covariate.entries))
            _refuse_ids(design, covariate, len(own), federation.rules.min_samples)
            levels += [f"{number}\t{level}" for level in own]
        elif np.isin(covariate.numbers, (0, 1)).all():
            levels.append(f"{number} is 0 or 1")
    request = _Request(
        batches=str(len(design.batches)),
        position="" if design.position is None else str(design.position),
        reference="reference" * design.has_reference,
        min_sites=str(design.min_sites),
    )
    return {"batch_covariate_levels": levels, "batch_order": list(request)}


def _refuse_ids(design: Design, covariate: Covariate, levels: int, min_samples: int) -> None:
    samples = len(covariate.entries)
    many = levels > _FEW_LEVELS or levels == samples > _FEW_LEVELS / 2
    if many and samples < levels * min_samples and not covariate.declared:
        raise InputError(
            f"{design.sheet.source}: column '{covariate.name}' has {levels} levels for "
            f"{samples} samples, so it may hold patients' ids. Nothing was sent. Leave it out, or "
            f"add --categorical {covariate.name} if its levels may be shown to the other sites."
        )


def agree_layout(design: Design, levels: Catalogues, order: Catalogues, site: str) -> Layout:
    """The layout that follows from all sites' `design_catalogues`."""
    modelled: list[tuple[Column, list[float]]] = []
    unmodelled: list[tuple[Column, list[float]]] = []
    for number, covariate in enumerate(design.covariates):
        prefix = f"{number}\t"
        by_site = {
            name: [entry.removeprefix(prefix) for entry in entries if entry.startswith(prefix)]
            for name, entries in levels.items()
        }
        _refuse_mixed_kinds(covariate, by_site)
        if covariate.numbers is not None:
            binary = all(f"{number} is 0 or 1" in entries for entries in levels.values())
            modelled.append((Column(covariate, binary=binary), covariate.numbers.tolist()))
            continue
        first, *rest = _indicators(covariate, by_site)
        modelled += rest
        # Of two levels, the counts of one are the other's too.
        unmodelled += [first] if len(rest) > 1 else []
    samples = len(design.sheet.ids)
    requests = {name: _Request(*entries) for name, entries in order.items()}
    return Layout(
        design,
        *_stacked(modelled, samples),
        *_stacked(unmodelled, samples),
        place=_place(requests, site),
        batches=sum(int(request.batches) for request in requests.values()),
        min_sites=max(int(request.min_sites) for request in requests.values()),
    )


def _refuse_mixed_kinds(covariate: Covariate, levels: Catalogues) -> None:
    worded = [site for site, names in levels.items() if names]
    if 0 < len(worded) < len(levels):
        raise SharedInputError(
            f"Column '{covariate.name}' holds words at {listing(worded)}, such as "
            f"{listing(levels[worded[0]][:3])}, and numbers at "
            f"{listing(site for site in levels if site not in worded)}. "
            "Write it the same way at all sites."
        )


def _indicators(covariate: Covariate, levels: Catalogues) -> list[tuple[Column, list[float]]]:
    common = unify_levels(levels)
    holders: dict[str, dict[str, None]] = {}
    for site, names in levels.items():
        for name in names:
            holders.setdefault(common[name], {})[site] = None
    if len(holders) > MOST_COLUMNS:
        raise SharedInputError(
            f"Column '{covariate.name}' has {len(holders):,} levels, and at most {MOST_COLUMNS} "
            "can be fitted. Merge levels, or leave the column out."
        )
    own = [common[entry] for entry in covariate.entries]
    return [
        (Column(covariate, level, tuple(holders[level])), [float(entry == level) for entry in own])
        for level in sorted(holders, key=str.casefold)
    ]


def _stacked(
    columns: list[tuple[Column, list[float]]], samples: int
) -> tuple[tuple[Column, ...], Matrix]:
    matrix = np.array([entries for _, entries in columns]).reshape(len(columns), samples).T
    return tuple(column for column, _ in columns), matrix


def _place(requests: dict[str, _Request], site: str) -> Place:
    sites = list(requests)
    if all(request.position for request in requests.values()):
        sites.sort(key=lambda name: int(requests[name].position))
    references = [name for name in sites if requests[name].reference]
    if len(references) > 1:
        raise SharedInputError(
            f"{listing(references)} each set reference_batch. Keep it at one site only."
        )
    final = (references or sites)[-1]
    rank = sites.index(site)
    before = sum(int(requests[name].batches) - (name == final) for name in sites[:rank])
    return Place(rank, before, site == final)
