import io
import os
import signal
import subprocess
import sys

import anndata
import numpy as np
import pandas as pd
import pytest

import unpooled
from unpooled.data.artifacts import Document, Frame, Output
from unpooled.data.simulate import simulate_bulk, simulate_cohort, write_sites
from unpooled.study.parcels import read_parcel, write_parcel

pytestmark = pytest.mark.usefixtures("nats_server")


def frames(table):
    samples = pd.DataFrame(table.samples.columns, table.samples.ids)
    return pd.DataFrame(table.values, table.samples.ids, table.features), samples


def test_sites_on_disk_and_in_memory_give_the_local_result(tmp_path):
    first, second, third = simulate_bulk(36, 40, missing=0.05).sites.values()
    (path,) = write_sites({"disk": first}, tmp_path)
    (path / "site.toml").write_text("[rules]\nmin_samples = 4\n")
    sites = {"disk": path, "pair": frames(second), "cells": anndata.AnnData(*frames(third))}
    local = unpooled.correct(sites, keep="condition")
    rehearsed = unpooled.correct(sites, keep="condition", engine="nats", out=tmp_path / "out")
    assert rehearsed.record.engine == "nats"
    assert rehearsed.summary["rules"]["min_samples"] == 4
    assert rehearsed.finding == local.finding
    for name in sites:
        pd.testing.assert_frame_equal(
            rehearsed.sites[name].data, local.sites[name].data, rtol=1e-12
        )
    assert (tmp_path / "out" / "sites" / "cells" / "data.h5ad").exists()


def test_two_panels_get_a_member_without_data():
    panels = simulate_cohort(30, 4, 40).panels(2)
    local, rehearsed = (
        unpooled.programs(panels, layout="vertical", rank=2, engine=engine)
        for engine in ("local", "nats")
    )
    pd.testing.assert_frame_equal(rehearsed.loadings, local.loadings, atol=1e-4)
    assert rehearsed.record.ledgers["assistant"]


def test_an_unguarded_script_gets_the_error_of_the_site_that_caused_it(tmp_path):
    sites = write_sites(simulate_bulk(36, 40).sites, tmp_path)
    sheet = sites[1] / "samples.tsv"
    sheet.write_text(sheet.read_text().replace("condition", "group"))
    (tmp_path / "script.py").write_text(
        "import unpooled\n"
        "try:\n"
        "    unpooled.correct(['lab_1', 'lab_2', 'lab_3'], keep='condition', engine='nats')\n"
        "except unpooled.InputError as error:\n"
        "    print(error)\n"
    )
    # The pipes close only when no process that the script started is left.
    run = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.stdout.startswith("Site lab_2:")
    assert "has no column 'condition'" in run.stdout
    assert run.stderr == ""


def test_a_terminated_rehearsal_leaves_no_process_and_no_copy_of_the_data(tmp_path):
    script = """
import os, signal, unpooled
from unpooled.data.simulate import simulate_bulk
from unpooled.study import rehearsal

def terminate(*_):
    print(len(os.listdir(os.environ["TMPDIR"])), flush=True)
    os.kill(os.getpid(), signal.SIGTERM)

rehearsal._outcomes = terminate
unpooled.correct(simulate_bulk(36, 40).sites, engine="nats")
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    run = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert run.returncode == -signal.SIGTERM
    assert int(run.stdout) > 0
    assert not list(tmp_path.glob("unpooled-*"))


def test_a_file_that_a_setting_names_reaches_the_processes(tmp_path):
    cohort = simulate_cohort(30, 2, 40)
    (sets := tmp_path / "sets.gmt").write_text("\t".join(["one", "", *cohort.pooled.features[:20]]))
    local, rehearsed = (
        unpooled.programs(cohort.sites, rank=2, gene_sets=sets, engine=engine)
        for engine in ("local", "nats")
    )
    assert rehearsed.record.common.shared.keys() == local.record.common.shared.keys()


def test_a_parcel_keeps_records_and_containers():
    frame = Frame({"": np.array(["a", "b"]), "x": [1.5, None]})
    sent = Output("found", {"n": np.int64(3), "t": ("dict", [])}, {"f": frame, "d": Document({})})
    write_parcel(pipe := io.BytesIO(), sent)
    got = read_parcel(io.BytesIO(pipe.getvalue()))
    assert got.summary == {"n": 3, "t": ("dict", [])}
    assert got.shared == {"f": Frame({"": ["a", "b"], "x": [1.5, None]}), "d": Document({})}
    assert read_parcel(io.BytesIO(pipe.getvalue()[:-1])) is None
