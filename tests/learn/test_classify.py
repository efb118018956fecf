from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

import unpooled
from tests.learn.cohorts import blobs, dealt, recorded, stacked, table_of
from unpooled.data.simulate import simulate_bulk
from unpooled.data.sites import open_site
from unpooled.errors import InputError
from unpooled.settings import Classify


def classify(sites, **settings):
    return unpooled.classify(sites, **{"label": "group", "trees": 20, **settings})


def mcc(result):
    return result.summary["overall"]["mcc"]


def relabelled(table, labels, column="group"):
    return replace(table, samples=replace(table.samples, columns={column: list(labels)}))


def test_mcc_keeps_up_with_scikit_learns_forest():
    gaps = []
    for seed, classes in enumerate([2, 3, 2]):
        values, labels = make_classification(
            240, 15, n_informative=6, n_classes=classes, random_state=seed
        )
        forest, folds = RandomForestClassifier(50, random_state=0), np.arange(240) % 3
        predicted = cross_val_predict(forest, values, labels, cv=PredefinedSplit(folds))
        reference = metrics.matthews_corrcoef(labels, predicted)
        assert reference < 0.9
        gaps.append(mcc(classify(dealt(table_of(values, group=labels)), trees=50)) - reference)
    assert np.mean(gaps) > -0.03


@pytest.mark.parametrize("validate", ["leave-one-site-out", "within-site"])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_figures_are_scikit_learns_for_these_predictions(validate, classes):
    result = classify(dealt(blobs(180, 20, classes, 0.3)), validate=validate)
    parts = [(result.summary["overall"], stacked(result, "predictions"), 0.01)]
    parts += [(result.summary["by_site"][n], s.predictions, 1e-12) for n, s in result.sites.items()]
    for figures, frame, binning in parts:
        true, predicted = frame.label, frame.predicted
        areas = [metrics.roc_auc_score(true == c, frame[f"probability_{c}"]) for c in set(true)]
        assert figures["confusion"] == metrics.confusion_matrix(true, predicted).tolist()
        assert figures["mcc"] == pytest.approx(metrics.matthews_corrcoef(true, predicted))
        assert figures["f1"] == pytest.approx(metrics.f1_score(true, predicted, average="macro"))
        assert figures["auc"] == pytest.approx(np.mean(areas), abs=binning)
    expected = 180 if validate == "leave-one-site-out" else 54
    assert result.summary["overall"]["samples"] == pytest.approx(expected, abs=3)


@pytest.mark.parametrize("correct", [False, True])
def test_a_held_out_sites_labels_change_none_of_its_predictions(correct):
    sites = dealt(blobs(90, 30, 2, 0.3))
    before = classify(sites, correct=correct).sites
    sites["site_0"] = relabelled(sites["site_0"], "1" * 25 + "0" * 5)
    after = classify(sites, correct=correct).sites
    for site, same in [("site_0", True), ("site_1", False)]:
        old, new = (run[site].predictions.drop(columns="label") for run in (before, after))
        assert old.equals(new) == same


def test_the_saved_forest_does_not_depend_on_the_split():
    table = blobs(150, 25, 3, 0.4)
    table.values[np.random.default_rng(0).random(table.values.shape) < 0.1] = np.nan
    pooled, *split = (classify(dealt(table, sites)).model["nodes"] for sites in (1, 3, 5))
    for nodes in split:
        assert nodes["features"] == pooled["features"]
        assert nodes["counts"] == pooled["counts"]
        np.testing.assert_allclose(nodes["thresholds"], pooled["thresholds"], atol=1e-12)
    assert classify(table, seed=1).model["nodes"]["features"] != pooled["features"]


def test_keeping_the_label_flatters_noise_and_is_called_out():
    sites = simulate_bulk(60, 1000, effect=0, case_fractions=[0.1, 0.5, 0.9]).sites
    kept = classify(unpooled.correct(sites, keep="condition"), label="condition", trees=100)
    assert kept.summary["optimistic"]
    assert "kept condition" in kept.summary["cautions"][0]
    honest = classify(sites, label="condition", correct=True, trees=100)
    assert not honest.summary["optimistic"]
    assert mcc(honest) < 0.2 < mcc(kept)


def test_a_label_kept_under_another_name_is_recognised():
    table = blobs(60, 20, 3, 1)
    groups = table.samples.text("group")
    table.samples.columns["is_first"] = [str(int(group == "0")) for group in groups]
    table.samples.columns["sex"] = ["female", "male"] * 30
    for column, optimistic in [("is_first", True), ("sex", False)]:
        result = classify(unpooled.correct(dealt(table), keep=column), trees=2)
        assert result.summary["optimistic"] == optimistic


