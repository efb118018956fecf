"""Words for what is wrong with a design as a whole."""

import numpy as np

from unpooled.analyses.correct.geometry import Geometry, leverages
from unpooled.analyses.correct.layout import Layout
from unpooled.arrays import Vector
from unpooled.errors import SharedInputError, listing


def dominant_sample(geometry: Geometry, layout: Layout, limit: float) -> str:
    """Names this site's sample with the highest leverage, so it stays at the site."""
    by_batch = [leverages(geometry, spread, np.array([-1]))[0] for spread in geometry.spreads]
    terms = np.hstack(by_batch)
    worst = terms.sum(axis=0).argmax()
    row = np.concatenate([spread.batch.rows for spread in geometry.spreads])[worst]
    covariate, sheet = layout.columns[terms[:, worst].argmax()].covariate, layout.design.sheet
    return (
        f"{sheet.source}: sample '{sheet.ids[row]}', with '{covariate.entries[row]}' in column "
        f"'{covariate.name}', would decide that column's effect almost alone (leverage "
        f"{terms[:, worst].sum():.2f}, limit {limit:g}), which would open its values. Check that "
        "entry, or leave out the sample or the column."
    )


def confounding(layout: Layout, terms: Vector, site: str) -> str:
    """Blames the column with the largest term in the uncertainty of a batch's level."""
    column = layout.columns[terms.argmax()]
    name, flag = column.covariate.name, "--keep" if column.covariate.kept else "--remove"
    what = f"column '{name}'" if column.level is None else f"level '{column.level}' of '{name}'"
    spelling = "" if column.level is None else "Check that all sites spell its levels alike. "
    return (
        f"At {site}, the effect of {what} cannot be told from that of the batches: within batches "
        f"it is constant, or nearly so, or follows another covariate. {spelling}Add samples that "
        f"vary it within a batch, or take '{name}' out of {flag}, which lets its differences "
        "between batches go with the batch effects."
    )


def exposed_covariates(layout: Layout) -> tuple[str, ...]:
    """Two patterns that differ by one sample differ by that sample's centred covariates."""
    numeric = [column.covariate.name for column in layout.columns if not column.binary]
    caution = (
        f"Some features have gaps, so members could work out how far unnamed samples lie from "
        f"their batch's mean in {listing(numeric)}. To show no more than a group, give such a "
        "column as bands, such as decades of age."
    )
    return (caution,) if numeric else ()


def idle_covariates(geometry: Geometry, layout: Layout) -> tuple[str, ...]:
    """Cautions about covariates that add nothing. One that cannot be removed is refused."""
    cautions = []
    for covariate in layout.design.covariates:
        own = [j for j, column in enumerate(layout.columns) if column.covariate is covariate]
        if geometry.pivots[own, -1].any():
            continue
        if covariate.kept:
            cautions.append(
                f"Keeping '{covariate.name}' changed nothing: it has one value, or follows from "
                "the columns kept before it."
            )
        elif geometry.products[own, own, -1].any():
            raise SharedInputError(
                f"Column '{covariate.name}' follows from the other covariates, so its effect "
                "cannot be told from theirs. Take it out of --remove."
            )
        else:
            cautions.append(
                f"'{covariate.name}' is constant within every batch, so its effect was removed as "
                "part of the batch effects."
            )
    return tuple(cautions)
