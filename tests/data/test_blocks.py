"""Which values are summed, which cells count, and what is known of each donor."""

import numpy as np
import pandas as pd
import pytest

from tests.data.examples import COUNTS, SUMS, assert_summed, cells, noted
from unpooled.data import grouping
from unpooled.data.sites import donor_sheet, open_site
from unpooled.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(params=["in memory", "on disk"])
def blocks(request, tmp_path):
    def read(data, toml=None, donor="donor", **options):
        if toml or request.param == "on disk":
            data.write_h5ad(tmp_path / "x.h5ad")
            (tmp_path / "site.toml").write_text(toml or "")
            data = tmp_path / "x.h5ad"
        return open_site(data).blocks(donor, "cell_type", **options)

    return read


def test_counts_in_a_layer(blocks):
    data = cells(np.round(COUNTS * 7.7))  # corrected values that look like counts
    data.layers["counts"] = COUNTS
    assert_summed(summed := blocks(data))
    assert noted(summed, 'layers["counts"]')


def test_counts_in_raw_come_with_its_genes(blocks):
    data = cells(np.log1p(COUNTS))
    data.raw = cells()
    assert_summed(summed := blocks(data[:, :2].copy()))
    assert summed.features == ["G1", "G2", "G3"]
    assert noted(summed, "raw.X")


@pytest.mark.parametrize("wrong", [0.5, -1, np.nan, np.inf])
@pytest.mark.parametrize("counts", [True, False])
def test_normalised_values_are_never_summed(blocks, wrong, counts):
    data = cells(COUNTS.copy())
    data.X[-1, -1] = wrong
    data.layers["spliced"] = COUNTS
    with pytest.raises(InputError, match=r"no raw counts in X.*'spliced'"):
        blocks(data, counts=counts)
    assert_summed(blocks(data, '[data]\nlayer = "spliced"'))


def test_estimated_counts_are_summed_when_the_site_says_so(blocks):
    summed = blocks(cells(COUNTS / 4), "[data]\nfractional_counts = true")
    np.testing.assert_array_equal(summed.values, SUMS / 4)


def test_rows_that_are_blocks_already_may_hold_any_values(blocks):
    data = cells(COUNTS - 0.5, donor=list("aabbcc"), cell_type=list("BTBTBT"), n_cells=range(6))
    summed = blocks(data, counts=False)
    np.testing.assert_array_equal(summed.values, COUNTS - 0.5)
    assert summed.samples.text("n_cells") == list("012345")


@pytest.mark.parametrize("gap", [None, "nan", "", "unassigned", "Doublet"])
def test_cells_without_a_donor_or_type_are_left_out_and_counted(blocks, gap):
    data = cells(donor=[gap, "b", "a", "a", "a", "b"], cell_type=["T", "T", gap, "B", "T", "B"])
    summed = blocks(data)
    assert summed.values.tolist() == [[0, 0, 0], [7, 1, 0], [2, 2, 2], [3, 0, 0]]
    assert noted(summed, "1 of 6", "'donor'")
    assert noted(summed, "1 of 6", "'cell_type'")


@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "category"])
def test_numbers_as_donor_ids(blocks, dtype):
    summed = blocks(cells(donor=pd.Series([12, 12, 11, 11, 11, 12], dtype=dtype)))
    assert summed.samples.text("donor") == ["11", "11", "12", "12"]
    np.testing.assert_array_equal(summed.values, SUMS)


def test_unused_categories_make_no_blocks(blocks):
    assert_summed(blocks(cells(donor=pd.Categorical(list("bbaaab"), ["z", "b", "c", "a"]))))


@pytest.mark.parametrize("glance", [2, 100])
def test_facts_about_donors(blocks, monkeypatch, glance):
    monkeypatch.setattr(grouping, "_GLANCE", glance)
    data = cells(
        age=np.array([np.nan, 61.1, 30, np.nan, 30, np.nan], np.float32),
        smoker=pd.array([True, True, None, None, None, True]),
        visit=["1", "1", "1", "1", "2", "1"],
        lane=["x", "x", "x", "y", "x", "y"],
    )
    summed = blocks(data)
    donors = donor_sheet(summed)
    assert donors.ids == ["a", "b"]
    assert (donors.text("age"), donors.text("smoker")) == (["30", "61.1"], [None, "True"])
    assert summed.samples.text("lane") == ["y", "x", "y", "x"]
    for column in ("visit", "lane"):
        with pytest.raises(InputError, match=f"'{column}' varies within donor 'a', which has both"):
            donors.text(column)


