"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but "nnan" and "ninf": missing values are NaN, so tests for it must survive.
VECTOR_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(**options: Any) -> Callable[[Function], Function]:
    """Compile with Numba, cached on disk.

    A kernel runs on one thread and releases the GIL; shards bring the parallelism. Numba's own
    ``parallel=True`` is avoided because a child forked after an OpenMP kernel has run dies.
    """
    # Results must not depend on what a process compiled or loaded before. Left to itself, a kernel inherits
    # fast-math from its first caller, and a call may reach either of two differently rounded copies.
    fastmath = options.pop("fastmath", False)
    return numba.njit(
        cache=True, nogil=True, error_model="numpy", fastmath=fastmath, forceinline=bool(fastmath), **options
    )
