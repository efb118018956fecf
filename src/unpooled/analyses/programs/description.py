"""What follows from the shared loadings and variances, with no further exchange."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from unpooled.analyses.programs.enrichment import GeneSets, enrich
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.signature import Signs, signature
from unpooled.analyses.programs.tucker import tucker_form
from unpooled.analyses.programs.variance import (
    explained_by_cell_type,
    suggested_rank,
    weight_by_cell_type,
)
from unpooled.arrays import Matrix, Vector


@dataclass(frozen=True)
class Description:
    """Plain values, so that one site can compute them for all."""

    explained: Vector  # each program's share of all variance
    explained_by_cell_type: Matrix  # cell types x programs
    weight_by_cell_type: Matrix
    suggested_rank: int
    signs: Signs  # the signature
    tucker: dict[str, Any] | None
    enrichment: dict[str, Any] | None


def describe(fit: Fit, gene_sets: GeneSets | None) -> Description:
    """Explained variance, the signature, the Tucker form and enriched gene sets."""
    model, donors = fit.model, int(fit.cohort.donors.samples)
    tucker = None
    if fit.gene_factors is not None:
        weighted = fit.axes * fit.decomposition.singular_values
        tucker = vars(tucker_form(model.loadings, weighted, model.panels, fit.gene_factors))
    return Description(
        fit.score_squares / np.sum(fit.column_squares),
        explained_by_cell_type(fit),
        weight_by_cell_type(fit),
        suggested_rank(fit),
        signature(model.loadings, fit.score_covariance, fit.column_squares / (donors - 1), donors),
        tucker,
        None if gene_sets is None else enrich(model, gene_sets),
    )
