"""The data of a fan chart: one cell's forecast beside what was observed."""

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.grid import is_grid
from driftmap.core.errors import InputError
from driftmap.core.labels import synthetic_mark
from driftmap.fields.forecast.statistics import ForecastStatistics

PAST_STEPS = 28


def fan(
    forecast: ForecastStatistics,
    data: xr.DataArray,
    lat: float | None = None,
    lon: float | None = None,
    threshold: float | None = None,
    below: bool = False,
) -> xr.Dataset:
    """One cell's forecast on ``lead``, with what ``data`` holds before and after the start (lead 0)."""
    if is_grid(data) and data.size == data.shape[0] and lat is None and lon is None:
        lat, lon = data["lat"].item(), data["lon"].item()
    point = ForecastStatistics(forecast.at(lat=lat, lon=lon).dataset.compute())
    if is_grid(point.dataset):
        raise InputError("A fan chart shows one cell. Give its lat and lon.", "lat")
    if point.mean().isnull().all():
        raise InputError("This cell has no forecast: it is masked, or has no recent value.", "lat")
    ahead = {name: make(point) for name, make in point.statistics(threshold, below).items()}
    ahead["climatology"] = point.dataset["climatology"]
    place = {name: point.dataset[name].variable for name in data.dims[1:]}
    observed = _observed(data.sel(place), point.dataset.attrs["start"], point.dataset.sizes["lead"])
    past = observed.sel(lead=slice(0))
    leads = np.append(past["lead"], point.dataset["lead"])
    arrays = {"observed": observed} | ahead
    view = xr.Dataset(
        {name: each.reset_coords(drop=True).reindex(lead=leads) for name, each in arrays.items()}
    )
    time = ("lead", np.concatenate([past["time"].values, point.dataset["time"].values]))
    attrs = {"start": point.dataset.attrs["start"]} | synthetic_mark(point.dataset)
    return view.assign_coords({"time": time, **place}).assign_attrs(attrs)


def _observed(series: xr.DataArray, start: str, leads: int) -> xr.DataArray:
    index = dates.locate(series["time"], start, "start")
    first = max(0, index - max(PAST_STEPS, 2 * leads))
    slots = make_clock(series["time"][: index + leads + 1]).slots()
    observed = series[first : index + leads + 1].compute()
    return observed.assign_coords(lead=("time", slots[first:] - slots[index])).swap_dims(time="lead")
