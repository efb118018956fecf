"""The truncated SVD of a matrix that sites hold in parts, under the rules on rank and leverage."""

from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Matrix, Vector
from unpooled.errors import DisclosureError, ProtocolError, SharedInputError
from unpooled.federation.federation import Federation
from unpooled.federation.openings import Kind, Opening, Openings
from unpooled.federation.rules import DONORS_PER_PROGRAM, Support
from unpooled.progress import advance
from unpooled.stats.eigen import leading_left_vectors

DEFAULT_RANK = 10
MAX_DONORS = 10_000
_MAX_PASSES = 40
_PROBES = 16

OPENINGS: Openings = {
    "total_squares": Opening(Kind.MEASUREMENTS, "The sum of all squared values: one number."),
    "dominant_donors": Opening(
        Kind.COUNTS, "How many donors weigh so much in the programs that they must be shrunk."
    ),
    "loadings": Opening(
        Kind.MEASUREMENTS,
        "The weight of each gene in each cell type in each program, and each program's strength.",
    ),
    "strengths": Opening(Kind.MEASUREMENTS, "Each program's sum of squares."),
    "residual": Opening(Kind.MEASUREMENTS, "The size of the solver's rounding error."),
    "solver_verdict": Opening(
        Kind.AGREED, "How many programs hold any variance, and whether the solver was accurate."
    ),
    "solver_size": Opening(Kind.COUNTS, "The size of this site's matrix, such as its donor count."),
    "solver_plan": Opening(Kind.COUNTS, "The sizes of all sites' matrices."),
    "pad_seeds": Opening(Kind.PROTOCOL, "Random seeds with which a site hides its own rows."),
    "dealt_seeds": Opening(Kind.PROTOCOL, "Random seeds for one half of each pad and share."),
    "pad_product": Opening(Kind.PROTOCOL, "A share of a product of random numbers."),
    "rounding": Opening(Kind.PROTOCOL, "Shares of random numbers, used to round hidden values."),
    "padded_rows": Opening(
        Kind.PROTOCOL,
        "This site's donors' values under a one-time pad. A recipient could read them only "
        "together with the other recipient or with the member that dealt the pad.",
    ),
    "gram_share": Opening(
        Kind.PROTOCOL,
        "One of two random shares of the similarities between donors in this site's cell types. "
        "The two recipients could read them only together.",
    ),
    "rotation": Opening(Kind.PROTOCOL, "A random rotation and a random seed."),
    "blinded_product": Opening(Kind.PROTOCOL, "A share of an interim result under a random mask."),
    "rotated_gram": Opening(
        Kind.PROTOCOL,
        "A share of the donors' similarities after a secret rotation. Its recipient learns all "
        "eigenvalues of every pass, but not which donor is which.",
    ),
    "rotated_vectors": Opening(Kind.PROTOCOL, "A share of the eigenvectors, still rotated."),
    "own_vectors": Opening(
        Kind.PROTOCOL, "A share from which the recipient learns the scores of the donors it holds."
    ),
}


@dataclass(frozen=True)
class Decomposition:
    """X is about scores @ loadings.T. Signs are arbitrary, but the same at every site."""

    loadings: Matrix  # orthonormal columns; in the vertical layout, this site's rows of them
    singular_values: Vector  # of X with its dominant rows shrunk
    scores: Matrix  # this site's donors; they stay at the site
    weights: Vector  # what each of those donors' rows was shrunk by
    total_squares: float  # of X itself
    passes: int


def allowed_rank(donors: int, asked: int | None) -> int:
    """The rank to use: the one asked for if the rules allow it, or else the default."""
    most = donors // DONORS_PER_PROGRAM
    if most < (asked or 1):
        remedy = f"Ask for at most {most}, or add donors." if most else "Add donors."
        raise DisclosureError(
            f"{donors} donors are too few for rank {asked or 1}: the disclosure rules ask for "
            f"{DONORS_PER_PROGRAM} donors for each program. {remedy}"
        )
    return asked or min(most, DEFAULT_RANK)


