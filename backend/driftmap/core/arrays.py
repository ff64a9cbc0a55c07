"""The array types that kernels take. Gridded data is single precision; sums and fits are double."""

import numpy as np
from numpy.typing import NDArray

from driftmap.core.errors import InputError

Singles = NDArray[np.float32]
Doubles = NDArray[np.float64]
Indices = NDArray[np.int64]
Classes = NDArray[np.int16]  # one for each step of a record, so kept small
Floats = NDArray[np.floating]

# Rounding to a thousandth of a typical change adds under a millionth to the increments' variance.
ROUNDING_SHARE = 1e-3
# Float64 doubles a grid's size, so more is allowed there: this adds about 0.01%.
GRID_ROUNDING_SHARE = 0.03
SAMPLED_CHANGES = 10_000
SAMPLED_FRAMES = 4  # of a grid, which are enough to judge it by


def precision_for(values: Floats) -> type[np.floating]:
    """Float32, unless it would blur the changes of a series or of frames, such as a tiny signal's."""
    allowed = ROUNDING_SHARE if values.ndim == 1 else GRID_ROUNDING_SHARE
    return np.float64 if values.dtype.itemsize > 4 and rounding_share(values) > allowed else np.float32


def require_single_precision(frames: Floats, name: object) -> None:
    """Refuse frames whose changes are smaller than float32 can resolve beside their values."""
    if rounding_share(frames) > 1:
        raise InputError(
            f"The changes of {name or 'the data'} are too small beside its mean for maps, which are fitted "
            'in single precision. Subtract the mean, or open it with transform="detrend".',
            "transform",
        )


def rounding_share(values: Floats) -> float:
    """Float32's spacing as a share of a typical change along the first axis, or within a lone frame."""
    if values.ndim == 1 or len(values) == 1:
        values = values[np.isfinite(values)]
    every = 1 + values.size // SAMPLED_CHANGES
    starts, ends = values[:-1].flat[::every], values[1:].flat[::every]
    changes = np.abs(ends - starts)
    moved = changes > 0
    if not moved.any():
        return 0.0
    return float(np.median(np.finfo(np.float32).eps * np.abs(starts[moved]) / changes[moved]))
