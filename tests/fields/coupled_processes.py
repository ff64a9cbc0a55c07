"""A synthetic pair of fields whose coupling and noise depend on the place and the season, and a plain fit."""

import numpy as np
import xarray as xr

from driftmap.synthetic.noise import heavy_tailed, smooth_noise
from tests.fields.local.processes import YEAR, on_grid


def coupled_regions(years=10, shape=(12, 16), seed=0, strength=1.0):
    """A slow variable that drives a quick one in the north and is damped by it in the east; and the truth."""
    days, random = int(years * YEAR), np.random.default_rng(seed)
    north, east = np.meshgrid(*(np.linspace(0, 1, size) for size in shape), indexing="ij")
    angle = 2 * np.pi * np.arange(days + 1)[:, None, None] / YEAR
    winter, flat = np.cos(angle), np.ones((days + 1, *shape))
    mean = np.array([10 + 8 * north - 3 * np.cos(angle - east), 100 + 60 * east + 40 * north * winter])
    rate = np.array([(0.06 + 0.06 * east) * flat, (0.3 + 0.2 * north) * (1 + 0.2 * winter)])
    coupling = strength * np.array([-0.002 * east * flat, 12 * north * (1 + 0.5 * winter)])
    noise = np.array([(0.2 + 0.2 * north) * flat, (20 + 20 * east) * np.exp(0.3 * winter)])
    rho = (0.7 * east - 0.1 + 0.2 * winter) * flat
    first, other = (heavy_tailed(smooth_noise(random, (days, *shape), (1.5, 1.5)), 0.04) for _ in range(2))
    kicks = noise[:, :-1] * [first, rho[:-1] * first + np.sqrt(1 - rho[:-1] ** 2) * other]
    values, drift = np.empty((2, 2, days, *shape))
    now = mean[:, 0]
    for day in range(days):
        anomaly = now - mean[:, day]
        pull = coupling[:, day] * anomaly[::-1] - rate[:, day] * anomaly
        values[:, day], drift[:, day] = now, mean[:, day + 1] - mean[:, day] + pull
        now = now + drift[:, day] + kicks[:, day]
    x, y = (
        on_grid(values[0]).assign_attrs(units="K"),
        on_grid(values[1]).rename("y").assign_attrs(units="W m-2"),
    )
    truth = {"noise_correlation": rho}
    for name, both in {"drift": drift, "diffusion": noise, "coupling": coupling}.items():
        truth |= {f"{name}_x": both[0], f"{name}_y": both[1]}
    return x, y, xr.Dataset({name: x.copy(data=each[:days]) for name, each in truth.items()})


def seasonal_var1(values, days, trained, harmonics=(3, 1, 2)):
    """The plain script: for each cell, least squares for the means, the lag-1 matrix and the covariances.

    ``values`` is ``(variable, time, cell)``. Gives each increment's means, noises and correlation.
    """

    def waves(count):
        angles = 2 * np.pi * np.outer(days, np.arange(1, count + 1)) / YEAR
        return np.column_stack([np.ones(len(days)), np.cos(angles), np.sin(angles)])

    def fitted(terms, target):
        return terms @ np.linalg.lstsq(terms[: trained - 1], target[: trained - 1])[0]

    of_mean, of_slope, of_noise = map(waves, harmonics)
    climatology = np.array([fitted(of_mean, each) for each in values])
    anomaly = values - climatology
    change, pull = np.diff(anomaly, axis=1), np.empty_like(anomaly[:, 1:])
    for cell in range(values.shape[2]):
        terms = np.hstack([of_slope[:-1] * each[:-1, cell, None] for each in anomaly])
        pull[..., cell] = fitted(terms, change[..., cell].T).T
    residual = change - pull
    noise = np.sqrt(
        [
            np.maximum(fitted(of_noise[:-1], each), 0.1 * each[: trained - 1].mean(axis=0))
            for each in residual**2
        ]
    )
    correlation = fitted(of_noise[:-1], (residual / noise).prod(axis=0)).clip(-0.95, 0.95)
    return np.diff(climatology, axis=1) + pull, noise, correlation


def log_likelihood(change, drift, noise, correlation):
    """The mean bivariate normal log-likelihood, without its constant, over the increments that exist."""
    (u, v), unshared = (change - drift) / noise, 1 - correlation**2
    distance = (u**2 - 2 * correlation * u * v + v**2) / unshared
    each = -np.log(noise).sum(axis=0) - np.log(unshared) / 2 - distance / 2
    return float(each[np.isfinite(change).all(axis=0)].mean())
