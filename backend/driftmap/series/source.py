"""Which series a job models: a dataset's own, or that of one point of its grid."""

from typing import ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field

from driftmap import readers
from driftmap.axes import dates
from driftmap.axes.clock import any_clock
from driftmap.axes.grid import is_grid, nearest_cell
from driftmap.axes.step import has_dates
from driftmap.core.analysis import Analysis, Inputs, Progress, run, variable
from driftmap.core.errors import InputError
from driftmap.core.parameters import TypedDate
from driftmap.figures.words import place
from driftmap.series.inspection import find_period, piles_up, sample_of
from driftmap.series.regular import as_regular, as_series
from driftmap.stats.cycle import climatology_effect, series_anomaly

# The relaxation time changes by about the share of the variance that the trend and the cycles hold.
POINT_SHARE = 0.02
SERIES_SHARE = 0.05
SIGNIFICANCE = 0.01


class SeriesAnalysis(Analysis):
    """The base of every method that works on one series."""

    needs_grid: ClassVar[bool] = False

    lat: float | None = Field(
        None, ge=-90, le=90, title="Latitude", description="On a grid, the point to model."
    )
    lon: float | None = Field(
        None, ge=-360, le=360, title="Longitude", description="On a grid, the point to model."
    )
    start: TypedDate | None = Field(
        None, title="From", description="The first time to use, such as 1979 or 1979-06-01."
    )
    end: TypedDate | None = Field(None, title="Until", description="The last time to use.")
    months: dates.Season | None = Field(
        None, title="Months", description="Use only these three months of every year."
    )
    anomaly: bool | None = Field(
        None,
        title="Anomaly",
        description="Remove the trend and the seasonal cycle first, as a per-cell fit does. Omitted, this is "
        "done where they matter, at a point of a grid or on a series with dates.",
    )

    def select(self, dataset: xr.Dataset, flux: str) -> Inputs:
        return (self.within_period(self.pick(variable(dataset, flux))),)

    def run_on(self, data: xr.DataArray | ArrayLike, progress: Progress | None = None) -> xr.Dataset:
        """Run here, on a series or on a point of a grid."""
        return run(self, (self.read(data),), progress)

    def read(self, data: xr.DataArray | ArrayLike) -> xr.DataArray:
        """The series in memory: a lazy point costs a pass over its files each time."""
        if isinstance(data, xr.DataArray) and data.ndim == 3:
            whole = readers.as_analysis_ready(data)
        else:
            whole = as_series(data)
        return self.within_period(self.pick(whole)).compute()

    def within_period(self, series: xr.DataArray) -> xr.DataArray:
        """The values from ``start`` to ``end``, in the chosen ``months``."""
        if self.start is not None or self.end is not None:
            series = series.isel(time=dates.period(series["time"], self.start, self.end))
        if self.months:
            series = series.isel(time=dates.in_season(series["time"], self.months, "months"))
            if not series.size:
                raise InputError(f"This period has no time in {self.months}. Choose other months.", "months")
        return series

    def pick(self, data: xr.DataArray) -> xr.DataArray:
        """The series at ``lat`` and ``lon``, if the data has a grid."""
        if not is_grid(data):
            if self.lat is not None or self.lon is not None:
                raise InputError("This data is one series with no grid. Leave out lat and lon.", "lat")
            return data
        if self.lat is not None and self.lon is not None:
            row, column = nearest_cell(data, self.lat, self.lon)
        elif data.sizes["lat"] == data.sizes["lon"] == 1:
            row = column = 0
        else:
            missing = "lat" if self.lat is None else "lon"
            raise InputError("This data has a grid. Choose the point to model with lat and lon.", missing)
        return data.isel(lat=row, lon=column)

    def check(self, inputs: Inputs) -> None:
        (data,) = inputs
        if is_point(data) and np.isnan(data.values).all():
            raise InputError(
                f"There is no data at {place(data)}: it may be land. Choose another point.", "lat"
            )

    def resolve(self, inputs: Inputs) -> Self:
        if self.anomaly is not None:
            return self
        (data,) = inputs
        if is_point(data):  # it must agree with the map of cells, which always removes them
            anomaly = _has_a_step(data) and climatology_effect(data.compute())[0] > POINT_SHARE
        else:  # on ages or model time the level is the state, as with a proxy's two climates
            anomaly = has_dates(data["time"]) and has_trend_or_cycle(data)
        anomaly = anomaly and not _has_own_levels(data)
        return self.model_copy(update={"anomaly": anomaly})

    def series(self, inputs: Inputs) -> xr.DataArray:
        """The values that are modelled."""
        return as_modelled(inputs[0], bool(self.anomaly))

    def provenance(self, inputs: Inputs) -> dict[str, str | float]:
        """What a result says about its series."""
        months = {"months": self.months} if self.months else {}
        return point_of(inputs[0]) | months | {"anomaly": str(bool(self.anomaly)).lower()}


def as_modelled(data: xr.DataArray, anomaly: bool) -> xr.DataArray:
    """At uneven times the anomaly keeps its season, which the hybrid follows itself."""
    if not anomaly:
        return data
    data, clock = data.compute(), any_clock(data["time"])
    if clock.step.joined.any():
        return series_anomaly(data)[0]
    valid = ~np.isnan(data.values)
    trend = np.polynomial.Polynomial.fit(clock.steps[valid], data.values[valid], 1)
    return data.copy(data=data.values - trend(clock.steps))


def is_point(data: xr.DataArray) -> bool:
    """Whether the series was taken from a grid."""
    return all(axis in data.coords and data[axis].ndim == 0 for axis in ("lat", "lon"))


def point_of(data: xr.DataArray) -> dict[str, float]:
    return {axis: float(data[axis]) for axis in ("lat", "lon")} if is_point(data) else {}


def has_trend_or_cycle(data: xr.DataArray) -> bool:
    """Whether a trend, with the cycles of a series with dates, is both large and more than red noise."""
    if not _has_a_step(data):
        return False
    share, p_value = climatology_effect(data.compute(), None if has_dates(data["time"]) else 0)
    return share > SERIES_SHARE and p_value < SIGNIFICANCE


def _has_own_levels(data: xr.DataArray) -> bool:
    """Whether the values wrap or pile up at a bound, which an anomaly would hide."""
    series = as_regular(data)
    extremes = series.statistics.low, series.statistics.high
    return bool(find_period(series)) or any(
        piles_up(sample_of(series.values), extreme) for extreme in extremes
    )


def _has_a_step(data: xr.DataArray) -> bool:
    return bool(any_clock(data["time"]).step.joined.any())
