"""Every way of storing cells gives the same sums."""

import gzip
import subprocess
import sys
import tracemalloc

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import io, sparse

from tests.data.examples import CELL_TYPES, COUNTS, DONORS, assert_summed, cells, noted
from unpooled.data.cells import matrices, summing
from unpooled.data.sites import open_site
from unpooled.errors import InputError

LAYOUTS = [np.asarray, sparse.csr_matrix, sparse.csc_matrix]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def blocks(source):
    return open_site(source).blocks("donor", "cell_type")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("compression", [None, "gzip", "lzf"])
def test_h5ad(tmp_path, layout, compression):
    cells(layout(COUNTS)).write_h5ad(tmp_path / "x.h5ad", compression=compression)
    assert_summed(blocks(tmp_path / "x.h5ad"))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_zarr_memory_views_and_backed_files(tmp_path, layout):
    data = cells(layout(COUNTS.astype(np.int64)))
    assert_summed(blocks(data))
    assert_summed(blocks(data[::-1]))
    data.write_zarr(tmp_path / "x.zarr")
    assert_summed(blocks(tmp_path / "x.zarr"))
    data.write_h5ad(tmp_path / "x.h5ad")
    assert_summed(blocks(anndata.read_h5ad(tmp_path / "x.h5ad", backed="r")))


@given(st.integers(0, 10**6), st.sampled_from(LAYOUTS), st.sampled_from(["u2", "i4", "f4", ">f8"]))
def test_sums_equal_those_of_pandas_however_the_file_is_cut(tmp_path_factory, seed, layout, dtype):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.uniform(0.1, 2), (rng.integers(10, 40), rng.integers(5, 12)))
    obs = pd.DataFrame(
        {key: rng.choice(list("abc"), len(counts)) for key in ("donor", "cell_type")}
    )
    path = tmp_path_factory.mktemp("cut") / "x.h5ad"
    anndata.AnnData(layout(counts), obs.set_axis(obs.index.astype(str))).write_h5ad(path)
    with h5py.File(path, "a") as file:
        for name in ["X"] if layout is np.asarray else ["X/data", "X/indices"]:
            values = file.pop(name)[...].astype("i4" if "indices" in name else dtype)
            chunks = tuple(int(rng.integers(1, min(size, 9) + 1)) for size in values.shape)
            file.create_dataset(
                name, data=values, chunks=chunks, compression="gzip", shuffle=seed % 2
            )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(matrices, "PART_SIZE", int(rng.integers(1, 50)))
        summed = blocks(path)
    expected = pd.DataFrame(counts).groupby([obs.donor, obs.cell_type]).sum()
    np.testing.assert_array_equal(summed.values, expected)


@pytest.mark.parametrize("threshold", [0, 10**9], ids=["compiled", "numpy"])
def test_sums_past_the_precision_of_float32_are_exact(monkeypatch, threshold):
    monkeypatch.setattr(summing, "_WORTH_COMPILING", threshold)
    assert_summed(blocks(cells()))
    counts = COUNTS.astype(np.int64)
    counts[0, 0] = 2**24
    assert blocks(cells(counts)).values[3, 0] == 2**24 + 3


def test_memory_does_not_follow_the_size_of_the_matrix(tmp_path, monkeypatch):
    obs = pd.DataFrame({"donor": "a", "cell_type": "T"}, np.arange(4000).astype(str))
    ones = sparse.csr_matrix(np.ones((4000, 1000), np.float32))
    anndata.AnnData(ones, obs).write_h5ad(tmp_path / "x.h5ad")
    monkeypatch.setattr(matrices, "PART_SIZE", 1 << 14)
    tracemalloc.start()
    summed = blocks(tmp_path / "x.h5ad")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (summed.values == 4000).all()
    assert peak < (tmp_path / "x.h5ad").stat().st_size / 8


def write_sparse(group, matrix, **attributes):
    group.update(data=matrix.data, indices=matrix.indices, indptr=matrix.indptr)
    group.attrs.update(attributes)


def test_anndata_0_7(tmp_path):
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        marks = {"encoding-type": "csr_matrix", "shape": (6, 3)}
        write_sparse(file.create_group("X"), sparse.csr_matrix(COUNTS), **marks)
        file["obs/_index"], file["var/_index"] = list("uvwxyz"), ["G1", "G2", "G3"]
        file["obs/donor"], file["obs/cell_type"] = [1, 1, 0, 0, 0, 1], CELL_TYPES
        file["obs/__categories/donor"] = ["a", "b"]
        file["obs/donor"].attrs["categories"] = file["obs/__categories/donor"].ref
        file["obs"].attrs.update({"_index": "_index", "column-order": ["donor", "cell_type"]})
        file["var"].attrs.update({"_index": "_index", "column-order": []})
    assert_summed(blocks(tmp_path / "x.h5ad"))


