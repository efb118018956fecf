from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

import unpooled
from tests.learn.cohorts import blobs, dealt, recorded, stacked, table_of, z_scores
from unpooled.data.simulate import simulate_bulk, simulate_cohort, write_sites
from unpooled.errors import DisclosureError, InputError
from unpooled.settings import Classify, Cluster


def clusters_of(result):
    return stacked(result, "clusters").cluster


@pytest.mark.parametrize("sites", [1, 3, 5])
def test_clear_clusters_are_found_however_the_samples_are_dealt(sites):
    table = blobs(120, 60, 3, 1)
    result = unpooled.cluster(dealt(table, sites), k=3, label="group")
    assert adjusted_rand_score(table.samples.text("group"), clusters_of(result)) == 1
    assert result.summary["ari_label"] == 1
    assert result.summary["sizes"] == [40, 40, 40]


@pytest.mark.parametrize("shape", [(300, 50, 4, 0.35), (150, 400, 3, 0.15), (300, 8, 3, 0.8)])
def test_inertia_is_within_two_percent_of_scikit_learns(shape):
    table, k = blobs(*shape), shape[2]
    reference = KMeans(k, n_init=10, random_state=0).fit(z_scores(table.values))
    assert adjusted_rand_score(table.samples.text("group"), reference.labels_) < 0.95
    assert unpooled.cluster(dealt(table), k=k).summary["inertia"] < 1.02 * reference.inertia_


def test_the_figures_are_those_of_the_files():
    table = blobs(150, 20, 3, 0.5)
    result = unpooled.cluster(dealt(table), k=3, label="group")
    frame, summary = stacked(result, "clusters"), result.summary
    centroids = result.centroids.to_numpy().T[frame.cluster - 1]
    distances = np.linalg.norm(z_scores(table.values) - centroids, axis=1)
    np.testing.assert_allclose(frame.distance, distances)
    assert summary["inertia"] == pytest.approx(np.square(distances).sum())
    assert summary["sizes"] == frame.cluster.value_counts().sort_index().tolist()
    assert summary["ari_label"] == pytest.approx(adjusted_rand_score(frame.label, frame.cluster))
    sites = np.arange(150) % 3
    assert summary["ari_site"] == pytest.approx(adjusted_rand_score(sites, frame.cluster))


def test_batch_effects_hide_the_condition_until_they_are_corrected():
    sites = simulate_bulk(120, 300, sites=4).sites
    raw = unpooled.cluster(sites, k=2, label="condition").summary
    assert abs(raw["ari_label"]) < 0.05
    assert "follow the sites" in raw["cautions"][0]
    corrected = unpooled.cluster(unpooled.correct(sites), k=2, label="condition").summary
    assert (corrected["ari_label"], corrected["cautions"]) == (1, [])


def test_clusters_that_follow_many_sites_are_called_out_despite_a_low_index():
    summary = unpooled.cluster(simulate_bulk(100, 100, sites=10).sites, k=2).summary
    assert summary["ari_site"] < 0.25
    assert "follow the sites" in summary["cautions"][0]


def test_a_seed_repeats_and_another_differs():
    sites = dealt(blobs(90, 30, 3, 0))
    first, again, other = (clusters_of(unpooled.cluster(sites, k=3, seed=s)) for s in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_features_with_gaps_or_no_variance_are_counted_and_left_out():
    table = blobs(60, 20, 2, 1)
    table.values[7, :3], table.values[:, 3] = np.nan, 0.1
    sites = dealt(table)
    last = sites["site_2"]
    sites["site_2"] = replace(last, values=last.values[:, -2::-1], features=last.features[-2::-1])
    result = unpooled.cluster(sites, k=2, label="group")
    assert result.summary["features_left_out"] == {"missing": 4, "scarce": 0, "constant": 1}
    assert list(result.centroids.index) == table.features[4:-1]
    assert result.summary["withheld"][0].startswith("4 features")
    assert result.summary["ari_label"] == 1


@pytest.mark.parametrize("floor", [0, -3.3])
@pytest.mark.parametrize("settings", [Cluster(k=2), Classify(label="group", trees=2)])
def test_a_value_among_zeros_is_never_summed(floor, settings):
    table = blobs(60, 10, 2, 1)
    table.values[:, :4] = floor
    for feature, rows in enumerate([[0], [0, 1], [0, 3, 6, 1], [0, 1, 2]]):
        table.values[rows, feature] = 7.25
    trial = recorded(dealt(table), settings)
    (sums,) = (seen.value for seen in trial.views["site_1"] if seen.name == "feature_sums")
    assert sums[:4].tolist() == pytest.approx([0, 0, 0, 3 * 7.25 + 57 * floor])
    assert trial.results["site_0"].withheld[0].startswith("3 features for which too few")


def test_samples_without_a_label_are_clustered_but_not_compared():
    table = blobs(60, 20, 2, 1)
    table.samples.columns["group"][:5] = [None] * 5
    summary = unpooled.cluster(dealt(table), k=2, label="group").summary
    assert (sum(summary["sizes"]), summary["ari_label"]) == (60, 1)
    assert "5 samples have no group" in summary["cautions"][-1]


def test_an_outlier_never_becomes_a_centroid():
    table = blobs(40, 30, 2, 0.3)
    table.values[0] += 30
    centroids = unpooled.cluster(table, k=2).centroids.to_numpy().T
    outlier = z_scores(table.values)[0]
    assert np.linalg.norm(centroids - outlier, axis=1).min() > np.linalg.norm(outlier) / 2


@pytest.mark.parametrize(("sites", "k", "most"), [(1, 11, 10), (3, 11, 10)])
def test_too_many_clusters_are_refused(sites, k, most):
    cohort = dealt(blobs(30, 5, 2, 1), sites)
    with pytest.raises(DisclosureError, match=f"Choose -k {most} or less"):
        unpooled.cluster(cohort, k=k)
    assert sum(unpooled.cluster(cohort, k=most).summary["sizes"]) == 30


def test_without_a_complete_feature_the_cause_is_named():
    values = np.random.default_rng(0).normal(size=(30, 30))
    np.fill_diagonal(values, np.nan)
    with pytest.raises(InputError, match="30 features for which some samples have no value"):
        unpooled.cluster(dealt(table_of(values)), k=2)


def test_program_scores_can_be_clustered_and_classified():
    programs = unpooled.programs(simulate_cohort(90).sites, rank=4)
    assert unpooled.cluster(programs, k=2).summary["features"] == 4
    assert unpooled.classify(programs, label="disease", trees=20).summary["overall"]["auc"] > 0.7


def test_the_command_writes_each_sites_clusters(cli, tmp_path):
    sites = write_sites(dealt(blobs(60, 20, 2, 1)), tmp_path)
    run = cli("cluster", *sites, "-k", 2, "--label", "group", "--out", tmp_path / "out")
    assert "1.00 with group" in run.output
    frame = pd.read_csv(tmp_path / "out/sites/site_1/clusters.tsv", sep="\t")
    assert (list(frame.columns[:2]), len(frame)) == (["sample", "cluster"], 20)
    assert cli("cluster", *sites, "-k", 50, "--out", tmp_path / "refused").exit_code == 2
