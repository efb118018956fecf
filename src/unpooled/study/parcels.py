"""Records that pass between a rehearsal and its processes, as messages on a pipe."""

from collections.abc import Mapping
from dataclasses import fields
from typing import IO, Any

import numpy as np

from unpooled.data.artifacts import Annotated, Document, Frame, Output
from unpooled.data.table import Sheet, Table
from unpooled.federation import messages
from unpooled.federation.rules import Rules

_RECORDS = {
    kind.__name__: kind for kind in (Output, Frame, Document, Annotated, Table, Sheet, Rules)
}


def write_parcel(pipe: IO[bytes], value: object) -> None:
    """Send plain values, arrays, and the records that an `Output` is made of."""
    pieces = messages.encode(_packed(value))
    pipe.writelines([messages.size(pieces).to_bytes(8, "little"), *pieces])
    pipe.flush()


def read_parcel(pipe: IO[bytes]) -> Any:
    """The next value, or None if the other end has gone."""
    size = int.from_bytes(pipe.read(8), "little")
    message = bytearray(pipe.read(size))
    return _unpacked(messages.decode(message)) if size and len(message) == size else None


def _packed(value: Any) -> Any:
    """Every container becomes its kind's name and its content."""
    if type(value) in _RECORDS.values():
        return [type(value).__name__, [_packed(getattr(value, f.name)) for f in fields(value)]]
    if isinstance(value, np.ndarray) and value.dtype.kind in "OUT":
        return _packed(value.tolist())
    if isinstance(value, Mapping):
        return ["dict", [_packed(pair) for pair in value.items()]]
    if isinstance(value, list | tuple | range):
        return ["tuple" if isinstance(value, tuple) else "list", list(map(_packed, value))]
    return value


def _unpacked(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value[0], map(_unpacked, value[1])
    if kind in _RECORDS:
        return _RECORDS[kind](*content)
    return {"dict": dict, "tuple": tuple, "list": list}[kind](content)
