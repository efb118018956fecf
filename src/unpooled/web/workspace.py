"""The folder where the pages keep what they make. Nothing in it is ever replaced.

results/NAME/       one run, as --out would hold it
sites/NAME/         a site.toml that names a table and its sample sheet, wherever they lie
identities/         NAME.key and NAME.pub
studies/NAME/       study.toml, and the hub's key and store
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from unpooled.errors import InputError


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self.results = self.folder / "results"
        self.sites = self.folder / "sites"
        self.identities = self.folder / "identities"
        self.studies = self.folder / "studies"
        self._given: set[str] = set()
        self._lock = Lock()
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.results.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{self.folder} cannot hold results: {error.strerror}. Name another with --folder."
            ) from error

    @contextmanager
    def doorway(self, address: str) -> Iterator[Path]:
        """A private file that leads to an address. Other users can read a browser's arguments."""
        # Not in the system's folder for such files, which confined browsers cannot read.
        with TemporaryDirectory(prefix="start-", dir=self.folder) as private:
            page = Path(private, "unpooled.html")
            page.write_text(f'<meta http-equiv="refresh" content="0;url={address}">', "ascii")
            yield page

    def new_result(self, analysis: str) -> str:
        """A name that no results have, or are about to have."""
        stem = f"{datetime.now():%Y-%m-%d_%H%M%S}_{analysis}"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        with self._lock:
            name = next(
                n for n in names if n not in self._given and not (self.results / n).exists()
            )
            self._given.add(name)
        return name

    def result(self, relative: str) -> Path | None:
        """What lies at a path among the results: never a hidden entry, or anything outside."""
        home = self.results.resolve()
        try:
            path = (home / relative).resolve(strict=True)
            parts = path.relative_to(home).parts
        except (OSError, ValueError, RuntimeError):
            return None
        return path if parts and not any(part.startswith(".") for part in parts) else None
