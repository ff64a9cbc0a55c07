"""The default field method beside an xarray script for its core, with its memory, frames and stored size."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import xarray as xr

from benchmarks.bench_cells import peak_megabytes, record, stored
from benchmarks.measure import MOST_MEGABYTES, Row, Scale, best_time
from driftmap.core import analysis
from driftmap.fields import FieldResult
from driftmap.fields.methods.auto import Auto
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.store.netcdf import open_stored, write

ROWS_AT_ONCE = 16
FRAMES = 50


def xarray_script(data: xr.DataArray) -> xr.Dataset:
    """Each cell's climatology, seasonal rate and seasonal variance. It has no shrinkage, curves or errors."""
    years = ((data["time"] - data["time"][0]) / np.timedelta64(1, "D")).values / 365.25

    def waves(harmonics: int, *others: np.ndarray) -> xr.DataArray:
        angles = 2 * np.pi * np.outer(np.arange(1, harmonics + 1), years)
        terms = [np.ones(years.size), *np.cos(angles), *np.sin(angles), *others]
        return xr.DataArray(terms, {"time": data["time"]}, ("term", "time"))

    def least_squares(terms: xr.DataArray, target: xr.DataArray, weight: xr.DataArray) -> xr.DataArray:
        gram = xr.dot(terms * terms.rename(term="other"), weight, dim="time", optimize=True)
        right = xr.dot(terms, target.fillna(0), dim="time", optimize=True)
        solved = xr.apply_ufunc(
            lambda a, b: np.linalg.solve(a + 1e-9 * np.eye(a.shape[-1]), b[..., None])[..., 0],
            gram,
            right,
            input_core_dims=[["term", "other"], ["term"]],
            output_core_dims=[["term"]],
        )
        return xr.dot(terms, solved, dim="term", optimize=True)

    def fit(band: xr.DataArray) -> xr.Dataset:
        anomaly = band - least_squares(waves(6, years), band, band.notnull())
        change = anomaly.diff("time", label="lower")
        rate = least_squares(waves(2), -anomaly * change, (anomaly**2 * change.notnull()).fillna(0))
        squares = (change + rate * anomaly) ** 2
        variance = least_squares(waves(2), squares, squares.notnull())
        return xr.Dataset({"rate": rate.mean("time"), "variance": variance.mean("time")})

    bands = range(0, data.sizes["lat"], ROWS_AT_ONCE)
    return xr.concat([fit(data[:, at : at + ROWS_AT_ONCE].compute()) for at in bands], "lat")


def _frames(result: FieldResult) -> None:
    for index in np.linspace(0, result.time.size - 2, FRAMES).astype(int).tolist():
        result.view("map", index=index)


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    steps, rows, columns = (16_071, 161, 181) if full else (800, 12, 12)
    name = f"Default method on {rows}x{columns}x{steps:,}"
    with TemporaryDirectory() as folder:
        data = stored(record(steps, rows, columns), folder)
        fit = partial(analysis.run, Auto(), (data,))
        script = best_time(partial(xarray_script, data), 1)
        yield Row(
            f"{name}, stored", best_time(fit, 2), "xarray script", script, min_ratio=10 if full else None
        )
        yield Row(f"{name}, peak memory", peak_megabytes(fit), max_value=MOST_MEGABYTES, unit="MB")
        paths = [Path(folder, file) for file in ("local.nc", "pooled.nc")]
        for path, table in zip(paths, (fit(), analysis.run(PiecewiseLinear(), (data,))), strict=True):
            write(table, path)
        local, pooled = (FieldResult(open_stored(path), data) for path in paths)
        ours, theirs = (1000 * best_time(partial(_frames, result)) / FRAMES for result in (local, pooled))
        yield Row(f"{name}, a frame", ours, "piecewise_linear", theirs, unit="ms")
        megabytes = paths[0].stat().st_size / 1e6, 2 * data.nbytes / 1e6
        yield Row(
            f"{name}, result",
            megabytes[0],
            "dense maps",
            megabytes[1],
            min_ratio=20 if full else None,
            unit="MB",
        )