def test_anndata_0_6(tmp_path):
    with h5py.File(tmp_path / "x.h5ad", "w") as file:
        marks = {"h5sparse_format": "csr", "h5sparse_shape": (6, 3)}
        write_sparse(file.create_group("raw.X"), sparse.csr_matrix(COUNTS), **marks)
        file["X"] = np.log1p(COUNTS)
        rows = list(zip("uvwxyz", [1, 1, 0, 0, 0, 1], CELL_TYPES, strict=True))
        file["obs"] = np.array(rows, [("index", "S1"), ("donor", "i1"), ("cell_type", "S1")])
        file["var"] = file["raw.var"] = np.array([("G1",), ("G2",), ("G3",)], [("index", "S2")])
        file["uns/donor_categories"] = np.array(["a", "b"], "S1")
    assert_summed(blocks(tmp_path / "x.h5ad"))


@pytest.mark.parametrize("fault", ["indices", "indptr", "cut short", "text"])
def test_damaged_h5ad(tmp_path, fault):
    path = tmp_path / "x.h5ad"
    cells(sparse.csr_matrix(COUNTS)).write_h5ad(path)
    if fault in ("indices", "indptr"):
        with h5py.File(path, "a") as file:
            file["X"][fault][2] = 99
    else:
        path.write_bytes(path.read_bytes()[:5000] if fault == "cut short" else b"gene,S1")
    with pytest.raises(InputError, match=r"x\.h5ad is damaged"):
        blocks(path)


def test_compression_by_a_plugin_that_is_not_installed(tmp_path):
    cells().write_h5ad(tmp_path / "x.h5ad")
    with h5py.File(tmp_path / "x.h5ad", "a") as file:
        del file["X"]
        file.create_dataset("X", (6, 3), "f4", compression=300, allow_unknown_filter=True)
    with pytest.raises(InputError, match="HDF5 plugin"):
        blocks(tmp_path / "x.h5ad")


BARCODES = [f"AAACCTG{letter}{end}-1" for letter in "AC" for end in "ACG"]


@pytest.fixture
def tenx(tmp_path):
    """Cell Ranger's files, with an antibody and an empty droplet, and Seurat's cell table."""
    matrix = np.pad(COUNTS, (0, 1), constant_values=9).astype(int)
    with gzip.open(tmp_path / "matrix.mtx.gz", "wb") as file:
        io.mmwrite(file, sparse.coo_matrix(matrix.T))
    features = "".join(f"ENSG{n}\tG{n}\tGene Expression\n" for n in (1, 2, 3))
    (tmp_path / "features.tsv").write_text(features + "CD3\tCD3\tAntibody Capture\n")
    (tmp_path / "barcodes.tsv").write_text("\n".join([*BARCODES, "TTTTTTTTT-1"]))
    table = pd.DataFrame({"donor": DONORS, "cell_type": CELL_TYPES}, [b[:-2] for b in BARCODES])
    table[::-1].to_csv(tmp_path / "metadata.csv")
    return tmp_path


def test_10x_folder(tenx):
    summed = blocks(tenx)
    assert_summed(summed)
    assert summed.features == ["G1", "G2", "G3"]
    assert summed.aliases == {"gene_ids": ["ENSG1", "ENSG2", "ENSG3"]}
    assert noted(summed, "1 of 7 cells")
    assert noted(summed, "Antibody Capture")


def test_10x_h5(tenx):
    (tenx / "matrix.mtx.gz").unlink()
    with h5py.File(tenx / "filtered_feature_bc_matrix.h5", "w") as file:
        write_sparse(file.create_group("matrix"), sparse.csc_matrix(COUNTS.T))
        file["matrix/barcodes"] = np.array(BARCODES, "S")
        file["matrix/features/id"] = file["matrix/features/name"] = [b"G1", b"G2", b"G3"]
        file["matrix/features/feature_type"] = [b"Gene Expression"] * 3
    assert_summed(blocks(tenx))


def test_10x_files_that_do_not_belong_together(tenx):
    lines = gzip.decompress((tenx / "matrix.mtx.gz").read_bytes()).splitlines(keepends=True)
    (tenx / "matrix.mtx.gz").write_bytes(gzip.compress(b"".join(lines[:-2])))
    with pytest.raises(InputError, match="has 18 of its 20 entries"):
        blocks(tenx)
    (tenx / "barcodes.tsv").write_text("\n".join(BARCODES))
    with pytest.raises(InputError, match="4 features and 6 barcodes"):
        blocks(tenx)
    (tenx / "metadata.csv").unlink()
    with pytest.raises(InputError, match=r"has no cells\.tsv"):
        blocks(tenx)


def test_reading_and_writing_import_no_slow_library(tmp_path, folder):
    cells(sparse.csr_matrix(COUNTS)).write_h5ad(tmp_path / "x.h5ad")
    script = """
import sys, pathlib
from unpooled.data import artifacts, sites, writing
sites.open_site(sys.argv[1]).table()
blocks = sites.open_site(sys.argv[2]).blocks("donor", "cell_type")
for name, artifact in artifacts.table_files(blocks, annotated=True).items():
    writing.write_artifact(artifact, pathlib.Path(sys.argv[2]).with_name(name))
print(*{"anndata", "pandas", "scipy", "numba", "pyarrow"} & set(sys.modules))
"""
    command = [sys.executable, "-c", script, folder(), tmp_path / "x.h5ad"]
    assert subprocess.run(command, capture_output=True, check=True).stdout.strip() == b""
