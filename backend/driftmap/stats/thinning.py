"""Min-max decimation: fewer points, with every peak kept."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def extremes(columns: Sequence[NDArray[Any]], stretches: int) -> NDArray[np.intp]:
    """The ascending positions of both ends, and of each column's lowest and highest value in each stretch."""
    length = columns[0].size
    width = -(-length // stretches)
    starts = np.arange(0, length, width)
    kept = [np.array([0, length - 1])]
    for column in columns:
        padded = np.pad(column, (0, starts.size * width - length), constant_values=np.nan).reshape(-1, width)
        missing = np.isnan(padded)
        kept += [starts + np.where(missing, np.inf, sign * padded).argmin(axis=1) for sign in (1, -1)]
    return np.unique(np.concatenate(kept))
