"""Fixed-point numbers that are split between two holders, as words that add up modulo 2^64.

A product of such numbers has too many fractional bits, and a holder cannot drop them alone. For
|z| < 2^62 a dealer shares a random r, r >> d and r's top bit m. The holders open
c = z + 2^62 + r, which is uniform, and then hold shares of

    z >> d  =  (c >> d) - (r >> d) + 2^(64-d) m (1 - top bit of c) - 2^(62-d),

rounded up or down at random and without bias.
"""

from dataclasses import dataclass

import numpy as np

from unpooled.arrays import Array, Matrix
from unpooled.federation.crypto.keystream import Keystream
from unpooled.federation.ledger import Form
from unpooled.federation.link import Link

DROPPED_BITS = 29
_OFFSET = 1 << 62


def to_words(values: Matrix, fractional_bits: int) -> Array:
    """Round to fixed point."""
    scaled = values * 2.0**fractional_bits
    return np.rint(scaled, out=scaled).astype(np.int64, order="C").view(np.uint64)


def to_floats(words: Array, fractional_bits: int) -> Matrix:
    """The numbers that fixed-point words stand for."""
    return words.view(np.int64).astype(np.float64) * 2.0**-fractional_bits


def deal_truncation(first: Keystream, second: Keystream, length: int) -> list[Array]:
    """The second holder's shares of r >> d and of m. The holders draw the rest from their seeds."""
    r_first, shifted_first, top_first = _draw_first(first, length)
    r = r_first + second.words(length)
    return [(r >> DROPPED_BITS) - shifted_first, (r >> 63).astype(np.uint32) - top_first]


def _draw_first(stream: Keystream, length: int) -> list[Array]:
    # m is multiplied by 2^(64-d), so 32 bits of its shares are enough.
    return [stream.words(length), stream.words(length), stream.words(length, np.uint32)]


@dataclass(frozen=True)
class Holder:
    """One of the two members that compute on shares."""

    link: Link
    is_first: bool
    partner: str
    dealer: str
    dealt: Keystream  # known to the dealer and this holder
    joint: Keystream  # known to both holders, and never to the dealer

    def truncate(self, share: Array) -> Array:
        """A share of the same numbers with `DROPPED_BITS` fewer fractional bits."""
        if self.is_first:
            dealt = _draw_first(self.dealt, share.size)
        else:
            dealt = [self.dealt.words(share.size), *self.link.receive(self.dealer, "rounding")[0]]
        # Unshuffled, the dealer would know each entry's rounding error, and with it learn about
        # the rotation that hides the Gram matrix from it.
        order = self.joint.permutation(share.size)
        r, r_shifted, r_top = (values[order].reshape(share.shape) for values in dealt)

        own = share + r + np.uint64(_OFFSET if self.is_first else 0)
        self.link.send([self.partner], {"blinded_product": own}, Form.SHARE)
        opened = own + self.link.receive(self.partner, "blinded_product")[0]
        wrapped = (r_top.astype(np.uint64) << (64 - DROPPED_BITS)) * (opened >> 63 == 0)
        result: Array = wrapped - r_shifted
        if self.is_first:
            result += (opened >> DROPPED_BITS) - np.uint64(_OFFSET >> DROPPED_BITS)
        return result

    def remask(self, share: Array) -> Array:
        """A share of the same numbers that shows nothing of how it was computed."""
        mask = self.joint.words(share.shape)
        masked: Array = share + mask if self.is_first else share - mask
        return masked
