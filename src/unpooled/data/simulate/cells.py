"""Single cells that add up to given pseudobulk blocks."""

from typing import Any

import numpy as np

from unpooled.data.simulate.sites import numbered
from unpooled.data.table import Table


def simulate_cells(blocks: Table, seed: int = 0) -> Any:
    """An AnnData whose cells share out each block's counts at random, in shuffled order."""
    import anndata
    import pandas as pd
    from scipy import sparse

    rng = np.random.default_rng(seed)
    cells = np.array(blocks.samples.complete("n_cells"), int)
    parts = [
        sparse.csr_matrix(rng.multinomial(counts, np.full(size, 1 / size)).T, dtype=np.float32)
        for counts, size in zip(blocks.values.astype(np.int64), cells, strict=True)
    ]
    order = rng.permutation(cells.sum())
    obs = pd.DataFrame(blocks.samples.columns, dtype="category").drop(columns="n_cells")
    obs = obs.iloc[np.repeat(np.arange(len(cells)), cells)[order]]
    obs.index = pd.Index(numbered("cell", len(order)))
    matrix = sparse.vstack(parts, format="csr")[order]
    return anndata.AnnData(matrix, obs, pd.DataFrame(index=blocks.features))
