"""Results as they lie on disk, whichever start of the server made them."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import msgspec

from unpooled.errors import InputError
from unpooled.record import RESULTS_FORMAT
from unpooled.web.analyses import Analysis, find_analysis

REPORT = "report.html"
_SUMMARY = "shared/summary.json"


class _Version(msgspec.Struct):
    format: int


class Summary(_Version):
    analysis: str
    finding: str
    cautions: list[str]
    withheld: list[str]
    sites: list[str]


@dataclass(frozen=True)
class Outcome:
    """One step's results."""

    folder: Path
    summary: Summary
    analysis: Analysis
    time: datetime

    @property
    def homes(self) -> list[Path]:
        """The folders of the sites that have results at this machine."""
        homes = (self.folder / "sites" / name for name in self.summary.sites)
        return [home for home in homes if (home / REPORT).is_file()]

    @property
    def onward(self) -> list[Path]:
        """Those of them that another analysis can read."""
        return [home for home in self.homes if (home / "site.toml").is_file()]


def read_outcomes(folder: Path) -> list[Outcome]:
    """The results in a run's folder, or those of each of its steps in order."""
    steps = [folder, *(entry for entry in folder.iterdir() if not entry.name.startswith("."))]
    outcomes = [_read(step) for step in steps if (step / _SUMMARY).is_file()]
    return sorted(outcomes, key=lambda outcome: outcome.time)


def downloads(folder: Path) -> list[Path]:
    """A folder's files, other than its report."""
    return sorted(path for path in folder.iterdir() if path.is_file() and path.name != REPORT)


def _read(folder: Path) -> Outcome:
    path = folder / _SUMMARY
    try:
        content = path.read_bytes()
        if msgspec.json.decode(content, type=_Version).format > RESULTS_FORMAT:
            raise InputError(f"{path} was written by a newer unpooled. Upgrade to read it.")
        summary = msgspec.json.decode(content, type=Summary)
        written = datetime.fromtimestamp(path.stat().st_mtime)
        return Outcome(folder, summary, find_analysis(summary.analysis), written)
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"{path} cannot be read: {error}.") from error
