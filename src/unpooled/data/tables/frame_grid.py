"""The grid of a pandas or polars data frame. Its numbers never pass through text."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from unpooled.arrays import Matrix
from unpooled.data.spelling import as_text, as_texts
from unpooled.data.tables.grid import Grid, Numbers, parse_numbers
from unpooled.errors import InputError


class _FrameGrid(Grid):
    _numeric: list[bool]

    @abstractmethod
    def _block(self, columns: Sequence[int]) -> Matrix:
        """Numeric columns, without a copy where the frame allows."""

    def numbers(self, columns: Sequence[int]) -> Numbers:
        words = np.zeros((self.height, len(columns)), bool)
        numeric = np.array([self._numeric[column] for column in columns])
        if numeric.all():
            return Numbers(self._block(columns), words)
        values = np.empty(words.shape)
        if numeric.any():
            values[:, numeric] = self._block(np.array(columns)[numeric].tolist())
        for position in np.flatnonzero(~numeric).tolist():
            cells = pl.Series(self.text(columns[position]), dtype=pl.String)
            values[:, position], words[:, position] = parse_numbers(cells)
        return Numbers(values, words)


class _PolarsGrid(_FrameGrid):
    def __init__(self, source: str, frame: pl.DataFrame) -> None:
        self.source, self.height, self._frame = source, frame.height, frame
        self.header = as_texts(frame.columns)
        self._numeric = [dtype.is_numeric() for dtype in frame.dtypes]

    def _read(self, column: int) -> list[str]:
        return as_texts(self._frame.to_series(column).to_list())

    def row(self, row: int) -> list[str]:
        return list(map(as_text, self._frame.row(row)))

    def _block(self, columns: Sequence[int]) -> Matrix:
        return self._frame[:, list(columns)].to_numpy().astype(np.float64, copy=False)


class _PandasGrid(_FrameGrid):
    """The index is the first column."""

    indexed = True

    def __init__(self, source: str, frame: Any) -> None:
        if frame.columns.nlevels > 1:
            raise InputError(f"{source} has several rows of column names. Keep one of them.")
        if frame.index.nlevels > 1:
            frame = frame.reset_index(list(range(1, frame.index.nlevels)), allow_duplicates=True)
        self.source, self.height, self._frame = source, len(frame), frame
        self.header = as_texts([frame.index.name, *frame.columns.tolist()])
        self._numeric = [False, *(dtype.kind in "iuf" for dtype in frame.dtypes.tolist())]

    def _read(self, column: int) -> list[str]:
        return _texts(self._frame.iloc[:, column - 1] if column else self._frame.index)

    def row(self, row: int) -> list[str]:
        return [as_text(self._frame.index[row]), *_texts(self._frame.iloc[row])]

    def _block(self, columns: Sequence[int]) -> Matrix:
        frame = self._frame
        if len(columns) < frame.shape[1]:
            frame = frame.iloc[:, np.array(columns) - 1]
        return np.asarray(frame.to_numpy(np.float64, na_value=np.nan))


def _texts(series: Any) -> list[str]:
    texts = as_texts(series.tolist())
    for gap in np.flatnonzero(series.isna()):
        texts[gap] = ""
    return texts


def is_frame(source: object) -> bool:
    """Whether something is a data frame, found out without importing pandas."""
    return isinstance(source, pl.DataFrame) or (
        hasattr(source, "iloc") and hasattr(source, "columns")
    )


def frame_grid(source: str, frame: Any) -> Grid:
    """The grid of either kind of data frame."""
    if not len(frame):
        raise InputError(f"{source} has no rows of data.")
    return (_PolarsGrid if isinstance(frame, pl.DataFrame) else _PandasGrid)(source, frame)
