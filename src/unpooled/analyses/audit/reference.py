"""What an attacker learns from a reference cohort: people like the members, who are not members."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unpooled.arrays import Integers, Matrix, Vector


@dataclass(frozen=True)
class Knowledge:
    """The profiles of the targets and of the reference, less the reference's mean."""

    targets: Matrix
    reference: Matrix
    mean: Vector

    @classmethod
    def of(cls, profiles: Matrix, targets: Integers, reference: Integers) -> "Knowledge":
        """Take these rows of the profiles. A missing value is put at the reference's mean."""
        known, suspected = profiles[reference], profiles[targets]
        counts = np.count_nonzero(~np.isnan(known), axis=0)
        mean = np.nansum(known, axis=0) / np.maximum(counts, 1).astype(known.dtype)
        mean[counts == 0] = np.nan
        for rows in (known, suspected):
            rows -= mean
            rows[np.isnan(rows)] = 0
        return cls(suspected, known, mean)

    @cached_property
    def spectrum(self) -> tuple[Vector, Matrix]:
        """The reference's squared singular values, largest first, and its left vectors."""
        gram = (self.reference @ self.reference.T).astype(np.float64)
        # Adding a constant sets the null vector that centring left apart from the others.
        squares, vectors = np.linalg.eigh(gram - (1 + np.trace(gram)) / len(gram))
        return np.maximum(squares[:0:-1], 0), vectors[:, :0:-1]

    @cached_property
    def _precision(self) -> Matrix:
        """(RR' + ridge)^-1 for centred R. The ridge is what noise alone gives a column."""
        squares, vectors = self.spectrum
        ridge = squares.sum() / max(self.reference.shape[1], 1) or 1.0
        return np.asarray(vectors / (squares + ridge) @ vectors.T, self.reference.dtype)

    @cached_property
    def novel(self) -> Matrix:
        """The part of each target's profile that no blend of the reference donors explains."""
        return self.targets - self.targets @ self.reference.T @ self._precision @ self.reference

    @cached_property
    def left_out(self) -> Matrix:
        """The same for each reference donor against the others: how a non-member looks."""
        return self._precision / np.diag(self._precision)[:, None] @ self.reference