def test_another_column_as_the_donor(blocks):
    summed = blocks(cells(Patient=list("qqpppq")), donor="patient")
    assert summed.samples.text("donor") == summed.samples.text("patient") == list("ppqq")
    assert summed.samples.text("donor_original") == list("aabb")
    with pytest.raises(InputError, match=r"no column 'doner'\. Did you mean 'donor'"):
        blocks(cells(), donor="doner")


def test_cell_types_are_renamed_and_merged(blocks):
    data = cells(cell_type=["CD4", "CD8", "t ", "B", "T", "b"])
    summed = blocks(data, '[cell_types]\ncd4 = "T"\nCD8 = "T"\nCD9 = "NK"')
    assert_summed(summed)
    assert noted(summed, "not in the data: 'CD9'")
    assert blocks(cells(), '[cell_types]\nB = ""').samples.ids == ["a|T", "b|T"]


def test_repeated_symbols(blocks):
    genes, ids = ["A", "B", "A"], ["ENSG1", "ENSG2", "ENSG3"]
    summed = blocks(cells(genes=genes, var={"gene_ids": ids, "n_cells": [1, 2, 3]}))
    assert (summed.features, summed.aliases) == (["ENSG1", "B", "ENSG3"], {"gene_ids": ids})
    with pytest.raises(InputError, match="'A' is repeated, in row 1 of var and row 3 of var"):
        blocks(cells(genes=genes))
    added = blocks(cells(genes=genes), '[data]\nrepeated_features = "sum"')
    assert added.values.tolist() == [[0, 0], [8, 6], [4, 2], [6, 0]]


def test_a_column_of_var_as_the_ids(blocks):
    summed = blocks(cells(var={"mine": list("xyz")}), '[data]\nfeature_id = "mine"')
    assert (summed.features, summed.aliases) == (list("xyz"), {"index": ["G1", "G2", "G3"]})


SHEET = "sample\tdonor\tcell_type\tn_cells\nS1\tb\tT\t10\nS2\ta\tT\t20\nS3\tb\tT\t5\n"


def test_a_table_with_two_samples_of_one_block(folder):
    data = "gene\tS1\tS2\tS3\nG1\t1\t2\t4\nG2\t0\t7\t3\n"
    summed = open_site(folder(data, SHEET)).blocks("donor", "cell_type")
    assert summed.values.tolist() == [[2, 7], [5, 3]]
    assert summed.samples.text("n_cells") == ["20", "15"]


def test_a_table_of_other_values_is_taken_only_as_it_is(folder):
    with pytest.raises(InputError, match=r"'P1' of sample 'S1' is 1\.5"):
        open_site(folder(samples=SHEET)).blocks("donor", "cell_type", counts=False)
    site = open_site(folder(samples=SHEET.replace("S3\tb", "S3\tc"), name="single"))
    assert site.blocks("donor", "cell_type", counts=False).values[:, 0].tolist() == [
        2.25,
        1.5,
        1234.5,
    ]
    with pytest.raises(InputError, match="does not hold raw counts"):
        site.blocks("donor", "cell_type")


def test_anndata_of_samples_is_a_table():
    values = np.where(COUNTS == 5, np.nan, COUNTS - 0.25)
    table = open_site(cells(values, age=[1, 2, None, 4, 5, 6.5])).table()
    np.testing.assert_array_equal(table.values, values)
    assert table.samples.ids == list("uvwxyz")
    assert table.samples.text("age") == ["1", "2", None, "4", "5", "6.5"]


def test_description_of_cells():
    description = open_site(cells(age=[9, 10, None, 9, 9, 9])).describe()
    assert (description.kind, description.rows, description.features) == ("cells", 6, 3)
    donor, _, age = description.columns
    assert (donor.levels, donor.numeric) == (("a", "b"), False)
    assert (age.levels, age.distinct, age.gaps, age.numeric) == (("9", "10"), 2, 1, True)
