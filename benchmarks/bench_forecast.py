"""Forecasts beside a plain AR(1) script, the cost of a new threshold, and the size of the result."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.special import ndtr

import driftmap
from benchmarks import first_release
from benchmarks.bench_cells import peak_megabytes, read_all, record, stored
from benchmarks.measure import Row, Scale, best_time
from driftmap.core import analysis
from driftmap.fields.forecast import Forecast, Forecasting

ENSEMBLE_MEMBERS = 100


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    shape = (16_071, 60, 60) if full else (800, 6, 6)
    data = record(*shape).compute()
    name = "Forecast and verification of {1}x{2}x{0:,} in memory".format(*shape)
    yield Row(
        name,
        best_time(partial(driftmap.forecast, data), 2),
        "xarray AR(1) script, unverified",
        best_time(partial(ar1_probability, data), 2),
    )
    if full:  # that release takes long to compile its forecast
        with TemporaryDirectory() as folder:
            data.to_netcdf(path := Path(folder, "record.nc"))
            setup = f"import xarray; data = xarray.load_dataarray({str(path)!r})"
            yield first_release.row(name, setup, "driftmap.forecast(data)", 2)
    series = data.isel(lat=shape[1] // 3, lon=shape[2] // 2, drop=True)
    yield Row(f"Forecast of a series of {shape[0]:,} steps", best_time(partial(driftmap.forecast, series), 2))
    steps, rows, columns = (16_071, 161, 181) if full else (800, 12, 12)
    with TemporaryDirectory() as folder:
        whole = stored(record(steps, rows, columns), folder)
        compute, name = (
            partial(analysis.run, Forecasting(), (whole,)),
            f"Forecast of {rows}x{columns}x{steps:,}",
        )
        yield Row(
            f"{name}, stored", best_time(compute, 2), "reading it", best_time(partial(read_all, whole), 2)
        )
        yield Row(f"{name}, peak memory", peak_megabytes(compute), max_value=600, unit="MB")
        forecast = Forecast(compute())
    yield Row(
        f"{name}, map for a new threshold", best_time(lambda: forecast.at(7).probability(5)), max_value=0.03
    )
    yield Row(
        f"{name}, size of the result",
        forecast.dataset.nbytes / 1e6,
        f"an ensemble of {ENSEMBLE_MEMBERS}",
        ENSEMBLE_MEMBERS * forecast.mean().nbytes / 1e6,
        unit="MB",
    )


def ar1_probability(data: xr.DataArray, threshold: float = 5) -> NDArray[np.float64]:
    """The usual baseline: monthly anomalies, a lag-1 correlation per cell, and normal errors."""
    climatology = data.groupby("time.month").mean()
    anomaly = data.groupby("time.month") - climatology
    kept = xr.corr(anomaly, anomaly.shift(time=1), "time").values ** np.arange(1, 15)[:, None, None]
    mean = climatology.sel(month=int(data["time"].dt.month[-1])).values + kept * anomaly[-1].values
    return ndtr((mean - threshold) / (anomaly.values.std(axis=0) * np.sqrt(1 - kept**2)))
