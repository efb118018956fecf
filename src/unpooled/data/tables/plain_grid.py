"""A short cut for the usual large file: a header, then an id and numbers on every line.

polars parses such a file in one call, in half the time. It is the same grid as the general one.
"""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import polars as pl

from unpooled.data.spelling import read_back
from unpooled.data.tables.grid import Grid, Numbers

LEAST_BYTES = 1 << 18
_MOST_COLUMNS = 3000  # beyond this, polars' cost for each column outweighs its speed
_BYTES_AT_ONCE = 1 << 18


class _PlainGrid(Grid):
    def __init__(
        self, source: str, header: list[str], frame: pl.DataFrame, general: Callable[[], Grid]
    ) -> None:
        self.source, self.header, self.height = source, header, frame.height
        self._frame, self._general = frame, cache(general)

    def place(self, row: int) -> str:
        return f"row {row + 2}"

    def _read(self, column: int) -> list[str]:
        return self._general().text(column) if column else read_back(self._frame[:, 0].to_list())

    def row(self, row: int) -> list[str]:
        return self._general().row(row)

    def numbers(self, columns: Sequence[int]) -> Numbers:
        if columns[0] == 0:
            return self._general().numbers(columns)
        values = self._frame[:, list(columns)].to_numpy()
        return Numbers(values, np.zeros(values.shape, bool))


def plain_grid(source: str, content: bytes, general: Callable[[], Grid]) -> Grid | None:
    """The grid of a plain file, or None. `general` gives the text of its numbers when asked."""
    if len(content) < LEAST_BYTES or not content.isascii() or b'"' in content:
        return None
    first = content[: content.find(b"\n")].decode().removesuffix("\r")
    separator = "\t" if "\t" in first else ","
    header = read_back(first.split(separator))
    if not 2 < len(header) <= _MOST_COLUMNS or not all(header[1:]) or first[0] == "#":
        return None
    schema = {str(at): pl.Float64 if at else pl.String for at in range(len(header))}
    try:
        frame = pl.read_csv(
            content,
            has_header=False,
            skip_lines=1,
            separator=separator,
            quote_char=None,
            schema=schema,
            null_values=dict.fromkeys(list(schema)[1:], "NA"),
        )
    except pl.exceptions.PolarsError:
        return None
    # polars fills short lines with gaps, so it takes a count to know that there were none.
    complete = _count(content, separator) == (frame.height + 1) * (len(header) - 1)
    if not complete or not frame.height or frame.to_series().has_nulls():
        return None
    return _PlainGrid(source, header, frame, general)


def _count(content: bytes, character: str) -> int:
    codes = np.frombuffer(content, np.uint8)
    parts = (codes[at : at + _BYTES_AT_ONCE] for at in range(0, len(codes), _BYTES_AT_ONCE))
    return sum(int(np.count_nonzero(part == ord(character))) for part in parts)
