import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import unpooled
from unpooled.data.simulate import simulate_bulk, write_sites
from unpooled.errors import InputError


@pytest.fixture(scope="module")
def study():
    *training, new = simulate_bulk(160, 100, sites=4, batch_effect=3, missing=0.05).sites.items()
    return dict(training), new[1]


@pytest.fixture(scope="module")
def correcting(study):
    return unpooled.classify(study[0], label="condition", correct=True, trees=30)


@pytest.fixture(scope="module")
def plain(study):
    return unpooled.classify(study[0], label="condition", trees=30)


def predictions(table, model):
    return unpooled.predict({"new": table}, model=model).sites["new"].predictions


def test_a_correcting_forest_levels_a_new_site(study, correcting):
    frame = predictions(study[1], correcting)
    assert (frame.predicted == frame.label).mean() > 0.95
    shifted = replace(study[1], values=study[1].values + np.arange(100))
    pd.testing.assert_frame_equal(predictions(shifted, correcting), frame)


def test_the_saved_numbers_mean_what_the_manual_says(study, plain):
    table, model = study[0]["lab_1"], plain.model
    nodes, counts = model["nodes"], np.array(model["nodes"]["counts"]).T
    splits = [node for node, feature in enumerate(nodes["features"]) if feature >= 0]
    expected = np.zeros((len(table.values), 2))
    for row, values in enumerate(table.values):
        for node in range(model["trees"]):
            while nodes["features"][node] >= 0:
                value = values[table.features.index(model["features"][nodes["features"][node]])]
                known = not np.isnan(value)
                below = value < nodes["thresholds"][node] if known else nodes["missing_below"][node]
                node = model["trees"] + 2 * splits.index(node) + (not below)
            expected[row] += counts[node] / counts[node].sum() / counts[0]
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(predictions(table, plain).filter(like="probability"), expected)


def test_features_are_found_by_id_and_a_few_may_be_absent(study, correcting):
    table = study[1]
    backwards = replace(table, values=table.values[:, ::-1], features=table.features[::-1])
    assert predictions(backwards, correcting).equals(predictions(table, correcting))
    most = replace(table, values=table.values[:, 20:], features=table.features[20:])
    assert "count as missing" in unpooled.predict(most, model=correcting).summary["cautions"][0]
    few = replace(table, values=table.values[:, 80:], features=table.features[80:])
    with pytest.raises(InputError, match="has no values for"):
        unpooled.predict(few, model=correcting)


def test_too_few_samples_to_level_are_refused(study, correcting, plain):
    one = study[0]["lab_1"].take([0])
    with pytest.raises(InputError, match="at least 6 samples"):
        unpooled.predict(one, model=correcting)
    assert len(predictions(one, plain)) == 1


def test_a_forest_from_corrected_data_refuses_uncorrected_data(study):
    corrected = unpooled.correct(study[0])
    model = unpooled.classify(corrected, label="condition", trees=10)
    assert unpooled.predict(corrected, model=model).summary["cautions"] == []
    with pytest.raises(InputError, match="these data are not corrected"):
        unpooled.predict(study[1], model=model)


def test_a_shift_is_noted_and_another_scale_refused(study, plain):
    table = study[1]
    shifted = unpooled.predict(replace(table, values=table.values + 5), model=plain)
    assert "batch effect" in shifted.summary["cautions"][0]
    with pytest.raises(InputError, match="same units"):
        unpooled.predict(replace(table, values=2**table.values), model=plain)


def looping(model):
    features = model["nodes"]["features"]
    return {**model, "nodes": {**model["nodes"], "features": sorted(features)}}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: {"format": 2, "analysis": "classify"}, "newer unpooled"),
        (lambda model: {**model, "analysis": "programs"}, "holds no forest"),
        (lambda model: {**model, "features": model["features"][:1]}, "damaged"),
        (looping, "damaged"),
        (lambda model: [1], "cannot be read as a forest"),
    ],
)
def test_a_wrong_or_damaged_model_is_refused(study, plain, tmp_path, change, message):
    (tmp_path / "model.json").write_text(json.dumps(change(plain.model)))
    with pytest.raises(InputError, match=message):
        unpooled.predict(study[1], model=tmp_path / "model.json")


def test_the_commands_chain(cli, study, tmp_path):
    *sites, new = write_sites({**study[0], "new": study[1]}, tmp_path)
    trained = cli("classify", *sites, "--label", "condition", "--correct", "--out", tmp_path / "a")
    assert "120 samples of held-out sites" in trained.output
    held_out = pd.read_csv(tmp_path / "a/sites/lab_1/predictions.tsv", sep="\t")
    assert list(held_out.columns[:3]) == ["sample", "label", "predicted"]
    cli("predict", new, "--model", tmp_path / "a/shared/model.json", "--out", tmp_path / "b")
    frame = pd.read_csv(tmp_path / "b/sites/new/predictions.tsv", sep="\t")
    assert (frame.predicted == frame.label).all()
    absent = cli("predict", new, "--model", tmp_path / "none.json", "--out", tmp_path / "c")
    assert (absent.exit_code, "none.json" in absent.output) == (2, True)
