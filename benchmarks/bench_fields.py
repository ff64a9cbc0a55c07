"""The field methods in the library, on the demo's latent flux held in memory."""

import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import driftmap
from benchmarks.measure import Row, Scale, best_time
from driftmap.fields import FieldResult, write_maps
from driftmap.synthetic import Demo, Seasonal, Trigonometric, true_coefficients

Array = NDArray[Any]


def numpy_nonparametric(values: Array, states: int) -> tuple[Array, Array]:
    """The same table by ``quantile``, ``searchsorted`` and ``bincount``, on the sea cells alone."""
    sea = values[:, np.isfinite(values[0])]
    edges = np.quantile(sea, np.arange(states + 1) / states)
    midpoints = (edges[:-1] + edges[1:]) / 2
    drift, diffusion = np.empty((2, len(sea) - 1, states))
    following = np.searchsorted(edges[1:-1], sea[0], "right")
    with np.errstate(invalid="ignore", divide="ignore"):
        for step in range(len(sea) - 1):
            now, following = following, np.searchsorted(edges[1:-1], sea[step + 1], "right")
            jumps, count = midpoints[following] - midpoints[now], np.bincount(now, minlength=states)
            drift[step] = np.bincount(now, jumps, states) / count
            squares = np.bincount(now, jumps**2, states) - count * drift[step] ** 2
            diffusion[step] = np.sqrt(squares.clip(0) / (count - 1))
    return drift, diffusion


def against_scikit_learn(result: FieldResult, sampled: int) -> tuple[float, float]:
    """Its seconds for the record, scaled up from a few steps, and how much likelier its mixtures are."""
    seconds, shortfalls, steps = 0.0, [], result.time.size - 1
    for step in np.linspace(0, steps - 1, sampled).astype(int).tolist():
        now, following = result.data.values[step : step + 2].astype(float)
        states, row = result.model.states([step], now[None])[0], result.table.isel(time=step)
        for state in range(states.max() + 1):
            sample = (following - now)[states == state, None]
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                start = perf_counter()
                peer = GaussianMixture(3, random_state=0).fit(sample)
                seconds += perf_counter() - start
            weight, mean, sigma = (row[name].values[state] for name in ("weight", "mean", "sigma"))
            shortfalls.append(peer.score(sample) - np.log(norm.pdf(sample, mean, sigma) @ weight).mean())
    return seconds * steps / sampled, float(np.mean(shortfalls))


def accuracy(name: str, data: xr.DataArray, limits: tuple[float, float]) -> Iterator[Row]:
    data = data.compute()
    maps, truth = driftmap.estimate(data).maps(), true_coefficients(data)
    assert truth is not None
    for coefficient, limit in zip(("drift", "diffusion"), limits, strict=True):
        error = np.sqrt(
            ((maps[coefficient] - truth[coefficient]) ** 2).mean() / (truth[coefficient] ** 2).mean()
        )
        yield Row(f"{name}: relative RMSE of {coefficient}", float(error), max_value=limit, unit="")


def run(scale: Scale) -> Iterator[Row]:
    full = scale == "full"
    grid: dict[str, Any] = {} if full else {"lat_points": 41, "lon_points": 46}
    demo = Demo(years=2 if full else 0.2, **grid).generate()
    latent, sensible = demo["latent"].compute(), demo["sensible"].compute()
    size = "x".join(map(str, (*latent.shape[1:], latent.shape[0])))
    many, few = (1000, 100) if full else (100, 10)

    def timed(method: str, data: xr.DataArray = latent, **parameters: Any) -> float:
        return best_time(partial(driftmap.estimate, data, method, **parameters), 5 if full else 1)

    single = timed("nonparametric", K=many, window=1)
    script = best_time(partial(numpy_nonparametric, latent.values, many), 2 if full else 1)
    yield Row(f"nonparametric, K {many}, {size}", single, "vectorised NumPy", script, 25)
    # The two do the same work, so a tenth allows for the timer's noise.
    yield Row("nonparametric, window 31", timed("nonparametric", K=many, window=31), "window 1", single, 0.9)

    mixtures = driftmap.estimate(latent, "semiparametric", K=few)
    loop, shortfall = against_scikit_learn(mixtures, 6 if full else 1)
    yield Row(
        f"semiparametric, K {few}", timed("semiparametric", K=few), "GaussianMixture(3) loop", loop, 1000
    )
    yield Row("its mean log-likelihood, below scikit-learn's by", shortfall, max_value=0.003, unit="")

    single = timed("piecewise_linear", K=20, window=1)
    yield Row("piecewise_linear, K 20, window 1", single, "vectorised NumPy (nonparametric)", script)
    yield Row(
        "piecewise_linear, window 31", timed("piecewise_linear", K=20, window=31), "window 1", single, 0.5
    )
    yield Row("piecewise_linear, choosing K and the window", timed("piecewise_linear"))
    yield Row(
        "piecewise_linear with 90% intervals",
        best_time(partial(driftmap.estimate, latent, confidence=0.9), 1),
    )
    yield Row("joint", best_time(partial(driftmap.estimate_joint, sensible, latent), 2 if full else 1))

    with tempfile.TemporaryDirectory() as folder:
        dense, stored = Path(folder, "maps.nc"), Path(folder, "table.nc")
        maps = driftmap.estimate(latent).maps()
        yield Row("dense export", best_time(partial(write_maps, maps, dense), 1))
        for method in ("piecewise_linear", "nonparametric", "semiparametric"):
            driftmap.estimate(latent, method).table.to_netcdf(stored)
            sizes = [path.stat().st_size / 1e6 for path in (stored, dense)]
            yield Row(f"stored {method} table", sizes[0], "dense maps", sizes[1], 20, unit="MB")

    yield from accuracy("the field paper's test", Trigonometric().generate()["x"], (0.005, 0.07))
    seasonal = Seasonal(days=730 if full else 60, **grid).generate()["x"]
    yield from accuracy("noise smoothed over 8 cells", seasonal, (0.25, 0.06))
