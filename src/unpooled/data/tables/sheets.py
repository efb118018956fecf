"""A grid as a sample sheet."""

from unpooled.data.spelling import NUMBER, SHEET_GAPS, decimal_mark
from unpooled.data.table import Sheet, fold
from unpooled.data.tables.grid import Grid
from unpooled.data.tables.ids import check_ids
from unpooled.errors import InputError


def read_sheet(grid: Grid, id_column: int) -> Sheet:
    """The sheet whose ids are in this column."""
    texts = grid.texts()
    ids = texts[id_column]
    check_ids(grid.source, "sample", ids, grid.place)
    columns: dict[str, list[str]] = {}
    spelled: dict[str, str] = {}
    unusable = {}
    for position, (name, cells) in enumerate(zip(grid.header, texts, strict=True)):
        if not name and position > id_column and all(cells):
            raise InputError(
                f"{grid.source}: column {position + 1} has values but no name, so the names may "
                "be shifted. Give every column its name, the column of ids too."
            )
        if not name or position == id_column:
            continue
        first = spelled.setdefault(fold(name), name)
        if columns.setdefault(first, cells) != cells:
            unusable[first] = "occurs twice, with different values. Rename one of the two."
    usable = {name: cells for name, cells in columns.items() if name not in unusable}
    return with_columns(Sheet(ids, {}, grid.source, unusable), usable, grid)


def with_columns(sheet: Sheet, columns: dict[str, list[str]], grid: Grid) -> Sheet:
    """A sheet with more columns, read by the conventions of the grid that they come from."""
    entries, unusable = dict(sheet.columns), dict(sheet.unusable)
    for name, cells in columns.items():
        levels = set(cells) - SHEET_GAPS
        spelling = {level: level for level in levels}
        if all(NUMBER.fullmatch(level.replace(",", ".")) for level in levels):
            mark, doubtful = decimal_mark(sorted(levels), grid.separator)
            if doubtful and mark != grid.decimal:
                unusable[name] = (
                    f"has numbers such as '{doubtful}', where '{mark}' may mark decimals or "
                    f'thousands. If decimals, put decimal = "{mark}" under [data] in site.toml.'
                )
                continue
            if mark == ",":
                spelling = {level: level.replace(",", ".") for level in levels}
        entries[name] = list(map(spelling.get, cells))
    return Sheet(sheet.ids, entries, sheet.source, unusable)
