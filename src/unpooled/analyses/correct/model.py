"""limma's removeBatchEffect on the pooled data, from sums that hold no batch's own mean.

For each feature, on its observed values, the model is y = a_batch + x g. The effects g come from
cross-products that are centred within batches. Each site then finds its batches' levels a and
keeps them. One more sum gives the common level t, and each site subtracts a - t.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from unpooled.analyses.correct.batches import Batch, as_slice, pieces, summarise_batches
from unpooled.analyses.correct.counts import Counts, count_values
from unpooled.analyses.correct.design import Design, read_design
from unpooled.analyses.correct.effects import Effects, fit_effects
from unpooled.analyses.correct.fates import corrected, withheld_sentences
from unpooled.analyses.correct.layout import Layout, agree_layout, design_catalogues
from unpooled.analyses.correct.levels import common_level
from unpooled.arrays import Integers, Mask, Matrix, Vector
from unpooled.data.table import Sheet
from unpooled.errors import InputError, listing
from unpooled.federation import Federation

Level = Literal["limma", "mean", "weighted"]


@dataclass(frozen=True)
class Correction:
    """A fitted correction. `counts`, `fates` and `level` are the same at every site."""

    uncorrected: Matrix
    layout: Layout
    batches: list[Batch]
    batch_levels: list[Vector]
    counts: Counts
    effects: Effects | None  # None without covariates
    fates: Integers
    level: Vector  # NaN where withheld

    @property
    def corrected(self) -> Mask:
        """Which features are not withheld."""
        return corrected(self.fates)

    @property
    def withheld(self) -> tuple[str, ...]:
        """A sentence for each reason why features are withheld."""
        return withheld_sentences(self.fates)

    @property
    def cautions(self) -> tuple[str, ...]:
        """What a reader must know about the design."""
        return self.effects.cautions if self.effects else ()

    @cached_property
    def shifts(self) -> list[Vector]:
        """What is subtracted from each of this site's batches."""
        return [level - self.level for level in self.batch_levels]

    @cached_property
    def values(self) -> Matrix:
        """The corrected values, with NaN throughout for withheld features."""
        return self.apply(self.uncorrected, slice(None))

    def apply(
        self, values: Matrix, features: Integers | slice, *, in_place: bool = False
    ) -> Matrix:
        """Correct this site's samples, given their values of some features."""
        result = values if in_place else np.empty_like(values)
        for batch, shifts in zip(self.batches, self.shifts, strict=True):
            rows, shift = as_slice(batch.rows), shifts[features]
            if isinstance(rows, slice):
                np.subtract(values[rows], shift, out=result[rows])
            else:
                for piece in pieces(len(shift), len(rows)):
                    result[rows, piece] = values[rows, piece] - shift[piece]
        if self.effects and (removed := ~self.effects.kept).any():
            geometry, effects = self.effects.geometry, self.effects.effects[removed][:, features]
            x = ((self.layout.matrix - geometry.mean) / geometry.unit)[:, removed]
            for piece in pieces(result.shape[1], len(result)):
                result[:, piece] -= x @ effects[:, piece]
        return result


def remove_batch_effects(
    values: Matrix,
    sheet: Sheet,
    federation: Federation,
    *,
    batch: str | None = None,
    keep: Sequence[str] = (),
    remove: Sequence[str] = (),
    weighted: bool = False,
) -> Correction:
    """Bring every batch to the mean level, as part of another analysis.

    `values` are samples by features, with the same features at every site and NaN for gaps. The
    keywords name columns of `sheet`. The step must declare `BATCH_OPENINGS`. Two differently
    weighted means would give away the sites' own, so a step that opens means of the uncorrected
    values must ask for the level to be `weighted` by samples too.
    """
    design = read_design(sheet, batch=batch, keep=keep, remove=remove)
    levels, order = federation.catalogue(**design_catalogues(design, federation))
    layout = agree_layout(design, levels, order, federation.name)
    values = np.asarray(values, np.float64)
    return fit_correction(values, layout, federation, "weighted" if weighted else "mean")


def fit_correction(
    values: Matrix, layout: Layout, federation: Federation, kind: Level
) -> Correction:
    """Estimate the batches' levels and the common level, in at most six exchanges."""
    if kind != "weighted" and federation.rules.max_leverage < 1:
        _refuse_lone_samples(layout.design)
    batches = summarise_batches(values, layout)
    counts = count_values(batches, layout, federation, as_limma=kind == "limma")
    effects = fit_effects(batches, layout, counts, federation) if layout.columns else None
    fates = effects.fates if effects else counts.fates
    levels = effects.batch_levels() if effects else [batch.means for batch in batches]
    if kind == "weighted":
        shares = [batch.counts[:-1] / np.maximum(counts.support.samples, 1) for batch in batches]
    else:
        shares = [batch.has / np.maximum(counts.batches, 1) for batch in batches]
    level = common_level(
        batches,
        levels,
        shares,
        layout,
        federation,
        fates=fates,
        support=counts.support,
        last_site=counts.last_site,
    )
    return Correction(values, layout, batches, levels, counts, effects, fates, level)


def _refuse_lone_samples(design: Design) -> None:
    """In a mean of batches, a sample that is a batch of its own weighs as much as a whole batch."""
    lone = {
        name: design.sheet.ids[rows[0]] for name, rows in design.batches.items() if len(rows) == 1
    }
    if not lone:
        return
    if design.batch_column is None:
        what, remedy = "the site has a single sample", "Add samples, or leave out the site."
    else:
        what = f"in column '{design.batch_column}', batch {listing(lone)} has a single sample"
        remedy = "Merge it with another batch, or leave out the sample."
    raise InputError(
        f"{design.sheet.source}: {what} ({listing(lone.values())}). Correction "
        f"would wipe out its values, and the common level would show them. {remedy}"
    )
