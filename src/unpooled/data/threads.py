"""Read and parse on several cores, without running far ahead of whoever takes the results."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Part = TypeVar("Part")
Done = TypeVar("Done")

_WORKERS = min(os.cpu_count() or 1, 4)


def in_order(work: Callable[[Part], Done], parts: Iterable[Part]) -> Iterator[Done]:
    """`map` in threads, with only a few results in memory at a time."""
    pending: deque[Future[Done]] = deque()
    with ThreadPoolExecutor(_WORKERS) as pool:
        for part in parts:
            pending.append(pool.submit(work, part))
            if len(pending) > _WORKERS + 1:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