def test_correction_lets_a_forest_carry_over_to_another_site():
    sites = simulate_bulk(90, 200, batches_per_site=2, batch_effect=4).sites
    assert mcc(classify(sites, label="condition")) < 0.6
    assert mcc(classify(sites, label="condition", correct=True, batch="batch")) > 0.9


def test_missing_values_can_carry_the_signal():
    table = blobs(90, 4, 2, 0)
    table.values[np.array(table.samples.text("group")) == "1", 2] = np.nan
    result = classify(dealt(table))
    assert mcc(result) > 0.95
    assert result.importance.index[0] == "feature_3"
    assert result.importance.importance.sum() == pytest.approx(1)


def test_a_rare_class_is_predicted():
    sites = simulate_bulk(240, 200, case_fractions=0.15, effect=0.5, batch_effect=0).sites
    cases = classify(sites, label="condition", trees=100).summary["overall"]["confusion"][0]
    assert cases[0] > sum(cases) / 2


def test_leaves_keep_the_strictest_sites_minimum_and_no_threshold_is_a_value():
    table = blobs(150, 10, 2, 0.3)
    sites = {name: open_site(part, name) for name, part in dealt(table).items()}
    sites["site_1"] = replace(sites["site_1"], min_samples=8)
    nodes = classify(sites).model["nodes"]
    assert np.sum(nodes["counts"], axis=0).min() == 8
    assert not np.isin(nodes["thresholds"], table.values).any()


def test_training_sites_never_see_a_folds_counts():
    trial = recorded(dealt(blobs(60, 20, 2, 0.3)), Classify(label="group", trees=5, depth=1))
    for site, entries in trial.ledgers.items():
        answers = [entry for entry in entries if entry.name == "node_answers"]
        assert {entry.form for entry in answers} == {"masked"}
        # One total for each other site's fold, and the final forest's for the first site.
        judges = [name for name in [*trial.ledgers, "site_0"] if name != site]
        assert [entry.learned_by for entry in answers] == [(name,) for name in judges]


def test_a_class_with_few_samples_in_a_node_is_not_counted():
    table = relabelled(blobs(60, 20, 2, 0.3), "22" + "01" * 29)
    trial = recorded(dealt(table), Classify(label="group", trees=1, depth=1))
    final = [entry for entry in trial.ledgers["site_1"] if entry.name == "node_answers"][-1]
    assert final.shape[1] == 2
    assert "left of '2'" in " ".join(trial.results["site_0"].cautions)


def test_exchanges_follow_the_depth_and_not_the_number_of_nodes():
    def exchanges(trees, depth):
        settings = Classify(label="group", trees=trees, depth=depth)
        return recorded(dealt(blobs(300, 10, 2, 0.2)), settings).ledgers["site_1"][-1].exchange

    assert exchanges(100, 3) == exchanges(2, 3)
    assert exchanges(100, 4) - exchanges(100, 3) == 4 * 4  # four for each of four forests


def test_one_site_is_validated_within_itself_and_says_so():
    summary = classify(blobs(100, 20, 2, 1)).summary
    assert (summary["validation"], summary["overall"]["samples"]) == ("within-site", 30)
    assert "none to leave out" in summary["cautions"][0]


def test_sites_may_spell_classes_differently_or_lack_one():
    table = blobs(120, 20, 2, 1)
    sites = dealt(table, 4)
    second, third = sites["site_1"], sites["site_2"]
    sites["site_1"] = relabelled(second, [f"{group}.0" for group in second.samples.text("group")])
    sites["site_2"] = third.take(np.flatnonzero(np.array(third.samples.text("group")) == "0"))
    summary = classify(sites).summary
    assert summary["classes"] == ["0", "1"]
    alone = summary["by_site"]["site_2"]
    assert (alone["mcc"], alone["auc"], alone["accuracy"]) == (None, None, 1)


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ("a" * 30, {}, "is 'a' for every sample"),
        ("a" * 28 + "bb", {}, "two classes of at least 3 samples.*Too small: 'b'"),
        ("ab" * 15, {"label": "grop"}, "no column 'grop'. Did you mean 'group'"),
        ([None, *"ab" * 14, "a"], {}, "Site site_0.*no value for 'sample_01'"),
        (map(str, range(30)), {}, "holds ids or measurements"),
        ("ab" * 15, {"batch": "group"}, "Add --correct"),
        ("ab" * 15, {"batch": "group", "correct": True}, "--batch names the label"),
    ],
)
def test_a_label_that_cannot_be_learned_gets_a_clear_message(labels, settings, message):
    with pytest.raises(InputError, match=message):
        classify(dealt(relabelled(blobs(30, 5, 2, 1), labels)), **settings)
