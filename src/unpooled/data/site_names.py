"""Names of sites. Each becomes a folder among the results, on any operating system."""

import os
import re
import unicodedata
from collections import Counter
from pathlib import Path

from unpooled.data.files import stem_of
from unpooled.data.spelling import tidy
from unpooled.data.table import fold
from unpooled.errors import InputError

_LONGEST = 60
_FORBIDDEN = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)


def _safe(name: str) -> str:
    name = _FORBIDDEN.sub("_", tidy(name))[:_LONGEST].strip(". ") or "site"
    return f"_{name}"[:_LONGEST] if _DEVICE.fullmatch(name) else name


def checked_name(name: object) -> str:
    """A name that someone chose. It is refused, not altered, if no folder could have it."""
    name = unicodedata.normalize("NFC", str(name))
    if _safe(name) != name:
        raise InputError(
            f"{name!r} cannot be the name of a site, since it names a folder of results. Use at "
            f"most {_LONGEST} letters, digits, dashes and underscores, such as '{_safe(name)}'."
        )
    return name


def name_after(home: Path, parents: int = 0) -> str:
    """The name of a folder or the stem of a file, after those of some of the folders above it."""
    home = Path(os.path.abspath(home))  # noqa: PTH100 (a link's own name counts)
    own = home.name if home.is_dir() and home.suffix.lower() != ".zarr" else stem_of(home)
    return _safe("_".join([*home.parent.parts[1:][::-1][:parents][::-1], own]))


def told_apart(names: list[str], homes: list[Path | None]) -> list[str]:
    """Lengthen the names that clash, of those sites that are named after their home."""
    for parents in range(1, 5):
        uses = Counter(map(fold, names))
        if len(uses) == len(names):
            return names
        clash = next(name for name in names if uses[fold(name)] > 1)
        names = [
            name_after(home, parents) if home and uses[fold(name)] > 1 else name
            for name, home in zip(names, homes, strict=True)
        ]
    if len(set(map(fold, names))) == len(names):
        return names
    raise InputError(
        f"Two sites are named '{clash}', or differ only by case. Rename one of them, or set its "
        "name in site.toml."
    )
