"""Something that a result can map, and the one rule for a map's colour limits."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import xarray as xr

Scale = Literal["diverging", "sequential"]
Average = Callable[[xr.DataArray], xr.DataArray]

ROBUST_PERCENTILES = (0.5, 99.5)  # the Gulf Stream is 4% of the North Atlantic, and must not saturate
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
    """Limits that leave out the extreme 0.5% on each side of some maps, ``centred`` on zero if asked."""
    valid = (values[np.isfinite(values)] for values in (map.values for map in maps))
    sample = np.concatenate([[], *(values[:: 1 + values.size // VALUES_FOR_LIMITS] for values in valid)])
    low, high = np.percentile(sample, ROBUST_PERCENTILES) if sample.size else (0, 0)
    if sample.size and low == high:
        low, high = sample.min(), sample.max()
    if centred:
        reach = float(max(abs(low), abs(high))) or 1.0
        return -reach, reach
    return float(low), float(high if high > low else low + (abs(low) or 1))
