"""Matching the data to the sheet, and telling samples from annotations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.data.examples import DATA, FACTS, SAMPLES, VALUES, assert_clean, noted
from unpooled.data.sites import open_site, open_sites
from unpooled.errors import InputError

pytestmark = pytest.mark.usefixtures("either_parser")

IDS, PROTEINS = ["S1", "S2", "S3"], ["P1", "P2", "P3"]


def test_sheet_rows_and_columns_in_another_order(folder):
    sheet = "age\tgroup\tsample\n61\tcontrol\tS3\n34\tcase\tS1\n55.5\tcontrol\tS2\n"
    assert_clean(open_site(folder(samples=sheet)).table())


@pytest.mark.parametrize(
    ("written", "ids"),
    [
        (["X1.a", "X2.b", "ctrl.3"], ["1-a", "2-b", "ctrl 3"]),
        (["X0012", "13", "s3"], ["0012", "0013", "S3"]),
        ([r"D:\runs\a_1.raw", "/data/a_2.mzML", "out/a_3.bam"], ["a_1", "a_2", "a_3"]),
        (["S.1", "S-1", "S_1"], ["S.1", "S-1", "S_1"]),
    ],
)
def test_ids_that_programs_altered(folder, written, ids):
    data = DATA.replace("S1\tS2\tS3", "\t".join(written))
    sheet = "sample\tnumber\n" + "".join(f"{ids[n]}\t{n}\n" for n in (2, 0, 1))
    table = open_site(folder(data, sheet)).table()
    assert (table.samples.ids, table.samples.text("number")) == (ids, ["0", "1", "2"])
    np.testing.assert_array_equal(table.values, VALUES)


def test_an_altered_id_that_fits_two_samples_is_refused(folder):
    sheet = SAMPLES.replace("S1", "CD16+").replace("S2", "CD16-")
    with pytest.raises(InputError, match=r"column 2: 'CD16\.' is not a sample"):
        open_site(folder(DATA.replace("S1\tS2", "CD16.\tCD16..1"), sheet)).table()


def test_a_sample_without_data_is_noted(folder):
    table = open_site(folder(samples=SAMPLES + "S4\tcase\t20\n")).table()
    assert_clean(table)
    assert noted(table, "no data", "'S4'")


@pytest.mark.parametrize("data", [DATA, "sample\tP1\nS1\t1.5\nS2\t2.25\nS3\t1234.5\n"])
def test_data_without_a_sample_are_refused_unless_ignored(folder, data):
    sheet = SAMPLES.replace("S2\tcontrol\t55.5\n", "")
    with pytest.raises(InputError, match=r"(row|column) 3: 'S2' is not a sample in .*samples\.tsv"):
        open_site(folder(data, sheet)).table()
    table = open_site(folder(data, sheet, '[data]\nignore = ["*"]', name="other")).table()
    assert table.values[:, 0].tolist() == [1.5, 1234.5]
    assert noted(table, "'S2'")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (SAMPLES.replace("S", "T"), r"None of the samples .*'T1'.*'S1'"),
        (SAMPLES + "S1\tcase\t3\n", "'S1' is repeated, in row 2 and row 5"),
        (SAMPLES + "\tcase\t3\n", "row 5 has no sample id"),
        (SAMPLES.replace("\tage", ""), "column 3 has values but no name"),
    ],
)
def test_faulty_sheets(folder, sheet, message):
    with pytest.raises(InputError, match=message):
        open_site(folder(samples=sheet)).table()


def test_numbered_samples_beside_numbered_genes(folder):
    data = "entrez\t1\t2\t3\n" + "".join(f"{n}\t{n}\t0\t0\n" for n in range(1, 40))
    table = open_site(folder(data, SAMPLES.replace("S", "") + "4\tcase\t1\n")).table()
    assert table.values.shape == (3, 39)
    square = folder("id\t1\t2\n1\t5\t6\n2\t7\t8\n", "sample\n1\n2\n", name="square")
    with pytest.raises(InputError, match="both as its rows and as its columns"):
        open_site(square).table()
    (square / "site.toml").write_text('[data]\nfeatures_in = "rows"')
    assert open_site(square).table().values.tolist() == [[5, 7], [6, 8]]


def test_row_numbers_as_sample_ids(folder):
    data, sheet = DATA.replace("S", ""), "\tdonor\n1\t{}\n2\t{}\n3\t{}\n"
    table = open_site(folder(data, sheet.format(2, 2, 1))).table()
    assert table.samples.text("donor") == ["2", "2", "1"]
    with pytest.raises(InputError, match="its row numbers or its column 'donor'"):
        open_site(folder(data, sheet.format(2, 3, 1), name="unclear")).table()


def test_columns_are_found_whatever_their_case_and_spacing(folder):
    sheet = open_site(folder(samples=SAMPLES.replace("group", " Study  Group"))).table().samples
    assert sheet.text("study group") == FACTS["group"]
    with pytest.raises(InputError, match="Did you mean 'age'"):
        sheet.text("aeg")


def test_a_column_that_occurs_twice_is_refused_when_used(folder):
    sheet = open_site(folder(samples=SAMPLES.replace("age", "Group"))).table().samples
    with pytest.raises(InputError, match="occurs twice"):
        sheet.text("group")


def test_a_site_can_rename_its_columns(folder):
    site = folder(samples=SAMPLES.replace("group", "Gruppe"), toml='[columns]\ngruppe = "group"')
    assert_clean(open_site(site).table())


DIA_NN = (
    "Protein.Group\tProtein.Names\tGenes\tFirst.Protein.Description\tN.Sequences\t"
    "C:\\ms\\S1.d\tC:\\ms\\S2.d\tC:\\ms\\S3.d\n"
    "P1\tA_HUMAN\tA\tKinase, 5' end\t3\t1.5\t2.25\t1234.5\n"
    "P2\tB_HUMAN\tB;C\t\t12\t\t-3.5\t4\n"
    'P3\tD_HUMAN\tD\tThe 5" one\t1\t7\t0\t9.125\n'
)


def test_dia_nn(folder):
    table = open_site(folder(DIA_NN)).table()
    assert_clean(table)
    assert table.aliases["Genes"] == ["A", "B;C", "D"]
    assert "First.Protein.Description" not in table.aliases
    by_gene = folder(DIA_NN, toml='[data]\nfeature_id = "genes"', name="genes")
    assert open_site(by_gene).table().features == ["A", "B;C", "D"]


def test_maxquant(folder):
    header = ["Protein IDs", "Peptides S1", "Mol. weight [kDa]", "Intensity"]
    header += [f"{kind} {name}" for kind in ("Intensity", "LFQ intensity") for name in IDS]
    data = "\t".join([*header, "Reverse"]) + "\nP1;P9\t2\t31.5\t60\t10\t20\t30\t11\t0\t33\t\n"
    data += "P2\t1\t8.25\t6\t1\t2\t3\t4\t5\t6\t+\n"
    table = open_site(folder(data)).table()
    np.testing.assert_array_equal(table.values, [[11, 4], [np.nan, 5], [33, 6]])
    assert table.features == ["P1;P9", "P2"]
    assert noted(table, "'LFQ intensity S1' is read as 'S1'")
    through_r = folder(data.replace(" ", "."), name="dotted")
    np.testing.assert_array_equal(open_site(through_r).table().values, table.values)
    plain = folder(data, toml='[data]\ncolumn_prefix = "Intensity "', name="plain")
    assert open_site(plain).table().values.tolist() == [[10, 1], [20, 2], [30, 3]]
    with pytest.raises(InputError, match="'LFQ intensity S3' is not a sample"):
        open_site(folder(data, SAMPLES.replace("S3", "S4"), name="typo")).table()


def test_facts_among_the_features_go_to_the_sheet(folder):
    data = "sample\tgroup\tage\tP1\nS1\tcase\t34\t1\nS2\tcontrol\t55.5\t2\nS3\tcontrol\t61\t3\n"
    table = open_site(folder(data, "sample\tage\nS1\t34\nS2\t55.5\nS3\t61\n")).table()
    assert (table.features, table.samples.columns) == (["P1"], FACTS)


def test_pairs_of_frames():
    data, sheet = (
        pd.DataFrame(VALUES, IDS, PROTEINS),
        pd.DataFrame(FACTS, IDS).astype({"age": float}),
    )
    flat = data.T.rename_axis("protein").reset_index()
    flat_sheet = sheet.rename_axis("sample").reset_index()
    in_polars = pl.DataFrame(flat.to_dict("list")), pl.DataFrame(flat_sheet.to_dict("list"))
    nullable = data.astype("Float64"), sheet.convert_dtypes()
    for pair in [(data, sheet), (data.T, sheet[::-1]), (flat, flat_sheet), in_polars, nullable]:
        assert_clean(open_site(pair).table())


def test_a_frame_is_not_changed_and_its_stray_text_is_named():
    data, sheet = (
        pd.DataFrame(np.nan_to_num(VALUES, nan=-np.inf), IDS, PROTEINS),
        pd.DataFrame(FACTS, IDS),
    )
    assert_clean(open_site((data, sheet)).table())
    assert data.loc["S1", "P2"] == -np.inf
    with pytest.raises(InputError, match=r"\('S2'\), column 'P1': 'lost'"):
        open_site((data.assign(P1=[1, "lost", 3]), sheet)).table()


def test_a_frame_alone_must_show_which_way_it_lies():
    data = pd.DataFrame(VALUES, IDS, PROTEINS)
    with pytest.raises(InputError, match="could be its rows or its columns"):
        open_site(data).table()
    other = data.set_axis(["T1", "T2", "T3"])
    for sites in (
        [data.rename_axis("sample")],
        [data.T.rename_axis("gene")],
        [data, other],
        [data.T, other.T],
    ):
        table = open_sites(sites)[0].table()
        np.testing.assert_array_equal(table.values, VALUES)
        assert (table.samples.ids, table.features) == (IDS, PROTEINS)
    labelled = open_site(data.assign(group=FACTS["group"]).rename_axis("sample")).table()
    assert (labelled.features, labelled.samples.text("group")) == (PROTEINS, FACTS["group"])
