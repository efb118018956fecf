"""The files, the shares of variance, and fedRBE's folders."""

import anndata
import numpy as np
import pandas as pd
import pytest
import yaml

import unpooled
from tests.correct.studies import assert_same, by_least_squares, joined, limma_case, sites_of, study
from unpooled.errors import InputError


def read(path):
    return pd.read_csv(path, sep="\t", index_col=0, float_precision="round_trip")


def write_folders(folder, sites):
    for name, (data, samples) in sites.items():
        (folder / name).mkdir()
        data.to_csv(folder / name / "data.tsv", sep="\t", index_label="feature")
        samples.to_csv(folder / name / "samples.tsv", sep="\t", index_label="sample")
    return [folder / name for name in sites]


def test_every_value_ends_up_in_one_file_or_the_other(tmp_path, cli):
    data, samples = study([12] * 4)
    own = [data.index[:25], data.index[::-1], data.index[3:28], data.index[5:]]
    sites = {
        name: (values.loc[features], sheet)
        for features, (name, (values, sheet)) in zip(
            own, sites_of(data, samples).items(), strict=True
        )
    }
    out = tmp_path / "out"
    options = ["--keep", "condition", "--level", "mean", "--out", out]
    assert cli("correct", *write_folders(tmp_path, sites), *options).exit_code == 0

    features = read(out / "shared" / "features.tsv")
    withheld = ["f00", "f01", "f02", "f28", "f29"]
    assert sorted(features.index[features.status == "withheld"]) == withheld
    assert set(features.reason[withheld]) == {"measured at fewer than three sites"}
    pooled = pd.concat([values for values, _ in sites.values()], axis=1)
    expected = by_least_squares(pooled, samples, ["condition"])
    for name, (values, sheet) in sites.items():
        done = ~values.index.isin(withheld)
        corrected = read(out / "sites" / name / "data.tsv")
        assert list(corrected.index) == list(values.index[done])
        assert_same(corrected, expected.loc[corrected.index, sheet.index])
        assert_same(read(out / "sites" / name / "uncorrected.tsv").astype(float), values[~done], 0)


def test_a_result_is_a_site(tmp_path, cli):
    data, samples = study()
    paths = write_folders(tmp_path, sites_of(data, samples))
    cli("correct", *paths, "--keep", "condition", "--out", tmp_path / "out")
    again = unpooled.correct(sorted((tmp_path / "out" / "sites").iterdir()), keep="condition")
    assert_same(joined(again), by_least_squares(data, samples, ["condition"]))
    assert again.variance.before["batch"] < 1e-12


def test_anndata_comes_back_as_anndata():
    data, samples = study()
    result = unpooled.correct(anndata.AnnData(data.T, samples), batch="site", keep="condition")
    (site,) = result.sites.values()
    assert_same(site.anndata.to_df().T, by_least_squares(data, samples, ["condition"]))


def test_a_mistake_gives_one_message_and_no_results(tmp_path, cli):
    paths = write_folders(tmp_path, sites_of(*study()))
    for arguments, hint in [
        (paths[:2], "third site"),
        ([*paths, "--keep", "conditon"], "Did you mean 'condition'?"),
        ([*paths, tmp_path / "absent"], "absent"),
    ]:
        run = cli("correct", *arguments, "--out", tmp_path / "out")
        assert (run.exit_code, hint in " ".join(run.output.split())) == (2, True)
        assert not (tmp_path / "out").exists()


def sequential_squares(data, samples, columns):
    """A textbook analysis of variance: what each column explains after those before it."""
    design, left = np.ones((len(samples), 1)), []
    for column in [None, *columns]:
        if column:
            design = np.hstack([design, pd.get_dummies(samples[[column]], dtype=float)])
        left.append(
            np.square(data.T - design @ np.linalg.lstsq(design, data.T)[0]).to_numpy().sum()
        )
    return np.append(-np.diff(left), left[-1]) / left[0]


def test_shares_of_variance_are_those_of_an_anova_on_a_balanced_study():
    data, samples = study()
    samples["age"] = np.tile(samples.age[:12], 3)
    data += np.outer(np.linspace(-0.1, 0.1, len(data)), samples.age - 50)
    result = unpooled.correct(sites_of(data, samples), keep="condition", remove="age")
    shares = result.variance
    assert shares.role.to_dict() == {
        "batch": "batch",
        "condition": "kept",
        "age": "removed",
        "residual": "residual",
    }
    for found, values in [(shares.before, data), (shares.after, joined(result))]:
        expected = sequential_squares(values, samples, ["site", "condition", "age"])
        np.testing.assert_allclose(found, expected, atol=1e-9)
    assert shares.before["batch"] > 0.2
    assert shares.after["condition"] > shares.before["condition"]


