"""Every attack on every release of one split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from unpooled.analyses.audit import attacks
from unpooled.analyses.audit.evidence import Guesses
from unpooled.analyses.audit.exposure import Exposure
from unpooled.analyses.audit.population import Population, Split
from unpooled.analyses.audit.profiles import Profiles
from unpooled.analyses.audit.reference import Knowledge
from unpooled.analyses.programs.fit import Fit
from unpooled.analyses.programs.signature import Signs, signature, strongest_signs
from unpooled.arrays import Array, Integers, Matrix, Vector
from unpooled.federation.rules import MIN_SITES
from unpooled.stats.eigen import leading_left_vectors

Scores = dict[str, Vector]  # by attack


@dataclass(frozen=True)
class Listing:
    """How a list of genes with signs fared."""

    guesses: dict[str, Guesses]
    sizes: Integers  # by program
    correlations: Vector  # of each program's scores with the full program's, on new donors
    correlation: float  # their mean, weighted by the programs' variance in those donors


@dataclass(frozen=True)
class Outcome:
    """`guesses` are by release and attack, and `curve` by the length of each program's list."""

    guesses: dict[str, dict[str, Guesses]]
    signature: Listing
    curve: dict[int, Listing]


def attack_split(
    exposure: Exposure,
    population: Population,
    profiles: Profiles,
    split: Split,
    lengths: Sequence[int] = (),
) -> Outcome:
    """Attack what was opened, what was kept closed, and lists of the strongest genes."""
    fit = exposure.fit
    matrix = fit.model.transform(population.blocks)
    knowledge = Knowledge.of(matrix.astype(np.float32), split.targets, split.reference)
    axes = fit.axes * fit.decomposition.singular_values
    scores = {
        **dict(_on_means(exposure, profiles, split)),
        "loadings": _on_directions(matrix[split.targets], knowledge, axes),
        **_on_closed(matrix, knowledge, fit, population.strata, split),
    }
    guesses = {release: _guesses(split, each) for release, each in scores.items()}
    guesses["independent_cohort"] = _control(matrix, axes, split)

    public = Knowledge.of(profiles.weighted.values, split.targets, split.reference)
    new_donors = matrix[np.concatenate([split.outsiders, split.reference])]

    def listing(signs: Signs) -> Listing:
        scores = _on_signs(signs, fit, profiles, public, len(split.members))
        usefulness = _usefulness(new_donors @ signs, new_donors @ fit.model.loadings)
        return Listing(_guesses(split, scores), np.count_nonzero(signs, axis=0), *usefulness)

    donors, loadings = int(fit.cohort.donors.samples), fit.model.loadings
    variances = fit.column_squares / (donors - 1)
    published = listing(signature(loadings, fit.score_covariance, variances, donors))
    curve = {length: listing(strongest_signs(loadings, length)) for length in lengths}
    return Outcome(guesses | {"signature": published.guesses}, published, curve)


def _guesses(split: Split, scores: Scores) -> dict[str, Guesses]:
    return {name: Guesses(split.members, split.outsiders, each) for name, each in scores.items()}


def _on_means(exposure: Exposure, profiles: Profiles, split: Split) -> Iterator[tuple[str, Scores]]:
    for name, parts in profiles.parts.items():
        knowledge = Knowledge.of(parts.values, split.targets, split.reference)
        mean = parts.express(exposure.means[name])
        yield (
            name,
            {
                "projection": attacks.projection_on_mean(knowledge, mean),
                "calibrated": attacks.calibrated_on_mean(knowledge, mean),
            },
        )


def _on_directions(targets: Matrix, knowledge: Knowledge, directions: Matrix) -> Scores:
    return {
        "projection": attacks.projection(targets, directions),
        "calibrated": attacks.calibrated_on_directions(knowledge, directions.astype(np.float32)),
    }


def _on_closed(
    matrix: Matrix, knowledge: Knowledge, fit: Fit, strata: Integers, split: Split
) -> dict[str, Scores]:
    """What other ways to federate open, in which each site sends its block cut to the rank."""
    targets, rank = matrix[split.targets], fit.axes.shape[1]
    homes = strata[split.members]
    if len(np.unique(homes)) == 1:
        homes = np.arange(len(homes)) % MIN_SITES
    subspaces = [_principal(matrix[split.members[homes == home]], rank) for home in set(homes)]
    by_site = [_on_directions(targets, knowledge, subspace) for subspace in subspaces]
    stack = np.hstack(subspaces).T
    squares = np.square(targets).sum(axis=1, keepdims=True)
    scores = targets @ fit.model.loadings
    inside = slice(len(split.members))
    return {
        "site_subspaces": {name: np.max([s[name] for s in by_site], axis=0) for name in by_site[0]},
        "summed_subspaces": _on_directions(targets, knowledge, _principal(stack, len(stack))),
        "merged_subspace": _on_directions(targets, knowledge, _principal(stack, rank)),
        "donor_gram": {"matching": attacks.matching(squares, squares[inside])},
        "scores": {"matching": attacks.matching(scores, scores[inside])},
    }


def _principal(rows: Matrix, rank: int) -> Matrix:
    """The leading right singular vectors that hold any variance, times their singular values."""
    directions = rows.T @ leading_left_vectors(rows, rank)
    lengths = np.linalg.norm(directions, axis=0)
    return directions[:, lengths > 1e-6 * lengths[0]]


def _control(matrix: Matrix, axes: Matrix, split: Split) -> dict[str, Guesses]:
    """Half of the reference stands in for the members. The loadings owe nothing to them."""
    sham = Split(split.reference[::2], split.outsiders, split.reference[1::2])
    knowledge = Knowledge.of(matrix.astype(np.float32), sham.targets, sham.reference)
    return _guesses(sham, _on_directions(matrix[sham.targets], knowledge, axes))


def _on_signs(
    signs: Signs, fit: Fit, profiles: Profiles, public: Knowledge, members: int
) -> Scores:
    """A reader of the signature has neither the members' means nor their scales."""
    grid, listed = profiles.grid, signs[:, signs.any(axis=0)]
    if not listed.size:
        return dict.fromkeys(
            ["projection", "calibrated", "borderline"], np.zeros(len(public.targets))
        )
    by_place: Array = np.zeros((len(grid.cell_types) * grid.genes, listed.shape[1]), np.float32)
    by_place[grid.places(fit.model.panels)] = listed
    directions = by_place[profiles.weighted.places]
    strengths = np.linalg.norm(public.reference @ directions, axis=0) / np.abs(listed).sum(axis=0)
    return {
        **_on_directions(public.targets, public, directions * strengths),
        "borderline": attacks.borderline_genes(public, directions, members, signs.shape[1]),
    }


def _usefulness(short: Matrix, full: Matrix) -> tuple[Vector, float]:
    """A program with no list counts with a correlation of 0."""
    short, full = short - short.mean(axis=0), full - full.mean(axis=0)
    variances = np.square(full).sum(axis=0)
    spreads = np.sqrt(np.square(short).sum(axis=0) * variances)
    correlations = np.sum(short * full, axis=0) / np.where(spreads > 0, spreads, 1)
    return correlations, float(correlations @ variances / variances.sum())
