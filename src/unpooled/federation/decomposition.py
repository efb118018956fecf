"""The truncated SVD of a matrix that sites hold in parts, under the rules on rank and leverage."""

import hashlib
from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Mask, Matrix, Vector
from unpooled.errors import DisclosureError, ProtocolError, SharedInputError
from unpooled.federation.federation import Federation
from unpooled.federation.openings import Kind, Opening, Openings
from unpooled.federation.rules import DONORS_PER_PROGRAM, OUTSIDERS_PER_PROGRAM, Support
from unpooled.federation.solver_openings import SOLVER_OPENINGS
from unpooled.progress import advance
from unpooled.stats.eigen import leading_left_vectors

DEFAULT_RANK = 10
MAX_DONORS = 10_000
_MAX_PASSES = 60
# Shrinking starts gently: a donor pushed far down only hands its place to the next one.
_FIRST_FACTOR, _LEAST_FACTOR = 0.95, 0.5
_PROBES = 16

OPENINGS: Openings = {
    **SOLVER_OPENINGS,
    "solver_donors": Opening(Kind.COUNTS, "How many donors this site has."),
    "total_squares": Opening(Kind.MEASUREMENTS, "The sum of all squared values: one number."),
    "dominant_donors": Opening(
        Kind.COUNTS, "How many donors have more than each of several weights in the programs."
    ),
    "loadings": Opening(
        Kind.MEASUREMENTS,
        "The weight of each gene in each cell type in each program, and each program's strength.",
    ),
    "strengths": Opening(Kind.MEASUREMENTS, "Each program's sum of squares."),
    "residual": Opening(
        Kind.MEASUREMENTS,
        "The solver's rounding error: its size, or a few random projections of it.",
    ),
    "solver_verdict": Opening(
        Kind.AGREED, "How many programs hold any variance, and whether the solver was accurate."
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
    cautions: tuple[str, ...]


def _allowed_rank(donors: int, asked: int | None) -> int:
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
    Columns are centred over all donors. With `local_rank`, each site first cuts its block to it.
    """
    federation.require(donors, "programs")
    federation.require(columns, "some of the genes")
    rank, cautions = choose_rank(len(matrix), int(donors.samples), rank, federation)
    _check_size(int(donors.samples), rank, local_rank, federation)
    (total,) = federation.sum(total_squares=donors.backs(np.vdot(matrix, matrix)))
    if total == 0:
        raise SharedInputError("The donors do not differ in any gene, so there are no programs.")
    # The scale stays as it is when rows shrink: a second total would open those rows' norms.
    scale = float(np.sqrt(total)) / 0.99

    solved = _solve_within_leverage(matrix, scale, rank, local_rank, federation)
    loadings, values = _open_loadings(solved, donors, columns, federation)
    values *= scale
    if federation.vertical:
        # A row of U s is the donor's score times its weight, less a shift that centring took
        # away. The scores' sum is zero, which gives that shift back.
        inverse = 1 / solved.weights
        shifted = solved.vectors * values
        scores = (shifted - inverse @ shifted / inverse.sum()) * inverse[:, None]
    else:
        scores = matrix @ loadings
    return Decomposition(
        loadings, values, scores, solved.weights, float(total), solved.passes, cautions
    )


def donor_vectors(
    matrix: Matrix,
    total_squares: float,
    federation: Federation,
    rank: int,
    local_rank: int | None = None,
) -> Matrix:
    """This site's donors' rows of the leading left singular vectors, in the horizontal layout.

    No loadings are opened, so no donor needs shrinking. `total_squares` bounds those of all sites.
    """
    block, basis = _cut(matrix * (0.99 / np.sqrt(total_squares)), local_rank, vertical=False)
    vectors = np.asarray(federation.eigenvectors(block, rank), np.float64)
    return vectors if basis is None else basis @ vectors


def choose_rank(
    own: int, donors: int, asked: int | None, federation: Federation
) -> tuple[int, tuple[str, ...]]:
    """The rank, and a caution if the sites' sizes lowered the default."""
    rank = _allowed_rank(donors, asked)
    if asked is None:
        # Leverages add up to the rank, so a stricter limit leaves room for fewer programs.
        room = int(donors * 2 * federation.rules.max_leverage / DONORS_PER_PROGRAM)
        rank = max(1, min(rank, room))
    if federation.pooled or federation.vertical:
        return rank, ()
    # A site can subtract its own part from the loadings, so its donors hide nobody from it.
    (sizes,) = federation.publish(solver_donors=own)
    largest = max(sizes, key=lambda site: int(sizes[site]))
    outside = donors - int(sizes[largest])
    most = outside // OUTSIDERS_PER_PROGRAM
    if rank <= most:
        return rank, ()
    reason = (
        f"only {outside} donors are outside {largest}, and the disclosure rules ask for "
        f"{OUTSIDERS_PER_PROGRAM} of them for each program, so that it cannot single them out"
    )
    if asked or not most:
        remedy = f"Ask for at most {most}, or add" if most else "Add"
        raise DisclosureError(f"Rank {rank} is too high: {reason}. {remedy} donors at other sites.")
    return most, (f"The rank is {most} rather than {rank}: {reason}.",)


@dataclass(frozen=True)
class _Solved:
    """The last pass: the block that was solved with, and its rows of the eigenvectors."""

    block: Matrix
    vectors: Matrix
    weights: Vector
    passes: int
    recentred: bool  # inside the solver, so that `block` does not show it


def _solve_within_leverage(
    matrix: Matrix, scale: float, rank: int, local_rank: int | None, federation: Federation
) -> _Solved:
    """Shrink the donors over the limit and solve again. Each pass in a row squares the factor."""
    weights = np.ones(len(matrix))
    factors = np.full(len(matrix), _FIRST_FACTOR)
    for passes in range(1, _MAX_PASSES + 1):
        advance("Solving for programs", passes - 1)
        block = matrix * (weights / scale)[:, None]
        # Centring left a share of an outlier in every other row. Centring again takes it out.
        if passes > 1 and federation.vertical:
            block -= block.mean(axis=0)
        block, basis = _cut(block, local_rank, federation.vertical)
        recentre = passes > 1 and not federation.vertical and basis is None
        answer = federation.eigenvectors(block, rank, recentre=recentre)
        if (dominant := _rows_to_shrink(answer, basis, federation)) is None:
            advance("Solving for programs", passes, passes)
            return _Solved(block, np.asarray(answer, np.float64), weights, passes, recentre)
        weights[dominant] *= factors[dominant]
        factors = np.where(dominant, np.maximum(factors**2, _LEAST_FACTOR), _FIRST_FACTOR)
    raise DisclosureError(
        f"Some donors still dominate the programs after {_MAX_PASSES} rounds of shrinking. "
        "Ask for a lower rank, or look for a donor with extreme values."
    )


def _rows_to_shrink(
    answer: Matrix | Mask, basis: Matrix | None, federation: Federation
) -> Mask | None:
    """This site's rows to shrink, or None if no site has any."""
    if answer.dtype == bool:
        return np.asarray(answer, bool)
    if federation.rules.max_leverage >= 1 or (federation.vertical and not federation.pooled):
        return None  # there, the solver returns vectors only once they are within the limit
    leverage = np.square(answer if basis is None else basis @ answer).sum(axis=1)
    above = leverage > federation.rules.leverage_rungs()[:, None]
    if not federation.sum(dominant_donors=above[0].sum())[0]:
        return None
    (donors_above,) = federation.sum(dominant_donors=above.sum(axis=1))
    return np.asarray(above[federation.rules.rung_to_shrink(donors_above)])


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


def _open_loadings(
    solved: _Solved, donors: Support, columns: Support, federation: Federation
) -> tuple[Matrix, Vector]:
    """V = X'U / s and the singular values s, once |GU - U s^2| shows that U is right."""
    block, vectors = solved.block, solved.vectors
    projected = block.T @ vectors
    if federation.vertical:
        (squares,) = federation.sum(strengths=donors.backs(np.square(projected).sum(axis=0)))
        # The residual is a sum over sites. A few fixed random probes give its norm without it.
        bits = np.frombuffer(hashlib.shake_128().digest(_PROBES * len(vectors)), np.uint8) & 1
        probes = bits.reshape(_PROBES, -1) * 2.0 - 1
        part = block @ projected - vectors * squares / len(federation.sites)
        (probed,) = federation.sum(residual=donors.backs(probes @ part))
        residual = np.square(probed).mean(axis=0)
    else:
        (projected,) = federation.sum(loadings=columns.backs(projected))
        squares = np.square(projected).sum(axis=0)
        part = block @ projected - vectors * squares
        if solved.recentred:
            # All rows are off by the same vector. Opening it would show the shrunk donors' scores.
            part -= part.sum(axis=0) / max(1, len(part))
        (residual,) = federation.sum(residual=donors.backs(np.square(part).sum(axis=0)))

    tolerance = 10 * np.sqrt(donors.samples) * 2.0**-31
    found, accurate = federation.agree(
        "solver_verdict",
        lambda: [int(np.sum(squares > tolerance)), bool(np.sqrt(residual.max()) <= tolerance)],
    )
    if not accurate:
        raise ProtocolError("The sealed solver's result failed its accuracy check.")
    if found < len(squares):
        raise SharedInputError(
            f"The data hold only {found} programs, or one donor's values dwarf all others. "
            "Ask for at most that rank, or look for extreme values."
        )
    values = np.sqrt(squares)
    return projected / values, values
