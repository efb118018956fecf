"""The disclosure rules' thresholds, and the counts that they are checked against."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from unpooled.arrays import Integers, Vector

# With two contributors, each subtracts its own part from the total and has the other's.
MIN_SITES = 3
DONORS_PER_PROGRAM = 5
OUTSIDERS_PER_PROGRAM = 3  # donors at sites other than the largest


@dataclass(frozen=True)
class Rules:
    """What a member insists on. A run keeps the strictest of all members' rules."""

    min_samples: int = 3
    max_leverage: float = 0.5

    def leverage_rungs(self) -> Vector:
        """The limit, then ever lower leverages, and last a rung that every donor is above."""
        steps = [self.max_leverage] + [0.9] * 30 + [0.75] * 40 + [-1]
        return np.cumprod(steps, dtype=np.float64)

    def rung_to_shrink(self, donors_above: Integers) -> int:
        """The rung above which donors are shrunk, given how many are above each.

        If any donor is over the limit, at least `min_samples` are shrunk: sums of shrunk and of
        plain scores are both opened, and must not differ by one donor.
        """
        rung, donors = int(np.argmax(donors_above >= self.min_samples)), donors_above[-1]
        # Beside a vast outlier all others weigh the same, and shrinking them too would change
        # nothing. They differ again, and are shrunk, in the passes that bring it near the limit.
        most = min(donors - 1, max(donors // 2, 2 * self.min_samples))
        return rung if donors_above[0] and donors_above[rung] <= most else 0


def strictest(rules: Iterable[Rules]) -> Rules:
    """The rules that satisfy everyone."""
    everyone = list(rules)
    return Rules(
        min_samples=max(member.min_samples for member in everyone),
        max_leverage=min(member.max_leverage for member in everyone),
    )


@dataclass(frozen=True)
class Support:
    """How many samples, at how many sites, lie behind each entry of a sum."""

    samples: Integers
    sites: Integers

    def __getitem__(self, index: Any) -> "Support":
        return Support(self.samples[index], self.sites[index])

    def backs(self, values: ArrayLike) -> "Backed":
        """Pair measurements with these counts, which cover their leading axes."""
        return Backed(values, self)


@dataclass(frozen=True)
class Backed:
    """Measurements with their support. Entries that the rules forbid are never sent."""

    values: ArrayLike
    support: Support
