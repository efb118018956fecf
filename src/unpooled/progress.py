"""Long work says how far it is; whichever interface started it decides how that is shown."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def advance(task: str, done: int = 0, total: int | None = None) -> None:
    """Say that `done` of `total` parts of a task are finished. The text holds no patient data."""
    if listener := _listener.get():
        listener(task, done, total)


def current_listener() -> Listener | None:
    """Whoever hears of progress in this context."""
    return _listener.get()


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the progress of the enclosed work to `listener`, or to nobody."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
