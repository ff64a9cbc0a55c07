"""The rows of a table on ``(time, state)`` as functions of the value: step functions or linear splines."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import ClassVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError
from driftmap.fields.binning.states import float32_edges, look_up, midpoints

Rows = slice | NDArray[np.integer] | list[int]
Evaluate = Callable[[str, Rows, Indices, NDArray[np.floating]], Singles]
"""A coefficient by its name, at the values of some rows and cells."""

NODES_PER_SEGMENT = 4  # a line has a smaller error between its knots than at them


class Curves(ABC):
    """Where a table's states lie. The first axis of any ``values`` goes with those ``rows`` of the table."""

    interpolated: ClassVar[bool]
    """Whether lines join the table's entries. If not, each entry holds across its state."""

    def __init__(self, table: xr.Dataset) -> None:
        self.table = table

    @abstractmethod
    def edges(self, rows: Rows) -> Singles:
        """The values that bound the states, padded with NaN. A single row serves every time."""

    @abstractmethod
    def positions(self, index: int) -> Doubles:
        """The value at which each entry of one time's row is given. NaN if it is unused."""

    @abstractmethod
    def centres(self, index: int) -> Doubles:
        """The middle of each state that is in use at one time."""

    @abstractmethod
    def nodes(self, rows: slice) -> tuple[Doubles, Singles, Singles]:
        """The values at which confidence intervals are given, with the drift and diffusion there."""

    @abstractmethod
    def counts(self, rows: Rows) -> NDArray[np.number]:
        """How many increments start in each state."""

    def at(self, name: str, rows: Rows, values: ArrayLike) -> Singles:
        """A variable of the table at any values."""
        return self.look_up(self.table.variables[name][rows].values, rows, values)

    def look_up(self, by_state: ArrayLike, rows: Rows, values: ArrayLike) -> Singles:
        """The entry of ``by_state[row, state]`` for the state that each value falls in."""
        return apply_curves(by_state, self.edges(rows), values)

    def states(self, rows: Rows, values: NDArray[np.floating]) -> Indices:
        """The state that each value falls in; -1 for a missing value."""
        numbers = np.tile(np.arange(self.table.sizes["state"], dtype=np.float32), (len(values), 1))
        return np.nan_to_num(self.look_up(numbers, rows, values), nan=-1).astype(np.int64)


class StepCurves(Curves):
    """Constant between the table's ``edges``, which are given for each time or once for the period."""

    interpolated = False

    def edges(self, rows: Rows) -> Singles:
        edges = self.table.variables["edges"]
        return np.ascontiguousarray(edges[rows].values) if "time" in edges.dims else self._period_edges

    def positions(self, index: int) -> Doubles:
        edges = self.table.variables["edges"]
        return midpoints((edges[index] if "time" in edges.dims else edges).values)

    def centres(self, index: int) -> Doubles:
        positions = self.positions(index)
        return positions[np.isfinite(positions)]

    def nodes(self, rows: slice) -> tuple[Doubles, Singles, Singles]:
        drift, diffusion = (self.table.variables[name][rows].values for name in ("drift", "diffusion"))
        return np.broadcast_to(midpoints(self.edges(rows).T).T, drift.shape), drift, diffusion

    def counts(self, rows: Rows) -> NDArray[np.number]:
        return self.table.variables["count"][rows].values

    @cached_property
    def _period_edges(self) -> Singles:
        return float32_edges(np.array(self.table.variables["edges"].values, float))[None]


class LinearCurves(Curves):
    """Linear between the table's ``knots`` and level beyond them. For the diffusion, ``b^2`` is linear.

    A state is the segment between two knots. Variables on ``(time, node)`` are given at ``nodes`` instead.
    """

    interpolated = True

    def edges(self, rows: Rows) -> Singles:
        return np.ascontiguousarray(self.table.variables["knots"][rows].values)

    def positions(self, index: int) -> Doubles:
        return self.table.variables["knots"][index].values.astype(float)

    def centres(self, index: int) -> Doubles:
        knots = self.positions(index)
        knots = knots[np.isfinite(knots)]
        return midpoints(knots) if knots.size > 1 else knots

    def nodes(self, rows: slice) -> tuple[Doubles, Singles, Singles]:
        knots = self.edges(rows).astype(float)
        offsets = np.diff(knots)[..., None] * np.arange(NODES_PER_SEGMENT) / NODES_PER_SEGMENT
        between = knots[:, :-1, None] + offsets
        between[..., 0] = knots[:, :-1]  # the last knot in use has no segment after it
        nodes = np.hstack([between.reshape(len(knots), -1), knots[:, -1:]]).astype(np.float32)
        return nodes.astype(float), self.at("drift", rows, nodes), self.at("diffusion", rows, nodes)

    def counts(self, rows: Rows) -> NDArray[np.number]:
        """The table counts around the knots. An inner knot has two segments, and each gets half."""
        around = self.table.variables["count"][rows].values.astype(np.float32)
        has_next = np.isfinite(self.edges(rows)[:, 1:])
        around[:, 1:-1] /= 1 + has_next[:, 1:]
        return around[:, :-1] + around[:, 1:]

    def at(self, name: str, rows: Rows, values: ArrayLike) -> Singles:
        entries = self.table.variables[name]
        knots = self.table.variables["nodes" if "node" in entries.dims else "knots"][rows].values
        return apply_curves(entries[rows].values, knots, values, True, name.startswith("diffusion"))


def apply_curves(
    entries: ArrayLike, edges: Singles, values: ArrayLike, interpolate: bool = False, squared: bool = False
) -> Singles:
    """``look_up`` for values of any shape."""
    x, table, edges = (np.ascontiguousarray(each, np.float32) for each in (values, entries, edges))
    if len(x) != len(table):
        raise InputError(f"There are {len(x)} rows of values for {len(table)} times. Give one for each.")
    if not x.size:
        return x.copy()
    return look_up(x.reshape(len(x), -1), edges, table, interpolate, squared).reshape(x.shape)
