"""A site: where its data is, its own rules, and the ways to read it."""

import json
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from unpooled.data.description import ColumnSummary, Description
from unpooled.data.table import Sheet, Table
from unpooled.errors import InputError


@dataclass(frozen=True)
class Site:
    """One site's input. Opening it reads no matrix; each method reads what it needs."""

    name: str
    source: Any = field(repr=False)
    path: Path | None = None
    is_anndata: bool = False
    min_samples: int | None = None
    max_leverage: float | None = None
    settings: dict[str, dict[str, object]] = field(default_factory=dict)
    history: tuple[dict[str, Any], ...] = ()

    def derived(self, table: Table, step: dict[str, Any]) -> "Site":
        """The site that the next step reads: this one's name and rules, with a step's result."""
        return replace(self, source=table, path=None, settings={}, history=(*self.history, step))

    def manifest(self) -> str:
        """The text of a site.toml that carries the rules and history along with the data."""
        rules = {"min_samples": self.min_samples, "max_leverage": self.max_leverage}
        steps = [{**step, "settings": json.dumps(step["settings"])} for step in self.history]
        rules = {name: value for name, value in rules.items() if value is not None}
        return tomli_w.dumps({"format": 1, "rules": rules, "history": steps})

    def table(self) -> Table:
        """Samples by features."""
        if isinstance(self.source, Table):
            return self.source
        import anndata
        import pandas as pd

        if self.is_anndata:
            cells = anndata.read_h5ad(self.path) if self.path else self.source
            data, sheet = cells.to_df(), cells.obs
        elif self.path:
            data, sheet = (
                pd.read_csv(next(self.path.glob(f"{stem}.tsv*")), sep="\t", index_col=0, **options)
                for stem, options in {
                    "data": dict[str, Any](float_precision="round_trip"),
                    "samples": dict[str, Any](dtype=str),
                }.items()
            )
        else:
            data, sheet = self.source
        data = (data.T if sheet.index[0] in data.columns else data).loc[sheet.index]
        columns = {c: [None if pd.isna(e) else str(e) for e in sheet[c]] for c in sheet.columns}
        samples = Sheet(list(map(str, sheet.index)), columns)
        return Table(data.to_numpy(np.float64), list(map(str, data.columns)), samples)

    def blocks(self, donor: str, cell_type: str, *, counts: bool = True) -> Table:
        """One row for each donor and cell type."""
        table = self.table()
        sheet = table.samples
        keys = list(zip(sheet.complete(donor), sheet.complete(cell_type), strict=True))
        rows: dict[tuple[str, str], list[int]] = {key: [] for key in sorted(set(keys))}
        for row, key in enumerate(keys):
            rows[key].append(row)
        sheet = _grouped(sheet, {"|".join(key): group for key, group in rows.items()})
        sheet.columns.update(donor=[d for d, _ in rows], cell_type=[c for _, c in rows])
        if len(rows) < len(keys):
            sheet.columns["n_cells"] = [str(len(group)) for group in rows.values()]
        values = np.array([table.values[group].sum(axis=0) for group in rows.values()])
        return replace(table, values=values, samples=sheet)

    def describe(self) -> Description:
        """What was understood of the files."""
        table = self.table()
        columns = tuple(
            ColumnSummary(n, tuple(sorted({e for e in c if e})[:6]), len(set(c)), 0, False)
            for n, c in table.samples.columns.items()
        )
        return Description("table", table.source, *table.values.shape, columns)


def _grouped(sheet: Sheet, rows: dict[str, list[int]]) -> Sheet:
    columns, unusable = {}, dict(sheet.unusable)
    for name, entries in sheet.columns.items():
        if all(len({entries[row] for row in group}) == 1 for group in rows.values()):
            columns[name] = [entries[group[0]] for group in rows.values()]
        else:
            unusable[name] = "varies within a donor."
    return Sheet(list(rows), columns, sheet.source, unusable)


def donor_sheet(blocks: Table) -> Sheet:
    """One row for each donor, in sorted order, with the columns that have one value a donor."""
    donors = blocks.samples.complete("donor")
    rows = {one: [i for i, d in enumerate(donors) if d == one] for one in sorted(set(donors))}
    return _grouped(blocks.samples, rows)


def open_site(source: object, name: str | None = None) -> Site:
    """Open one site."""
    if isinstance(source, Site):
        return replace(source, name=name or source.name)
    if not isinstance(source, str | Path):
        return Site(name or "site_1", source, is_anndata=hasattr(source, "obs"))
    path = Path(source)
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    file = path / "site.toml"
    content = tomllib.loads(file.read_text()) if file.exists() else {}
    history = tuple(
        {**s, "settings": json.loads(s["settings"])} for s in content.get("history", ())
    )
    rules = content.get("rules", {})
    return Site(name or path.stem, None, path, path.suffix == ".h5ad", history=history, **rules)


def open_sites(sources: object) -> list[Site]:
    """Open one source, a sequence of them, or a mapping from names to them."""
    if isinstance(sources, Mapping):
        return [open_site(source, name) for name, source in sources.items()]
    if not isinstance(sources, Sequence) or isinstance(sources, str):
        return [open_site(sources)]
    return [
        open_site(source, None if isinstance(source, str | Path | Site) else f"site_{number}")
        for number, source in enumerate(sources, 1)
    ]
