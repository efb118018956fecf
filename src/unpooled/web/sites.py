"""The data that someone has chosen, and what was understood of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from pathlib import Path

from unpooled.data.description import ColumnSummary, Description
from unpooled.data.locating import result_sites
from unpooled.data.manifest import FILE_NAME, Layout, Manifest, Rules, read_manifest
from unpooled.data.site_names import checked_name
from unpooled.data.sites import Site, open_site, open_sites
from unpooled.errors import InputError
from unpooled.study.stored import write_new

_LONGEST_EXAMPLE = 20


@dataclass(frozen=True)
class ChosenSite:
    """A path with what was understood of it, or else why it was refused."""

    path: str
    name: str
    site: Site | None = None
    description: Description | None = None
    error: str | None = None


def read_chosen(paths: Sequence[str]) -> list[ChosenSite]:
    """Each path on its own, so that one bad file does not hide the others."""
    chosen = [_read(path) for path in paths]
    if not chosen or any(each.error for each in chosen):
        return chosen
    try:
        sites = open_sites([each.site for each in chosen])
    except InputError as error:
        return [*chosen[:-1], replace(chosen[-1], error=str(error))]
    return [replace(each, name=site.name) for each, site in zip(chosen, sites, strict=True)]


def _read(path: str) -> ChosenSite:
    name = Path(path).name
    try:
        site = open_site(path)
        name = site.name
        stamps = tuple((f, f.stat().st_mtime_ns, f.stat().st_size) for f in site.source.files)
        return ChosenSite(path, name, site, _description(path, site.instructions.text(), stamps))
    except InputError as error:
        return ChosenSite(path, name, error=str(error))
    except OSError as error:
        return ChosenSite(path, name, error=f"{error.filename} cannot be read: {error.strerror}.")


@lru_cache(maxsize=256)
def _description(path: str, *state: object) -> Description:
    """A table is read whole to describe it, so that happens only when its `state` changes."""
    return open_site(path).describe()


def examples(columns: Sequence[ColumnSummary], most: int) -> str:
    """The first few values of a column, over the sites that have it."""
    levels = list(dict.fromkeys(level for column in columns for level in column.levels))
    shown = [
        level if len(level) <= _LONGEST_EXAMPLE else f"{level[: _LONGEST_EXAMPLE - 1]}…"
        for level in levels[:most]
    ]
    more = len(levels) > most or any(column.distinct > len(column.levels) for column in columns)
    return ", ".join([*shown, *["…"] * more])


def sites_at(path: Path) -> list[Path]:
    """The sites that a path stands for: those in a folder of results, or just itself."""
    return result_sites(path) or [path]


def is_site(path: Path) -> bool:
    """Whether a path can be given as data. No table is read for this."""
    try:
        open_sites(path)
    except (InputError, OSError):
        return False
    return True


def pair_files(data: Path, samples: Path, name: str, folder: Path) -> Path:
    """A site of two files that have any names and stay where they are."""
    beside = data.with_name(FILE_NAME)
    # Whoever set rules for that folder meant them for its tables.
    rules = read_manifest(beside).rules if beside.is_file() else Rules()
    layout = Layout(file=str(data), samples=str(samples))
    text = Manifest(name=checked_name(name), data=layout, rules=rules).text()
    homes = (folder / (name if number == 1 else f"{name}_{number}") for number in count(1))
    path = next(home for home in homes if _may_hold(home / FILE_NAME, text)) / FILE_NAME
    if not path.exists():
        write_new(path, text)
    return path.parent


def _may_hold(path: Path, text: str) -> bool:
    return not path.exists() or path.read_text("utf-8", "replace") == text
