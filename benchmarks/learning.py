"""`cluster` and `classify`: before and after correction, and beside scikit-learn on pooled data."""

import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import adjusted_rand_score, matthews_corrcoef
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import scale

import unpooled
from benchmarks.timing import Bench, main
from unpooled.data.simulate import deal, simulate_bulk, write_sites
from unpooled.data.simulate.sites import numbered, sheet_of
from unpooled.data.sites import open_site
from unpooled.data.table import Table

SEEDS = range(5)
# Samples, features, clusters, sites, and the spreads of clusters and sites in units of the noise.
BLOBS = [
    (90, 500, 2, 3, 0.15, 0),
    (150, 1000, 3, 3, 0.12, 0),
    (300, 50, 4, 3, 0.35, 0),
    (120, 20, 3, 10, 0.5, 0),
    (600, 5, 6, 3, 1, 0),
    (150, 10, 5, 3, 1, 0),
    (48, 100, 4, 3, 0.35, 0),
    (90, 200, 3, 3, 0.3, 1),
]
POOLED_PEER = """
import sys, pandas as pd
from sklearn import cluster, ensemble, preprocessing
read = lambda name: [pd.read_csv(f"{s}/{name}.tsv", sep="\\t", index_col=0) for s in sys.argv[2:]]
values, labels = pd.concat(read("data"), axis=1).T.to_numpy(), pd.concat(read("samples")).condition
if sys.argv[1] == "cluster":
    cluster.KMeans(4, n_init=10, random_state=0).fit(preprocessing.scale(values))
else:
    ensemble.RandomForestClassifier(n_jobs=-1, random_state=0).fit(values, labels)
"""


def run(bench: Bench) -> None:
    before_and_after(bench)
    clustering_quality(bench)
    forest_quality(bench)
    speed(bench)


def before_and_after(bench: Bench) -> None:
    simulated = partial(simulate_bulk, 180, 1000, effect=0.5, batch_effect=2)
    uneven = partial(simulated, case_fractions=[0.1, 0.5, 0.9])
    studies = [
        *(public_studies(bench.data) if bench.data else []),
        ("Simulated, balanced", simulated, 2, None),
        ("Simulated, 10/50/90% cases", uneven, 2, None),
        ("Noise, 10/50/90% cases", partial(uneven, effect=0), 2, None),
    ]
    bench.table(
        "Before and after correction (mean of five seeds)",
        *("Data", "ARI, raw", "ARI, corrected", "ARI, label kept"),
        *("MCC, raw", "MCC, --correct", "MCC, label kept"),
    )
    for name, study, k, batch in studies:
        figures = []
        for seed in SEEDS:
            sites = study(seed=seed).sites if callable(study) else study
            blind, kept = (unpooled.correct(sites, batch=batch, keep=c) for c in ("", "condition"))
            forests = [(sites, {}), (sites, {"correct": True, "batch": batch}), (kept, {})]
            clusterings = [
                unpooled.cluster(given, k=k, label="condition", seed=seed).summary["ari_label"]
                for given in (sites, blind, kept)
            ]
            figures.append(clusterings + [mcc(given, seed=seed, **how) for given, how in forests])
        bench.row(name, *fixed(np.mean(figures, axis=0)))


def public_studies(data: Path):
    yield "E. coli", sorted((data / "ecoli").iterdir()), 2, None
    quartet = {}
    for folder in sorted((data / "quartet_proteomics").iterdir()):
        table = open_site(folder).table()
        donors = np.array([table.samples.numbers(donor) for donor in ("D5", "F7", "M8")])
        condition = np.array(["D6", "D5", "F7", "M8"])[([1, 2, 3] @ donors).astype(int)]
        sheet = sheet_of(table.samples.ids, condition=condition, batch=table.samples.text("batch"))
        quartet[folder.name] = replace(table, samples=sheet)
    yield "Quartet", quartet, 4, "batch"


def clustering_quality(bench: Bench) -> None:
    bench.table(
        "cluster beside scikit-learn's KMeans with ten starts (simulated, five cohorts each)",
        *("Samples x features", "k", "Sites", "Inertia ratio", "Worst", "Clusters' own ratio"),
        *("ARI", "scikit-learn's ARI"),
    )
    for samples, features, k, sites, spread, batches in BLOBS:
        figures = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            truth = rng.integers(k, size=samples)
            values = rng.normal(rng.normal(0, spread, (k, features))[truth])
            values = scale(
                values + np.resize(rng.normal(0, batches, (sites, features)), values.shape)
            )
            result = unpooled.cluster(dealt(values, truth, sites), k=k)
            found = np.empty(samples, int)
            for number, site in enumerate(result.sites.values()):
                found[number::sites] = site.clusters.cluster
            own = sum(values[found == c].var(axis=0).sum() * (found == c).sum() for c in set(found))
            peer = KMeans(k, n_init=10, random_state=0).fit(values)
            ratios = np.array([result.summary["inertia"], own]) / peer.inertia_
            figures.append(
                [*ratios, *(adjusted_rand_score(truth, c) for c in (found, peer.labels_))]
            )
        ratio, own, *agreements = np.mean(figures, axis=0)
        ratios = fixed([ratio, np.max(figures, axis=0)[0], own], 3)
        name = f"{samples} x {features:,}" + ", batch effects" * bool(batches)
        bench.row(name, k, sites, *ratios, *fixed(agreements))


