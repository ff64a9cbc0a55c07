"""Small synthetic fields, and plain NumPy versions of the field paper's estimators."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter


def as_field(values, freq="D", name="x"):
    values = np.asarray(values, np.float32)
    coords = {"time": pd.date_range("2001-01-01", periods=len(values), freq=freq)}
    coords |= {
        axis: 0.25 * np.arange(size) for axis, size in zip(("lat", "lon"), values.shape[1:], strict=False)
    }
    return xr.DataArray(values, coords, list(coords), name, {"units": "W m-2"})


def normal(random, shape):
    return random.normal(size=shape)


def student(freedom):
    return lambda random, shape: random.standard_t(freedom, shape) * np.sqrt(1 - 2 / freedom)


def smoothed(width):
    return lambda random, shape: (
        gaussian_filter(normal(random, shape), width, mode="wrap") * width * 2 * np.pi**0.5
    )


def simulate(a=lambda t, x: -0.3 * x, b=lambda t, x: 1.0, noise=normal, steps=30, shape=(20, 25), seed=0):
    """A field, and its true drift and diffusion."""
    random = np.random.default_rng(seed)
    x, rows = noise(random, shape), []
    for t in range(-20, steps):
        x = np.float32(x).astype(float)
        rows.append((x, a(t, x), b(t, x) + 0 * x))
        x = x + rows[-1][1] + rows[-1][2] * noise(random, shape)
    values, drift, diffusion = np.array(rows[20:]).swapaxes(0, 1)
    return as_field(values), drift, diffusion


def relative_rmse(estimate, truth):
    """Over every time but the last, which has no estimate."""
    estimate, truth = np.asarray(estimate)[:-1], np.asarray(truth)[:-1]
    assert np.isfinite(estimate[np.isfinite(truth)]).all()
    return np.sqrt(np.nanmean((estimate - truth) ** 2) / np.nanmean(truth**2))


def errors(result, drift, diffusion):
    maps = result.maps()
    return np.array([relative_rmse(maps["drift"], drift), relative_rmse(maps["diffusion"], diffusion)])


def quantile_edges(values, K):
    edges = np.unique(np.quantile(values[np.isfinite(values)], np.arange(K + 1) / K))
    return edges.repeat(2) if edges.size == 1 else edges


def state_of(values, edges):
    return np.clip(np.searchsorted(edges, values, "right") - 1, 0, edges.size - 2)


def reference_maps(data, method, K, window, moment):
    """Drift and diffusion maps by the definitions, one time and one state at a time."""
    x = data.values.astype(float)
    valid = np.isfinite(x)
    jumps = np.diff(x, axis=0)
    if method == "nonparametric":
        edges = quantile_edges(x, K)
        rounded = (edges[:-1] + edges[1:])[state_of(x, edges)] / 2
        jumps = np.diff(np.where(valid, rounded, np.nan), axis=0)
    drift, diffusion = np.full((2, *x.shape), np.nan)
    for t in range(len(jumps)):
        pooled = slice(max(0, t - (window - 1) // 2), t + window // 2 + 1)
        exists = np.isfinite(jumps[pooled])
        starts, increments = x[:-1][pooled][exists], jumps[pooled][exists]
        if not starts.size:
            continue
        if method == "semiparametric":
            edges = quantile_edges(starts, K)
        states = state_of(starts, edges)
        for state in np.unique(states):
            sample, cells = increments[states == state], valid[t] & (state_of(x[t], edges) == state)
            drift[t][cells] = sample.mean()
            if moment == "raw":
                diffusion[t][cells] = np.sqrt(np.mean(sample**2))
            elif sample.size > 1:
                diffusion[t][cells] = sample.std(ddof=1)
    return drift, diffusion
