"""The pooled methods at times that they have not seen."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from tests.fields.local.processes import on_grid

POOLED = ["piecewise_linear", "nonparametric", "semiparametric"]


def seasonal_noise(days=1096, shape=(8, 10), seed=0):
    """``a = -x / 2``, and ``b`` is 2 from January to June and 1 in the rest of the year."""
    random, x = np.random.default_rng(seed), np.zeros((days, *shape))
    b = np.where(on_grid(x)["time"].dt.month <= 6, 2.0, 1.0)
    for n in range(1, days):
        x[n] = x[n - 1] / 2 + b[n - 1] * random.standard_normal(shape)
    return on_grid(x), b


DATA, NOISE = seasonal_noise()


@pytest.mark.parametrize("method", ["piecewise_linear", "semiparametric"])  # the third's rounding inflates b
def test_an_unseen_year_gets_each_seasons_truth(method):
    found = driftmap.estimate(DATA[:730], method, K=30, window=9).predict(DATA[730:]).compute()
    assert abs(found["drift"] + DATA[730:] / 2).median() < 0.25 * abs(DATA / 2).median()
    ratio = (found["diffusion"].median(["lat", "lon"]) / NOISE[730:]).groupby("time.month").mean()
    np.testing.assert_allclose(ratio, 1, atol=0.12)


def test_it_is_the_count_weighted_mean_of_the_same_month():
    result = driftmap.estimate(DATA[:730], "nonparametric", K=6, window=1)
    march, frame = result.table.sel(time=result.table["time"].dt.month == 3), DATA.sel(time=["2003-03-09"])
    state = np.digitize(frame, result.table["edges"][1:-1])
    found = result.predict(DATA[730:]).sel(time=frame["time"])
    for name, power in (("drift", 1), ("diffusion", 2)):
        mean = (march[name] ** power).weighted(march["count"].astype(float)).mean("time")
        np.testing.assert_allclose(found[name] ** power, mean.values[state], rtol=1e-5)


@pytest.mark.parametrize("method", POOLED)
def test_seen_times_keep_their_own_curves_and_intervals(method):
    result = driftmap.estimate(DATA[:40], method, confidence=0.9)
    found = result.predict(DATA[20:60]).compute()
    xr.testing.assert_equal(found.isel(time=slice(19)), result.maps().isel(time=slice(20, 39)).compute())
    later = found.isel(time=slice(19, None))
    assert later["diffusion"].notnull().all()
    assert later["drift_lower"].isnull().all()


@pytest.mark.parametrize("dated", [True, False])
def test_without_a_season_all_times_are_averaged(dated):
    data = DATA if dated else DATA.assign_coords(time=np.arange(len(DATA)))
    result = driftmap.estimate(data[150:212], "nonparametric", K=4, window=1)  # June and July
    mean = result.table["drift"].weighted(result.table["count"].astype(float)).mean("time")
    state = np.digitize(data[300:310], result.table["edges"][1:-1])
    np.testing.assert_allclose(result.predict(data[300:310])["drift"], mean.values[state], rtol=1e-5)
