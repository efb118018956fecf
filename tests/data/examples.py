"""A small table and a few cells, with the values that any spelling of them must give."""

import warnings

import anndata
import numpy as np
import pandas as pd

DATA = "protein\tS1\tS2\tS3\nP1\t1.5\t2.25\t1234.5\nP2\tNA\t-3.5\t4\nP3\t7\t0\t9.125\n"
SAMPLES = "sample\tgroup\tage\nS1\tcase\t34\nS2\tcontrol\t55.5\nS3\tcontrol\t61\n"
VALUES = np.array([[1.5, np.nan, 7], [2.25, -3.5, 0], [1234.5, 4, 9.125]])
FACTS = {"group": ["case", "control", "control"], "age": ["34", "55.5", "61"]}

COUNTS = np.array([[1, 0, 2], [3, 0, 0], [0, 5, 1], [0, 0, 0], [7, 1, 0], [2, 2, 2]], np.float32)
DONORS = ["b", "b", "a", "a", "a", "b"]
CELL_TYPES = ["T", "T", "T", "B", "T", "B"]
BLOCKS = ["a|B", "a|T", "b|B", "b|T"]
SUMS = np.array([[0, 0, 0], [7, 6, 1], [2, 2, 2], [4, 0, 2]])


def assert_clean(table):
    np.testing.assert_array_equal(table.values, VALUES)
    assert table.features == ["P1", "P2", "P3"]
    assert table.samples.ids == ["S1", "S2", "S3"]
    assert table.samples.columns == FACTS


def assert_summed(blocks):
    np.testing.assert_array_equal(blocks.values, SUMS)
    assert blocks.values.dtype == np.float64
    assert blocks.samples.ids == BLOCKS
    assert blocks.samples.columns["n_cells"] == ["1", "2", "1", "2"]


def cells(matrix=COUNTS, genes=("G1", "G2", "G3"), var=None, **obs):
    facts = pd.DataFrame({"donor": DONORS, "cell_type": CELL_TYPES} | obs)
    with warnings.catch_warnings(action="ignore"):
        return anndata.AnnData(
            matrix, facts.set_axis(list("uvwxyz")), pd.DataFrame(var, index=list(genes))
        )


def noted(table, *words):
    return any(all(word in note for word in words) for note in table.notes)