def test_biology_that_differs_between_sites_is_not_counted_as_batch():
    data, samples = study([40] * 3)
    samples["condition"] = np.where(
        np.arange(120) % 40 < np.repeat([4, 20, 36], 40), "case", "control"
    )
    noise = np.random.default_rng(0).normal(0, 0.1, data.shape)
    data = data * 0 + 20 + noise + 3 * (samples.condition == "case")
    shares = unpooled.correct(sites_of(data, samples), keep="condition").variance
    assert shares.before["batch"] < 0.001
    assert shares.before["condition"] > 0.99


def test_a_sites_components_show_its_move_to_the_common_level():
    data, samples = study()
    result = unpooled.correct(sites_of(data, samples), keep="condition")
    site, level = result.sites["lab01"], data.mean(axis=1).to_numpy()
    for when, values in [("before", data[site.data.columns]), ("after", site.data)]:
        deviations = values.T.to_numpy() - level
        vectors, singular, _ = np.linalg.svd(deviations)
        found = site.components[f"{when}_1"].abs()
        np.testing.assert_allclose(found, np.abs(vectors[:, 0] * singular[0]), atol=1e-3)
        distance = np.sqrt(np.square(deviations).mean(axis=1))
        np.testing.assert_allclose(site.components[f"distance_{when}"], distance)


def fedrbe_folders(folder, sites, configs):
    paths = write_folders(folder, sites)
    for path, config in zip(paths, configs, strict=True):
        common = {
            "data_filename": "data.tsv",
            "design_filename": "samples.tsv",
            "separator": "\t",
            "expression_file_flag": True,
            "covariates": ["condition"],
        }
        (path / "config.yml").write_text(yaml.safe_dump({"flimmaBatchCorrection": common | config}))
    return paths


def test_position_orders_the_sites(tmp_path):
    data, samples, limma, _ = limma_case("patterns_5")
    configs = [{"position": position} for position in (0, 2, 3, 9, 10)]
    paths = fedrbe_folders(tmp_path, sites_of(data, samples), configs)
    assert_same(joined(unpooled.correct(paths[::-1])), limma[data.count(axis=1) >= 12])


def test_the_reference_batch_comes_last_and_each_site_names_its_batch_column(tmp_path):
    data, samples, limma, _ = limma_case("patterns_6")
    samples["site"] = samples.batch.map({1: "a", 6: "a", 2: "b", 3: "c", 4: "d", 5: "d"})
    samples["run"] = samples.batch.map({1: "late run", 6: "early run"})
    configs = [{"batch_col": "run", "reference_batch": "early run"}, {}, {}, {"batch_col": "batch"}]
    result = unpooled.correct(fedrbe_folders(tmp_path, sites_of(data, samples), configs))
    assert_same(joined(result), limma[data.notna().T.groupby(samples.site).any().sum() >= 3])


def test_a_site_can_ask_for_more_sites_and_samples(tmp_path):
    data, samples, limma, _ = limma_case("patterns_5")
    configs = [{}, {"min_clients": 4}, {}, {"min_samples": 4}, {}]
    result = unpooled.correct(fedrbe_folders(tmp_path, sites_of(data, samples), configs))
    assert_same(joined(result), limma[data.count(axis=1) >= 16])
    assert result.summary["rules"]["min_samples"] == 4


def test_a_config_that_the_run_overrides_is_pointed_out(tmp_path):
    paths = fedrbe_folders(tmp_path, sites_of(*study()), [{}] * 3)
    for keep, overridden in [("condition", False), ("age", True)]:
        notes = unpooled.correct(paths, keep=keep).sites["lab01"].notes
        assert any("this run uses" in note for note in notes) == overridden


@pytest.mark.parametrize(
    ("configs", "message"),
    [
        ([{"reference_batch": True}] * 3, "one site only"),
        ([{"batch_col": "site", "reference_batch": "lab1"}, {}, {}], "Did you mean 'lab01'"),
    ],
)
def test_an_unclear_reference_batch_is_refused(tmp_path, configs, message):
    with pytest.raises(InputError, match=message):
        unpooled.correct(fedrbe_folders(tmp_path, sites_of(*study()), configs))
