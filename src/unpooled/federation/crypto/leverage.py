"""Which rows of shared eigenvectors must be shrunk, found without opening any row.

In the vertical layout every site would get all rows of every pass, and enough passes add up to
the Gram matrix. So the rows stay in shares until no donor is over the limit.

With a dealt pad a and the opened d = u - a, a row's squared norm d.d + 2 d.a + a.a is linear in
the shares. The holders subtract each rung of the rules' ladder, multiply by secret positive
factors, shuffle, and let the dealer read the signs.
"""

import numpy as np

from unpooled.arrays import Array, Mask
from unpooled.federation.crypto.keystream import Keystream
from unpooled.federation.crypto.shares import DROPPED_BITS, Dealer, Holder, to_words
from unpooled.federation.ledger import Form

# Few enough fractional bits for a square to fit in a word.
VECTOR_BITS = 30


def deal_leverage_test(dealer: Dealer, shape: tuple[int, int]) -> None:
    """The dealer's part."""
    pad = dealer.first.words(shape) + dealer.second.words(shape)
    dealer.share("pad_product", np.square(pad).sum(axis=1))
    dealer.deal_truncation(shape[0])
    over = dealer.open("blurred_leverage").view(np.int64) >= 0
    rung = dealer.link.channel.rules.rung_to_shrink(over.sum(axis=1))
    dealer.link.send(dealer.holders[:1], {"shuffled_verdicts": over[rung]})


def run_leverage_test(holder: Holder, vectors: Array) -> None:
    """A holder's part, given its share of the vectors. The first tells every site the outcome."""
    link, rows = holder.link, len(vectors)
    pad = holder.dealt.words(vectors.shape)
    opened = holder.open(vectors - pad)
    leverage = holder.dealt_share("pad_product", (rows,)) + 2 * (opened * pad).sum(axis=1)
    if holder.is_first:
        leverage += np.square(opened).sum(axis=1)

    rungs = to_words(link.channel.rules.leverage_rungs()[:, None], 2 * VECTOR_BITS - DROPPED_BITS)
    order = holder.joint.permutation(rows)
    excess = holder.truncate(leverage)[order] - rungs * holder.is_first
    factor, offset = _blur(holder.joint, excess.shape)
    share = holder.remask(excess * factor + offset * holder.is_first)
    link.send([holder.dealer], {"blurred_leverage": share}, Form.SHARE, [holder.dealer])
    if holder.is_first:
        dominant: Mask = np.empty(rows, bool)
        dominant[order] = link.receive(holder.dealer, "shuffled_verdicts")[0]
        link.send(link.roster.sites, {"dominant_rows": dominant})


def _blur(joint: Keystream, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Factors from 2^7 to 2^31, even on a log scale, and smaller offsets that hide divisors."""
    digits, shift, offset = joint.words((3, *shape))
    factor = (digits >> 34 | 1 << 30) >> shift % 24
    return factor, offset % factor
