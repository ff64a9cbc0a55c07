"""Something that a result can map, and the one rule for a map's colour limits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import xarray as xr

Scale = Literal["diverging", "sequential"]
Average = Callable[[xr.DataArray], xr.DataArray]

# The Gulf Stream's core is a thousandth of the North Atlantic's cells, and less of a year's frames.
TAIL_PERCENT = 0.01
BULK_PERCENTILES = (0.5, 50, 99.5)
FAR = 10  # a winter storm's drift stays inside this, and a fill value does not
VALUES_FOR_LIMITS = 20_000  # from each map


@dataclass(frozen=True)
class Quantity:
    """A named array of a result, on ``(time, lat, lon)``, ``(lat, lon)`` or ``(time,)``."""

    name: str
    label: str
    units: str
    scale: Scale | None
    """Diverging colours are centred on zero. With None they diverge if the values take both signs."""
    meaning: str
    """One sentence for a reader who does not know the method."""
    compute: Callable[..., xr.DataArray] = field(repr=False)
    """Gives the array, lazily if it is large, with ``long_name`` and ``units``. It takes ``options``."""
    options: tuple[str, ...] = ()
    """The keyword arguments of ``compute``, such as ``threshold``."""
    limits: tuple[float, float] | None = None
    """Colour limits that do not depend on the data, as a probability has."""
    average: Callable[[Average], xr.DataArray] | None = field(default=None, repr=False)
    """For a quantity such as an angle, whose values do not add: its mean, from the means of other arrays."""


def colour_limits(maps: Iterable[xr.DataArray], centred: bool = False) -> tuple[float, float]:
    """Limits that leave out the extreme 0.01% on each side of some maps, ``centred`` on zero if asked.

    Values over ``FAR`` times as far from the median as the percentiles 0.5 and 99.5 are left out first.
    """
    valid = (values[np.isfinite(values)] for values in (map.values for map in maps))
    sample = np.concatenate([[], *(values[:: 1 + values.size // VALUES_FOR_LIMITS] for values in valid)])
    low = high = 0
    if sample.size:
        low, middle, high = np.percentile(sample, BULK_PERCENTILES)
        near = sample[(sample - middle >= FAR * (low - middle)) & (sample - middle <= FAR * (high - middle))]
        low, high = np.percentile(near, (TAIL_PERCENT, 100 - TAIL_PERCENT))
    if sample.size and low == high:
        low, high = sample.min(), sample.max()
    if centred:
        reach = float(max(abs(low), abs(high))) or 1.0
        return -reach, reach
    return float(low), float(high if high > low else low + (abs(low) or 1))
