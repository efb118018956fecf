import numpy as np
from scipy.linalg import subspace_angles

from unpooled.data.simulate import simulate_bulk, simulate_cells, simulate_cohort


def test_planted_programs_are_the_leading_directions():
    cohort = simulate_cohort(200, 4, 100, 3, counts=False, noise=0.05, site_effect=0)
    unfolded = cohort.pooled.values.reshape(200, -1)
    right = np.linalg.svd(unfolded - unfolded.mean(axis=0), full_matrices=False)[2]
    assert subspace_angles(right[:3].T, cohort.loadings.reshape(-1, 3)).max() < 0.05


def test_sites_have_their_sizes_and_shares_of_cases():
    sites = simulate_cohort([10, 20, 30], 1, 5, case_fractions=[0, 0.5, 0.9]).sites
    diseases = [table.samples.text("disease") for table in sites.values()]
    assert [(len(each), each.count("case")) for each in diseases] == [(10, 0), (20, 10), (30, 27)]


def test_cells_add_up_to_their_blocks():
    blocks = simulate_cohort(6, 3, 20, missing=0.3).pooled
    cells = simulate_cells(blocks)
    sums = cells.to_df().groupby([cells.obs.donor, cells.obs.cell_type], observed=True).sum()
    np.testing.assert_array_equal(sums, blocks.values)


def test_bulk_values_are_clean_values_plus_one_shift_for_each_batch():
    study = simulate_bulk(60, 200, batches_per_site=2, missing=0.2)
    assert 0.18 < np.isnan(study.pooled.values).mean() < 0.22
    shifts = study.pooled.values - study.clean
    first_batch = shifts[np.array(study.pooled.samples.text("batch")) == "batch_1"]
    assert np.nanstd(first_batch, axis=0).max() < 1e-12 < np.nanstd(shifts, axis=0).min()
