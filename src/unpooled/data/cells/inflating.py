"""Slices of gzip-compressed HDF5 datasets, inflated outside h5py's lock so that threads help."""

from itertools import product
from math import prod
from typing import Any

import numpy as np
from isal import isal_zlib

from unpooled.arrays import Array
from unpooled.errors import InputError

_DEFLATE, _SHUFFLE = 1, 2  # HDF5's numbers for these filters


def sliceable(array: Any) -> Any:
    """The fastest way to slice a stored array."""
    if not hasattr(array, "id") or not array.chunks:
        return array
    from h5py import h5z

    properties = array.id.get_create_plist()
    filters = [properties.get_filter(n)[0] for n in range(properties.get_nfilters())]
    if not all(map(h5z.filter_avail, filters)):
        raise InputError(
            f"{array.file.filename} is compressed by an HDF5 plugin. Save it again with "
            'compression="gzip", or set HDF5_PLUGIN_PATH to the folder of that plugin.'
        )
    if filters not in ([_DEFLATE], [_SHUFFLE, _DEFLATE]):
        return array
    chunks = prod(-(-size // chunk) for size, chunk in zip(array.shape, array.chunks, strict=True))
    return _Inflated(array) if array.id.get_num_chunks() == chunks else array


class _Inflated:
    def __init__(self, dataset: Any) -> None:
        self.shape, self.chunks, self._dtype = dataset.shape, dataset.chunks, dataset.dtype
        self._dataset, self._shuffled = dataset, dataset.shuffle
        self._chunk_bytes = prod(self.chunks) * self._dtype.itemsize

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Array:
        spans = key if isinstance(key, tuple) else (key,)
        result = np.empty([span.stop - span.start for span in spans], self._dtype)
        axes = (
            [
                _overlap(span, start, size)
                for start in range(span.start // size * size, span.stop, size)
            ]
            for span, size in zip(spans, self.chunks, strict=True)
        )
        for overlaps in product(*axes):
            corner, in_chunk, in_result = zip(*overlaps, strict=True)
            result[in_result] = self._chunk(corner)[in_chunk]
        return result

    def _chunk(self, corner: tuple[int, ...]) -> Array:
        skipped_filters, stored = self._dataset.id.read_direct_chunk(corner)
        if skipped_filters:
            spans = (slice(at, at + size) for at, size in zip(corner, self.chunks, strict=True))
            return np.asarray(self._dataset[tuple(spans)])
        content: Array = np.frombuffer(
            isal_zlib.decompress(stored, bufsize=self._chunk_bytes), np.uint8
        )
        if self._shuffled:
            content = np.column_stack(tuple(content.reshape(self._dtype.itemsize, -1)))
        return np.asarray(content.view(self._dtype).reshape(self.chunks))


def _overlap(span: slice, start: int, size: int) -> tuple[int, slice, slice]:
    """Where a chunk starts, and its overlap with a span: within the chunk, and within the span."""
    low, high = max(span.start, start), min(span.stop, start + size)
    return start, slice(low - start, high - start), slice(low - span.start, high - span.start)
