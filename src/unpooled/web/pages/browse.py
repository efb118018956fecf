"""Choose files on this machine for another page's form, without uploading them.

That page sends its values along with `pick`, the field to fill, and `back`, its own path.
"""

# Unlike pathlib's, these functions never raise for a path that may not be looked at.
# ruff: noqa: PTH100, PTH111, PTH112, PTH113
import os
from collections.abc import Callable
from dataclasses import dataclass
from os.path import abspath, expanduser, isdir, isfile
from pathlib import Path

from aiohttp import web

from unpooled.data.files import kind_of
from unpooled.data.site_names import name_after
from unpooled.data.tables.formats import TABLE_KINDS
from unpooled.errors import InputError
from unpooled.report.wording import natural_order
from unpooled.web.sites import is_site, pair_files, sites_at
from unpooled.web.visit import Visit

_MOST_ENTRIES = 300
_OWN_VALUES = ("pick", "back", "folder", "chosen", "only", "all", "table", "site_name")
_CALLERS = ("/data", "/analysis", "/create", "/step", "/join")


@dataclass(frozen=True)
class Purpose:
    title: str
    fits: Callable[[Path], bool]
    several: bool = False
    for_data: bool = False


@dataclass(frozen=True)
class Entry:
    path: Path
    is_folder: bool
    fits: bool
    is_table: bool  # it would be a site together with a sample sheet


def _files(*kinds: str) -> Callable[[Path], bool]:
    return lambda path: kind_of(path) in kinds and isfile(path)


_PURPOSES = {
    "site": Purpose("Choose the data of one or more sites", is_site, several=True, for_data=True),
    "own": Purpose("Choose your data", is_site, for_data=True),
    "card": Purpose("Choose the members' cards (.pub)", _files(".pub"), several=True),
    "study": Purpose("Choose the study file (.toml)", _files(".toml")),
    "key": Purpose("Choose your secret key (.key)", _files(".key")),
}
_ANY_FILE = Purpose("Choose a file", isfile)
_SHEET = Purpose("Choose the sample sheet", _files(*TABLE_KINDS))


def show_folder(visit: Visit) -> web.Response:
    table = visit.values.get("table")
    purpose = _SHEET if table else _purpose(visit)
    # Windows copies a path with quotes around it.
    typed = visit.values.get("folder").strip().strip('"')
    named = Path(abspath(expanduser(typed or visit.desk.last_folder)))
    folder = named.parent if isfile(named) else named
    problem, paths = None, []
    try:
        # A file that was named comes first, however long the list is.
        paths = sorted(_listed(folder), key=lambda path: path != named)
        visit.desk.last_folder = folder
    except OSError as error:
        problem = f"{folder} cannot be opened: {error.strerror}."
    entries = [_entry(path, purpose) for path in paths[:_MOST_ENTRIES] if str(path) != table]
    return visit.render(
        "browse",
        purpose=purpose,
        folder=folder,
        folder_fits=purpose.for_data and not problem and is_site(folder),
        problem=problem,
        entries=entries,
        unlisted=max(0, len(paths) - _MOST_ENTRIES),
        places=_places(visit),
        table=Path(table) if table else None,
        site_name=visit.values.get("site_name") or (table and name_after(Path(table).parent)),
        carried=visit.values.without("folder", "chosen", "only", "all", "site_name"),
        cancel=visit.link(_caller(visit), visit.values.without(*_OWN_VALUES)),
    )


def choose(visit: Visit) -> web.Response:
    values, purpose = visit.values, _purpose(visit)
    given = values.all("only") or "\n".join(values.all("all")).splitlines() or values.all("chosen")
    paths = list(map(Path, given))
    if not paths:
        raise InputError("Nothing was ticked. Tick what you want to use.")
    if table := values.get("table"):
        name = values.get("site_name").strip()
        paths = [pair_files(Path(table), paths[0], name, visit.desk.workspace.sites)]
    elif purpose.for_data:
        paths = [site for path in paths for site in sites_at(path)]
    if len(paths) > 1 and not purpose.several:
        raise InputError("That folder holds several sites. Open it, and choose yours in 'sites'.")
    field = values.get("pick")
    earlier = values.all(field) if purpose.several else []
    filled = dict.fromkeys([*earlier, *map(str, paths)])
    return visit.redirect(_caller(visit), values.without(*_OWN_VALUES).setting(field, *filled))


def _purpose(visit: Visit) -> Purpose:
    return _PURPOSES.get(visit.values.get("pick"), _ANY_FILE)


def _caller(visit: Visit) -> str:
    back = visit.values.get("back")
    return back if back in _CALLERS else "/"


def _listed(folder: Path) -> list[Path]:
    """Folders first. A name that is no valid text could not come back in a form."""
    with os.scandir(folder) as found:
        entries = [
            (not isdir(entry), natural_order(entry.name), Path(entry))
            for entry in found
            if not entry.name.startswith(".") and _is_text(entry.name)
        ]
    return [path for *_, path in sorted(entries)]


def _is_text(name: str) -> bool:
    return name.encode(errors="ignore").decode() == name and len(name.splitlines()) == 1


def _entry(path: Path, purpose: Purpose) -> Entry:
    is_folder = isdir(path) and kind_of(path) != ".zarr"
    fits = purpose.fits(path)
    is_table = purpose.for_data and not fits and _files(*TABLE_KINDS, ".h5", ".mtx")(path)
    return Entry(path, is_folder, fits, is_table)


def _places(visit: Visit) -> dict[str, Path]:
    home, workspace = Path.home(), visit.desk.workspace
    places = {
        "Home": home,
        **{name: home / name for name in ("Desktop", "Documents", "Downloads")},
        "Earlier results": workspace.results,
        "Everything unpooled keeps": workspace.folder,
    }
    return {name: path for name, path in places.items() if path.is_dir()}
