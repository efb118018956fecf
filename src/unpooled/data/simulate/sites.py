"""Deal a table's samples to sites, pool them again, and save sites as folders."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from unpooled.arrays import Array, Integers
from unpooled.data.artifacts import table_files
from unpooled.data.table import Sheet, Table
from unpooled.data.writing import write_artifact


def numbered(stem: str, count: int) -> list[str]:
    """Names that sort in their order, such as gene_001 to gene_200."""
    return [f"{stem}_{number:0{len(str(count))}}" for number in range(1, count + 1)]


def assign_cases(
    sizes: Sequence[int], fractions: float | Sequence[float], rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """Each sample's site, and 1 if it is a case. Every site has its stated share of cases."""
    shares = np.broadcast_to(fractions, len(sizes))
    cases = [
        rng.permutation(size) < round(size * share)
        for size, share in zip(sizes, shares, strict=True)
    ]
    return np.repeat(np.arange(len(sizes)), sizes), np.concatenate(cases).astype(np.int64)


def site_sizes(samples: int | Sequence[int], sites: int) -> list[int]:
    """The given size of each site, or a total split as evenly as it can be."""
    if isinstance(samples, int):
        return [(samples + site) // sites for site in reversed(range(sites))]
    return list(samples)


def sheet_of(ids: list[str], **columns: Sequence[object] | Array) -> Sheet:
    """A sample sheet from values of any type."""
    return Sheet(ids, {name: [str(entry) for entry in each] for name, each in columns.items()})


def deal(table: Table, homes: Sequence[str | None] | Array) -> dict[str, Table]:
    """A table for each site, in order of name, given the name of each sample's site."""
    names = np.array(homes, str)
    return {str(name): table.take(np.flatnonzero(names == name)) for name in np.unique(names)}


def pool(tables: Iterable[Table]) -> Table:
    """Stack tables that have the same features and sheet columns."""
    parts = list(tables)
    columns = {
        name: [entry for part in parts for entry in part.samples.columns[name]]
        for name in parts[0].samples.columns
    }
    sheet = Sheet([sample for part in parts for sample in part.samples.ids], columns)
    return Table(np.concatenate([part.values for part in parts]), parts[0].features, sheet)


def write_sites(sites: Mapping[str, Table], folder: Path) -> list[Path]:
    """Save each site as a folder with data.tsv and samples.tsv, and return those folders."""
    for name, table in sites.items():
        (folder / name).mkdir(parents=True)
        for file, artifact in table_files(table, annotated=False).items():
            write_artifact(artifact, folder / name / file)
    return [folder / name for name in sites]
