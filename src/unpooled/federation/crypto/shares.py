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


def _draw_first(stream: Keystream, length: int) -> list[Array]:
    # m is multiplied by 2^(64-d), so 32 bits of its shares are enough.
    return [stream.words(length), stream.words(length), stream.words(length, np.uint32)]


@dataclass(frozen=True)
class Dealer:
    """The member that supplies the holders with random numbers. It shares a stream with each."""

    link: Link
    holders: tuple[str, str]
    first: Keystream
    second: Keystream

    def share(self, name: str, words: Array) -> None:
        """Split words between the holders. The first draws its share, which halves what is sent."""
        self.link.send(self.holders[1:], {name: words - self.first.words(words.shape)}, Form.SHARE)

    def open(self, name: str) -> Array:
        """The words of which both holders send their shares."""
        first, second = (self.link.receive(holder, name)[0] for holder in self.holders)
        words: Array = first + second
        return words

    def deal_truncation(self, length: int) -> None:
        """Send the second holder its shares of r >> d and of m. The holders draw the rest."""
        r_first, shifted_first, top_first = _draw_first(self.first, length)
        r = r_first + self.second.words(length)
        rounding = [(r >> DROPPED_BITS) - shifted_first, (r >> 63).astype(np.uint32) - top_first]
        self.link.send(self.holders[1:], {"rounding": rounding}, Form.SHARE)


@dataclass(frozen=True)
class Holder:
    """One of the two members that compute on shares."""

    link: Link
    is_first: bool
    partner: str
    dealer: str
    dealt: Keystream  # known to the dealer and this holder
    joint: Keystream  # known to both holders, and never to the dealer

    def dealt_share(self, name: str, shape: tuple[int, ...]) -> Array:
        """This holder's share of what the dealer splits."""
        if self.is_first:
            return self.dealt.words(shape)
        share: Array = self.link.receive(self.dealer, name)[0]
        return share

    def open(self, blinded: Array) -> Array:
        """Both holders learn words that a dealt pad makes uniform."""
        self.link.send([self.partner], {"blinded_product": blinded}, Form.SHARE)
        words: Array = blinded + self.link.receive(self.partner, "blinded_product")[0]
        return words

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

        opened = self.open(share + r + np.uint64(_OFFSET if self.is_first else 0))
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
