"""Keep sums of scores over groups of donors from adding up to a few donors' scores.

All that was opened is Z't, for scores t and the columns Z used so far, so members can work out
c't for every c in the span of Z. If such a c rests on m donors, their leverages in Z add up to at
least 1. With every leverage under 1 / (min_samples - 1), no c rests on fewer than min_samples.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.variables import UnusableError, Variable
from unpooled.arrays import Mask, Matrix
from unpooled.federation import Federation, Support

_ROUNDING = 1e-9


@dataclass(frozen=True)
class Design:
    """An intercept and then the variables, with zeros for the donors who are not used."""

    columns: Matrix
    used: Mask
    donors: Support
    filled: bool  # whether gaps count as average values, because their donors were too few to omit


class Guard:
    """The columns over which one kind of value has been summed so far.

    With `hide_sites`, nothing in their span may rest on one site either.
    """

    def __init__(
        self, own_donors: int, donors: Support, federation: Federation, *, hide_sites: bool
    ) -> None:
        self._categories = np.ones((own_donors, 1))  # the total over all donors is always known
        self._numbers = np.empty((own_donors, 0))
        self._donors = donors
        self._federation = federation
        self._hide_sites = hide_sites and not federation.pooled

    def design(self, variables: Sequence[Variable]) -> Design:
        """Admit the variables' complete cases or, failing that, all donors with gaps filled."""
        complete = np.asarray(np.all([variable.observed for variable in variables], axis=0))
        (counts,) = self._federation.count(complete_donors=[complete.sum(), (~complete).sum()])
        gaps = bool(counts.samples[1])
        choices = [(np.ones_like(complete), self._donors, gaps)]
        if gaps and self._federation.allows(counts).all():
            choices.insert(0, (complete, counts[0], False))
        for used, donors, filled in choices:
            parts = [used[:, None] * 1.0] + [each.values * used[:, None] for each in variables]
            is_number = [False] + [not each.levels for each in variables]
            if self._admit(parts, is_number):
                return Design(np.hstack(parts), used, donors, filled)
        raise UnusableError(
            "would, with the columns tested before it, single out a few donors or one site"
        )

    def _admit(self, parts: list[Matrix], is_number: list[bool]) -> bool:
        pairs = list(zip(parts, is_number, strict=True))
        categories = np.hstack([self._categories, *(part for part, number in pairs if not number)])
        numbers = np.hstack([self._numbers, *(part for part, number in pairs if number)])
        # Products of categories are counts. They must pass before numbers are summed over them.
        if not self._is_safe(categories):
            return False
        if numbers.shape[1] and not self._is_safe(np.hstack([categories, numbers])):
            return False
        self._categories, self._numbers = categories, numbers
        return True

    def _is_safe(self, columns: Matrix) -> bool:
        federation = self._federation
        (products,) = federation.sum(column_products=self._donors.backs(columns.T @ columns))
        values, vectors = np.linalg.eigh(products)
        real = values > _ROUNDING * values[-1]
        basis = columns @ (vectors[:, real] / np.sqrt(values[real]))
        limit = 1 / max(federation.rules.min_samples - 1, 1) - _ROUNDING
        exposed = np.square(basis).sum(axis=1).max(initial=0) >= limit
        if self._hide_sites:
            exposed |= np.linalg.eigvalsh(basis.T @ basis)[-1] >= 1 - _ROUNDING
        return not federation.sum(exposed_sites=np.int32(exposed))[0]
