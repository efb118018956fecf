"""The small versioned files of a study: read with clear errors, and never overwritten."""

import os
import tomllib
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from unpooled.errors import InputError

T = TypeVar("T")


def read_toml(path: Path, kind: type[T], what: str, newest: int) -> T:
    """The content of a TOML file that should be `what`, in a format up to `newest`."""
    try:
        content: dict[str, Any] = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if isinstance(version := content.get("format"), int) and version > newest:
            raise InputError(f"{path} was written by a newer unpooled. Upgrade to read it.")
        return msgspec.convert(content, kind)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not {what}: it is not UTF-8 text.") from error
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise InputError(f"{path} is not {what}: {error}.") from error


def refuse_existing(*paths: Path) -> None:
    """Check, before writing any of these files, that none would replace another."""
    for path in paths:
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and is never replaced. Move it, or name another.")


def write_new(path: Path, text: str, *, secret: bool = False) -> None:
    """Create a file. A secret is for its owner's eyes alone from the first moment."""
    refuse_existing(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if secret else 0o666)
        try:
            with os.fdopen(descriptor, "w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                os.fsync(descriptor)
        except BaseException:
            path.unlink()
            raise
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def require_private(path: Path) -> None:
    """Refuse a secret that other users of this machine can read."""
    if os.name == "posix" and path.stat().st_mode & 0o077:
        raise InputError(
            f"{path} is a secret, but other users can read it. Run `chmod 600` on it, or make a "
            "new key if they may have."
        )
