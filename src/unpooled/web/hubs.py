"""The hubs that were started from the pages. They end with the server."""

from contextlib import ExitStack
from pathlib import Path
from threading import Lock

from unpooled.study.certificates import HUB_KEY_FILE
from unpooled.study.hub import running_hub
from unpooled.study.study_file import read_study


class Hubs:
    """Running hubs, by their study's file."""

    def __init__(self) -> None:
        self._running: dict[Path, tuple[str, ExitStack]] = {}
        self._lock = Lock()

    def listening(self, study_file: Path) -> str | None:
        """Where a study's hub listens, if it runs here."""
        hub = self._running.get(study_file)
        return hub[0] if hub else None

    def start(self, study_file: Path, listen: str) -> None:
        with self._lock:
            if study_file not in self._running:
                key, store = study_file.with_name(HUB_KEY_FILE), study_file.with_name("hub-store")
                stack = ExitStack()
                stack.enter_context(running_hub(read_study(study_file), key, store, listen))
                self._running[study_file] = listen, stack

    def stop(self, study_file: Path) -> None:
        with self._lock:
            if hub := self._running.pop(study_file, None):
                hub[1].close()

    def close(self) -> None:
        for study_file in list(self._running):
            self.stop(study_file)
