"""Matrices of cells by genes, in any layout, as a stream of small parts.

A part says where each of its values goes in a flat array of sums, given where each cell's row
of that array starts. So one loop sums every layout, in memory that does not grow with the cells.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from unpooled.arrays import Array, Integers

PART_SIZE = 1 << 18  # values

Entries = tuple[Integers, Array]
Part = Callable[[], Entries]


class DamagedMatrixError(Exception):
    """A matrix contradicts itself."""


class CellMatrix(Protocol):
    """A matrix that can be read a part at a time, each part in any thread."""

    @property
    def shape(self) -> tuple[int, int]: ...

    @property
    def size(self) -> int:
        """The number of stored values."""

    def parts(self, starts: Integers) -> Iterator[Part]: ...


def check_indices(indices: Array, count: int) -> None:
    """Refuse indices that point outside the matrix."""
    if indices.size and (indices.min() < 0 or indices.max() >= count):
        raise DamagedMatrixError("its matrix has entries outside its shape")


def _whole_chunks(array: Any, axis: int, wanted: int) -> int:
    """A step of about `wanted` that decompresses no chunk twice."""
    chunk = (getattr(array, "chunks", None) or (1, 1))[axis]
    chunk = max(chunk) if isinstance(chunk, tuple) else chunk
    return int(max(1, wanted // chunk) * chunk)


@dataclass(frozen=True)
class Compressed:
    """CSR or CSC. `data` and `indices` may be on disk."""

    data: Any
    indices: Any
    pointers: Array
    shape: tuple[int, int]
    by_cell: bool

    @property
    def size(self) -> int:
        return int(self.pointers[-1])

    def parts(self, starts: Integers) -> Iterator[Part]:
        lines = self.shape[not self.by_cell]
        if (
            len(self.pointers) != lines + 1
            or self.pointers[0]
            or (self.pointers[1:] < self.pointers[:-1]).any()
            or self.size > min(self.data.shape[0], self.indices.shape[0])
        ):
            raise DamagedMatrixError("the parts of its sparse matrix do not fit together")
        pointers, step = self.pointers.astype(np.int64), _whole_chunks(self.data, 0, PART_SIZE)
        for first in range(0, self.size, step):
            yield partial(self._entries, starts, pointers, first, min(first + step, self.size))

    def _entries(self, starts: Integers, pointers: Integers, first: int, last: int) -> Entries:
        low, high = pointers.searchsorted(first, "right") - 1, pointers.searchsorted(last)
        lengths = np.diff(pointers[low : high + 1].clip(first, last))
        indices = self.indices[first:last]
        check_indices(indices, self.shape[self.by_cell])
        if self.by_cell:
            positions = np.repeat(starts[low:high], lengths)
            np.add(positions, indices, out=positions, casting="unsafe")
        else:
            positions = starts[indices] + np.repeat(np.arange(low, high), lengths)
        return positions, self.data[first:last]


@dataclass(frozen=True)
class Dense:
    """Anything whose slices are arrays, read in tiles."""

    array: Any

    @property
    def shape(self) -> tuple[int, int]:
        cells, genes = self.array.shape
        return cells, genes

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    def parts(self, starts: Integers) -> Iterator[Part]:
        cells, genes = self.shape
        height = _whole_chunks(self.array, 0, PART_SIZE // genes)
        width = _whole_chunks(self.array, 1, PART_SIZE // height) if height > 1 else genes
        for top in range(0, cells, height):
            for left in range(0, genes, width):
                tile = slice(top, min(top + height, cells)), slice(left, min(left + width, genes))
                yield partial(self._entries, starts, *tile)

    def _entries(self, starts: Integers, rows: slice, columns: slice) -> Entries:
        tile = self.array[rows, columns]
        tile = tile.compute() if hasattr(tile, "compute") else tile
        tile = tile.toarray() if hasattr(tile, "toarray") else np.asarray(tile)
        positions = starts[rows, None] + np.arange(columns.start, columns.stop)
        return positions.ravel(), tile.ravel()
