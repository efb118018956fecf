"""The grid of a text file or worksheet: its header is found, and its numbers parsed."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_high

import numpy as np
import polars as pl

from unpooled.data.spelling import decimal_mark, read_back
from unpooled.data.table import fold
from unpooled.data.tables.delimited import NumberedLine
from unpooled.data.tables.grid import Grid, Numbers, parse_numbers
from unpooled.data.threads import in_order
from unpooled.errors import InputError

_HEADER_WITHIN = 60  # lines
_CELLS_AT_ONCE = 1 << 18
_CELLS_SHOWING_DECIMALS = 4000


class TextGrid(Grid):
    """Lines of cells joined by tabs. They are split a batch at a time, so any shape is as fast."""

    def __init__(
        self,
        source: str,
        lines: list[NumberedLine],
        separator: str | None = None,
        decimal: str | None = None,
    ) -> None:
        self.source, self.separator, self.decimal = source, separator, decimal
        filled = [(number, line) for number, line in lines if line and not line.isspace()]
        if len(filled) < 2:
            raise InputError(f"{source} has no rows of data. Export it again.")
        top = _header_position(filled)
        if top:
            self.notes = (f"{source}: the table starts at line {filled[top][0]}, below a title.",)
        table = [line for _, line in filled[top:]]
        while all(line[0] == "\t" for line in table):  # empty columns to its left
            table = [line[1:] for line in table]
        self.header, self._lines = _cells(table[0]), table[1:]
        self._numbering = [number for number, _ in filled[top + 1 :]]
        self.height = len(self._lines)
        self._short: int | None = None
        self._square()

    def _square(self) -> None:
        """Give the header and every line the same number of cells."""
        tabs = [line.count("\t") for line in self._lines]
        one_name_too_few = self.header[0] and all(count == len(self.header) for count in tabs)
        if one_name_too_few and not all(line.endswith("\t") for line in self._lines):
            # As R writes it. If the ids do have a name, it is another column that lacks one.
            ids_named = fold(self.header[0]) in ("sample", "id", "feature", "gene", "protein")
            self.header.insert(len(self.header) if ids_named else 0, "")
        named = max((at for at, name in enumerate(self.header, 1) if name), default=0)
        width = len(self.header)
        for row, count in enumerate(tabs):
            if count < width - 1:
                self._lines[row] += "\t" * (width - 1 - count)
                if count < named - 1 and self._short is None:
                    self._short = row
            elif count >= width:
                *cells, rest = self._lines[row].split("\t", width)
                if rest.strip():
                    raise InputError(
                        f"{self.source}, {self.place(row)} has {count + 1} cells, but the header "
                        f"has {width}. Name every column, and quote cells that hold the separator."
                    )
                self._lines[row] = "\t".join(cells)

    def place(self, row: int) -> str:
        return f"row {self._numbering[row]}"

    def _read(self, column: int) -> list[str]:
        return read_back([line.split("\t", column + 1)[column] for line in self._lines])

    def texts(self) -> list[list[str]]:
        rows = (line.split("\t") for line in self._lines)
        return [read_back(list(column)) for column in zip(*rows, strict=True)]

    def row(self, row: int) -> list[str]:
        return _cells(self._lines[row])

    def numbers(self, columns: Sequence[int]) -> Numbers:
        if self._short is not None:
            raise InputError(
                f"{self.source}, {self.place(self._short)} has fewer cells than the header, so "
                "its values cannot be placed. The file may be cut short. Export it again, or "
                "delete that row if it holds no data."
            )
        decimal, width = self.decimal or self._decimal_mark(columns), len(self.header)
        adjacent = columns[-1] - columns[0] + 1 == len(columns)
        chosen = slice(columns[0], columns[-1] + 1) if adjacent else np.array(columns)
        shape = self.height, len(columns)
        result = Numbers(np.empty(shape), np.empty(shape, bool))

        def parse(rows: slice) -> None:
            cells = pl.Series(self._lines[rows]).str.split("\t").explode()
            for whole, part in zip(result, parse_numbers(cells, decimal), strict=True):
                whole[rows] = part.reshape(-1, width)[:, chosen]

        step = max(1, _CELLS_AT_ONCE // width)
        list(in_order(parse, (slice(row, row + step) for row in range(0, self.height, step))))
        return result

    def _decimal_mark(self, columns: Sequence[int]) -> str:
        some = columns[:: len(columns) // 200 + 1]
        step = self.height * len(some) // _CELLS_SHOWING_DECIMALS + 1
        rows = (line.split("\t") for line in self._lines[::step])
        mark, doubtful = decimal_mark((row[c] for row in rows for c in some), self.separator)
        if doubtful:
            raise InputError(
                f"{self.source}: in numbers such as '{doubtful}', '{mark}' may mark decimals or "
                "thousands. Save the file without marks between thousands, or, if these are "
                f'decimals, put decimal = "{mark}" under [data] in site.toml.'
            )
        return mark


def _cells(line: str) -> list[str]:
    return read_back(line.split("\t"))


def _header_position(lines: list[NumberedLine]) -> int:
    """The first line that is as full as the table's rows, allowing for an unnamed id column."""
    top = lines[:_HEADER_WITHIN]
    filled = [line.count("\t") + 1 - line.split("\t").count("") for _, line in top]
    usual = median_high(filled[len(filled) // 2 :])
    for position, ((number, line), (following, _)) in enumerate(pairwise(top)):
        if line.startswith(("# ", "##")):
            continue
        if filled[position] >= max(usual, 2) or max(filled) == 1:
            return position
        if filled[position] < usual - 1:
            continue
        # One name short is a header without a name for its ids, or a line of a title.
        set_apart = following > number + 1 or filled[position + 1] == filled[position]
        is_sentence = filled[position] == 1 and not line.isidentifier()
        if line[0] == "\t" or not (set_apart or is_sentence):
            return position
    return 0
