"""The sealed eigensolver: eigenvectors of G = XX' although nobody ever sees G.

Two sites are holders (A and B) and a third member is the dealer (C).

1. A and B come to hold additive shares of G. In the vertical layout each site splits its own
   X_s X_s'. In the horizontal layout C deals each site a pad R = R_A + R_B, of which A knows R_A
   and B knows R_B. Sites send D = X - R to A and B. Then G = DD' + DR' + RD' + RR' is linear in
   what each holder knows, apart from RR', which C shares out.
2. A and B rotate their shares by a Haar-random Q that C never sees.
3. C opens QGQ', which tells it G's eigenvalues and nothing else, and shares out its eigenvectors.
4. A and B rotate these back and send each site the shares of its own rows. In the vertical
   layout, where all rows are every site's own, they first test the rows' leverage.

Every seed is fresh for each solve. G's trace must be below 1. Symmetric matrices travel as their
lower triangles.
"""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from unpooled.arrays import Array, Mask, Matrix
from unpooled.errors import ProtocolError
from unpooled.federation.crypto.keystream import Keystream, fresh_seed
from unpooled.federation.crypto.leverage import VECTOR_BITS, deal_leverage_test, run_leverage_test
from unpooled.federation.crypto.ring import product
from unpooled.federation.crypto.shares import (
    DROPPED_BITS,
    Dealer,
    Holder,
    to_floats,
    to_words,
)
from unpooled.federation.ledger import Form
from unpooled.federation.link import Link
from unpooled.federation.roster import Roster
from unpooled.stats.eigen import leading_eigenvectors

# Fractional bits. G gets more than Q because its errors count against the trace, and Q's only
# against the eigenvalues in question. A product has at most 62.
_DATA_BITS = 31
_ROTATION_BITS = DROPPED_BITS
_GRAM_BITS = 2 * _DATA_BITS - DROPPED_BITS


@dataclass(frozen=True)
class _Plan:
    """The sizes of one solve. `rows` has each site's count of rows."""

    rows: list[int]
    columns: int
    rank: int
    vertical: bool

    @property
    def size(self) -> int:
        return self.rows[0] if self.vertical else sum(self.rows)

    @property
    def spans(self) -> list[slice]:
        """Each site's rows of the eigenvectors."""
        if self.vertical:
            return [slice(None)] * len(self.rows)
        return [slice(start, end) for start, end in pairwise(accumulate(self.rows, initial=0))]


def roles(roster: Roster) -> tuple[str, str, str]:
    """A, B and C. C sees every eigenvalue, so a member without data is preferred."""
    return roster.sites[0], roster.sites[1], (roster.assistants or roster.sites[-1:])[0]


def solve(link: Link, block: Matrix, rank: int, recentre: bool) -> Matrix | Mask:
    """This site's rows of the leading eigenvectors, given its block of X.

    With `recentre`, X's columns are centred first, without anyone learning their means. If the
    leverage test holds the rows back, the result is the mask of those to shrink.
    """
    first, second, dealer = roles(link.roster)
    size = [len(block), 0 if link.terms.vertical else block.shape[1], rank]
    link.send([dealer], {"solver_size": size}, learned_by=[first, second, dealer])
    link.send([dealer], {"solver_request": True})
    if link.name == dealer:
        deal(link, link.receive(first, "solver_size")[0], block)
    else:
        _contribute(link, block)
    dominant = _hold(link, recentre) if link.name in (first, second) else _dominant_rows(link)
    if dominant.any():
        return dominant
    shares = [link.receive(holder, "own_vectors")[0] for holder in (first, second)]
    return to_floats(shares[0] + shares[1], VECTOR_BITS)


def deal(link: Link, first_size: list[int], block: Matrix | None = None) -> None:
    """C's part of a solve, once the first site has asked for it. `block` is C's own data."""
    first, second, _ = roles(link.roster)
    sites = link.roster.sites
    plan = _agree_plan(link, first_size)
    pad_seeds = [] if plan.vertical else [(fresh_seed(), fresh_seed()) for _ in sites]
    for site, seeds in zip(sites, pad_seeds, strict=False):
        link.send([site], {"pad_seeds": list(seeds)}, Form.SHARE)
    if block is not None:
        _contribute(link, block)
    streams = []
    for side, holder in enumerate((first, second)):
        seed = fresh_seed()
        halves = [seeds[side] for seeds in pad_seeds]
        link.send([holder], {"solver_plan": plan, "dealt_seeds": [seed, *halves]})
        streams.append(Keystream(seed))
    dealer = Dealer(link, (first, second), *streams)

    triangle = plan.size * (plan.size + 1) // 2
    if not plan.vertical:
        pad = _pad([seeds[0] for seeds in pad_seeds], plan)
        pad += _pad([seeds[1] for seeds in pad_seeds], plan)
        dealer.share("pad_product", _pack(product(pad, pad, lower=True)))
        del pad
        dealer.deal_truncation(triangle)
    dealer.deal_truncation(plan.size**2)
    dealer.deal_truncation(triangle)

    rotated = to_floats(_unpack(dealer.open("rotated_gram"), plan.size), _GRAM_BITS)
    vectors = to_words(leading_eigenvectors(rotated, plan.rank).T, VECTOR_BITS)
    dealer.share("rotated_vectors", vectors)
    dealer.deal_truncation(vectors.size)
    if _tests_leverage(link):
        deal_leverage_test(dealer, (plan.size, plan.rank))


