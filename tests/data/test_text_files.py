"""However a table was saved, it gives the same values or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter

from tests.data.examples import DATA, SAMPLES, VALUES, assert_clean, noted
from unpooled.data.sites import open_site
from unpooled.errors import InputError

pytestmark = pytest.mark.usefixtures("either_parser")


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def quoted(line, separator):
    return separator.join(f'"{cell}"' for cell in line.split("\t"))


SAVED_AS = {
    "commas": lambda text: text.replace("\t", ","),
    "commas and spaces": lambda text: text.replace("\t", ", "),
    "semicolons": lambda text: text.replace("\t", ";"),
    "decimal commas": lambda text: text.replace(".", ","),
    "semicolons and decimal commas": lambda text: text.replace("\t", ";").replace(".", ","),
    "quoted decimal commas": lambda t: each_line(t.replace(".", ","), lambda x: quoted(x, ",")),
    "spaces": lambda text: each_line(text, lambda line: quoted(line, " ")),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "Excel's Unicode text": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "quotes": lambda text: each_line(text, lambda line: quoted(line, "\t")),
    "title": lambda text: "Results, May 2024\n" + text,
    "title padded by Excel": lambda text: "Results\t\t\t\n\t\t\t\n" + text,
    "export details": lambda text: "Made by\tLIMS\nOn\tMonday\n\n" + text,
    "comment": lambda text: '# Program: counter; "a" "b"\n' + text,
    "separator hint": lambda text: "sep=;\n" + text.replace("\t", ";"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n \n") + "\t\t\n",
    "trailing separators": lambda text: text.replace("\n", "\t\n"),
    "trailing separators below the header": lambda t: t.replace("\n", "\t\n").replace(
        "\t\n", "\n", 1
    ),
    "padding": lambda text: text.replace("\t", " \t "),
    "R's header, one name short": lambda text: text.partition("\t")[2],
    "unnamed ids": lambda text: text[text.index("\t") :],
    "row numbers": lambda text: "".join(
        f"{n or ''}\t{line}\n" for n, line in enumerate(text.splitlines())
    ),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}
TURNED = "sample\tP1\tP2\tP3\nS1\t1.5\tNA\t7\nS2\t2.25\t-3.5\t0\nS3\t1234.5\t4\t9.125\n"


@pytest.mark.parametrize("data", [DATA, TURNED], ids=["features in rows", "samples in rows"])
@pytest.mark.parametrize("way", SAVED_AS)
def test_ways_of_saving(folder, data, way):
    assert_clean(open_site(folder(SAVED_AS[way](data), SAVED_AS[way](SAMPLES))).table())


@pytest.mark.parametrize("file", ["data.csv", "data.txt", "Data.TSV", "data.tsv.gz"])
def test_file_names(folder, file):
    content = gzip.compress(DATA.encode()) if file.endswith("gz") else DATA
    assert_clean(open_site(folder(content, file=file)).table())


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("naïve", "cp1252"), ("Müller µg", "cp1252"), ("контроль", "cp1251"), ("对照", "utf-8")],
)
def test_encodings(folder, word, encoding):
    sheet = SAMPLES.replace("control", word).encode(encoding)
    assert open_site(folder(samples=sheet)).table().samples.text("group") == ["case", word, word]


def test_a_named_encoding_and_an_accent_far_down_the_file(folder):
    polish = SAMPLES.replace("case", "Łódź").encode("cp1250")
    site = folder(samples=polish, toml='[data]\nencoding = "cp1250"')
    assert open_site(site).table().samples.text("group")[0] == "Łódź"
    long = DATA + "".join(f"Q{n}\t1\t2\t3\n" for n in range(20_000)) + "IFN-β\t1\t2\t3\n"
    assert open_site(folder(long, name="long")).table().features[-1] == "IFN-β"


def test_quoted_cells_may_hold_separators_quotes_and_line_ends(folder):
    sheet = 'sample,note\nS1,"a, b"\nS2,"say ""no"""\nS3,"two\nlines"\n'
    notes = open_site(folder(samples=sheet)).table().samples.text("note")
    assert notes == ["a, b", 'say "no"', "two lines"]


@pytest.mark.parametrize("gap", ["", "NaN", "nan", "#N/A", "Filtered", "n/a", "NULL", " NA "])
def test_missing_values(folder, gap):
    assert_clean(open_site(folder(DATA.replace("NA", gap))).table())


def test_ids_stay_what_they_are(folder):
    data = "gene\t0012\tNA\t1e3\nNA\t1\t2\t3\n007\t4\t5\t6\nnan\t7\t8\t9\n"
    sheet = "sample\tplate\tdrug\n0012\t01\tNone\nNA\t1\tNA\n1e3\t1_0\t#N/A\n"
    table = open_site(folder(data, sheet)).table()
    assert (table.features, table.samples.ids) == (["NA", "007", "nan"], ["0012", "NA", "1e3"])
    assert table.samples.columns == {"plate": ["01", "1", "1_0"], "drug": ["None", None, None]}
    assert table.samples.numbers("plate") is None


