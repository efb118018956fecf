"""Test each program against columns about the donors, from sums."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from unpooled.analyses.programs.guard import Design, Guard
from unpooled.analyses.programs.model import program_names
from unpooled.analyses.programs.variables import UnusableError, Variable, encode
from unpooled.analyses.ranking import auc, midranks
from unpooled.arrays import Array, Matrix, Vector
from unpooled.data.table import Sheet
from unpooled.federation import Federation, Support
from unpooled.federation.rules import MIN_SITES
from unpooled.stats.multiple import false_discovery_rates

Row = dict[str, Any]
COLUMNS = (
    "program", "column", "test", "donors", "auc", "higher_in", "effect", "r_squared", "p", "fdr"
)  # fmt: skip


class Tester:
    """Tests of one set of scores. It remembers what it has opened, so that it all stays safe."""

    def __init__(
        self, scores: Matrix, squares: Vector, sheet: Sheet, donors: Support, federation: Federation
    ) -> None:
        self.donors = donors
        self.federation = federation
        self.sums = Guard(len(scores), donors, federation, hide_sites=True)
        self.cautions: list[str] = []
        self.withheld: list[str] = []
        self._ranks = Guard(len(scores), donors, federation, hide_sites=False)
        self._deviations = np.sqrt(squares / donors.samples)
        self._scores = scores
        self._sheet = sheet

    def variable(self, name: str) -> Variable:
        """A column, coded alike at every site."""
        variable = encode(name, self._sheet, self.federation)
        if variable.rare_levels:
            self._caution(
                f"Groups of '{name}' with under {self.federation.rules.min_samples} donors are "
                "treated as having no value."
            )
        return variable

    def reserve(self, names: Sequence[str]) -> None:
        """Allow for columns over which measurements were summed before."""
        for name in names:
            with suppress(UnusableError):
                self.sums.design([encode(name, self._sheet, self.federation)])

    def associate(self, names: Sequence[str], adjust: Sequence[str]) -> list[Row]:
        """A row for each program and column. The FDR is over all of them."""
        rows = []
        for name in names:
            try:
                rows += self._test(name, [other for other in adjust if other != name])
            except UnusableError as reason:
                self.withheld.append(f"'{name}' was not tested: it {reason}.")
        rates = false_discovery_rates(np.array([row["p"] for row in rows], np.float64))
        for row, rate in zip(rows, rates.tolist(), strict=True):
            row["fdr"] = rate
        return self.federation.agree("tests", lambda: rows)

    def _test(self, name: str, adjust: Sequence[str]) -> list[Row]:
        variable = self.variable(name)
        found: dict[str, Any] = self._separation(variable) if len(variable.levels) == 2 else {}
        try:
            found |= self._regression(variable, [self._covariate(other) for other in adjust])
        except UnusableError as reason:
            if not found:
                raise
            self.withheld.append(f"'{name}' has only an unadjusted rank test: it {reason}.")
        if "effect" in found and "higher_in" in found:
            signs = np.where(np.array(found["higher_in"]) == variable.levels[1], 1, -1)
            found["effect"] = (signs * found["effect"]).tolist()
        found["program"] = program_names(self._scores.shape[1])
        found["column"] = name
        cells = np.broadcast_arrays(*(np.array(found.get(key), object) for key in COLUMNS))
        return [dict(zip(COLUMNS, row, strict=True)) for row in zip(*cells, strict=True)]

    def _covariate(self, name: str) -> Variable:
        try:
            return self.variable(name)
        except UnusableError as reason:
            raise UnusableError(f"cannot be adjusted for '{name}', which {reason}") from reason

    def _separation(self, variable: Variable) -> dict[str, Any]:
        """The AUC of two classes, and the normal approximation to the Mann-Whitney test."""
        from scipy.special import ndtr

        design = self._noted(self._ranks.design([variable]), variable)
        donors = int(self.donors.samples)
        ranks = midranks(self._scores / self._deviations, design.used, donors, self.federation)
        areas = auc(ranks, variable.contrast, design.donors, self.federation)
        controls, cases = variable.sizes
        error = np.sqrt((cases + controls + 1) / (12 * cases * controls))
        return {
            "test": "rank",
            "donors": cases + controls,
            "auc": np.maximum(areas, 1 - areas).tolist(),
            "higher_in": [variable.levels[int(area >= 0.5)] for area in areas],
            "p": (2 * ndtr(-np.abs(areas - 0.5) / error)).tolist(),
        }

    def _regression(self, variable: Variable, covariates: list[Variable]) -> dict[str, Any]:
        for each in [*covariates, variable]:
            if not each.spread_out:
                raise UnusableError(
                    f"needs sums over groups of '{each.name}' that are at under {MIN_SITES} sites"
                )
        design = self._noted(self.sums.design([*covariates, variable]), variable)
        backs, columns = design.donors.backs, design.columns
        sums = self.federation.sum(
            column_products=backs(columns.T @ columns),
            score_sums=backs(columns.T @ self._scores),
            score_squares=backs(design.used @ np.square(self._scores)),
        )
        donors = int(design.donors.samples)
        found = self.federation.agree("tests", lambda: _f_test(sums, donors, variable))
        if found is None:
            raise UnusableError("cannot be told apart from the columns that it is adjusted for")
        return found

    def _noted(self, design: Design, variable: Variable) -> Design:
        if design.filled:
            self._caution(
                f"Tests of '{variable.name}' count a few missing values as average. Leaving out "
                "so few donors, or those of so few sites, would give away their scores."
            )
        return design

    def _caution(self, sentence: str) -> None:
        if sentence not in self.cautions:
            self.cautions.append(sentence)


def _f_test(sums: Sequence[Matrix], donors: int, variable: Variable) -> dict[str, Any] | None:
    """Least squares with and without the last columns, from Z'Z, Z't and t't."""
    from scipy.special import fdtrc

    products, score_sums, squares = sums

    def fit(size: int) -> tuple[Array, Array, int]:
        effects, _, rank, _ = np.linalg.lstsq(products[:size, :size], score_sums[:size], 1e-9)
        residuals = squares - np.einsum("ij,ij->j", effects, score_sums[:size])
        return effects, np.maximum(residuals, 1e-15 * squares), int(rank)

    tested = variable.values.shape[1]
    (_, before, rank_before), (effects, after, rank) = fit(-tested), fit(len(products))
    if rank == rank_before:
        return None
    gain = np.maximum(before - after, 0)
    ratios = gain / (rank - rank_before) / (after / (donors - rank))
    return {
        "test": "F",
        "donors": donors,
        "effect": (effects[-1] / variable.unit).tolist() if tested == 1 else None,
        "r_squared": (gain / before).tolist(),
        "p": fdtrc(rank - rank_before, donors - rank, ratios).tolist(),
    }
