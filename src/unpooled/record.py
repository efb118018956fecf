"""All that is known at one machine about a finished step. Files and reports are made from it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from unpooled import __version__
from unpooled.data.artifacts import Output
from unpooled.federation import Rules
from unpooled.federation.ledger import Entry
from unpooled.settings.options import Settings

RESULTS_FORMAT = 1


@dataclass(frozen=True)
class Record:
    """A finished step. `outputs` and `ledgers` are those of the members at this machine."""

    settings: Settings
    sites: tuple[str, ...]  # all sites of the run, in order
    common: Output  # only its shared parts count
    outputs: dict[str, Output] = field(default_factory=dict)
    ledgers: dict[str, list[Entry]] = field(default_factory=dict)
    rules: Rules | None = None  # the strictest of all members'; None if no federation was formed
    engine: str = "local"
    trusted_relay: bool = False  # whether members' identity keys were not pinned

    @property
    def analysis(self) -> str:
        return self.settings.analysis

    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {
            "format": RESULTS_FORMAT,
            "unpooled": __version__,
            "analysis": self.analysis,
            "finding": self.common.finding,
            "cautions": list(self.common.cautions),
            "withheld": list(self.common.withheld),
            "sites": list(self.sites),
            "settings": self.settings.as_dict(),
            "rules": asdict(self.rules) if self.rules else None,
            **self.common.summary,
        }
