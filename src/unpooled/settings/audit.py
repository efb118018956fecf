"""Settings of `audit`."""

from dataclasses import dataclass

from unpooled.settings.programs import Programs


@dataclass(frozen=True, kw_only=True)
class Audit(Programs):
    """Measure how well each release of `programs` shows who took part."""

    analysis = "audit"
