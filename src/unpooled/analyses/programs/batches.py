"""Remove differences between sites or batches before the decomposition."""

from dataclasses import replace
from functools import partial

import numpy as np

from unpooled.analyses.correct import remove_batch_effects
from unpooled.analyses.programs.alone import alone
from unpooled.analyses.programs.blocks import Blocks
from unpooled.analyses.programs.expression import Expression
from unpooled.federation import Federation
from unpooled.settings.programs import Programs

Sentences = tuple[str, ...]


def without_batch_effects(
    expression: list[Expression], blocks: Blocks, settings: Programs, federation: Federation
) -> tuple[list[Expression], Sentences, Sentences]:
    """The corrected levels, what could not be corrected, and cautions.

    This comes before any variance is opened: the variances before and after would give away how
    far apart the sites' means are.
    """
    ends = np.cumsum([len(each.genes) for each in expression])
    values = np.full((len(blocks.donors.ids), ends[-1]), np.nan)
    places = [
        (blocks.holders(each.cell_type), slice(end - len(each.genes), end))
        for each, end in zip(expression, ends, strict=True)
    ]
    for each, place in zip(expression, places, strict=True):
        values[place] = each.values
    remove = partial(
        remove_batch_effects,
        values,
        blocks.donors,
        batch=settings.batch,
        keep=settings.keep,
        weighted=True,
    )
    correction = alone(remove, federation) if federation.vertical else remove(federation)
    # A withheld gene becomes constant, so it is never chosen.
    corrected = np.nan_to_num(correction.values, copy=False)
    expression = [
        replace(each, values=corrected[place])
        for each, place in zip(expression, places, strict=True)
    ]
    if federation.pooled and not settings.batch:
        return expression, (), ("With one site and no --batch, --correct has nothing to remove.",)
    if not federation.vertical:
        return expression, correction.withheld, correction.cautions
    owned = ~np.isnan(values).all(axis=0)
    (lost,) = federation.sum(uncorrected_genes=np.count_nonzero(owned & ~correction.corrected))
    sentence = f"{lost:,} pairs of cell type and gene could not be corrected, and are left out."
    return expression, (sentence,) if lost else (), ()
