"""A table's curves averaged over the times of each season, for times that it does not hold.

    a(x) = sum_t n_t(x) a_t(x) / sum_t n_t(x)

and ``b^2(x)`` likewise, where ``n_t(x)`` is the count, per unit of value, of the state of time ``t`` that
holds ``x``. The season is the calendar month.
"""

from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.step import has_dates, scattered
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.lazy import as_slice, blocks
from driftmap.fields.binning.curves import Curves, Rows, apply_curves
from driftmap.fields.binning.lines import knot_levels
from driftmap.fields.binning.states import midpoints

AVERAGED = ("drift", "diffusion")
MONTHS = 12
NODES = 128  # at which curves whose states move in time are averaged
ROWS_FOR_NODES = 512
VALUES_AT_ONCE = 2**17


class SeasonalCurves:
    """The mean curves at each of ``time``, from all the table's rows or from some ascending ``rows``.

    A month that those rows do not reach gets the mean of them all, as does an axis with no months.
    """

    def __init__(self, curves: Curves, time: xr.DataArray, rows: Indices | None = None) -> None:
        self.curves, self._month_of_time = curves, _months(time)
        self.rows = np.arange(curves.table.sizes["time"]) if rows is None else rows

    def at(self, name: str, rows: Rows, values: NDArray[np.floating]) -> Singles:
        """``rows`` are positions in ``time``. What cannot be averaged, such as an interval, is NaN."""
        if name not in AVERAGED:
            return np.full(values.shape, np.nan, np.float32)
        found, months = np.empty(values.shape, np.float32), self._month_of_time[rows]
        edges = self.curves.edges([0]) if self._fixed_states else self._nodes[None]
        for month in np.unique(months):  # as one row, or thousands of states would be repeated for each time
            entries, own = self._means[AVERAGED.index(name), month, None], months == month
            looked_up = apply_curves(
                entries, edges, values[own][None], not self._fixed_states, name == "diffusion"
            )
            found[own] = looked_up[0]
        return found

    @cached_property
    def _fixed_states(self) -> bool:
        return len(self.curves.edges([0, 0])) == 1

    @cached_property
    def _nodes(self) -> Singles:
        if self._fixed_states:
            return midpoints(self.curves.edges([0])[0]).astype(np.float32)
        edges = self.curves.edges(self.rows[np.sort(scattered(self.rows.size, ROWS_FOR_NODES))])
        edges = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1, np.float32)
        even = np.linspace(edges.min(), edges.max(), NODES // 4)  # the tails hold few edges
        return np.unique(np.append(np.quantile(edges, knot_levels(NODES)), even).astype(np.float32))

    @cached_property
    def _means(self) -> Singles:
        """``(coefficient, month, node)``. A node that no time reaches is filled from its neighbours."""
        month, nodes = _months(self.curves.table["time"]), self._nodes
        sums = np.zeros((2, 2, MONTHS, nodes.size))
        for block in blocks((self.rows.size, nodes.size), VALUES_AT_ONCE):
            rows = self.rows[block]
            in_month = (month[rows] == np.arange(MONTHS)[:, None]).astype(float)
            sums += in_month @ self._weighted(as_slice(rows), np.tile(nodes, (rows.size, 1)))
        means = np.full((2, MONTHS, nodes.size), np.nan)
        for power, (weights, totals) in enumerate(sums, 1):
            for index, (weight, total) in enumerate(zip(weights, totals, strict=True)):
                if not weight.any():
                    weight, total = weights.sum(axis=0), totals.sum(axis=0)
                if (known := weight > 0).any():
                    mean = np.interp(nodes, nodes[known], total[known] / weight[known])
                    means[power - 1, index] = mean ** (1 / power)
        return means.astype(np.float32)

    def _weighted(self, rows: Rows, x: Singles) -> Doubles:
        """``(coefficient, 2, row, node)``: the weights, and their products with ``a`` and with ``b^2``."""
        curves, edges = self.curves, self.curves.edges(rows)
        if self._fixed_states:
            weight, entries = curves.counts(rows), [curves.table.variables[n][rows].values for n in AVERAGED]
        else:
            # Tied values make a state of no width, which counts as one as narrow as the nodes are close.
            narrowest = np.diff(self._nodes).min() if self._nodes.size > 1 else 1
            widths = np.fmax(np.diff(edges.astype(float)) / narrowest, 1)
            inside = (x >= edges[:, :1]) & (x <= np.fmax.reduce(edges, axis=1, keepdims=True))
            weight = np.where(inside, curves.look_up(curves.counts(rows) / widths, rows, x), 0)
            entries = [curves.at(name, rows, x) for name in AVERAGED]
        found = np.zeros((2, 2, *x.shape))
        for power, (entry, (weights, products)) in enumerate(zip(entries, found, strict=True), 1):
            known = np.isfinite(entry)
            np.copyto(weights, weight, where=known)
            np.multiply(weights, entry.astype(float) ** power, out=products, where=known)
        return found


def _months(time: xr.DataArray) -> Indices:
    return time.dt.month.values - 1 if has_dates(time) else np.zeros(time.size, np.int64)
