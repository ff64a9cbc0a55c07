"""Filling a table a shard at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays


def blank(shape: tuple[int, ...], like: NDArray[np.generic] | None = None) -> NDArray[np.generic]:
    """Rows with no estimate: NaN, or zero for counts. They are float32 unless ``like`` is given."""
    dtype = np.dtype(np.float32) if like is None else like.dtype
    return np.full(shape, np.nan, dtype) if dtype.kind == "f" else np.zeros(shape, dtype)


def fill_rows(times: int, state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    """Lay the parts end to end in arrays of ``times`` rows. The last has no increment and stays blank."""
    table: Arrays = {}
    done = 0
    for part in parts:
        for name, rows in part.items():
            if name not in table:
                table[name] = np.empty((times, *rows.shape[1:]), rows.dtype)
                table[name][-1] = blank(rows.shape[1:], rows)
            table[name][done : done + len(rows)] = rows
        done += len(rows)
    return state | table