def _tests_leverage(link: Link) -> bool:
    return link.terms.vertical and link.channel.rules.max_leverage < 1


def _dominant_rows(link: Link) -> Mask:
    if not _tests_leverage(link):
        return np.zeros(0, bool)
    dominant: Mask = link.receive(link.roster.sites[0], "dominant_rows")[0]
    return dominant


def _agree_plan(link: Link, first_size: list[int]) -> _Plan:
    sizes = [first_size] + [link.receive(site, "solver_size")[0] for site in link.roster.sites[1:]]
    for site in link.roster.sites:
        link.receive(site, "solver_request")
    rows, columns, ranks = zip(*sizes, strict=True)
    shared = rows if link.terms.vertical else columns
    if len(set(shared)) > 1 or len(set(ranks)) > 1:
        raise ProtocolError("The sites' matrices do not fit together.")
    return _Plan(list(rows), columns[0], ranks[0], link.terms.vertical)


def _contribute(link: Link, block: Matrix) -> None:
    first, second, dealer = roles(link.roster)
    if link.terms.vertical:
        seed = fresh_seed()
        gram = to_words(_pack(block @ block.T), _GRAM_BITS)
        link.send([first], {"gram_share": seed}, Form.SHARE)
        link.send([second], {"gram_share": gram - Keystream(seed).words(gram.size)}, Form.SHARE)
    else:
        padded = to_words(block, _DATA_BITS)
        for seed in link.receive(dealer, "pad_seeds")[0]:
            padded -= Keystream(seed).words(block.shape)
        link.send([first, second], {"padded_rows": padded}, Form.SHARE)


def _hold(link: Link, recentre: bool) -> Mask:
    """A's or B's part of a solve. Returns the rows that the leverage test found, if it ran."""
    first, second, dealer = roles(link.roster)
    is_first = link.name == first
    name = "gram_share" if link.terms.vertical else "padded_rows"
    pieces = [link.receive(site, name)[0] for site in link.roster.sites]
    plan_fields, (dealt_seed, *pad_seeds) = link.receive(dealer, "solver_plan", "dealt_seeds")
    plan = _Plan(**plan_fields)
    if is_first:
        # B takes A's Q as it is: their LAPACK builds might round differently.
        rotation = _random_rotation(plan.size, recentre)
        link.send([first, second], {"rotation": [fresh_seed(), rotation]})
    joint_seed, rotation = link.receive(first, "rotation")[0]
    rotation = rotation.astype(np.int64).view(np.uint64)
    partner = second if is_first else first
    holder = Holder(link, is_first, partner, dealer, Keystream(dealt_seed), Keystream(joint_seed))

    if plan.vertical:
        gram = _vertical_gram(holder, pieces, plan)
    else:
        gram = _horizontal_gram(holder, pieces, _pad(pad_seeds, plan))
    half_turned = holder.truncate(product(rotation, _unpack(gram, plan.size)))
    rotated = holder.truncate(_pack(product(half_turned, rotation, lower=True)))
    link.send([dealer], {"rotated_gram": holder.remask(rotated)}, Form.SHARE, [dealer])

    rotated_vectors = holder.dealt_share("rotated_vectors", (plan.rank, plan.size))
    vectors = holder.truncate(product(rotation.T, rotated_vectors))
    if _tests_leverage(link):
        run_leverage_test(holder, vectors)
    if not (dominant := _dominant_rows(link)).any():
        for site, span in zip(link.roster.sites, plan.spans, strict=True):
            link.send([site], {"own_vectors": holder.remask(vectors[span])}, Form.SHARE, [site])
    return dominant


def _vertical_gram(holder: Holder, pieces: list[Any], plan: _Plan) -> Array:
    gram = np.zeros(plan.size * (plan.size + 1) // 2, np.uint64)
    for piece in pieces:
        gram += Keystream(piece).words(gram.size) if holder.is_first else piece
    return gram


def _horizontal_gram(holder: Holder, pieces: list[Array], pad: Array) -> Array:
    padded = np.concatenate(pieces)
    pieces.clear()
    gram = product(pad, padded, lower=True)
    if holder.is_first:
        pad += padded  # brings in DD' at no further cost
    share = _pack(gram + product(padded, pad, lower=True))
    return holder.truncate(share + holder.dealt_share("pad_product", share.shape))


def _pad(seeds: list[bytes], plan: _Plan) -> Array:
    pad = np.empty((plan.size, plan.columns), np.uint64)
    for seed, span in zip(seeds, plan.spans, strict=True):
        Keystream(seed).fill(pad[span])
    return pad


def _random_rotation(size: int, recentre: bool) -> Array:
    orthogonal, triangular = np.linalg.qr(Keystream(fresh_seed()).normals((size, size)))
    # LAPACK's choice of signs is not uniform; undoing it makes the rotation Haar-distributed.
    haar = orthogonal * np.sign(np.diag(triangular))
    if recentre:
        haar -= haar.mean(axis=1, keepdims=True)  # Q times the projector that centres columns
    return to_words(haar, _ROTATION_BITS).view(np.int64).astype(np.int32)


def _pack(symmetric: Array) -> Array:
    triangle: Array = symmetric[np.tri(len(symmetric), dtype=bool)]
    return triangle


def _unpack(triangle: Array, size: int) -> Array:
    symmetric = np.empty((size, size), triangle.dtype)
    lower = np.tri(size, dtype=bool)
    symmetric[lower] = triangle
    symmetric.T[lower] = triangle
    return symmetric
