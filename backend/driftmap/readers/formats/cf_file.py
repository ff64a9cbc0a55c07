"""The variables of a NetCDF file or Zarr store, and which of them are coordinates."""

from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.coordinates import axis_of
from driftmap.core import limits
from driftmap.readers.formats.stored import StoredArray, packing_of
from driftmap.readers.sources.workspace import Workspace

CUT_DOWN = "Cut the file down."


class Unusable(Exception):
    """This variable cannot be read, though others in its file may."""


class CFFile:
    def __init__(
        self,
        variables: Mapping[str, StoredArray],
        attrs: Mapping[str, Any],
        source: str,
        workspace: Workspace,
    ) -> None:
        self.variables, self.attrs, self.source, self.workspace = variables, attrs, source, workspace
        links = ("coordinates", "bounds", "climatology", "edges")
        named = {n for v in variables.values() for link in links for n in str(v.attrs.get(link, "")).split()}
        self.axes = {
            name: axis
            for name, variable in variables.items()
            if (axis := axis_of(name, variable.attrs)) and len(variable.dims) <= _most_dimensions(name)
        }
        dims = {dim for variable in variables.values() for dim in variable.dims}
        bounds = {name for name in variables if name.endswith(("_bnds", "_bounds"))}
        self.coordinates = named | dims | bounds | set(self.axes)

    def values(self, name: str) -> NDArray[Any]:
        """A coordinate's values. Of one that is repeated at every time, as WRF's are, the first."""
        variable = self.variables[name]
        repeats = int(len(variable.dims) == 3 and self.axes.get(name) in ("lat", "lon"))
        size = prod(variable.shape[repeats:])
        limits.require_at_most(size, limits.MAX_TIMES, f"Values of {name} in {self.source}", CUT_DOWN)
        variable.require_bounded_chunks(name, self.source)
        values = np.asarray(variable.read((0,) * repeats + (slice(None),) * (len(variable.dims) - repeats)))
        packing = packing_of(variable)
        is_packed = (packing.scale, packing.offset) != (1, 0)
        return values * packing.scale + packing.offset if is_packed else values

    def find(self, axis: str, along: StoredArray) -> str | None:
        """A variable's coordinate on an axis: the time of validity, or the position that it names itself."""
        dims, own = along.dims, str(along.attrs.get("coordinates", "")).split()
        found = [n for n, a in self.axes.items() if a == axis and set(self.variables[n].dims) <= set(dims)]

        def rank(name: str) -> tuple[bool, ...]:
            variable = self.variables[name]
            is_dated = " since " in str(variable.attrs.get("units", ""))
            # An ocean model's one-dimensional latitudes are only nominal near its poles.
            is_mesh = (
                axis in ("lat", "lon")
                and len(variable.dims) > 1
                and "time" not in map(self.axes.get, variable.dims)
            )
            is_true = is_mesh or name == "valid_time"
            return bool(variable.dims), is_true, is_dated, name in dims, name == "time", name in own

        return max(found, key=rank, default=None)


def _most_dimensions(name: str) -> int:
    """How many a coordinate of this name can have. With more, t is a temperature."""
    return 1 if name == "t" else 3 if name.lower().startswith(("xlat", "xlong")) else 2
