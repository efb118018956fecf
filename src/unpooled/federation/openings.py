"""Descriptions of what may leave a site. Nothing is sent under a name that has none."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    """What an opening is made of, which decides the rules that apply to it."""

    NAMES = "names"  # of features, cell types, columns or levels; never of samples
    PSEUDONYMS = "pseudonyms"  # which of its own donors a recipient shares with other sites
    COUNTS = "counts"  # of samples or sites
    MEASUREMENTS = "measurements"  # computed from measured values; needs a Support
    AGREED = "agreed"  # computed from what every site already knows
    PROTOCOL = "protocol"  # keys, shares and signals of the protocols themselves


@dataclass(frozen=True)
class Opening:
    """One thing that an analysis opens, in words for a data protection officer."""

    kind: Kind
    meaning: str


Openings = Mapping[str, Opening]

RUN_OPENINGS: Openings = {
    "greeting": Opening(
        Kind.PROTOCOL,
        "A fresh public key, a digest of the study's settings and this member's disclosure rules.",
    ),
    "magnitude": Opening(
        Kind.PROTOCOL,
        "The scale at which a sum is repeated: its largest entry's size, to 14 powers of ten.",
    ),
    "finished": Opening(Kind.PROTOCOL, "The signal that the step is over."),
    "stop": Opening(Kind.PROTOCOL, "Why this member stopped, in words that hold no patient data."),
}
