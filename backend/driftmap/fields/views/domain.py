"""A whole field through time: its statistics, their trends, and Hovmoller diagrams."""

from dataclasses import dataclass
from math import prod
from typing import Literal

import numpy as np
import xarray as xr

from driftmap.axes.grid import area_weights, require_grid
from driftmap.core.analysis import split
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.fields.lineage import is_fitted
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.maps import trend_units
from driftmap.readers import as_analysis_ready
from driftmap.stats.order_statistics import order_statistics
from driftmap.stats.reductions import Rows, column_sums, per_block, ratio, read_blocks, row_sums
from driftmap.stats.trend import fit_field

STATISTICS = {"maximum": "Maximum", "minimum": "Minimum", "mean": "Area-weighted mean", "median": "Median"}


@dataclass(frozen=True)
class Line:
    """A series' trend. The line runs from ``first`` at the first time to ``last`` at the last."""

    slope: float
    standard_error: float | None
    units: str
    first: float
    last: float


def domain_statistics(field: xr.DataArray) -> xr.Dataset:
    """The maximum, minimum, area-weighted mean and median of the valid cells at each time."""
    field = as_analysis_ready(field)
    require_grid(field)
    weights = area_weights(field)

    def summarise(_: Rows, values: Singles) -> Singles:
        totals, counts = row_sums(values)
        highest, lowest, median = order_statistics(values.reshape(len(values), -1))
        return np.stack([highest, lowest, ratio(totals @ weights, counts @ weights), median], axis=1)

    columns = zip(STATISTICS.items(), per_block(field, summarise).T, strict=True)
    variables = {
        name: ("time", values, field.attrs | {"long_name": words}) for (name, words), values in columns
    }
    return xr.Dataset(variables, field["time"].coords)


def trend_line(series: xr.DataArray) -> Line | None:
    """A series' ``trend``, or None if it is too short to have one.

    The standard error counts ``n (1 - r) / (1 + r)`` independent values, where ``r`` is the residuals' lag-1
    correlation (Santer and others 2000). Slower variations make the real uncertainty larger.
    A fitted coefficient gets none: it is smooth whatever the data does, so its scatter is not its error.
    """
    series, is_coefficient = as_analysis_ready(series), is_fitted(series) or series.name in ESTIMATED
    fit = fit_field(series)
    if not np.isfinite(slope := fit.slope.item()):
        return None
    residual = fit.residuals(series.astype(float), "both" if fit.rank.item() > 2 else "trend").values.ravel()
    residual = residual[np.isfinite(residual)]
    squares = residual @ residual
    memory = max(0.0, float(residual[1:] @ residual[:-1] / squares)) if squares else 0.0
    freedom = residual.size * (1 - memory) / (1 + memory) - fit.rank.item()
    known = freedom >= 1 and not is_coefficient
    error = float(np.sqrt(squares / freedom / fit.leverage.item())) / fit.duration if known else None
    first, last = fit.mean + fit.rise * (np.array([-0.5, 0.5]) - fit.centre)
    return Line(slope, error, trend_units(series), float(first), float(last))


def hovmoller(
    field: xr.DataArray, along: Literal["lat", "lon"] = "lat", max_points: int | None = None
) -> xr.DataArray:
    """Time against latitude (zonal means) or against longitude (area-weighted meridional means).

    With ``max_points``, runs of consecutive steps are averaged together and stamped with their first time.

    Args:
        field: An array on ``(time, lat, lon)``.
        along: The axis that is kept, "lat" or "lon".
        max_points: The most times to give.
    """
    field = as_analysis_ready(field)
    require_grid(field)
    if along not in ("lat", "lon"):
        raise InputError(f"A Hovmoller diagram runs along lat or lon, not {along!r}.", "along")
    length, weights = field.sizes["time"], area_weights(field)
    run = -(-length // max(1, max_points or length))
    starts = np.arange(0, length, run)

    def average(shard: slice) -> Singles:
        sums = np.zeros((2, shard.stop - shard.start, field.sizes[along]))
        for rows, values in read_blocks(field, np.arange(shard.start * run, min(shard.stop * run, length))):
            runs, firsts = np.unique(rows // run - shard.start, return_index=True)
            lines = row_sums(values) if along == "lat" else column_sums(values, weights)
            sums[:, runs] += np.add.reduceat(np.stack(lines), firsts, axis=1)
        return ratio(*sums)

    values = np.concatenate(list(map_in_threads(average, split(starts.size, run * prod(field.shape[1:])))))
    template = field.isel({"time": starts, "lon" if along == "lat" else "lat": 0}, drop=True)
    over = ("longitude" if along == "lat" else "latitude") + (f" and over {run} steps" if run > 1 else "")
    name = f"{field.attrs.get('long_name', field.name)}, mean over {over}"
    return template.copy(deep=False, data=values).assign_attrs(steps_per_row=run, long_name=name)
