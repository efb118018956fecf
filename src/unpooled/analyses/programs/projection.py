"""Score donors who took no part in the fit."""

from dataclasses import dataclass

import numpy as np

from unpooled.analyses.programs.blocks import Blocks, places_of
from unpooled.analyses.programs.model import Model, library_sizes, log_levels
from unpooled.analyses.programs.signature import Signs
from unpooled.arrays import Mask, Matrix
from unpooled.data.names import feature_catalogue, match_features
from unpooled.data.table import fold
from unpooled.errors import InputError, listing, suggestion
from unpooled.stats.tmm import log_tmm_factors

MIN_COHORT = 5
_LEAST_GENES, _ENOUGH_GENES = 0.5, 0.95  # shares of the programs' weight


@dataclass(frozen=True)
class Signature:
    """The content of a signature.tsv: a row of `signs` for each pair of cell type and gene."""

    programs: list[str]
    cell_types: list[str]
    genes: list[str]
    signs: Signs


@dataclass(frozen=True)
class Projection:
    """Donors x programs. A donor with no data for a program has no score."""

    programs: list[str]
    scores: Matrix
    coverage: Matrix  # the share of each program's weight that the donor has data for
    notes: tuple[str, ...]


def project(blocks: Blocks, model: Model, signs: Signs | None = None) -> Projection:
    """Scores on the model's own scale, each of which depends on its donor alone."""
    found = model.locate(blocks)[np.concatenate([panel.genes for panel in model.panels])] >= 0
    programs, weights = model.programs, model.loadings
    if signs is not None:
        listed = np.flatnonzero(signs.any(axis=0))
        programs, weights = [programs[k] for k in listed], _averaging(signs[:, listed])
    return _scored(blocks, model.transform(blocks), weights, programs, model.columns[0], found)


def project_signature(blocks: Blocks, signature: Signature, normalize: str) -> Projection:
    """The mean of sign times z-score over each program's genes, standardised in this cohort."""
    names = sorted(set(signature.genes))
    catalogues = {"the signature": names, "this site": feature_catalogue(blocks.table)}
    features = places_of(*match_features(catalogues).ids.values())[
        places_of(signature.genes, names)
    ]
    cell_types = np.array(signature.cell_types)
    matrix = np.zeros((len(blocks.donors.ids), len(features)))
    for cell_type in dict.fromkeys(signature.cell_types):
        holders = blocks.holders(cell_type)
        if not len(holders):
            continue
        if len(holders) < MIN_COHORT:
            raise InputError(
                f"A signature scores donors relative to each other, and needs {MIN_COHORT} with "
                f"each cell type that it uses; '{cell_type}' has {len(holders)}. Leave out that "
                "cell type or, to score single patients, give the study's model.json."
            )
        columns = np.flatnonzero((cell_types == cell_type) & (features >= 0))
        levels = _levels(blocks, cell_type, normalize)[:, features[columns]]
        spread = np.where(np.ptp(levels, axis=0) > 0, levels.std(axis=0, ddof=1), np.inf)
        matrix[np.ix_(holders, columns)] = (levels - levels.mean(axis=0)) / spread
    weights = _averaging(signature.signs)
    return _scored(blocks, matrix, weights, signature.programs, signature.cell_types, features >= 0)


def _averaging(signs: Signs) -> Matrix:
    weights: Matrix = signs / np.count_nonzero(signs, axis=0)
    return weights


def _levels(blocks: Blocks, cell_type: str, normalize: str) -> Matrix:
    values = blocks.values(cell_type, np.arange(len(blocks.table.features)))
    if normalize == "none":
        return values
    libraries = library_sizes(values)
    if normalize == "tmm":
        reference = (1 / libraries) @ values / len(values)
        seen = reference > 0
        factors = log_tmm_factors(values[:, seen], libraries, reference[seen], libraries.mean())
        libraries *= np.exp(factors - factors.mean())
    return log_levels(values, libraries)


def _scored(
    blocks: Blocks,
    matrix: Matrix,
    weights: Matrix,
    programs: list[str],
    column_cell_types: list[str],
    found: Mask,
) -> Projection:
    names, cell_type_of = np.unique(column_cell_types, return_inverse=True)
    cell_types: list[str] = names.tolist()
    present = blocks.presence(cell_types)
    shares = np.square(weights) / np.square(weights).sum(axis=0)
    by_cell_type = np.zeros((len(cell_types), len(programs)))
    np.add.at(by_cell_type, cell_type_of[found], shares[found])

    held = np.asarray(present.any(axis=0))
    notes = _check_cell_types(blocks, cell_types, held)
    notes += _check_genes(blocks, by_cell_type[held].sum() / shares[held[cell_type_of]].sum())
    coverage = np.minimum(present @ by_cell_type, 1)
    return Projection(programs, np.where(coverage > 0, matrix @ weights, np.nan), coverage, notes)


def _check_cell_types(blocks: Blocks, wanted: list[str], held: Mask) -> tuple[str, ...]:
    missing = [name for name, has in zip(wanted, held, strict=True) if not has]
    if not missing:
        return ()
    known = set(map(fold, wanted))
    spare = [name for name in blocks.cell_types if fold(name) not in known]
    problem = f"{blocks.table.source} has no usable cells of {listing(missing)}."
    if spare:
        problem += (
            f" {suggestion(missing[0], spare)} Cell types can be renamed under [cell_types] in "
            "site.toml."
        )
    if not held.any():
        raise InputError(f"{problem} The programs use no others.")
    return (f"{problem} What is missing counts as average: see coverage.tsv.",)


def _check_genes(blocks: Blocks, share: float) -> tuple[str, ...]:
    problem = f"The genes of {blocks.table.source} carry {share:.0%} of the programs' weight"
    if not share >= _LEAST_GENES:
        raise InputError(f"{problem}, which is too little. Give counts of all genes, unfiltered.")
    return () if share >= _ENOUGH_GENES else (f"{problem}. The others count as average.",)
