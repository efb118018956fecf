"""Sites that are given as data frames."""

from collections.abc import Sequence
from typing import Any, Literal

from unpooled.data.headings import names_features, names_samples
from unpooled.data.manifest import Layout
from unpooled.data.table import Table
from unpooled.data.tables.assembling import assemble
from unpooled.data.tables.frame_grid import frame_grid, is_frame
from unpooled.data.tables.grid import is_numbering


def is_pair(source: object) -> bool:
    """Whether something is a tuple of a data frame and its sample sheet."""
    return isinstance(source, tuple) and len(source) == 2 and all(map(is_frame, source))


def read_frames(source: Any, layout: Layout) -> Table:
    """The table of one data frame, or of a pair. `layout` is for frames without a sheet."""
    if not is_pair(source):
        return assemble(frame_grid("the data frame", source), None, layout)
    data, sheet = frame_grid("the data frame", source[0]), frame_grid("the sample sheet", source[1])
    return assemble(data, sheet, Layout())


def shared_orientation(sources: Sequence[object]) -> Literal["rows", "columns"] | None:
    """Where frames without a sheet have their features: sites share those, but not samples."""
    grids = [frame_grid("the data frame", frame) for frame in list(filter(is_frame, sources))[:2]]
    headings = [grid.header[grid.first_column()] for grid in grids]
    if len(grids) < 2 or any(names_features(name) or names_samples(name) for name in headings):
        return None
    rows = [grid.text(grid.first_column()) for grid in grids]
    same_rows = not is_numbering(rows[0]) and _overlap(*rows)
    same_columns = _overlap(*(grid.header[1:] for grid in grids))
    return None if same_rows == same_columns else "rows" if same_rows else "columns"


def _overlap(first: list[str], second: list[str]) -> bool:
    return 2 * len(set(first) & set(second)) > min(len(first), len(second))
