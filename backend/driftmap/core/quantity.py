"""Something that a result can map."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import xarray as xr

Scale = Literal["diverging", "sequential"]
Average = Callable[[xr.DataArray], xr.DataArray]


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
