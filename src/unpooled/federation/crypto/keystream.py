"""Random numbers that two members can draw alike from one secret seed (AES-256 in counter mode)."""

import secrets

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import DTypeLike

from unpooled.arrays import Array, Integers, Matrix

_ZEROS = memoryview(bytes(1 << 19))


def fresh_seed() -> bytes:
    """A secret from the operating system."""
    return secrets.token_bytes(32)


class Keystream:
    """A stream that only moves forward, so that nothing drawn from it is drawn twice."""

    def __init__(self, seed: bytes) -> None:
        # A seed keys one stream only, so a fixed nonce is safe.
        self._cipher = Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor()

    def words(self, shape: int | tuple[int, ...], dtype: DTypeLike = np.uint64) -> Array:
        """Uniform unsigned integers."""
        words = np.empty(shape, dtype)
        self.fill(words)
        return words

    def fill(self, words: Array) -> None:
        """Overwrite a contiguous array with uniform bytes."""
        raw = words.reshape(-1).view(np.uint8).data
        for start in range(0, len(raw), len(_ZEROS)):
            piece = raw[start : start + len(_ZEROS)]
            self._cipher.update_into(_ZEROS[: len(piece)], piece)

    def permutation(self, length: int) -> Integers:
        """A random order. Sort keys end in their index, so every machine breaks ties alike."""
        index_bits = np.uint64(length.bit_length())
        keys = self.words(length) << index_bits | np.arange(length, dtype=np.uint64)
        keys.sort()
        order: Integers = (keys & np.uint64((1 << int(index_bits)) - 1)).view(np.int64)
        return order

    def normals(self, shape: tuple[int, ...]) -> Matrix:
        """Standard normal values, by the Box-Muller transform."""
        radius, angle = ((self.words((2, *shape)) >> np.uint64(11)) + 1.0) * 2.0**-53
        values: Matrix = np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle)
        return values
