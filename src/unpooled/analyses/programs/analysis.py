"""The whole of `programs`, as every site runs it."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.blocks import Blocks
from unpooled.analyses.programs.description import Description, describe
from unpooled.analyses.programs.enrichment import GeneSets
from unpooled.analyses.programs.fit import fit_programs
from unpooled.analyses.programs.output import make_output
from unpooled.analyses.programs.relations import relate
from unpooled.data.artifacts import Output
from unpooled.data.table import Sheet
from unpooled.federation import Federation
from unpooled.settings.programs import Programs


@dataclass(frozen=True)
class Inputs:
    """What one site brings."""

    blocks: Blocks
    gene_sets: GeneSets | None = None
    annotated: bool = False  # whether its own results come as .h5ad too


def find_programs(inputs: Inputs, settings: Programs, federation: Federation) -> Output:
    """Fit the programs, relate them to the donors' metadata, and describe them."""
    if federation.vertical:
        _check_columns(inputs.blocks.donors, settings, federation)
    fit = fit_programs(inputs.blocks, settings, federation)
    relations = relate(fit, settings, federation)
    described = federation.agree("tables", lambda: vars(describe(fit, inputs.gene_sets)))
    return make_output(
        fit, Description(**described), relations, settings, annotated=inputs.annotated
    )


def _check_columns(sheet: Sheet, settings: Programs, federation: Federation) -> None:
    """In the vertical layout one site may hold the metadata for all, but some site must."""
    if names := settings.named_columns:
        (holders,) = federation.sum(column_holders=np.array([sheet.has(name) for name in names]))
        for name, count in zip(names, holders, strict=True):
            if not count:
                sheet.text(name)
