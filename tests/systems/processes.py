"""Synthetic systems with known coefficients, made without the code under test."""

import numpy as np
import pandas as pd
import xarray as xr
from scipy.linalg import expm, solve_continuous_lyapunov

OPERATOR = np.array([[-0.2, 0.5, 0.0], [-0.4, -0.1, 0.2], [0.1, 0.0, -0.5]])
NOISE = np.array([[1.0, 0.3, 0.0], [0.3, 0.8, -0.2], [0.0, -0.2, 0.5]])


def as_dataset(values, time=None, names="xyzuvw"):
    time = np.arange(len(values)) if time is None else time
    columns = {name: ("time", column) for name, column in zip(names, values.T, strict=False)}
    return xr.Dataset(columns, {"time": time}, {"synthetic": "true"})


def months(count):
    return pd.date_range("1700", periods=count, freq="MS", unit="s")


def linear(steps, seed=0, dt=1.0, operator=OPERATOR, noise=NOISE):
    """Exact samples of ``dx = L x dt + B dW``."""
    propagator, stationary = expm(operator * dt), solve_continuous_lyapunov(operator, -noise)
    covariance = stationary - propagator @ stationary @ propagator.T
    values = np.random.default_rng(seed).multivariate_normal(np.zeros(len(noise)), covariance, steps)
    for n in range(1, steps):
        values[n] += propagator @ values[n - 1]
    return values


def growth_rate(years):
    return -0.2 + 0.25 * np.cos(2 * np.pi * (years - 0.7))


def recharge_oscillator(years, seed=0, substeps=10):
    """Mid-month values of an oscillator whose first variable's growth rate follows the season."""
    kicks = np.random.default_rng(seed).standard_normal((12 * years, substeps, 2)) / np.sqrt(substeps)
    when = (0.5 + (np.arange(12 * substeps) + 0.5) / substeps) / 12
    steps = [expm(np.array([[rate, 0.15], [-0.15, -0.05]]) / substeps) for rate in growth_rate(when)]
    values, state = np.empty((12 * years, 2)), np.zeros(2)
    for month in range(12 * years):
        values[month] = state
        for n in range(substeps):
            state = steps[month % 12 * substeps + n] @ state + kicks[month, n]
    return as_dataset(values, months(12 * years))


def lorenz(steps, dt=0.01, substeps=10, noise=1.0, seed=0):
    kicks = (
        np.random.default_rng(seed).standard_normal((steps * substeps, 3)) * noise * np.sqrt(dt / substeps)
    )
    (x, y, z), h, values = (-5.0, -7.0, 20.0), dt / substeps, []
    for a, b, c in kicks.tolist():
        x, y, z = x + h * 10 * (y - x) + a, y + h * (x * (28 - z) - y) + b, z + h * (x * y - 8 / 3 * z) + c
        values.append((x, y, z))
    return as_dataset(np.array(values[::substeps]), np.arange(steps) * dt)


def field(steps, seed=0, shape=(8, 10), name="heat"):
    """Three waves that follow ``OPERATOR``, with a seasonal cycle, white noise and a corner of land."""
    random = np.random.default_rng(seed)
    lat, lon = np.linspace(0, 70, shape[0]), np.linspace(-60, 0, shape[1])
    y, x = np.meshgrid(np.linspace(0, np.pi, shape[0]), np.linspace(0, np.pi, shape[1]), indexing="ij")
    values = np.tensordot(linear(steps, seed), [np.sin(y) * np.sin(x), np.cos(x), np.cos(y)], 1)
    values += (
        280 + 5 * np.cos(np.arange(steps) * np.pi / 6)[:, None, None] + random.normal(0, 0.3, values.shape)
    )
    values[:, :2, :2] = np.nan
    coords = {"time": months(steps), "lat": lat, "lon": lon}
    return xr.DataArray(
        values.astype(np.float32), coords, name=name, attrs={"units": "K", "synthetic": "true"}
    )
