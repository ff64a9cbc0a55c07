"""The one thread pool pattern: ordered results, with a bounded number held at a time."""

import os
import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from driftmap.core.effort import as_pass

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

PIECE = 2**18


def thread_count() -> int:
    """``DRIFTMAP_THREADS``, or else every core that this process may use."""
    asked = os.environ.get("DRIFTMAP_THREADS") or os.environ.get("NUMBA_NUM_THREADS")
    return int(asked or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1))


def map_in_threads(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Like ``map``. Unlike ``Executor.map`` it runs only a little ahead, which bounds memory."""
    items, tell = as_pass(items)
    tell(0)
    with closing(_run_ahead(function, items)) as outcomes:
        for done, outcome in enumerate(outcomes, 1):
            tell(done)
            yield outcome


def map_pieces(function: Callable[[slice], Outcome], length: int) -> Iterator[Outcome]:
    """The outcomes of one quick pass over a series in memory. Its pieces do not depend on the threads."""
    pieces = [slice(start, min(start + PIECE, length)) for start in range(0, max(length, 1), PIECE)]
    return _run_ahead(function, pieces) if len(pieces) > 1 else map(function, pieces)


def _run_ahead(function: Callable[[Item], Outcome], items: Iterable[Item]) -> Generator[Outcome]:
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


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For quick work on small matrices, which BLAS's threads only slow. The libraries are looked up once."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


_libraries = cache(ThreadpoolController)
