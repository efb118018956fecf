"""The app in fedRBE's place: its config.yml in, its three files out."""

import numpy as np
import pandas as pd
import pytest

import unpooled
from tests.featurecloud.controller import app_processes, conduct
from unpooled.data.simulate import simulate_bulk
from unpooled.federation.ledger import read_ledger

CORRECTED, FULL = "only_batch_corrected_data.csv", "full_corrected_data.csv"


@pytest.fixture
def fedrbe_inputs(tmp_path, configure):
    def write(study, changes=({}, {}, {})):
        folders = []
        for (name, table), own in zip(study.sites.items(), changes, strict=True):
            folder, sheet = tmp_path / "input" / name, table.samples
            config = {
                "data_filename": "values.csv",
                "design_filename": "design.tsv",
                "separator": ",",
                "design_separator": "\t",
                "expression_file_flag": True,
                "index_col": "rowname",
                "covariates": ["age", "case"],
                "batch_col": "batch",
                "min_samples": 0,
                "normalizationMethod": None,
                "smpc": True,
            } | own
            configure(folder, flimmaBatchCorrection=config)
            values = pd.DataFrame(table.values.T, table.features, sheet.ids)
            values = 2**values - 1 if config["normalizationMethod"] else values
            values.rename_axis("rowname").to_csv(folder / "values.csv")
            case = [int(entry == "case") for entry in sheet.text("condition")]
            design = {"case": case, "age": sheet.text("age")}
            if config["batch_col"]:
                design[config["batch_col"]] = sheet.text("batch")
            pd.DataFrame(design, sheet.ids).to_csv(folder / "design.tsv", sep="\t")
            folders.append(folder)
        return folders

    return write


def read(path):
    return pd.read_csv(path, index_col=0, float_precision="round_trip")


def test_three_processes_on_an_unruly_platform_give_the_local_trials_result(
    fedrbe_inputs, tmp_path
):
    study = simulate_bulk(72, 60, batches_per_site=2, missing=0.05, absent=0.1)
    folders = fedrbe_inputs(study, [{"position": 2}, {"position": 0}, {"position": 1}])
    trial = unpooled.correct(folders)
    with app_processes(folders, tmp_path / "output") as clients:
        traffic = conduct(clients, coordinator=2, unruly=True)
        assert "Corrected" in clients[0].shown()

    assert [client.state for client in clients] == ["running"] * 3
    assert traffic.saved_first == [client.id for client in clients]
    for client, folder in zip(clients, folders, strict=True):
        corrected, full = read(client.out / CORRECTED), read(client.out / FULL)
        expected = trial.sites[folder.name].data.rename_axis("rowname")
        pd.testing.assert_frame_equal(corrected, expected, rtol=0, atol=1e-12)
        pd.testing.assert_frame_equal(full.iloc[:-2], corrected)
        design = pd.read_csv(folder / "design.tsv", sep="\t", index_col=0)
        assert (design[["case", "age"]] == full.loc[["case", "age"]].T).all(axis=None)
        assert trial.finding in (client.out / "report.txt").read_text()
        assert "trusted the platform" in (client.out / "shared" / "report.html").read_text()

    ledger = read_ledger(clients[0].out / "sites" / f"client_{clients[0].id}" / "ledger.jsonl")
    assert (ledger[0].name, ledger[1].name, ledger[-1].name) == (
        "introduction",
        "greeting",
        "saved",
    )
    assert ledger == read_ledger(clients[0].out / "ledger.jsonl")
    carried = b"".join(traffic.payloads)
    assert b"client_" in carried
    assert b"protein_" not in carried
    assert b"sample_" not in carried


def test_sites_may_differ_in_what_fedrbe_leaves_to_each(fedrbe_inputs, apps):
    study = simulate_bulk(45, 30)
    own = [
        {"batch_col": None},
        {"batch_col": "plate", "covariates": ["case", "age"]},
        {"normalizationMethod": "log2(x+1)"},
    ]
    clients = apps(fedrbe_inputs(study, own))
    conduct(clients)

    sheet, values = study.pooled.samples, study.pooled.values
    batches = pd.get_dummies(sheet.text("site")).to_numpy(float)
    kept = np.c_[np.array(sheet.text("condition")) == "case", sheet.numbers("age")]
    levels = np.linalg.lstsq(np.c_[batches, kept], values)[0][:3]
    expected = values - batches @ (levels - levels.mean(axis=0))
    found = pd.concat([read(client.out / CORRECTED) for client in clients], axis=1)
    np.testing.assert_allclose(found[sheet.ids].T, expected, atol=1e-9)


def test_a_feature_named_like_a_formula_stays_text(fedrbe_inputs, apps):
    study = simulate_bulk(45, 30)
    study.pooled.features[0] = "=SUM(A1,B1)"
    clients = apps(fedrbe_inputs(study))
    conduct(clients)
    assert read(clients[0].out / CORRECTED).index[0] == "'=SUM(A1,B1)"
