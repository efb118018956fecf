"""Relate programs to what is known about the donors, in either layout."""

import hashlib
from dataclasses import dataclass, field, replace
from functools import partial

import msgspec
import numpy as np

from unpooled.analyses.programs.alone import alone
from unpooled.analyses.programs.association import Row, Tester
from unpooled.analyses.programs.comparison import compare
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.variables import UnusableError
from unpooled.analyses.programs.variance import share_between
from unpooled.arrays import Matrix, Vector
from unpooled.data.table import Sheet, fold
from unpooled.federation import Federation, Support
from unpooled.settings.programs import Programs


@dataclass(frozen=True)
class Relations:
    """All but `own_associations` and `notes` are the same at every site."""

    associations: list[Row] = field(default_factory=list)
    shares: dict[str, Vector] = field(default_factory=dict)  # of variance, by "site" or "batch"
    comparison: Matrix | None = None
    cautions: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    own_associations: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def relate(fit: Fit, settings: Programs, federation: Federation) -> Relations:
    """Associations, site and batch effects, and the comparison with single cell types."""
    if federation.vertical and not federation.pooled:
        return _relate_panels(fit, settings, federation)
    return _relate(fit, settings, federation)


def _relate(fit: Fit, settings: Programs, federation: Federation) -> Relations:
    donors = fit.cohort.donors
    donors = Support(donors.samples, np.minimum(donors.sites, len(federation.sites)))
    groups = {} if federation.pooled else {"site": np.zeros(len(fit.scores), np.int64)}
    if settings.batch:
        batches = [fold(batch) for batch in fit.donors.complete(settings.batch)]
        groups["batch"] = np.unique(np.array(batches, str), return_inverse=True)[1]
    shares = {
        name: share_between(fit.scores, fit.score_squares, members, donors, federation)
        for name, members in groups.items()
    }
    if not settings.tested:
        return Relations(shares=shares)

    tester = Tester(fit.scores, fit.score_squares, fit.donors, donors, federation)
    tester.reserve(settings.keep)
    rows, comparison = tester.associate(settings.tested, settings.adjust), None
    if settings.compare and settings.label:
        try:
            comparison = compare(fit, settings.label, tester, settings.local_rank)
        except UnusableError as reason:
            tester.withheld.append(f"Cell types were not compared: '{settings.label}' {reason}.")
    return Relations(rows, shares, comparison, tester.cautions, tester.withheld)


def _relate_panels(fit: Fit, settings: Programs, federation: Federation) -> Relations:
    """Every site knows every score, so an exact statistic would let it solve for the column.

    Results are therefore shared only for columns that all sites hold, with equal values.
    """
    named = settings.named_columns
    if not named:
        return Relations()
    held = {name: _digest(name, fit.donors) for name in named if fit.donors.has(name)}
    equal = federation.intersect(list(held.values()))
    common = {name for name, digest in held.items() if digest in equal}

    found = alone(partial(_relate, fit, _limited_to(common, settings)), federation)
    agreed = Relations(**federation.agree("tests", lambda: vars(replace(found, comparison=None))))
    if found.comparison is not None:
        rows = found.comparison.copy()
        rows[0] *= federation.name == federation.sites[0]
        (total,) = federation.sum(comparison=fit.cohort.donors.backs(rows))
        agreed = replace(agreed, comparison=total)
    if common == set(named):
        return agreed

    apart = ", ".join(f"'{name}'" for name in named if name not in common)
    sentence = (
        f"Not every site holds the same values of {apart}. Results on them stay in the folders "
        "of the sites that hold them, because the others could work out the values."
    )
    own = alone(
        partial(_relate, fit, replace(_limited_to(set(held), settings), compare=False)), federation
    )
    return replace(
        agreed,
        withheld=[*agreed.withheld, sentence],
        own_associations=own.associations,
        notes=[*own.cautions, *own.withheld],
    )


def _digest(name: str, sheet: Sheet) -> str:
    entries = [entry and fold(entry) for entry in sheet.text(name)]
    return hashlib.sha256(msgspec.json.encode([name, entries])).hexdigest()


def _limited_to(columns: set[str], settings: Programs) -> Programs:
    """The settings without the tests that need other columns."""
    tested = [name for name in settings.tested if columns >= {name, *settings.adjust}]
    return replace(
        settings,
        label=settings.label if settings.label in tested else None,
        associate=tuple(tested),
        adjust=settings.adjust if tested else (),
        compare=settings.compare and settings.label in tested,
        batch=settings.batch if settings.batch in columns else None,
        correct=False,
        keep=(),
    )
