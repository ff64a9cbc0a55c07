"""Synthetic fields whose coefficients depend on the place and the season, with their truth."""

import numpy as np
import xarray as xr

from driftmap.synthetic.noise import heavy_tailed, smooth_noise

YEAR = 365.25


def on_grid(values, time=None):
    time = np.datetime64("2001-01-01") + np.arange(len(values)) if time is None else time
    axes = {"lat": np.linspace(-40, -20, values.shape[1]), "lon": np.linspace(-140, -110, values.shape[2])}
    return xr.DataArray(values.astype("f4"), {"time": time, **axes}, name="x", attrs={"synthetic": "true"})


def regional(years=10, shape=(16, 20), seed=0, smoothing=1.5, louder=None):
    """Each cell has its own mean, seasons, rate and noise. ``louder(day)`` gives a factor for the noise."""
    days, random = int(years * YEAR), np.random.default_rng(seed)
    north, east = np.meshgrid(*(np.linspace(0, 1, size) for size in shape), indexing="ij")
    angle = 2 * np.pi * np.arange(days + 1)[:, None, None] / YEAR
    front = np.tanh(8 * (north - 0.5 - 0.15 * np.sin(5 * east)))
    mean = 10 + 6 * front + (2 + 2 * north) * np.cos(angle - east) + 0.6 * east * np.sin(2 * angle)
    rate = (0.12 + 0.25 * east) * (1 + 0.3 * np.sin(angle))
    level = (0.5 + 1.2 * (1 - front**2)) * np.exp((0.1 + 0.3 * north) * np.cos(angle))
    noise = heavy_tailed(smooth_noise(random, (days, *shape), (smoothing, smoothing)), 0.04)
    x, drift, diffusion = np.empty((3, days, *shape))
    now = mean[0]
    for day in range(days):
        anomaly = now - mean[day]
        x[day], drift[day] = now, mean[day + 1] - mean[day] - rate[day] * anomaly
        diffusion[day] = level[day] * (1 + 0.2 * np.tanh(anomaly * np.sqrt(2 * rate[day]) / level[day]))
        diffusion[day] *= louder(day) if louder else 1
        now = now + drift[day] + diffusion[day] * noise[day]
    data = on_grid(x)
    return data, xr.Dataset({"drift": data.copy(data=drift), "diffusion": data.copy(data=diffusion)})


def relative_errors(maps, truth):
    return [
        float(np.sqrt(((maps[name] - truth[name]) ** 2).mean() / (truth[name] ** 2).mean()))
        for name in ("drift", "diffusion")
    ]


def seasonal_ar1(values, days, trained, harmonics=(3, 1, 2)):
    """The plain script: for each cell, least squares for the mean, the lag-1 slope and the variance.

    Gives the mean and the standard deviation of every increment of ``values[time, cell]``.
    """

    def waves(count):
        angles = 2 * np.pi * np.outer(days, np.arange(1, count + 1)) / YEAR
        return np.column_stack([np.ones(len(days)), np.cos(angles), np.sin(angles)])

    def fitted(terms, target):
        return terms @ np.linalg.lstsq(terms[: trained - 1], target[: trained - 1])[0]

    of_mean, of_slope, of_variance = map(waves, harmonics)
    climatology = fitted(of_mean, values)
    anomaly = values - climatology
    change = np.diff(anomaly, axis=0)
    pull = np.column_stack(
        [fitted(of_slope[:-1] * y[:-1, None], dy) for y, dy in zip(anomaly.T, change.T, strict=True)]
    )
    squares = (change - pull) ** 2
    variance = np.maximum(fitted(of_variance[:-1], squares), 0.1 * squares[: trained - 1].mean(axis=0))
    return np.diff(climatology, axis=0) + pull, np.sqrt(variance)