def test_the_log_of_zero_is_missing(folder):
    table = open_site(folder(DATA.replace("NA", "-Inf"))).table()
    assert_clean(table)
    assert noted(table, "1 values of -Inf")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.replace("-3.5", "<LOD"), r"row 3 \('P2'\), column 'S2': '<LOD' is not a number"),
        (TURNED.replace("-3.5", "low"), r"row 3 \('S2'\), column 'P2': 'low' is not a number"),
        (DATA.replace("1234.5", "1,234.5"), "row 2 .* '1,234.5' is not a number"),
        (DATA.replace(".", ",").replace("1234,5", "1.234"), "'1.234' is not a number"),
        (DATA.replace("2.25", "2,25"), "'2,25' is not a number"),
        (DATA.replace("2.25", "Inf"), "'P1' of sample 'S2' is inf"),
        (DATA.replace("\t-3.5", ""), "row 3 has fewer cells than the header"),
        (DATA.replace("-3.5", "-3\t5"), "row 3 has 5 cells, but the header has 4"),
        (DATA.replace("P2", '"P2'), "line 3: a quotation mark"),
        (DATA.replace("P3", "P1"), "'P1' is repeated, in row 2 and row 4"),
        (TURNED.replace("P3", "P1"), "'P1' is repeated, in column 2 and column 4"),
        (DATA.replace("S3", "S1"), "'S1' is repeated, in column 2 and column 4"),
        (TURNED.replace("S3", "S1"), "'S1' is repeated, in row 2 and row 4"),
        (DATA.replace("P2", ""), "row 3 has no feature id"),
        (DATA.replace("P2", "2-Sep"), "row 3: the id '2-Sep' .* Excel"),
        (DATA.replace("P2", "Mar-01"), "row 3: the id 'Mar-01' .* Excel"),
        (DATA + "Total\t8.5\t-1.25\t1247.625\n", "row 5: 'Total' looks like a summary"),
        (DATA.partition("\t")[2].replace("\n", "\t\n", 1), "named 'S1', like a sample"),
        (DATA.splitlines()[0], "no rows of data"),
        ("", "no rows of data"),
    ],
)
def test_faults_are_named_with_their_place(folder, data, message):
    with pytest.raises(InputError, match=r"data\.tsv.*" + message):
        open_site(folder(data)).table()


@pytest.mark.parametrize(("separator", "mark"), [("\t", ","), (";", ".")])
def test_a_mark_that_may_group_thousands_needs_a_decision(folder, separator, mark):
    data = f"gene\tS1\tS2\tS3\nG1\t1{mark}234\t17\t900\nG2\t0\t12{mark}500\t3\n"
    data = data.replace("\t", separator)
    with pytest.raises(InputError, match="may mark decimals or thousands"):
        open_site(folder(data)).table()
    decided = folder(data, toml=f'[data]\ndecimal = "{mark}"', name="decided")
    assert open_site(decided).table().values[:2].tolist() == [[1.234, 0], [17, 12.5]]


def test_day_numbers_among_symbols_are_pointed_out(folder):
    data = DATA + "".join(f"Q{n}\t1\t2\t3\n" for n in range(20)) + "44076\t1\t2\t3\n"
    assert noted(open_site(folder(data)).table(), "row 25", "'44076'", "Excel")


def test_repeated_features_can_be_added_up(folder):
    site = folder(DATA.replace("P3", "P1"), toml='[data]\nrepeated_features = "sum"')
    table = open_site(site).table()
    assert table.features == ["P1", "P2"]
    assert table.values[:, 0].tolist() == [8.5, 2.25, 1243.625]


@pytest.mark.parametrize("file", ["data.tsv.gz", "data.xlsx", "data.parquet"])
def test_damaged_files(folder, file):
    with pytest.raises(InputError, match=f"{file} is damaged"):
        open_site(folder(gzip.compress(DATA.encode())[:30], file=file)).table()


def test_workbooks(folder):
    site = folder(None, None)
    with xlsxwriter.Workbook(site / "data.xlsx") as book:
        book.add_worksheet("Cover").write_column(0, 0, ["Made in May", "by the lab"])
        page = book.add_worksheet("Values")
        page.write(0, 0, "Proteins of May")
        page.write_row(2, 1, ["protein", 12, "0013", "S3"])
        page.write_row(3, 1, ["NA", 0.1 + 0.2 / 3, 1e-12, "Filtered"])
        page.write_row(4, 1, [7157, 2, None, 3])
        page.write_formula(4, 3, "=NA()", None, "#N/A")
    with xlsxwriter.Workbook(site / "samples.xlsx") as book:
        page = book.add_worksheet()
        for row, cells in enumerate([["sample", "batch"], [12, 1], [13, 2], ["S3", 2]]):
            page.write_row(row, 0, cells)
    table = open_site(site).table()
    expected = [[0.1666666666666667, 2], [1e-12, np.nan], [np.nan, 3]]
    np.testing.assert_array_equal(table.values, expected)
    assert table.features == ["NA", "7157"]
    assert table.samples.columns == {"batch": ["1", "2", "2"]}
    assert noted(table, "'Values' was read")


def test_a_date_cell_in_a_workbook_is_refused(folder):
    site = folder(None)
    with xlsxwriter.Workbook(site / "data.xlsx") as book:
        page = book.add_worksheet()
        page.write_row(0, 0, ["gene", "S1", "S2", "S3"])
        page.write(1, 0, 44076, book.add_format({"num_format": "d-mmm"}))
        page.write_row(1, 1, [1, 2, 3])
    with pytest.raises(InputError, match="row 2: the id '2020-09-02'"):
        open_site(site).table()


def test_parquet_with_the_index_that_pandas_stores_last(folder):
    site = folder(None)
    columns = dict(zip(["S1", "S2", "S3"], VALUES, strict=True))
    frame = pl.DataFrame(columns | {"__index_level_0__": ["P1", "P2", "P3"]})
    metadata = {"pandas": '{"index_columns": ["__index_level_0__"]}'}
    frame.write_parquet(site / "data.parquet", metadata=metadata)
    assert_clean(open_site(site).table())


def test_files_that_pandas_writes(folder):
    frame = pd.DataFrame(VALUES, ["S1", "S2", "S3"], ["P1", "P2", "P3"])
    assert_clean(open_site(folder(frame.to_csv(sep=";", decimal=","))).table())