def forest_quality(bench: Bench) -> None:
    interacting = partial(make_classification, n_informative=8, n_redundant=0)
    cohorts = {
        "Many weak features, 150 x 500": partial(shifted, 150, 500, effect=0.25),
        "Few strong features, 150 x 1,000": partial(shifted, 150, 1000, affected=0.005, effect=0.7),
        "20% missing, 150 x 300": partial(shifted, 150, 300, effect=0.3, missing=0.2),
        "Skewed values, 150 x 300": partial(skewed, 150, 300, effect=0.3),
        "20% cases, 240 x 300": partial(shifted, 240, 300, effect=0.4, case_fractions=0.2),
        "Interactions, 1,200 x 20": partial(interacting, 1200, 20),
        "Four classes, 300 x 30": partial(interacting, 300, 30, n_classes=4, class_sep=1.5),
    }
    bench.table(
        "classify beside scikit-learn's forest (simulated, five cohorts each, same three folds)",
        *("Cohort", "MCC", "scikit-learn's MCC"),
    )
    means = []
    for name, cohort in cohorts.items():
        figures = []
        for seed in SEEDS:
            values, labels = cohort(random_state=seed)
            folds = PredefinedSplit(np.arange(len(labels)) % 3)
            peer = cross_val_predict(
                RandomForestClassifier(random_state=0), values, labels, cv=folds
            )
            figures.append([mcc(dealt(values, labels)), matthews_corrcoef(labels, peer)])
        means.append(np.mean(figures, axis=0))
        bench.row(name, *fixed(means[-1]))
    bench.row("Mean", *fixed(np.mean(means, axis=0)))


def speed(bench: Bench) -> None:
    bench.table(
        "cluster and classify, three simulated sites (seconds). classify grows four forests, "
        "and scikit-learn one, on all cores. KMeans has ten starts.",
        *("Analysis", "Samples x features", "Exchanges", "API", "scikit-learn's fit"),
        *("Times as fast", "Command", "pandas and scikit-learn", "Times as fast"),
    )
    for samples, features in [(120, 3000), *([] if bench.quick else [(600, 20_000), (6000, 500)])]:
        study = simulate_bulk(samples, features, effect=0.15, batch_effect=0)
        sites, values = study.sites, study.pooled.values
        labels = study.pooled.samples.text("condition")
        forest = RandomForestClassifier(n_jobs=-1, random_state=0)
        analyses = [
            ("cluster", "-k", 4, partial(KMeans(4, n_init=10, random_state=0).fit, scale(values))),
            ("classify", "--label", "condition", partial(forest.fit, values, labels)),
        ]
        with bench.scratch() as folder:
            paths = write_sites(sites, folder)
            for name, flag, value, fit in analyses:
                call = partial(getattr(unpooled, name), sites, **{flag.strip("-"): value})
                exchanges = max(entry.exchange for entry in call().sites["lab_1"].ledger)
                out = ("--out", folder / name, "--overwrite")
                ours, peer = bench.seconds(call), bench.seconds(fit)
                command = bench.command(name, *paths, flag, value, *out).seconds
                script = bench.process(sys.executable, "-c", POOLED_PEER, name, *paths).seconds
                times = ours, peer, peer / ours, command, script, script / command
                bench.row(name, f"{samples:,} x {features:,}", exchanges, *times)


def shifted(samples, features, random_state, **keywords):
    table = simulate_bulk(samples, features, batch_effect=0, seed=random_state, **keywords).pooled
    return table.values, np.array(table.samples.text("condition"))


def skewed(*shape, **keywords):
    values, labels = shifted(*shape, **keywords)
    return np.exp(3 * (values - 20)), labels


def dealt(values, labels, sites=3) -> dict[str, Table]:
    sheet = sheet_of(numbered("sample", len(values)), condition=labels)
    table = Table(values, numbered("feature", values.shape[1]), sheet)
    return deal(table, np.resize(numbered("site", sites), len(values)))


def mcc(sites, **settings) -> float:
    return unpooled.classify(sites, label="condition", **settings).summary["overall"]["mcc"]


def fixed(numbers, places=2) -> list[str]:
    return [f"{round(number, places) + 0:.{places}f}" for number in numbers]


if __name__ == "__main__":
    main(run)
