"""A simulated single-cell cohort with planted multicellular programs, as pseudobulk blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Array, Integers, Matrix
from unpooled.data.simulate.sites import assign_cases, deal, numbered, sheet_of, site_sizes
from unpooled.data.table import Table

_COUNTS_PER_CELL = 2000


@dataclass(frozen=True)
class Cohort:
    """A row of `pooled` is a block. Its sheet has donor, cell_type, n_cells, site, disease (case or
    control), age and sex. The first program is the one that follows the disease.
    """

    pooled: Table
    donors: list[str]
    cell_types: list[str]
    cases: Integers  # 1 for each donor with the disease
    scores: Matrix  # donors x programs
    loadings: Array  # cell types x genes x programs, in natural log units

    @property
    def sites(self) -> dict[str, Table]:
        """The horizontal layout: each site has its own donors."""
        return deal(self.pooled, self.pooled.samples.text("site"))

    def panels(self, count: int) -> dict[str, Table]:
        """The vertical layout: each site has all donors, and some of the cell types."""
        names = numbered("panel", count)
        home = {kind: names[place % count] for place, kind in enumerate(self.cell_types)}
        return deal(self.pooled, [home[kind] for kind in self.pooled.samples.complete("cell_type")])


def simulate_cohort(
    donors: int | Sequence[int] = 60,
    cell_types: int = 4,
    genes: int = 300,
    programs: int = 3,
    *,
    sites: int = 3,
    case_fractions: float | Sequence[float] = 0.5,
    disease_effect: float = 2.5,
    disease_cell_types: int | None = None,
    active: float = 0.05,
    strength: float = 0.6,
    site_effect: float = 0.05,
    noise: float = 0.3,
    missing: float = 0.0,
    counts: bool = True,
    seed: int = 0,
) -> Cohort:
    """Donors at hospitals. `donors` is a total, or the size of each site.

    Log expression is a baseline, plus scores times loadings, plus a site's shift, plus noise. In
    each cell type a program moves a share `active` of the genes by about `strength`, and each
    program is weaker than the one before. Cases score `disease_effect` deviations higher on the
    first, which acts in the first `disease_cell_types` only. A share `missing` of the blocks is
    absent. Without `counts`, the table holds the log expression itself.
    """
    rng = np.random.default_rng(seed)
    sizes = site_sizes(donors, sites)
    site, cases = assign_cases(sizes, case_fractions, rng)

    scores = rng.normal(size=(len(site), programs))
    scores[:, :1] += disease_effect * (cases - cases.mean())[:, None]
    scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    shape = cell_types, genes, programs
    loadings = rng.choice([-1, 1], shape) * rng.uniform(0.5, 1.5, shape)
    loadings *= (rng.random(shape) < active) * strength * 0.9 ** np.arange(programs)
    loadings[cell_types if disease_cell_types is None else disease_cell_types :, :, :1] = 0

    levels = np.tensordot(scores, loadings, axes=(1, 2))
    levels += rng.normal(0, 1, genes) + rng.normal(0, 0.5, (cell_types, genes))
    levels += rng.normal(0, site_effect, (len(sizes), cell_types, genes))[site]
    levels += rng.normal(0, noise, levels.shape)

    present = rng.random((len(site), cell_types)) >= missing
    present[np.arange(len(site)), rng.integers(cell_types, size=len(site))] |= ~present.any(axis=1)
    donor, kind = np.nonzero(present)
    cells = 10 + rng.poisson(rng.gamma(3, 30, len(donor)))
    values = _sequence(levels[present], cells, rng) if counts else levels[present]

    donor_names, kind_names = numbered("donor", len(site)), numbered("type", cell_types)
    sheet = sheet_of(
        [f"{donor_names[d]}_{kind_names[k]}" for d, k in zip(donor, kind, strict=True)],
        donor=np.array(donor_names)[donor],
        cell_type=np.array(kind_names)[kind],
        n_cells=cells,
        site=np.array(numbered("hospital", len(sizes)))[site[donor]],
        disease=np.where(cases, "case", "control")[donor],
        age=rng.integers(20, 81, len(site))[donor],
        sex=rng.choice(["female", "male"], len(site))[donor],
    )
    table = Table(values, numbered("gene", genes), sheet)
    return Cohort(table, donor_names, kind_names, cases, scores, loadings)


def _sequence(levels: Matrix, cells: Integers, rng: np.random.Generator) -> Matrix:
    """Poisson counts, at a depth that follows each block's number of cells."""
    rates = np.exp(levels)
    rates *= (_COUNTS_PER_CELL * cells / rates.sum(axis=1))[:, None]
    return rng.poisson(rates).astype(np.float64)
