"""How kernels are compiled."""

import os
import stat
import tempfile
from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but "nnan" and "ninf": missing values are NaN, so tests for it must survive.
VECTOR_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def kernel(*, interpreted: int = 0, **options: Any) -> Callable[[Function], Function]:
    """Compile with Numba on first use, cached on disk.

    A kernel runs on one thread and releases the GIL; shards bring the parallelism. Numba's own
    ``parallel=True`` is avoided because a child forked after an OpenMP kernel has run dies.

    Python runs it until its first argument has brought ``interpreted`` values, so that a small input waits
    for no compiler. Allow a tenth of a second's worth, and only where the result is the same to the bit.
    """
    # Results must not depend on what a process compiled or loaded before. Left to itself, a kernel inherits
    # fast-math from its first caller, and a call may reach either of two differently rounded copies.
    fastmath = options.pop("fastmath", False)
    options |= {"nogil": True, "error_model": "numpy", "fastmath": fastmath, "forceinline": bool(fastmath)}
    options |= {"no_cfunc_wrapper": True}

    def wrapped(function: Function) -> Function:
        return cast(Function, Kernel(function, options, interpreted))

    return wrapped


class Kernel:
    """Stands for Numba's dispatcher, also inside other kernels, and imports Numba only when it is needed."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any], interpreted: int) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, options
        self.interpreted = self.allowance = interpreted

    def __call__(self, *arguments: Any) -> Any:
        if self.allowance > 0:
            self.allowance -= arguments[0].size
        if self.allowance <= 0:
            return self.compiled(*arguments)
        with np.errstate(all="ignore"):
            return self.function(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.compiled, name)

    @cached_property
    def compiled(self) -> Any:
        import numba

        try:
            return numba.njit(cache=True, **self.options)(self.function)
        except RuntimeError:  # Numba can write neither to the install nor to the home folder
            folder = _private_temporary_folder()
            if folder:
                numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
            return numba.njit(cache=bool(folder), **self.options)(self.function)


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
