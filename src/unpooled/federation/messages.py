"""The wire encoding: msgpack for structure, raw bytes for arrays. It cannot carry code.

A message is the header's length (8 bytes), the msgpack header, then each array's bytes. In the
header an array is an extension value: [type, shape, offset]. Every piece is padded to 16 bytes,
so that arrays can be used where they lie.
"""

import math
from typing import Any

import msgspec
import numpy as np

from unpooled.arrays import Array
from unpooled.errors import ProtocolError

Buffer = bytes | bytearray | memoryview

_ARRAY = 1
_ALIGNMENT = 16
_TYPES = frozenset(["|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"])


def encode(value: object) -> list[Buffer]:
    """The pieces of a message, to be joined. Arrays are not copied."""
    body: list[Buffer] = []
    length = 0

    def set_aside(item: object) -> object:
        nonlocal length
        if isinstance(item, np.generic):
            return item.item()
        if not isinstance(item, np.ndarray) or item.dtype.str not in _TYPES:
            raise TypeError(f"a message cannot hold {getattr(item, 'dtype', type(item))}")
        description = msgspec.msgpack.encode([item.dtype.str, item.shape, length])
        body.extend([item.ravel().view(np.uint8).data, _padding(item.nbytes)])
        length += item.nbytes + len(body[-1])
        return msgspec.msgpack.Ext(_ARRAY, description)

    header = msgspec.msgpack.encode(value, enc_hook=set_aside)
    return [len(header).to_bytes(8, "little"), header, _padding(8 + len(header)), *body]


def decode(message: Buffer) -> Any:
    """The value in a message. Tuples come back as lists and records as dicts."""
    view = memoryview(message)
    header_end = 8 + int.from_bytes(view[:8], "little")
    body = view[header_end + len(_padding(header_end)) :]

    def array_at(code: int, description: memoryview) -> Array:
        dtype, shape, offset = msgspec.msgpack.decode(description, type=tuple[str, list[int], int])
        if code != _ARRAY or dtype not in _TYPES or min([offset, *shape]) < 0:
            raise ValueError("not an array")
        return np.frombuffer(body, dtype, math.prod(shape), offset).reshape(shape)

    try:
        return msgspec.msgpack.decode(view[8:header_end], ext_hook=array_at)
    except (msgspec.DecodeError, ValueError, OverflowError) as error:
        raise ProtocolError(f"A message could not be decoded: {error}") from error


def size(pieces: list[Buffer]) -> int:
    """A message's length in bytes."""
    return sum(map(len, pieces))


def _padding(length: int) -> bytes:
    return bytes(-length % _ALIGNMENT)
