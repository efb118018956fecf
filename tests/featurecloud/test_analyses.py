"""Every federated analysis gives on the platform what it gives in a local trial."""

import json

import pandas as pd
import pytest

import unpooled
from tests.featurecloud.controller import conduct
from unpooled.data.simulate import simulate_bulk, simulate_cohort, write_sites


def bulk():
    return simulate_bulk(48, 30, affected=0.5, effect=3, batch_effect=0.1).sites


def cohort():
    return simulate_cohort(45, genes=60, cell_types=3)


def table(path, index):
    return pd.read_csv(path, sep="\t", index_col=index)


@pytest.mark.parametrize(
    ("analysis", "settings", "sites", "file"),
    [
        ("cluster", {"k": 2, "starts": 1}, bulk, "clusters"),
        ("classify", {"label": "condition", "trees": 5, "depth": 2}, bulk, "predictions"),
        ("programs", {"rank": 2}, lambda: cohort().sites, "scores"),
    ],
)
def test_an_analysis_equals_its_local_trial(
    analysis, settings, sites, file, tmp_path, configure, apps
):
    folders = write_sites(sites(), tmp_path / "input")
    getattr(unpooled, analysis)(folders, out=tmp_path / "trial", **settings)
    for position, folder in enumerate(folders):
        section = {"analysis": analysis, "name": folder.name, "position": position}
        configure(folder, unpooled=section | {"settings": settings})
    clients = apps(folders[::-1])
    conduct(clients)
    for client, folder in zip(clients, folders[::-1], strict=True):
        path = f"sites/{folder.name}/{file}.tsv"
        expected = table(tmp_path / "trial" / path, 0)
        pd.testing.assert_frame_equal(table(client.out / path, 0), expected, atol=1e-4)
        assert not (client.out / "report.txt").exists()


def test_two_panels_run_with_a_coordinator_that_has_no_data(tmp_path, configure, apps):
    folders = write_sites(cohort().panels(2), tmp_path / "input")
    settings = {"layout": "vertical", "rank": 2}
    trial = unpooled.programs(folders, **settings)
    section = {"analysis": "programs", "settings": settings}
    for folder in folders:
        configure(folder, unpooled=section)
    configure(tmp_path / "assistant", unpooled=section | {"data": False})
    clients = apps([tmp_path / "assistant", *folders])
    traffic = conduct(clients)
    assert traffic.saved_first == ["c1", "c2"]
    loadings = table(clients[1].out / "shared" / "loadings.tsv", [0, 1])
    pd.testing.assert_frame_equal(loadings, trial.loadings, atol=1e-4)


def test_without_positions_sites_are_in_the_coordinators_order(labs, apps):
    clients = apps([labs[1], labs[2], labs[0]])
    conduct(clients, coordinator=1, unruly=True)
    for client in clients:
        summary = json.loads((client.out / "shared" / "summary.json").read_text())
        assert summary["sites"] == ["lab_2", "lab_3", "lab_1"]
