"""Files as bytes and as text, with what can go wrong put in users' words."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from unpooled.data import limits
from unpooled.errors import InputError

# Other code pages are too like Windows-1252 to be told from it by an accent or two.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "cp949", "gb18030")
_DAMAGE = (OSError, EOFError, zlib.error, cast(type[Exception], isal_zlib.error))


@contextmanager
def reading(path: Path, *damage: type[Exception]) -> Iterator[None]:
    """Turn the errors of a missing, locked or damaged file into one that names it."""
    faults: tuple[type[Exception], ...] = (*_DAMAGE, *damage)
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check its name and folder.") from None
    except (PermissionError, BlockingIOError):
        raise InputError(
            f"{path} cannot be opened. Close any program that has it open, or ask for access."
        ) from None
    except faults as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{path} is damaged, or is not the kind of file that its name says ({cause}). "
            "Copy or export it again."
        ) from error


def kind_of(path: Path) -> str:
    """A file's extension in lower case, looking past .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def stem_of(path: Path) -> str:
    """A file's name without its extension and .gz."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file, decompressing it if its name ends in .gz."""
    if path.suffix.lower() == ".gz":
        return cast(IO[bytes], igzip.IGzipFile(path, "rb"))  # type: ignore[no-untyped-call]
    return path.open("rb")


def check_bytes(path: Path, size: int) -> None:
    """Refuse a table file that is too large to read whole."""
    limits.check_size(str(path), size, limits.MOST_BYTES, "bytes", "Filter the features first.")


def read_bytes(path: Path) -> bytes:
    """A file's content, decompressed."""
    with reading(path), open_bytes(path) as file:
        check_bytes(path, path.stat().st_size)
        parts, size = [], 0
        # A plain file comes in one part. A compressed one may turn out to be of any size.
        for part in iter(partial(file.read, max(path.stat().st_size, 1 << 16)), b""):
            parts.append(part)
            check_bytes(path, size := size + len(part))
        return b"".join(parts)


def read_text(path: Path) -> str:
    """A file's text, with Unix line ends."""
    return decoded(path, read_bytes(path), None)


def decoded(path: Path, content: bytes, encoding: str | None) -> str:
    """The text of a file's content, with Unix line ends."""
    with reading(path, UnicodeError):
        text = content.decode(encoding or _encoding(content)).removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _encoding(content: bytes) -> str:
    if content.isascii():
        return "ascii"
    import chardet

    found = chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)
    return found["encoding"] or "utf-8"
