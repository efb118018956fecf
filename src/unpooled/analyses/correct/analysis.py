"""The `correct` analysis: from a site's table to its corrected table."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.correct.batches import take_features
from unpooled.analyses.correct.design import Design
from unpooled.analyses.correct.fates import tally
from unpooled.analyses.correct.layout import agree_layout, design_catalogues
from unpooled.analyses.correct.model import Correction, fit_correction
from unpooled.analyses.correct.output import correction_output
from unpooled.analyses.correct.variance import variance_shares
from unpooled.arrays import Integers, Matrix
from unpooled.data.artifacts import Output
from unpooled.data.names import Catalogues, feature_catalogue, match_features
from unpooled.data.table import Table
from unpooled.errors import DisclosureError, SharedInputError
from unpooled.federation import Federation
from unpooled.progress import advance
from unpooled.settings.correct import Correct

_TASK = "Correcting batch effects"


@dataclass(frozen=True)
class Samples:
    """A site's checked input. With `annotated`, it came as AnnData and goes back as one too."""

    table: Table
    design: Design
    annotated: bool


def correct(samples: Samples, settings: Correct, federation: Federation) -> Output:
    """Correct this site's values together with the other sites."""
    table, design = samples.table, samples.design
    advance(_TASK, 0, 3)
    catalogues, levels, order = federation.catalogue(
        features=feature_catalogue(table), **design_catalogues(design, federation)
    )
    layout = agree_layout(design, levels, order, federation.name)
    if layout.batches == 1 and not settings.remove:
        raise SharedInputError(
            "There is one site with one batch, so there is nothing to correct. Name the column "
            "that holds the batches with --batch, or give three or more sites."
        )
    match = match_features(catalogues)
    features, positions = _all_features(match.ids, federation.name)
    advance(_TASK, 1, 3)

    values = _spread_out(table.values, positions, len(features))
    correction = fit_correction(values, layout, federation, settings.level)
    _refuse_empty_result(correction)
    variance = variance_shares(correction, federation)
    advance(_TASK, 2, 3)

    output = correction_output(
        correction,
        variance,
        table,
        site=federation.name,
        features=features,
        positions=positions,
        cautions=match.notes,
        annotated=samples.annotated,
    )
    advance(_TASK, 3, 3)
    return output


def _all_features(ids: Catalogues, site: str) -> tuple[list[str], Integers]:
    """Every site's features in order of first mention, and the places of this site's."""
    own = list(ids[site])
    if all(names == own for names in ids.values()):
        return own, np.arange(len(own))
    features = list(dict.fromkeys(name for names in ids.values() for name in names))
    places = dict(zip(features, range(len(features)), strict=True))
    return features, np.array([places[name] for name in own])


def _spread_out(values: Matrix, positions: Integers, features: int) -> Matrix:
    """The values with a column for every site's features, which is NaN if this site lacks it."""
    if np.array_equal(positions, np.arange(features)):
        return values
    sources = np.full(features, -1)
    sources[positions] = np.arange(len(positions))
    spread = take_features(values, sources)
    spread[:, sources < 0] = np.nan
    return spread


def _refuse_empty_result(correction: Correction) -> None:
    if not correction.corrected.any():
        reasons = "; ".join(f"{n:,} {fate.reason}" for fate, n in tally(correction.fates).items())
        raise DisclosureError(
            f"No feature can be corrected ({reasons}). Check that the sites measured the same "
            "features, or use fewer covariates."
        )
    counts = correction.counts
    if correction.layout.batches == counts.everyone.samples:
        raise SharedInputError(
            "Every sample is a batch of its own, so correction would make all samples equal. Give "
            "--batch a column that puts samples into groups."
        )
