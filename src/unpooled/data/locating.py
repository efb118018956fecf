"""From a path to the files of a site, without reading any of its data."""

import json
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from unpooled.data import fedrbe
from unpooled.data.cells.stored import open_stored
from unpooled.data.cells.tenx import companions, open_tenx
from unpooled.data.fedrbe import Translation
from unpooled.data.files import kind_of, read_text, reading, stem_of
from unpooled.data.manifest import FILE_NAME, Layout, read_manifest
from unpooled.data.sources import CellSource, Source, TableSource
from unpooled.data.table import Table
from unpooled.data.tables.assembling import assemble
from unpooled.data.tables.formats import TABLE_KINDS, read_grid
from unpooled.errors import InputError, listing

ALIASES_FILE = "aliases.tsv"
_ANNDATA = (".h5ad", ".zarr")
_TENX = (".mtx", ".h5")
_CELL_TABLES = ("cells", "samples", "metadata", "cell_metadata", "obs")
_WHAT_A_SITE_IS = (
    "A site is an .h5ad or .zarr, a 10x folder, a folder with data.tsv and samples.tsv (or .csv, "
    ".txt, .xlsx, .parquet), or a site.toml that names its files."
)


@dataclass(frozen=True)
class Located:
    """A site's data, its configuration, and the file or folder that it is named after."""

    source: Source
    configuration: Translation
    home: Path
    is_anndata: bool


def locate(path: Path) -> Located:
    """Find the site that a path stands for."""
    with reading(path):
        path.stat()
        if path.is_dir() and kind_of(path) != ".zarr":
            return _in_folder(path, _configuration(path))
        if kind_of(path) in (".toml", ".yml", ".yaml"):
            located = _in_folder(path.parent, _read_configuration(path))
            usual = path.name.lower() in (FILE_NAME, *fedrbe.FILE_NAMES)
            return located if usual else replace(located, home=path)
        return _at_file(path)


def _configuration(folder: Path) -> Translation:
    # Windows may add .txt or change the case unseen, and the site's rules must not get lost.
    files = {
        path.name.lower().removesuffix(".txt"): path
        for path in sorted(folder.iterdir(), reverse=True)
    }
    if FILE_NAME in files:
        return Translation(read_manifest(files[FILE_NAME]))
    configs = [files[n] for n in fedrbe.FILE_NAMES if n in files and fedrbe.is_config(files[n])]
    return fedrbe.read_config(configs[0]) if configs else Translation()


def _read_configuration(path: Path) -> Translation:
    is_toml = kind_of(path) == ".toml"
    return Translation(read_manifest(path)) if is_toml else fedrbe.read_config(path)


def _at_file(path: Path) -> Located:
    """A data file. The site.toml beside it applies unless it names another, so that rules hold."""
    folder, configuration = path.parent, _configuration(path.parent)
    named = configuration.manifest.data.file
    meant = named is not None and (folder / named).resolve() == path.resolve()
    if named and not meant:
        configuration = Translation()
    is_data = meant or stem_of(path).lower() in ("data", "scores", "matrix")
    if kind_of(path) not in _ANNDATA + _TENX and not (is_data and kind_of(path) in TABLE_KINDS):
        raise InputError(f"{path} is not a site by itself. {_WHAT_A_SITE_IS}")
    home = folder if is_data and not (meant and kind_of(path) in _ANNDATA) else path
    return Located(
        _source(path, folder, configuration.manifest.data),
        configuration,
        home,
        kind_of(path) in _ANNDATA,
    )


def _in_folder(folder: Path, configuration: Translation) -> Located:
    layout = configuration.manifest.data
    data = folder / layout.file if layout.file else _data_file(folder)
    with reading(data):
        if data.is_dir() and kind_of(data) != ".zarr":
            data = _data_file(data)
        data.stat()
    is_anndata = kind_of(data) in _ANNDATA or (folder / "data.h5ad").exists()
    return Located(_source(data, folder, layout), configuration, folder, is_anndata)


