"""A site's record of everything that left it."""

import os
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import msgspec

from unpooled.errors import InputError, UnpooledError
from unpooled.federation.openings import Kind

LEDGER_FORMAT = 1


class Form(StrEnum):
    """How a value was protected from its recipients. On the way, all forms are encrypted."""

    MASKED = "masked"  # this site's part of a secure sum: only the total can be learned
    TOTAL = "total"  # the total of a secure sum, returned by the first site
    SHARE = "share"  # random on its own
    CLEAR = "clear"  # its recipients read it as it is


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """One value that left the site."""

    format: int = LEDGER_FORMAT
    time: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))
    step: str
    exchange: int
    name: str
    kind: Kind
    meaning: str
    form: Form
    shape: tuple[int, ...]
    sent_to: tuple[str, ...]
    learned_by: tuple[str, ...]
    bytes: int


class Ledger:
    """Entries in order. With a path, each is on disk before what it describes is sent."""

    def __init__(self, path: Path | None = None) -> None:
        self.entries: list[Entry] = []
        self._path = path

    def record(self, entries: list[Entry]) -> None:
        """Add the entries of one message."""
        self.entries += entries
        if self._path is None:
            return
        try:
            with self._path.open("ab") as file:
                file.write(encode_ledger(entries))
                file.flush()
                os.fsync(file.fileno())
        except OSError as error:
            raise UnpooledError(
                f"{self._path} cannot be written ({error.strerror}), and nothing is sent that "
                "the ledger does not hold."
            ) from error


def encode_ledger(entries: list[Entry]) -> bytes:
    """The content of ledger.jsonl."""
    return msgspec.json.Encoder().encode_lines(entries)


class _Versioned(msgspec.Struct):
    format: int


def read_ledger(path: Path) -> list[Entry]:
    """The entries of a ledger.jsonl."""
    try:
        content = path.read_bytes()
        versions = msgspec.json.Decoder(_Versioned).decode_lines(content)
        if any(line.format > LEDGER_FORMAT for line in versions):
            raise InputError(f"{path} was written by a newer unpooled. Upgrade to read it.")
        return msgspec.json.Decoder(Entry).decode_lines(content)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read as a ledger: {error}") from error
