"""Inputs for the tests, as users' data frames, and a reference that shares no code with ours."""

from pathlib import Path

import numpy as np
import pandas as pd

LIMMA = Path(__file__).parent / "limma"


def study(sizes=(12, 12, 12), features=30, seed=0):
    """Features by samples on a log scale, and their sheet. Each site is one batch."""
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    case = np.arange(len(site)) % 2
    samples = pd.DataFrame(
        {
            "site": [f"lab{number + 1:02}" for number in site],
            "condition": np.where(case, "case", "control"),
            "age": rng.integers(30, 70, len(site)),
        },
        index=[f"s{number:03}" for number in range(len(site))],
    )
    values = rng.normal(20, 2, (features, 1)) + rng.normal(0, 0.5, (features, len(site)))
    values += (
        rng.normal(size=(features, len(sizes)))[:, site] + rng.normal(size=(features, 1)) * case
    )
    return pd.DataFrame(values, [f"f{n:02}" for n in range(features)], samples.index), samples


def sites_of(data, samples, by="site"):
    return {name: (data[sheet.index], sheet) for name, sheet in samples.groupby(by)}


def joined(result, part="data"):
    """All sites' tables side by side, with the samples in order."""
    tables = [getattr(site, part) for site in result.sites.values()]
    return pd.concat(tables, axis=1).sort_index(axis=1)


def assert_same(found, expected, tolerance=1e-12):
    assert sorted(found.index) == sorted(expected.index)
    assert sorted(found.columns) == sorted(expected.columns)
    found = found.loc[expected.index, expected.columns]
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance)


def by_least_squares(data, samples, keep=(), batch="site"):
    """Each feature brought to its batches' mean level, by LAPACK on the whole design."""
    batches = pd.get_dummies(samples[batch], dtype=float).to_numpy()
    kept = [pd.get_dummies(samples[[name]], drop_first=True, dtype=float) for name in keep]
    design = np.hstack([batches, *kept])
    corrected = data.copy()
    for feature, values in data.iterrows():
        seen = values.notna().to_numpy()
        levels = np.linalg.lstsq(design[seen], values[seen])[0][: batches.shape[1]]
        corrected.loc[feature] -= batches @ (levels - levels[batches[seen].any(axis=0)].mean())
    return corrected


def limma_case(name):
    """A fixture's data, sheet, limma's result, and the settings that limma was given."""

    def read(path):
        return pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip")

    settings = read(LIMMA / "cases.tsv").fillna("").loc[name].to_dict()
    tables = (read(LIMMA / name / f"{stem}.tsv") for stem in ("data", "samples", "limma"))
    return *tables, settings
