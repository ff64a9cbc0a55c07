"""The way from a fitted array back to the data that it was fitted to.

It is kept in the array's ``encoding``. That survives selection and loading, is dropped by arithmetic, and is
not written to files. The attribute ``fitted`` outlasts it, and says that the way has been lost.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from driftmap.axes.step import scattered
from driftmap.core.lazy import as_slice

KEY = "driftmap_lineage"
CHECKED_FRAMES = 3


@dataclass(frozen=True, eq=False)
class Lineage:
    """The ``whole`` array as it was made, and its ``inputs``: the data, or the two sides of a difference."""

    whole: xr.DataArray
    inputs: tuple[xr.DataArray, ...]
    raw: bool = False
    """Whether the diffusion is the root of the raw second moment."""

    def __deepcopy__(self, memo: object) -> "Lineage":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # it holds open files, which a pickle cannot

    def locate(self, field: xr.DataArray) -> dict[str, Any] | None:
        """Where a selection lies in the whole array. None if its coordinates or its values were changed."""
        if field.dims != self.whole.dims:
            return None
        found = {str(dim): _positions(self.whole.indexes[dim], field.indexes[dim]) for dim in field.dims}
        if any((positions < 0).any() for positions in found.values()):
            return None
        where = {dim: as_slice(positions) for dim, positions in found.items()}
        frames = np.unique(scattered(field.shape[0], CHECKED_FRAMES))
        made = self.whole.isel(where).variable[frames].values
        rounding = 1e-4 * np.abs(made[np.isfinite(made)]).max(initial=0)
        same = np.allclose(field.variable[frames].values, made, rtol=0, atol=rounding, equal_nan=True)
        return where | {"time": found["time"]} if same else None


def with_lineage(array: xr.DataArray, *inputs: xr.DataArray, raw: bool = False) -> xr.DataArray:
    traced = array.assign_attrs(fitted="true")
    traced.encoding[KEY] = Lineage(array, inputs, raw)
    return traced


def lineage_of(array: xr.DataArray) -> Lineage | None:
    """None for an array that no fit made."""
    return array.encoding.get(KEY)


def is_fitted(array: xr.DataArray) -> bool:
    return array.attrs.get("fitted") == "true"


def _positions(whole: pd.Index, part: pd.Index) -> np.ndarray:
    found = whole.get_indexer(part)
    if whole.name == "lon":  # a box across the seam renumbers its longitudes
        for turn in (-360, 360):
            found = np.where(found < 0, whole.get_indexer(part + turn, "nearest", tolerance=1e-4), found)
    return found
