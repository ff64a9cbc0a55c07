"""The array types that kernels take. Gridded data is single precision; sums and fits are double."""

import numpy as np
from numpy.typing import NDArray

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Floats = NDArray[np.floating]

# Rounding to a thousandth of a typical change adds under a millionth to the increments' variance.
ROUNDING_SHARE = 1e-3
SAMPLED_CHANGES = 10_000


def precision_for(series: Floats) -> type[np.floating]:
    """Float32, unless it would blur the changes of this series, as of a small signal on a large mean."""
    if series.dtype.itemsize <= 4:
        return np.float32
    values = series[np.isfinite(series)]
    every = 1 + values.size // SAMPLED_CHANGES
    starts, ends = values[:-1:every], values[1::every]
    moved = starts != ends
    if not moved.any():
        return np.float32
    rounding = np.finfo(np.float32).eps * np.abs(starts[moved])
    is_blurred = np.median(rounding / np.abs(ends - starts)[moved]) > ROUNDING_SHARE
    return np.float64 if is_blurred else np.float32
