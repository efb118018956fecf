"""The object through which an analysis reaches the other sites."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Array, Mask, Matrix
from unpooled.errors import DisclosureError, ProtocolError
from unpooled.federation.crypto.secure_sum import check_range, secure_sum, secure_tally
from unpooled.federation.crypto.solver import solve
from unpooled.federation.intersection import intersect
from unpooled.federation.link import Link
from unpooled.federation.openings import Kind
from unpooled.federation.rules import MIN_SITES, Backed, Support
from unpooled.stats.eigen import leading_left_vectors

T = TypeVar("T")


class Federation:
    """One site's handle on a run. Every site makes the same calls in the same order.

    Values are passed by the names under which the step declared them, and come back in the same
    order. Each call is one exchange, however many values it carries.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self.name = link.name
        self.sites = link.roster.sites
        self.rules = link.channel.rules
        self.vertical = link.terms.vertical

    @property
    def pooled(self) -> bool:
        """Whether this is the only site."""
        return len(self.sites) == 1

    @property
    def exchanges(self) -> int:
        """How many exchanges there have been since the greeting."""
        return self._link.exchange

    def sum(self, **arrays: ArrayLike | Backed) -> tuple[Array, ...]:
        """Totals over all sites; no site's own part is opened.

        Measurements must come as `support.backs(values)`. Their entries that the rules forbid are
        not sent, and come back as NaN. Counts are integers and keep their width.
        """
        self._link.exchange += 1
        screened = {name: self._screen(name, values) for name, values in arrays.items()}
        parts = {name: values for name, (values, _) in screened.items()}
        if self.pooled:
            for name, values in parts.items():
                check_range(name, values, sites=1)
            totals = {name: values.copy() for name, values in parts.items()}
        else:
            totals = secure_sum(self._link, parts)
        return tuple(_blank_out(totals[name], withheld) for name, (_, withheld) in screened.items())

    def tally(self, at: str, **counts: ArrayLike) -> tuple[Array, ...] | None:
        """Totals of counts that only the site `at` learns. The other sites get None."""
        if self.pooled:
            return self.sum(**counts)
        self._link.exchange += 1
        for name in counts:
            self._expect(name, Kind.COUNTS)
        parts = {name: self._screen(name, values)[0] for name, values in counts.items()}
        return secure_tally(self._link, parts, at)

    def count(self, **samples: ArrayLike) -> tuple[Support, ...]:
        """Total counts of samples, each with the number of sites that have any."""
        counts = {name: _as_count(values) for name, values in samples.items()}
        totals = self.sum(**{name: np.stack([own, own > 0]) for name, own in counts.items()})
        return tuple(Support(*total.astype(np.int64)) for total in totals)

    def allows(self, support: Support) -> Mask:
        """Where measurements with this support may be opened."""
        sites = 1 if self.pooled or self.vertical else MIN_SITES
        return np.asarray((support.samples >= self.rules.min_samples) & (support.sites >= sites))

    def require(self, support: Support, what: str) -> None:
        """Stop the run unless all of `what` may be opened."""
        if not self.allows(support).all():
            spread = "" if self.pooled or self.vertical else f" from at least {MIN_SITES} sites"
            raise DisclosureError(
                f"Too few samples for {what}: the disclosure rules ask for at least "
                f"{self.rules.min_samples}{spread}. Add samples or sites."
            )

    def catalogue(self, **names: Sequence[str]) -> tuple[dict[str, list[str]], ...]:
        """Every site's list of names, by site. Sites with equal lists share one list object."""
        for name in names:
            self._expect(name, Kind.NAMES)
        return self._gather({name: list(entries) for name, entries in names.items()})

    def publish(self, **arrays: ArrayLike | Backed) -> tuple[dict[str, Array], ...]:
        """Every site's own array, by site. Only the vertical layout may publish measurements."""
        if not (self.vertical or self.pooled):
            for name in arrays:
                self._expect(name, Kind.COUNTS)
        screened = {name: self._screen(name, values) for name, values in arrays.items()}
        return self._gather({name: _blank_out(*pair) for name, pair in screened.items()})

    def agree(self, name: str, compute: Callable[[], T], by: str | None = None) -> T:
        """The first site's value of something computed from values that all sites know.

        Sites round differently, so whatever steers the analysis or has a free sign or order is
        agreed. The value is made of arrays, numbers, text, lists and dicts. `by` names another
        site to compute it, such as the one that holds a tally.
        """
        by = by or self.sites[0]
        self._expect(name, Kind.AGREED)
        self._link.exchange += 1
        if self.name == by:
            self._link.send(self.sites, {name: compute()})
        return cast(T, self._link.receive(by, name)[0])

    def intersect(self, names: Sequence[str]) -> list[str]:
        """The names that every site has, sorted. No site sees a name that it does not hold."""
        self._link.exchange += 1
        return sorted(names) if self.pooled else intersect(self._link, names)

    def eigenvectors(self, block: Matrix, rank: int, *, recentre: bool = False) -> Matrix | Mask:
        """This site's rows of the leading eigenvectors of XX', whose trace must be below 1.

        `block` is this site's rows of X, or in the vertical layout its columns. There, while
        any row is over the leverage limit, only the mask of rows to shrink is returned.
        Analyses call `decomposition.decompose`, which keeps the rules on rank and leverage.
        """
        self._link.exchange += 1
        if self.pooled:
            return leading_left_vectors(block - block.mean(axis=0) if recentre else block, rank)
        return solve(self._link, block, rank, recentre)

    def _expect(self, name: str, *kinds: Kind) -> Kind:
        kind = self._link.opening(name).kind
        if kind not in kinds:
            raise ProtocolError(f"'{name}' is declared as {kind}, which cannot be sent this way.")
        return kind

    def _screen(self, name: str, given: ArrayLike | Backed) -> tuple[Array, Mask | None]:
        """The values that may be sent, with zeros where some are withheld."""
        if not isinstance(given, Backed):
            self._expect(name, Kind.COUNTS)
            counts = np.asarray(given)
            if counts.dtype.kind not in "biu":
                raise ProtocolError(f"'{name}' is declared as counts, but is not integer.")
            return counts.astype(np.int32) if counts.dtype == bool else counts, None
        self._expect(name, Kind.MEASUREMENTS)
        values, withheld = np.asarray(given.values, np.float64), ~self.allows(given.support)
        if values.shape[: withheld.ndim] != withheld.shape:
            raise ProtocolError(f"The counts behind '{name}' do not match its shape.")
        if not withheld.any():
            return values, None
        values = values.copy()
        values[withheld] = 0
        return values, withheld

    def _gather(self, parts: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        link, first = self._link, self.sites[0]
        link.exchange += 1
        link.send([first], parts, learned_by=self.sites)
        if self.name == first:
            by_part = zip(*(link.receive(site, *parts) for site in self.sites), strict=True)
            link.send(self.sites, dict(zip(parts, map(_refer_to_equals, by_part), strict=True)))
        return tuple(
            {
                site: values[value] if isinstance(value, int) else value
                for site, value in zip(self.sites, values, strict=True)
            }
            for values in link.receive(first, *parts)
        )


def _as_count(values: ArrayLike) -> Array:
    # What 32 bits cannot hold becomes their largest value, which no sum accepts.
    return np.asarray(np.minimum(np.asarray(values), np.int32(2**31 - 1)), np.int32)


def _refer_to_equals(values: Sequence[Any]) -> list[Any]:
    """Replace a repeated list by the position of its first copy; most sites list the same genes."""
    return [
        first if isinstance(value, list) and (first := values.index(value)) < position else value
        for position, value in enumerate(values)
    ]


def _blank_out(values: Array, withheld: Mask | None) -> Array:
    if withheld is not None:
        values[withheld] = np.nan
    return values
