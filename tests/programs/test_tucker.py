import numpy as np
import pandas as pd
import pytest
from tensorly import tucker_to_tensor
from tensorly.decomposition import tucker

import unpooled
from tests.programs.cohorts import STEPS_OFF, cohort, scores_of, sine, unfolded

COHORT = cohort(counts=False)
TENSOR = unfolded(COHORT.pooled).to_numpy().reshape(60, 3, 120)


def rebuilt(result):
    core = result.core.to_numpy().reshape(result.summary["rank"], 3, -1)
    factors = scores_of(result), result.cell_type_factors, result.gene_factors
    return tucker_to_tensor((core, [factor.to_numpy() for factor in factors]))


@pytest.mark.parametrize(("gene_rank", "rotation"), [(5, "none"), (9, "varimax"), (7, "hybrid")])
def test_the_fit_is_within_a_percent_of_tensorlys(gene_rank, rotation):
    options = STEPS_OFF | {"rotation": rotation}
    result = unpooled.programs(COHORT.sites, rank=3, gene_rank=gene_rank, **options)
    best = np.linalg.norm(TENSOR - tucker_to_tensor(tucker(TENSOR, [3, 3, gene_rank])))
    assert np.linalg.norm(TENSOR - rebuilt(result)) < 1.01 * best
    kept = np.sum(rebuilt(result) ** 2) / np.sum(scores_of(result).to_numpy() ** 2)
    assert result.summary["tucker_kept"] == pytest.approx(kept)


def test_a_gene_rank_above_what_the_programs_hold_is_lowered():
    result = unpooled.programs(COHORT.pooled, rank=2, gene_rank=50, **STEPS_OFF)
    assert (result.summary["gene_rank"], result.summary["tucker_kept"]) == (6, pytest.approx(1))


def test_the_hybrid_rotation_is_the_same_however_the_data_are_held():
    options = STEPS_OFF | {"rank": 8, "rotation": "hybrid"}
    pooled, federated = (
        unpooled.programs(each, **options) for each in (COHORT.pooled, COHORT.sites)
    )
    pd.testing.assert_frame_equal(pooled.loadings, federated.loadings, atol=1e-4)
    pd.testing.assert_frame_equal(pooled.gene_factors, federated.gene_factors, atol=1e-4)
    assert (
        sine(pooled.loadings, unpooled.programs(COHORT.pooled, rank=8, **STEPS_OFF).loadings) < 1e-8
    )
