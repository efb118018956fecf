"""A simulated bulk study on the log2 scale, with batch effects and missing values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Matrix, Vector
from unpooled.data.simulate.sites import assign_cases, deal, numbered, sheet_of, site_sizes
from unpooled.data.table import Table


@dataclass(frozen=True)
class BulkStudy:
    """The sheet has site, batch (unique over sites), condition (case or control), age and sex."""

    pooled: Table
    clean: Matrix  # the values without batch effects or gaps
    effects: Vector  # cases minus controls, for each feature

    @property
    def sites(self) -> dict[str, Table]:
        return deal(self.pooled, self.pooled.samples.text("site"))


def simulate_bulk(
    samples: int | Sequence[int] = 90,
    features: int = 500,
    *,
    sites: int = 3,
    batches_per_site: int = 1,
    case_fractions: float | Sequence[float] = 0.5,
    affected: float = 0.1,
    effect: float = 1.0,
    batch_effect: float = 1.0,
    noise: float = 0.5,
    missing: float = 0.0,
    absent: float = 0.0,
    complete: float = 0.0,
    seed: int = 0,
) -> BulkStudy:
    """Samples at labs. `samples` is a total, or the size of each site.

    The condition shifts a share `affected` of the features by about `effect`. A share `missing`
    of the values is lost at random, and each batch lacks a share `absent` of the features. A share
    `complete` of the features is spared both.
    """
    rng = np.random.default_rng(seed)
    sizes = site_sizes(samples, sites)
    site, case = assign_cases(sizes, case_fractions, rng)
    batch = site * batches_per_site + np.arange(len(site)) % batches_per_site
    shape = len(sizes) * batches_per_site, features

    effects = rng.normal(0, effect, features) * (rng.random(features) < affected)
    clean = rng.normal(20, 2, features) + rng.normal(0, noise, (len(site), features))
    clean += np.outer(case, effects)
    values = clean + rng.normal(0, batch_effect, shape)[batch]
    gaps = (rng.random(shape) < absent)[batch] | (rng.random(values.shape) < missing)
    gaps[:, : round(complete * features)] = False
    values[gaps] = np.nan

    sheet = sheet_of(
        numbered("sample", len(site)),
        site=np.array(numbered("lab", len(sizes)))[site],
        batch=np.array(numbered("batch", shape[0]))[batch],
        condition=np.where(case, "case", "control"),
        age=rng.integers(20, 81, len(site)),
        sex=rng.choice(["female", "male"], len(site)),
    )
    return BulkStudy(Table(values, numbered("protein", features), sheet), clean, effects)
