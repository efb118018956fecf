"""Settings of `audit`."""

from dataclasses import dataclass

from unpooled.settings.options import option
from unpooled.settings.programs import Programs


@dataclass(frozen=True, kw_only=True)
class Audit(Programs):
    """Measure how well each release of `programs` shows who took part.

    Give only data that you hold yourself: all sites are read on this machine. Some donors are
    analysed, and an attacker who knows their profiles tries to tell them from the others. Use the
    options that you mean to give to `programs`.
    """

    analysis = "audit"

    splits: int | None = option(
        None,
        "How often to split the donors. Without it: 10, or 20 with fewer than 100 donors.",
        least=2,
        most=1000,
    )
    seed: int = option(0, "Chooses the splits.", least=0)
