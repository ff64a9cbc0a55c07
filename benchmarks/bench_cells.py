"""Per-cell fits beside a loop of kramersmoyal.km and beside reading the data, and their memory."""

import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import kramersmoyal
import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.signal import lfilter

import driftmap
from benchmarks.measure import Row, Scale, best_time
from driftmap.axes.geography import land_mask
from driftmap.core import analysis
from driftmap.core.lazy import blocks, lazy_variable
from driftmap.fields.cells import Cells
from driftmap.store.netcdf import open_stored, write

DISTINCT_SERIES = 1000
PEER_CELLS = 400


def record(steps: int, rows: int, columns: int) -> xr.DataArray:
    """A lazy synthetic North Atlantic with red noise and seasons. Cells reuse series, to be quick to make."""
    rng = np.random.default_rng(0)
    lat, lon = np.linspace(0, 80, rows), np.linspace(-90, 0, columns)
    season = np.cos(2 * np.pi * np.arange(steps) / 365.25)[:, None]
    noise = rng.standard_normal((steps, DISTINCT_SERIES)) * (1 + 0.3 * season)
    series = lfilter([1], [1, -1.1, 0.24], noise, axis=0) + rng.uniform(0, 20, DISTINCT_SERIES) * season
    series = np.column_stack([series, np.full(steps, np.nan)]).astype(np.float32)
    chosen = np.where(land_mask(lat, lon), -1, rng.integers(DISTINCT_SERIES, size=(rows, columns)))
    values = lazy_variable(
        ("time", "lat", "lon"), (steps, rows, columns), lambda start, stop: series[start:stop].take(chosen, 1)
    )
    coords = {"time": xr.date_range("1979-01-01", periods=steps), "lat": lat, "lon": lon}
    return xr.DataArray(values, coords, name="flux", attrs={"synthetic": "true"})


def stored(data: xr.DataArray, folder: str) -> xr.DataArray:
    """The data as a job reads it."""
    path = Path(folder, f"{data.size}.nc")
    write(data.to_dataset(), path)
    return open_stored(path)["flux"]


def read_all(data: xr.DataArray) -> None:
    for times in blocks(data.shape):
        data.variable[times].values.copy()


def peak_megabytes(call: Callable[[], object]) -> float:
    """The most that the call's arrays hold at once."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    for shape in [(3650, 60, 60), (16_071, 60, 60)] if full else [(400, 6, 6)]:
        data = record(*shape).compute()
        yield Row(
            "Cells of {1}x{2}x{0:,} in memory".format(*shape),
            best_time(partial(driftmap.estimate_cells, data)),
            "kramersmoyal.km, 50 bins, per sea cell",
            _peer_seconds(data),
            min_ratio=20 if full else None,
        )
    steps, rows, columns = (16_071, 161, 181) if full else (400, 12, 12)
    with TemporaryDirectory() as folder:
        whole, third = (stored(record(steps, height, columns), folder) for height in (rows, rows // 3))
        fit_whole, fit_third = (partial(analysis.run, Cells(), (data,)) for data in (whole, third))
        name = f"Cells of {rows}x{columns}x{steps:,}"
        yield Row(
            f"{name}, stored", best_time(fit_whole, 2), "reading it", best_time(partial(read_all, whole), 2)
        )
        yield Row(
            f"{name}, peak memory",
            peak_megabytes(fit_whole),
            "a third of the grid",
            peak_megabytes(fit_third),
            min_ratio=0.8 if full else None,
            unit="MB",
        )


def kramers_moyal(series: NDArray[Any]) -> NDArray[np.float64]:
    """The density, and the first two coefficients, in each bin."""
    return kramersmoyal.km(series, bins=[50], powers=2)[0]


def _peer_seconds(data: xr.DataArray) -> float:
    """The loop's time, scaled from an even sample of the cells."""
    values = data.values.reshape(data.shape[0], -1)
    sea = np.flatnonzero(np.isfinite(values[0]))
    sample = sea[:: 1 + sea.size // PEER_CELLS]
    seconds = best_time(lambda: [kramers_moyal(values[:, cell]) for cell in sample], 2)
    return seconds * sea.size / sample.size
