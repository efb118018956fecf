"""Hashes of a site's data, by which a run that resumes notices that the data have changed."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from unpooled.data.cells.dataset import Cells
from unpooled.data.files import reading
from unpooled.data.table import Table


def hash_parts(parts: Iterable[bytes]) -> bytes:
    """One hash for a sequence of parts, which no other way of cutting them shares."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def hash_files(paths: Iterable[Path]) -> bytes:
    """The hash of the contents of files, and of the files in folders."""

    def content(path: Path) -> bytes:
        if path.is_dir():
            return hash_files(sorted(path.iterdir()))
        with reading(path), path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").digest()

    return hash_parts(map(content, paths))


def hash_table(table: Table) -> bytes:
    """The hash of a table's names and values."""
    names = [table.features, table.aliases, table.samples.ids, table.samples.columns]
    return hash_parts([json.dumps(names).encode(), table.values.tobytes()])


def hash_cells(cells: Cells) -> bytes:
    """The hash of every matrix, and of what is known of its cells and genes."""

    def parts() -> Iterator[bytes]:
        axes = [cells.cells]
        for name in sorted(cells.assays):
            assay = cells.assays[name]()
            axes.append(assay.genes)
            rows, genes = assay.matrix.shape
            for part in assay.matrix.parts(np.arange(rows) * genes):
                yield from (array.tobytes() for array in part())
        for axis in axes:
            yield json.dumps([axis.ids(), list(axis.columns)]).encode()
            for codes, levels in (read(None).coded() for read in axis.columns.values()):
                yield codes.tobytes() + json.dumps(levels).encode()

    return hash_parts(parts())
