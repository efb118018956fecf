"""A site: where its data is, its own rules, and the ways to read it."""

import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from unpooled.data.blocks import Keys, donor_sheet
from unpooled.data.cells.in_memory import is_anndata, open_anndata
from unpooled.data.description import Description
from unpooled.data.digests import hash_parts
from unpooled.data.locating import locate, result_sites
from unpooled.data.manifest import Layout, Manifest, PastStep, Rules
from unpooled.data.site_names import checked_name, name_after, told_apart
from unpooled.data.sources import CellSource, Source, TableSource
from unpooled.data.table import Table
from unpooled.data.tables.frame_grid import is_frame
from unpooled.data.tables.frames import is_pair, read_frames, shared_orientation
from unpooled.errors import InputError

__all__ = ["Site", "donor_sheet", "open_site", "open_sites"]


@dataclass(frozen=True)
class Site:
    """One site's input. Opening it reads no matrix; each method reads what it needs.

    `min_samples` and `max_leverage` are its own rules, if it has any. `settings` are defaults
    that its files bring, by analysis. `history` lists the steps that made it, oldest first.
    """

    name: str
    source: Source = field(repr=False)
    path: Path | None = None
    is_anndata: bool = False
    min_samples: int | None = None
    max_leverage: float | None = None
    settings: dict[str, dict[str, object]] = field(default_factory=dict)
    history: tuple[dict[str, Any], ...] = ()
    instructions: Manifest = field(default_factory=Manifest, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    named_after: Path | None = field(default=None, repr=False)

    def table(self) -> Table:
        """Samples by features."""
        return self._noted(self.source.table(self.instructions))

    def blocks(self, donor: str, cell_type: str, *, counts: bool = True) -> Table:
        """One row for each donor and cell type, sorted by both, however few cells it has.

        Its sheet has donor, cell_type, n_cells where known, and each column that has one value a
        block. Without `counts`, rows that are blocks already may hold any values.
        """
        keys = Keys(donor, cell_type, self.instructions.cell_types)
        return self._noted(self.source.blocks(self.instructions, keys, counts=counts))

    def describe(self) -> Description:
        """What was understood of the files. A matrix of single cells is not read for it."""
        description = self.source.describe(self.instructions)
        return replace(description, notes=self.notes + description.notes)

    def derived(self, table: Table, step: dict[str, Any]) -> "Site":
        """The site that the next step reads: this one's name and rules, with a step's result."""
        site = replace(self, source=TableSource(lambda: table), path=None, settings={}, notes=())
        return replace(site, history=(*self.history, step), instructions=self._lasting())

    def manifest(self) -> str:
        """The text of a site.toml that carries the rules and history along with the data."""
        return self._lasting().text()

    def digest(self) -> bytes:
        """A hash of the data and of how it is read, whatever its place and date."""
        return hash_parts([self.instructions.text().encode(), self.source.digest()])

    def portable(self, folder: Path) -> Path | Table:
        """A source from which another process opens the same data, using `folder` if it must."""
        if self.path:
            return self.path.absolute()
        if isinstance(self.source, TableSource):
            return self.table()
        path = folder / f"{self.name}.h5ad"
        self.source.origin.write_h5ad(path, convert_strings_to_categoricals=False)
        return path

    def _lasting(self) -> Manifest:
        """What still holds for results that are made from this site's files."""
        steps = (PastStep(step["analysis"], json.dumps(step["settings"])) for step in self.history)
        layout = self.instructions.data
        return Manifest(
            data=Layout(fractional_counts=layout.fractional_counts, keep_dates=layout.keep_dates),
            cell_types=self.instructions.cell_types,
            rules=Rules(self.min_samples, self.max_leverage),
            history=tuple(steps),
        )

    def _noted(self, table: Table) -> Table:
        return replace(table, notes=self.notes + table.notes) if self.notes else table


def open_site(source: object, name: str | None = None) -> Site:
    """Open a path, an AnnData, a data frame, a (data, samples) pair of frames, or a table."""
    return _open(source, name, "site_1", Layout())


def open_sites(sources: object) -> list[Site]:
    """Open one source, a sequence of them, a mapping from names to them, or earlier results."""
    named: list[tuple[str | None, object]]
    if isinstance(sources, Mapping):
        named = [(checked_name(name), source) for name, source in sources.items()]
    else:
        single = _is_source(sources) or not isinstance(sources, Iterable)
        given = list(sources) if isinstance(sources, Iterable) and not single else [sources]
        named = [(None, source) for item in given for source in _expanded(item)]
    if not named:
        raise InputError("No site was given. Give one for a pooled run, or three or more.")
    layout = Layout(features_in=shared_orientation([source for _, source in named]))
    sites = [
        _open(source, name, f"site_{number}", layout)
        for number, (name, source) in enumerate(named, 1)
    ]
    _check_distinct(sites)
    names = told_apart([site.name for site in sites], [site.named_after for site in sites])
    return [replace(site, name=name) for site, name in zip(sites, names, strict=True)]


def _is_source(source: object) -> bool:
    plain = isinstance(source, str | os.PathLike | Site | Table)
    return plain or is_anndata(source) or is_frame(source) or is_pair(source)


def _expanded(source: object) -> list[object]:
    if isinstance(source, str | os.PathLike):
        return [*result_sites(Path(source).expanduser())] or [source]
    return [source]


def _open(source: object, name: str | None, unnamed: str, layout: Layout) -> Site:
    if isinstance(source, str | os.PathLike):
        source = _at_path(Path(source).expanduser())
    elif isinstance(source, Table):
        source = Site(unnamed, TableSource(partial(replace, source)))
    elif is_anndata(source):
        source = Site(
            unnamed, CellSource(partial(open_anndata, source), origin=source), is_anndata=True
        )
    elif is_frame(source) or is_pair(source):
        source = Site(unnamed, TableSource(partial(read_frames, source, layout)))
    if not isinstance(source, Site):
        raise InputError(
            f"A value of type {type(source).__name__} cannot be a site. Give a path, an AnnData, "
            "a data frame, or a pair of frames: (data, samples)."
        )
    return source if name is None else replace(source, name=checked_name(name), named_after=None)


def _at_path(path: Path) -> Site:
    located = locate(path)
    manifest = located.configuration.manifest
    return Site(
        name_after(located.home) if manifest.name is None else checked_name(manifest.name),
        located.source,
        path,
        located.is_anndata,
        manifest.rules.min_samples,
        manifest.rules.max_leverage,
        located.configuration.settings,
        tuple(
            {"analysis": s.analysis, "settings": json.loads(s.settings)} for s in manifest.history
        ),
        manifest,
        located.configuration.notes,
        located.home if manifest.name is None else None,
    )


def _check_distinct(sites: list[Site]) -> None:
    """The same samples given twice would count double, and pass rules that they should not."""
    seen = set()
    for site in sites:
        place = tuple(file.resolve() for file in site.source.files)
        if place and place in seen:
            raise InputError(f"{site.path} is given twice. Give each site once.")
        seen.add(place)
