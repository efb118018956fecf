"""How right `programs` is: python -m benchmarks.programs_evidence --data DIR"""

from pathlib import Path

import numpy as np
import statsmodels.formula.api as smf
from scipy.linalg import subspace_angles
from sklearn.metrics import roc_auc_score
from tensorly import tucker_to_tensor
from tensorly.decomposition import tucker

import unpooled
from benchmarks.timing import Bench, main
from tests.programs.cohorts import STEPS_OFF, metadata, scores_of, sine, unfolded, where
from unpooled.data.simulate import deal, pool, simulate_cohort
from unpooled.data.sites import open_site
from unpooled.stats.tmm import log_tmm_factors

_SHAPE = 261, 8, 1500
_SEEDS = range(5)


def run(bench: Bench) -> None:
    _against_pooled(bench)
    _uneven_cases(bench)
    _multicellular(bench)
    _coverage(bench)
    _against_other_tools(bench)
    if bench.data:
        _real_cohorts(bench)


def _real_sites(folder: Path):
    return {
        p.stem: open_site(p).blocks("donor", "cell_type") for p in sorted(folder.glob("site_*"))
    }


def _against_pooled(bench: Bench) -> None:
    columns = "Run", "Sine to pooled", "Subspace correlation"
    bench.table("Federated against pooled", "Data", *columns)

    def row(data, name, found, expected):
        correlation = np.cos(subspace_angles(np.asarray(found), np.asarray(expected))).mean()
        bench.row(data, name, float(sine(found, expected)), f"{correlation:.4f}")

    cohort = simulate_cohort(*_SHAPE, programs=10, sites=4)
    data, pooled = "simulated, 261 x 8 x 1,500", unpooled.programs(cohort.pooled).loadings
    row(data, "horizontal", unpooled.programs(cohort.sites).loadings, pooled)
    row(data, "vertical", unpooled.programs(cohort.panels(4), layout="vertical").loadings, pooled)
    for rank in (10, 20):
        row(
            data,
            f"local rank {rank}",
            unpooled.programs(cohort.sites, local_rank=rank).loadings,
            pooled,
        )
    levels = simulate_cohort(*_SHAPE, programs=10, counts=False)
    lapack = np.linalg.svd(unfolded(levels.pooled), full_matrices=False)[2][:10].T
    row(
        data,
        "steps off, against LAPACK",
        unpooled.programs(levels.sites, **STEPS_OFF).loadings,
        lapack,
    )
    for data in ("kuppe_heart", "velmeshev_cortex") if bench.data else ():
        sites = _real_sites(bench.data / data)
        table = pool(sites.values())
        pooled = unpooled.programs(table).loadings
        row(data, "horizontal", unpooled.programs(sites).loadings, pooled)
        row(data, "local rank 4", unpooled.programs(sites, local_rank=4).loadings, pooled)
        # Panels are matched on the donors that all of them hold.
        whole = where(table, lambda sheet: sheet.groupby("donor").donor.transform("size") == 3)
        panels = deal(table, table.samples.text("cell_type"))
        vertical = unpooled.programs(panels, layout="vertical").loadings
        row(data, "vertical", vertical, unpooled.programs(whole).loadings)


def _best_auc(cohort, sites, **options):
    scores = scores_of(unpooled.programs(sites, **options))
    return max(abs(roc_auc_score(cohort.cases, scores[name]) - 0.5) + 0.5 for name in scores)


def _uneven_cases(bench: Bench) -> None:
    columns = "Pooled", "Federated", "Largest difference", "Each site centred"
    bench.table(
        "AUC of the disease program, simulated, mean of 5 cohorts", "Cases by site", *columns
    )
    for fractions in ([0.45, 0.45, 0.45], [0.25, 0.45, 0.65], [0.1, 0.45, 0.8], [0, 0.45, 0.9]):
        areas = []
        for seed in _SEEDS:
            cohort = simulate_cohort(261, 8, 500, case_fractions=fractions, seed=seed)
            runs = (cohort.pooled, False), (cohort.sites, False), (cohort.sites, True)
            areas.append([_best_auc(cohort, sites, correct=centred) for sites, centred in runs])
        pooled, federated, centred = np.transpose(areas)
        shares = ", ".join(f"{share:.0%}" for share in fractions)
        difference = float(np.abs(pooled - federated).max())
        bench.row(shares, pooled.mean(), federated.mean(), difference, centred.mean())


