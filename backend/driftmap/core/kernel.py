"""How kernels are compiled."""

import os
import stat
import tempfile
from collections.abc import Callable
from pathlib import Path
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
    options |= {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "forceinline": bool(fastmath)}

    def compiled(function: Function) -> Function:
        try:
            return numba.njit(cache=True, **options)(function)
        except RuntimeError:  # Numba can write neither to the install nor to the home folder
            folder = _private_temporary_folder()
            if folder:
                numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            return numba.njit(cache=bool(folder), **options)(function)

    return compiled


def _private_temporary_folder() -> Path | None:
    """None if it cannot be made, or if another user could put code in it."""
    try:
        folder = Path(tempfile.gettempdir(), f"driftmap-kernels-{os.getuid()}")
        folder.mkdir(0o700, exist_ok=True)
    except OSError:
        return None
    found = folder.lstat()
    is_private = (
        found.st_uid == os.getuid() and stat.S_ISDIR(found.st_mode) and found.st_mode & 0o777 == 0o700
    )
    return folder if is_private else None