def _files(folder: Path, kinds: tuple[str, ...], *stems: str) -> list[Path]:
    """The files of these kinds that have the first of the stems to be found, or any stem."""
    found = [p for p in sorted(folder.iterdir()) if kind_of(p) in kinds and p.name[0] != "."]
    by_stem = ([path for path in found if stem_of(path).lower() == stem] for stem in stems)
    return next(filter(None, by_stem), []) if stems else found


def _only(found: list[Path], key: str) -> Path:
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent} holds {listing(path.name for path in found)}, and only one can be "
            f"read. Give each as a site, remove the others, or name one as {key} under [data] in "
            "site.toml."
        )
    return found[0]


def _data_file(folder: Path) -> Path:
    found = (
        _files(folder, TABLE_KINDS, "data", "scores")
        or _files(folder, _ANNDATA)
        or _files(folder, (".mtx",))
        or _files(folder, (".h5",))
    )
    if not found:
        held = listing(sorted(path.name for path in folder.iterdir()), 5) or "nothing"
        raise InputError(f"{folder} is not a site: it holds {held}. {_WHAT_A_SITE_IS}")
    return _only(found, "file")


def _source(data: Path, folder: Path, layout: Layout) -> Source:
    if kind_of(data) in _ANNDATA:
        if layout.samples:
            raise InputError(
                f"site.toml names {layout.samples}, but {data} has its own sheet, in obs. Add the "
                "columns there, and remove samples from site.toml."
            )
        return CellSource(partial(open_stored, data), (data,))
    is_tenx = kind_of(data) in _TENX
    stems = _CELL_TABLES if is_tenx else ("samples",)
    sheets = [folder / layout.samples] if layout.samples else _files(folder, TABLE_KINDS, *stems)
    if not sheets and (is_tenx or not layout.features_in):
        raise InputError(
            f"{folder} has no {stems[0]}.tsv (or .csv, .txt, .xlsx, .parquet). Add a table with "
            f"the ids of the {stems[0]} in its first column, or name it as samples under [data] "
            "in site.toml."
        )
    sheet = _only(sheets, "samples") if sheets else None
    if sheet and is_tenx:
        files = data, sheet, *companions(data)
        return CellSource(partial(open_tenx, data, sheet, layout), files)
    return TableSource(partial(_read_table, data, sheet, layout), (data, *sheets))


def _read_table(data: Path, sheet: Path | None, layout: Layout) -> Table:
    samples = read_grid(sheet, layout, is_sheet=True) if sheet else None
    table = assemble(read_grid(data, layout), samples, layout)
    if not (beside := data.with_name(ALIASES_FILE)).is_file():
        return table
    grid = read_grid(beside, Layout(separator="\t"))
    ids, *columns = grid.texts()
    named = (dict(zip(ids, column, strict=True)) for column in columns)
    aliases = {
        name: [by_id.get(feature, "") for feature in table.features]
        for name, by_id in zip(grid.header[1:], named, strict=True)
    }
    return replace(table, aliases=aliases | table.aliases)


def result_sites(path: Path) -> list[Path]:
    """The sites in a folder of results, in the order of its run. Any other path has none."""
    sites = path if Path(os.path.abspath(path)).name == "sites" else path / "sites"  # noqa: PTH100
    with reading(path):
        own_data = path.is_dir() and _files(path, TABLE_KINDS + _ANNDATA, "data", "scores")
        if not sites.is_dir() or own_data or (path / FILE_NAME).exists():
            return []
        found = [p for p in sorted(sites.iterdir()) if p.is_dir() and p.name[0] != "."]
    summary, order = sites / ".." / "shared" / "summary.json", []
    if summary.is_file():
        with reading(summary, ValueError, TypeError, AttributeError):
            order = list(json.loads(read_text(summary)).get("sites", ()))
    found.sort(key=lambda site: order.index(site.name) if site.name in order else len(order))
    return found
