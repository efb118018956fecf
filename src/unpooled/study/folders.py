"""Folders that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unpooled.errors import UnpooledError


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """A hidden folder to fill. If all goes well, its entries then replace their namesakes in `out`.

    After a failure, a full disk or Ctrl-C, `out` is as it was.
    """
    # An existing folder may be a mount point or the working directory, so it is never renamed.
    existed = out.is_dir()
    work = (out if existed else out.parent) / f".unpooled-{secrets.token_hex(4)}"
    new, old = work / "new", work / "old"
    try:
        new.mkdir(parents=True)
        yield new
        _flush(new)
        if existed:
            _swap_in(new, old, out)
        else:
            new.rename(out)
    except OSError as error:
        raise UnpooledError(
            f"The results could not be written to {out}: {error.strerror or error}. "
            "Nothing there was changed."
        ) from error
    finally:
        shutil.rmtree(work, ignore_errors=True)


def _swap_in(new: Path, old: Path, out: Path) -> None:
    old.mkdir()
    names = [entry.name for entry in new.iterdir()]
    moves = [(out / name, old / name) for name in names if os.path.lexists(out / name)]
    moves += [(new / name, out / name) for name in names]
    try:
        for source, target in moves:
            source.rename(target)
    except BaseException:
        for source, target in reversed(moves):
            if os.path.lexists(target) and not os.path.lexists(source):
                target.rename(source)
        raise


def _flush(folder: Path) -> None:
    """Some file systems report a full disk only now, which must be before old results go."""
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb+") as file:
                os.fsync(file.fileno())
