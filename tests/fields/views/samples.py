"""Small fields with land, holes and an annual cycle."""

from functools import cache

import numpy as np
import xarray as xr

import driftmap

LAT, LON = np.linspace(-50, 10, 9), np.linspace(-140, -100, 11)  # the open Pacific


def make_field(start="2011-06-01", periods=800, freq="D", calendar="standard", lat=LAT, lon=LON, seed=0):
    random = np.random.default_rng(seed)
    values = np.empty((periods, len(lat), len(lon)), np.float32)
    values[0] = random.normal(100, 30, values.shape[1:])
    for step in range(1, periods):
        level = 100 + 40 * np.cos(2 * np.pi * step / 365)
        noise = random.standard_t(6, values.shape[1:])
        values[step] = values[step - 1] + 0.3 * (level - values[step - 1]) + 15 * noise
    values[random.random(values.shape) < 0.02] = np.nan
    values[:, 0, :2] = np.nan
    time = xr.date_range(start, periods=periods, freq=freq, calendar=calendar)
    attrs = {"units": "K", "long_name": "Temperature"}
    return xr.DataArray(values, {"time": time, "lat": lat, "lon": lon}, name="t", attrs=attrs)


@cache
def estimated(method="piecewise_linear", K=4, window=3, **axis):
    return driftmap.estimate(make_field(**axis), method=method, K=K, window=window)


def weights(data):
    return np.cos(np.deg2rad(data.lat))


def assert_close(actual, expected, tolerance=1e-5):
    """Equal to float32's precision, with the same cells missing."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    assert np.isfinite(expected).any()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.nanmax(np.abs(expected)))
