"""Progress bars for a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock
from typing import TYPE_CHECKING

from unpooled.progress import listening

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

# Quick work needs no bar, and should not wait for the library that draws one.
_QUIET_SECONDS = 0.3


@contextmanager
def progress_bars(*, shown: bool = True) -> Iterator[None]:
    """Show the enclosed work's progress, if a person is watching."""
    if not (shown and sys.stderr is not None and sys.stderr.isatty()):
        yield
        return
    bar = _Bar()
    try:
        with listening(bar.show):
            yield
    finally:
        bar.close()


class _Bar:
    """One line that follows the latest task."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._lock = Lock()
        self._display: Progress | None = None
        self._current: tuple[str, TaskID] | None = None

    def show(self, task: str, done: int, total: int | None) -> None:
        with self._lock:
            if time.monotonic() - self._started < _QUIET_SECONDS:
                return
            display = self._display = self._display or _open_display()
            if self._current is None or self._current[0] != task:
                if self._current is not None:
                    display.remove_task(self._current[1])
                self._current = task, display.add_task(task, total=total)
            display.update(self._current[1], completed=done, total=total)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()


def _open_display() -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    display = Progress(*columns, console=Console(stderr=True), transient=True)
    display.start()
    return display
