"""What is written reads back unchanged, here and in other programs."""

import csv
import json
from unittest import mock

import anndata
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from unpooled.data.artifacts import Annotated, Document, Frame, sheet_frame
from unpooled.data.sites import open_site
from unpooled.data.table import Sheet, Table
from unpooled.data.tables import plain_grid
from unpooled.data.writing import to_anndata, write_artifact

names = st.text("ab01=+-@'\",;#. é疵\\", min_size=1, max_size=6).filter(lambda s: s == s.strip())


@st.composite
def tables(draw, names=names):
    features = draw(st.lists(names, min_size=1, max_size=5, unique=True))
    ids = draw(
        st.lists(names.filter(lambda s: s not in features), min_size=1, max_size=5, unique=True)
    )
    values = draw(
        arrays(
            float,
            (len(ids), len(features)),
            elements=st.floats(allow_infinity=False) | st.just(np.nan),
        )
    )
    words = st.none() | names.map(lambda name: name + "x")
    notes = draw(st.lists(words, min_size=len(ids), max_size=len(ids)))
    return Table(values, features, Sheet(ids, {"note": notes}))


def assert_same(read, table):
    np.testing.assert_array_equal(read.values, table.values)
    assert (read.features, read.samples.ids) == (table.features, table.samples.ids)
    assert read.samples.columns == table.samples.columns


@settings(max_examples=150)
@given(tables())
def test_results_read_back_exactly(tmp_path_factory, table):
    place = tmp_path_factory.mktemp("results")
    write_artifact(table, place / "data.tsv")
    write_artifact(sheet_frame(table), place / "samples.tsv")
    assert_same(open_site(place).table(), table)
    with mock.patch.object(plain_grid, "LEAST_BYTES", 0):
        assert_same(open_site(place).table(), table)


@settings(max_examples=150)
@given(
    tables(st.from_regex(r'[A-Z][a-z0-9]{0,2}[ ,;"é-]?[0-9]', fullmatch=True)),
    st.sampled_from(["\t.", ",.", ";,", "\t,"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "NA", "#N/A"]),
    st.booleans(),
)
def test_tables_that_pandas_wrote_read_back_exactly(
    tmp_path_factory, table, marks, encoding, quoting, gap, turned
):
    place = tmp_path_factory.mktemp("saved")
    style = {"sep": marks[0], "encoding": encoding, "quoting": quoting, "na_rep": gap}
    frame = pd.DataFrame(table.values, table.samples.ids, table.features)
    (frame.T if turned else frame).to_csv(place / "data.csv.gz", decimal=marks[1], **style)
    pd.DataFrame(table.samples.columns, table.samples.ids).to_csv(place / "samples.csv", **style)
    assert_same(open_site(place).table(), table)


@pytest.mark.parametrize("marks", ["\t.", ",.", ";,"])
def test_a_very_wide_table(tmp_path, marks):
    values = np.random.default_rng(0).normal(size=(12, 30_000))
    frame = pd.DataFrame(values).add_prefix("G").add_prefix("S", axis=0)
    lines = [
        ["", *frame.columns],
        *([name, *map(str, row)] for name, row in zip(frame.index, values.tolist(), strict=True)),
    ]
    (tmp_path / "data.csv").write_text("\n".join(map(marks[0].join, lines)).replace(".", marks[1]))
    (tmp_path / "samples.csv").write_text("\n".join(["sample", *frame.index]))
    np.testing.assert_array_equal(open_site(tmp_path).table().values, values)


def test_text_cannot_run_as_a_formula(tmp_path):
    texts = ["=1+1", "+cmd", "-A1", "@SUM(A1)", "-1.5", "CD16-"]
    write_artifact(Frame({"=name": texts, "n": [-1.0, np.nan, None, 2, 3, 4]}), tmp_path / "x.tsv")
    assert (tmp_path / "x.tsv").read_text().splitlines() == [
        "'=name\tn",
        "'=1+1\t-1.0",
        "'+cmd\tNA",
        "'-A1\tNA",
        "'@SUM(A1)\t2.0",
        "-1.5\t3.0",
        "CD16-\t4.0",
    ]


def test_counts_and_tables_without_features(tmp_path):
    sheet = Sheet(["feature", "b"])
    write_artifact(Table(np.array([[12.0], [0]]), ["G"], sheet), tmp_path / "x.tsv")
    assert (tmp_path / "x.tsv").read_text() == "feature_id\tfeature\tb\nG\t12\t0\n"
    write_artifact(Table(np.empty((2, 0)), [], sheet), tmp_path / "x.tsv")
    assert (tmp_path / "x.tsv").read_text() == "feature_id\tfeature\tb\n"


def test_json(tmp_path):
    write_artifact(Document({"a": np.array([0.1, np.nan]), "b": np.int64(3)}), tmp_path / "x.json")
    assert json.loads((tmp_path / "x.json").read_text()) == {"a": [0.1, None], "b": 3}


def test_anndata_reads_the_h5ad_without_complaint(tmp_path, recwarn):
    obs = {"sample": ["x", "é"], "donor": ["1", "2"], "plate": ["01", None], "age": ["34", None]}
    artifact = Annotated(
        np.array([[1.5], [np.nan]]),
        Frame(obs | {"n": ["5", "6"], "empty": [None, None]}),
        Frame({"feature": ["G"]}),
        obsm={"X_programs": np.eye(2)},
        uns={"run": {"rank": 2, "name": "a", "types": ["B", "T"]}},
    )
    write_artifact(artifact, tmp_path / "x.h5ad")
    read = anndata.read_h5ad(tmp_path / "x.h5ad")
    assert not recwarn
    np.testing.assert_array_equal(read.X, artifact.values)
    np.testing.assert_array_equal(read.obsm["X_programs"], np.eye(2))
    assert read.obs.loc["x", ["donor", "plate", "age", "n"]].tolist() == ["1", "01", 34, 5]
    assert (read.uns["run"]["name"], list(read.uns["run"]["types"])) == ("a", ["B", "T"])
    expected = to_anndata(artifact).obs
    pd.testing.assert_frame_equal(read.obs, expected, check_categorical=False)
