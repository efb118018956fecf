"""A table file of any format as a grid."""

import json
from pathlib import Path

import polars as pl

from unpooled.data import limits
from unpooled.data.files import check_bytes, decoded, kind_of, read_bytes, reading
from unpooled.data.manifest import Layout
from unpooled.data.spelling import as_text
from unpooled.data.tables.delimited import split_lines
from unpooled.data.tables.frame_grid import frame_grid
from unpooled.data.tables.grid import Grid
from unpooled.data.tables.plain_grid import plain_grid
from unpooled.data.tables.text_grid import TextGrid
from unpooled.errors import InputError, listing, suggestion

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLE_KINDS = (".tsv", ".csv", ".txt", ".tab", ".parquet", *_WORKBOOKS)


def read_grid(path: Path, layout: Layout, *, is_sheet: bool = False) -> Grid:
    """Read a site's data file, or its sample sheet."""
    if kind_of(path) == ".parquet":
        return _parquet(path)
    if kind_of(path) in _WORKBOOKS:
        return _workbook(path, None if is_sheet else layout.worksheet, layout.decimal)
    given = layout.samples_separator if is_sheet else layout.separator
    content = read_bytes(path)

    def general() -> Grid:
        lines, separator = split_lines(path, decoded(path, content, layout.encoding), given)
        return TextGrid(str(path), lines, separator, layout.decimal)

    usual = not is_sheet and layout.decimal != "," and given in (None, "\t", ",")
    return (plain_grid(str(path), content, general) if usual else None) or general()


def _parquet(path: Path) -> Grid:
    with reading(path, pl.exceptions.PolarsError), path.open("rb") as file:
        scan = pl.scan_parquet(path, glob=False)
        values = scan.select(pl.len()).collect().item() * len(scan.collect_schema())
        limits.check_size(str(path), values, limits.MOST_VALUES, "values", "Filter it first.")
        frame = scan.collect()
        # pandas stores its index as the last columns.
        stored = json.loads(pl.read_parquet_metadata(file).get("pandas", "{}"))
    index = [name for name in stored.get("index_columns", ()) if isinstance(name, str)]
    if index:
        frame = frame[[*index, *(name for name in frame.columns if name not in index)]]
    return frame_grid(str(path), frame.rename({"__index_level_0__": ""}, strict=False))


def _workbook(path: Path, worksheet: str | None, decimal: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    with reading(path, CalamineError), path.open("rb") as file:
        check_bytes(path, path.stat().st_size)
        book = CalamineWorkbook.from_filelike(file)
        if worksheet and worksheet not in book.sheet_names:
            hint = suggestion(worksheet, book.sheet_names)
            raise InputError(f"{path} has no worksheet '{worksheet}'. {hint}")
        names = [worksheet] if worksheet else book.sheet_names
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = (sheet for sheet in sheets if sheet.height > 1)
        # A cover sheet has one column, but so may a list of samples that is the only sheet.
        sheet = next((sheet for sheet in filled if sheet.width > 1 or len(names) == 1), None)
        rows = sheet.to_python() if sheet else []
    first = sheet.start[0] + 1 if sheet and sheet.start else 1
    lines = [(number, "\t".join(map(as_text, row))) for number, row in enumerate(rows, first)]
    grid = TextGrid(str(path), lines, decimal=decimal)
    if sheet and not worksheet and len(book.sheet_names) > 1:
        grid.source += f" (worksheet '{sheet.name}')"
        grid.notes += (
            f"{path}: of {listing(book.sheet_names)}, '{sheet.name}' was read. For another, set "
            "worksheet under [data] in site.toml.",
        )
    return grid
