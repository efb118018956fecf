"""What every format of single cells offers, each piece read only when it is needed."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from unpooled.data.cells.matrices import CellMatrix
from unpooled.data.grouping import Columns


@dataclass(frozen=True)
class Axis:
    """The ids of the cells or of the genes, and the columns about them."""

    ids: Callable[[], list[str]]
    columns: Columns
    unusable: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Assay:
    """One matrix and its genes. `wanted` lists the columns to keep, if not all."""

    matrix: CellMatrix
    genes: Axis
    wanted: list[int] | None = None


@dataclass(frozen=True)
class Cells:
    """Assays are named "X", "raw", or as their layer with "layers/" in front."""

    source: str
    cells: Axis
    assays: Mapping[str, Callable[[], Assay]]
    notes: tuple[str, ...] = ()
