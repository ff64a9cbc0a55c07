"""The one thread pool pattern: ordered results, with a bounded number held at a time."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def thread_count() -> int:
    """``DRIFTMAP_THREADS``, or else every core that this process may use."""
    return int(os.environ.get("DRIFTMAP_THREADS") or numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def map_in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Like ``map``. Unlike ``Executor.map`` it runs only a little ahead, which bounds memory."""
    threads = thread_count()
    pending: deque[Future[Outcome]] = deque()
    pool, interrupted = ThreadPoolExecutor(threads), False
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except KeyboardInterrupt:
        interrupted = True
        raise
    finally:
        pool.shutdown(wait=not interrupted, cancel_futures=True)
