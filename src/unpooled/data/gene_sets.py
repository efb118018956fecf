"""Gene sets from a GMT file: on each line a name, a description and genes, parted by tabs."""

import csv
from pathlib import Path

from unpooled.data.files import read_text
from unpooled.errors import InputError


def read_gene_sets(path: Path) -> dict[str, list[str]]:
    """Each set's genes. A name that comes twice has the genes of both its lines."""
    sets: dict[str, list[str]] = {}
    try:
        rows = list(csv.reader(read_text(path).split("\n"), delimiter="\t", strict=True))
    except csv.Error as error:
        raise InputError(f"{path} is not a GMT file: {error}. Export it again.") from error
    for number, row in enumerate(rows, 1):
        cells = [cell.strip() for cell in row]
        if not any(cells) or cells[0].startswith("#"):
            continue
        if len(cells) < 2 or not cells[0]:
            raise InputError(
                f"{path}, line {number}: a GMT file has a name, a description and then genes on "
                "each line, with tabs between them. Save it as tab-separated text."
            )
        # Enrichr writes a weight after each gene.
        genes = (cell.partition(",")[0] for cell in cells[2:] if cell)
        sets.setdefault(cells[0], []).extend(genes)
    if not any(sets.values()):
        raise InputError(f"{path} lists no genes. Give a GMT file, such as one from MSigDB.")
    return sets
