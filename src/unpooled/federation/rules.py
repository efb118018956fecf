"""The disclosure rules' thresholds, and the counts that they are checked against."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from unpooled.arrays import Integers

# With two contributors, each subtracts its own part from the total and has the other's.
MIN_SITES = 3
DONORS_PER_PROGRAM = 5
OUTSIDERS_PER_PROGRAM = 3  # donors at sites other than the largest


@dataclass(frozen=True)
class Rules:
    """What a member insists on. A run keeps the strictest of all members' rules."""

    min_samples: int = 3
    max_leverage: float = 0.5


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