def _multicellular(bench: Bench) -> None:
    columns = "Programs", "Best cell type", "Gap", "Half-width of its interval", "Intervals above 0"
    bench.table("Cross-validated AUC, simulated, mean of 5 cohorts", "Signal", *columns)
    signals = {
        "thin, in all 8 cell types": {"strength": 0.08},
        "strong, in one cell type": {"disease_cell_types": 1},
        "none": {"disease_effect": 0},
    }
    for name, options in signals.items():
        found = [
            unpooled.programs(
                simulate_cohort(261, 8, 500, seed=seed, **options).sites,
                label="disease",
                compare=True,
            ).summary["comparison"]
            for seed in _SEEDS
        ]
        mean = {
            key: np.mean([each[key] for each in found])
            for key in ("auc", "best_auc", "gap", "gap_high")
        }
        above = f"{sum(each['gap_low'] > 0 for each in found)} of {len(found)}"
        bench.row(
            name, mean["auc"], mean["best_auc"], mean["gap"], mean["gap_high"] - mean["gap"], above
        )


def _coverage(bench: Bench) -> None:
    bench.table(
        "The gap's 95% interval where the true gap is 0, simulated", "Donors", "Cohorts", "Covers 0"
    )
    cohorts = 50 if bench.quick else 300
    for donors in (25, 100):
        covered = 0
        for seed in range(cohorts):
            table = simulate_cohort(donors, 3, 100, 2, disease_effect=0, seed=seed).pooled
            row = unpooled.programs(table, rank=4, label="disease", compare=True).comparison.iloc[1]
            covered += row.gap_low <= 0 <= row.gap_high
        bench.row(donors, cohorts, f"{covered / cohorts:.0%}")


def _against_other_tools(bench: Bench) -> None:
    bench.table("Against other tools, simulated", "Quantity", "Tool", "Relative difference")
    cohort = simulate_cohort(*_SHAPE, programs=10, counts=False)
    tensor = unfolded(cohort.pooled).to_numpy().reshape(_SHAPE)
    for gene_rank in (20, 50):
        result = unpooled.programs(cohort.sites, gene_rank=gene_rank, **STEPS_OFF)
        factors = [
            f.to_numpy() for f in (scores_of(result), result.cell_type_factors, result.gene_factors)
        ]
        ours = tucker_to_tensor((result.core.to_numpy().reshape(10, 8, -1), factors))
        theirs = tucker_to_tensor(tucker(tensor, [10, 8, gene_rank]))
        excess = np.linalg.norm(tensor - ours) / np.linalg.norm(tensor - theirs) - 1
        bench.row(f"Tucker error, ranks 10, 8, {gene_rank}", "TensorLy", float(excess))

    fixture = Path(__file__).parents[1] / "tests/programs/edger"
    counts = np.loadtxt(fixture / "counts.tsv")
    libraries = counts.sum(axis=1)
    logs = log_tmm_factors(
        counts, libraries, (1 / libraries) @ counts / len(counts), libraries.mean()
    )
    ratios = np.exp(logs - logs.mean()) / np.loadtxt(fixture / "factors.txt")
    bench.row("TMM factors", "edgeR", float(np.abs(ratios - 1).max()))

    result = unpooled.programs(cohort.sites, label="disease", adjust="age,sex", **STEPS_OFF)
    data = scores_of(result).join(metadata(cohort.pooled).astype({"age": float}))
    p_values, areas = [], []
    for (program, _), row in result.associations.iterrows():
        fit = smf.ols(f"{program} ~ age + sex + disease", data).fit()
        p_values.append(abs(row.p / fit.pvalues["disease[T.control]"] - 1))
        areas.append(abs(row.auc / roc_auc_score(data.disease == row.higher_in, data[program]) - 1))
    bench.row("p, adjusted for age and sex", "statsmodels", float(max(p_values)))
    bench.row("AUC", "scikit-learn", float(max(areas)))


def _real_cohorts(bench: Bench) -> None:
    columns = "Column", "Best program", "AUC", "R squared", "FDR"
    bench.table("Real cohorts at three sites, default settings", "Data", *columns)
    for data, names in {
        "kuppe_heart": ["ischemic"],
        "velmeshev_cortex": ["diagnosis", "seq_batch"],
    }.items():
        sites = sorted((bench.data / data).glob("site_*"))
        tests = unpooled.programs(sites, associate=names).associations
        for name in names:
            best = tests.xs(name, level="column").sort_values("p").iloc[0]
            bench.row(data, name, best.name, best.auc, best.r_squared, best.fdr)


if __name__ == "__main__":
    main(run)
