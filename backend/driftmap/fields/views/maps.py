"""Maps of a field: one time, a mean over chosen times, the trend."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.grid import Gridded, in_box, require_grid
from driftmap.axes.step import has_dates
from driftmap.core.errors import InputError
from driftmap.figures.words import mid_sentence
from driftmap.readers import as_analysis_ready
from driftmap.stats.reductions import group_sums, ratio, row_sums
from driftmap.stats.trend import fit_field


def subset(
    data: Gridded,
    *,
    start: Any = None,
    end: Any = None,
    south: float | None = None,
    north: float | None = None,
    west: float | None = None,
    east: float | None = None,
) -> Gridded:
    """A period and a box, both inclusive. Lazy data stays lazy.

    ``start`` and ``end`` are dates such as "2001" or "2001-06-15". The box is in degrees north and east, and
    runs eastward from ``west``. An omitted side is open.
    """
    if start is not None or end is not None:
        data = data.isel(time=dates.period(data["time"], start, end))
    return in_box(data, south, north, west, east)


def frame(field: xr.DataArray, time: Any = None, *, index: int | None = None) -> xr.DataArray:
    """The map at a date, or at a position along the time axis. The default is the first."""
    field = as_analysis_ready(field)
    require_grid(field)
    if time is not None:
        index = dates.locate(field["time"], time)
    index = index or 0
    if not 0 <= index < field.sizes["time"]:
        raise InputError(f"There is no step {index}. Choose from 0 to {field.sizes['time'] - 1}.", "index")
    return field.isel(time=index).compute().assign_attrs(when=dates.label(field["time"], index), samples=1)


def average(
    field: xr.DataArray,
    *,
    day_of_year: str | None = None,
    month: int | None = None,
    season: str | None = None,
) -> xr.DataArray:
    """The mean over one calendar day, month or season of every year, or else over all times.

    Each step counts once, and each cell is averaged over the steps at which it is valid.

    Args:
        field: An array with a ``time`` axis. The mean has its units.
        day_of_year: A month and day, such as "02-15".
        month: From 1 to 12.
        season: "DJF", "MAM", "JJA" or "SON".
    """
    field = as_analysis_ready(field)
    require_grid(field)
    chosen, when = choose_times(field["time"], day_of_year, month, season)
    totals, counts = group_sums(field, np.flatnonzero(chosen), np.zeros(chosen.size, int))
    return _as_map(field, ratio(totals, counts), when=when, samples=int(counts.max()))


def trend(field: xr.DataArray) -> xr.DataArray:
    """The least-squares slope through time, of each cell or of one series.

    It is per decade on dates. From a year on, it is fitted together with the seasonal cycle, which alone
    would tilt the line.
    """
    field = as_analysis_ready(field)
    fit = fit_field(field)
    seasonal = ", seasonal cycle removed" if fit.design.harmonics else ""
    return _as_map(field, fit.slope.astype(np.float32), samples=int(fit.count.max())).assign_attrs(
        when=f"trend, {dates.extent(field['time'])}{seasonal}",
        long_name=f"Trend of {mid_sentence(str(field.attrs.get('long_name', field.name)))}",
        units=trend_units(field),
    )


def trend_units(field: xr.DataArray) -> str:
    unit = "decade" if has_dates(field["time"]) else dates.elapsed(field["time"][:1])[1]
    return f"{field.attrs.get('units', '')} {unit}-1".strip()


def zonal_mean(map: xr.DataArray) -> xr.DataArray:
    """A map's mean along each latitude, over its valid cells."""
    require_grid(map)
    map = map.transpose("lat", "lon")
    totals, counts = row_sums(np.require(map.values[None], np.float32, ["C", "W"]))
    return map.isel(lon=0, drop=True).copy(data=ratio(totals[0], counts[0]))


def choose_times(
    time: xr.DataArray, day_of_year: str | None, month: int | None, season: str | None
) -> tuple[NDArray[np.bool_], str]:
    """Which steps an average takes, and those steps in words."""
    if sum(choice is not None for choice in (day_of_year, month, season)) > 1:
        raise InputError("Give only one of day_of_year, month and season.", "day_of_year")
    if day_of_year is not None:
        number, day = dates.day_of_year(day_of_year)
        field, chosen, name = (
            "day_of_year",
            dates.on_day(time, day_of_year),
            f"{day} {dates.MONTHS[number - 1]}",
        )
    elif month is not None:
        field, chosen, name = "month", dates.in_month(time, month), dates.MONTHS[month - 1]
    elif season is not None:
        field, chosen, name = "season", dates.in_season(time, season), season.upper()
    else:
        return np.ones(time.size, bool), f"mean, {dates.extent(time)}"
    if not chosen.any():
        other = "another day or a monthly mean" if field == "day_of_year" else "another"
        raise InputError(f"No step from {dates.extent(time)} falls in {name}. Choose {other}.", field)
    first, last = time[np.flatnonzero(chosen)[[0, -1]]].dt.year.values
    return chosen, f"{name}, {first}" + (f"-{last}" if last > first else "")


def _as_map(field: xr.DataArray, values: NDArray[Any], **attrs: Any) -> xr.DataArray:
    template = field.isel(time=0, drop=True)
    return template.copy(deep=False, data=values.reshape(template.shape)).assign_attrs(attrs)
