import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import driftmap
from driftmap.core.errors import InputError
from driftmap.series import moving_mixture
from driftmap.series.paper import read_calcium


def test_each_window_has_the_plain_moments():
    x = np.random.default_rng(0).standard_t(4, 400).cumsum()
    result, raw = (moving_mixture(x, window=50, dt=0.5, moment=moment) for moment in ("variance", "raw"))
    windows = [np.diff(x)[max(t - 24, 0) : t + 26] for t in range(399)]
    assert_allclose(result["drift"], [w.mean() / 0.5 for w in windows])
    assert_allclose(result["diffusion"] ** 2, [w.var(ddof=1) / 0.5 for w in windows])
    assert_allclose(raw["diffusion"] ** 2, [np.mean(w**2) / 0.5 for w in windows])
    second = (result["weight"] * (result["mean"] ** 2 + result["sigma"] ** 2)).sum("component")
    assert_allclose(second, raw["diffusion"] ** 2 * 0.5, rtol=1e-3)


def test_changing_coefficients_and_components_are_followed():
    random, late = np.random.default_rng(1), np.arange(20_000) >= 10_000
    sigma = np.where(late & (random.random(late.size) < 0.2), 6, 1)
    result = moving_mixture(
        (0.5 * late + sigma * random.standard_normal(late.size)).cumsum(),
        window=4000,
        components=2,
        stride=5000,
    )
    assert_allclose(result["drift"][[1, 3]], [0, 0.5], atol=0.12)
    assert_allclose(result["diffusion"][[1, 3]], [1, np.sqrt(8)], rtol=0.07)
    assert_allclose(result["sigma"][3], [1, 6], rtol=0.12)
    assert_allclose(result["weight"][3], [0.8, 0.2], atol=0.04)


def test_a_gap_is_not_bridged():
    values = np.random.default_rng(2).standard_normal(600).cumsum() + 1000 * (np.arange(600) >= 300)
    whole = xr.DataArray(values, {"time": pd.date_range("2000", periods=600)})
    result = moving_mixture(whole.drop_isel(time=range(290, 310)), window=100)
    assert result["diffusion"].max() < 1.5
    assert np.isnan(result["drift"][289])
    assert result["count"][288] == 50 + 29


@pytest.mark.parametrize("window", [10, 500])
def test_an_impossible_window_is_refused(window):
    with pytest.raises(driftmap.InputError, match="window must hold"):
        moving_mixture(np.sin(np.arange(200.0)), window=window)


def collapsed(result):
    """The share of windows with a component of under two increments, or of next to no width."""
    spread = result["diffusion"] * result.attrs["step_size"] ** 0.5
    lone, narrow = result["weight"] * result["count"] < 2, result["sigma"] < 0.05 * spread
    return (lone | narrow).any("component").mean().item()


def test_no_component_rests_on_one_outlier():
    x = np.random.default_rng(3).standard_t(4, 1500).cumsum()
    assert collapsed(moving_mixture(x, stride=5)) == 0


@pytest.mark.slow
def test_no_component_collapses_on_calcium(real_data):
    assert collapsed(moving_mixture(read_calcium(real_data / "tables" / "ngrip-seierstad-2014.xlsx"))) == 0


@pytest.mark.slow
@pytest.mark.parametrize("dated", [False, True])
def test_uneven_times_are_refused_with_a_step_that_works(tmp_path, dated):
    rng = np.random.default_rng(0)
    ages = rng.uniform(5, 60, 2000).cumsum()
    times = pd.Timestamp("1800") + pd.to_timedelta(ages.round(), "D") if dated else ages
    pd.DataFrame({"time": times, "proxy": rng.normal(size=2000)}).to_csv(
        path := tmp_path / "core.csv", index=False
    )
    with pytest.raises(InputError, match="no regular step") as refusal:
        moving_mixture(driftmap.open(path)["proxy"])
    advised = re.search(r'step="(.*)"', str(refusal.value))[1]
    assert moving_mixture(driftmap.open(path, step=advised)["proxy"])["diffusion"].count() > 100