def decompose(
    matrix: Matrix,
    donors: Support,
    columns: Support,
    federation: Federation,
    rank: int | None = None,
    local_rank: int | None = None,
) -> Decomposition:
    """Decompose the donors x columns matrix, of which this site holds some rows or some columns.

    `donors` counts the rows over all sites and `columns` the non-zero donors behind each column.
    With `local_rank`, each site first cuts its block to that rank.
    """
    federation.require(donors, "programs")
    federation.require(columns, "some of the genes")
    rank = allowed_rank(int(donors.samples), rank)
    _check_size(int(donors.samples), rank, local_rank, federation)
    (total,) = federation.sum(total_squares=donors.backs(np.vdot(matrix, matrix)))
    if total == 0:
        raise SharedInputError("The donors do not differ in any gene, so there are no programs.")
    # The scale stays as it is when rows shrink: a second total would open those rows' norms.
    scale = float(np.sqrt(total)) / 0.99

    weights = np.ones(len(matrix))
    for passes in range(1, _MAX_PASSES + 1):
        advance("Solving for programs", passes - 1)
        block, basis = _cut(matrix * (weights / scale)[:, None], local_rank, federation.vertical)
        vectors = federation.eigenvectors(block, rank)
        donor_vectors = vectors if basis is None else basis @ vectors
        factors = _shrinkage(donor_vectors, federation.rules.max_leverage)
        if not federation.sum(dominant_donors=np.count_nonzero(factors < 1))[0]:
            break
        weights *= factors
    else:
        raise DisclosureError(
            f"Some donors still dominate the programs after {_MAX_PASSES} rounds of shrinking. "
            "Ask for a lower rank."
        )
    advance("Solving for programs", passes, passes)

    loadings, values = _open_loadings(block, vectors, donors, columns, federation)
    own_scores = donor_vectors * (values * scale) / weights[:, None]
    scores = own_scores if federation.vertical else matrix @ loadings
    return Decomposition(loadings, values * scale, scores, weights, float(total), passes)


def _check_size(donors: int, rank: int, local_rank: int | None, federation: Federation) -> None:
    if local_rank is not None and local_rank < rank:
        raise SharedInputError(f"The local rank ({local_rank}) must be at least the rank ({rank}).")
    if donors > MAX_DONORS and (local_rank is None or federation.vertical):
        raise SharedInputError(
            f"{donors:,} donors are more than the {MAX_DONORS:,} that the exact solver takes. "
            "In the horizontal layout, a local rank lifts this limit."
        )


def _cut(block: Matrix, local_rank: int | None, vertical: bool) -> tuple[Matrix, Matrix | None]:
    """The block to solve with and, if its rows are not donors, the basis that turns them back."""
    if local_rank is None:
        return block, None
    basis = leading_left_vectors(block, local_rank)
    return (basis @ (basis.T @ block), None) if vertical else (basis.T @ block, basis)


def _shrinkage(donor_vectors: Matrix, max_leverage: float) -> Vector:
    """The factor for each row: 1 within the limit, and between 0.5 and 0.85 above it."""
    leverage = np.minimum(np.square(donor_vectors).sum(axis=1), 1)
    factors = np.ones(len(leverage))
    over = leverage > max_leverage
    # Scaling a row by f scales the odds of its leverage by about f^2. Aim a little under the limit.
    target = 0.9 * max_leverage
    ideal = np.sqrt(target / (1 - target) * (1 - leverage[over]) / leverage[over])
    factors[over] = np.clip(ideal, 0.5, 0.85)
    return factors


def _open_loadings(
    block: Matrix, vectors: Matrix, donors: Support, columns: Support, federation: Federation
) -> tuple[Matrix, Vector]:
    """V = X'U / s and the singular values s, once |GU - U s^2| shows that U is right."""
    projected = block.T @ vectors
    if federation.vertical:
        (squares,) = federation.sum(strengths=donors.backs(np.square(projected).sum(axis=0)))
        # The residual is a sum over sites. A few fixed random probes give its norm without it.
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, len(vectors)))
        part = block @ projected - vectors * squares / len(federation.sites)
        (probed,) = federation.sum(residual=donors.backs(probes @ part))
        residual = np.square(probed).mean(axis=0)
    else:
        (projected,) = federation.sum(loadings=columns.backs(projected))
        squares = np.square(projected).sum(axis=0)
        part = block @ projected - vectors * squares
        (residual,) = federation.sum(residual=donors.backs(np.square(part).sum(axis=0)))

    tolerance = 10 * np.sqrt(donors.samples) * 2.0**-31
    found, accurate = federation.agree(
        "solver_verdict",
        lambda: [int(np.sum(squares > tolerance)), bool(np.sqrt(residual.max()) <= tolerance)],
    )
    if not accurate:
        raise ProtocolError("The sealed solver's result failed its accuracy check.")
    if found < len(squares):
        raise SharedInputError(f"The data hold only {found} programs. Ask for at most that rank.")
    values = np.sqrt(squares)
    return projected / values, values
