"""Events and return levels."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

import driftmap
from driftmap.series.answers.events import Runs

DAYS = 7305


@pytest.fixture(scope="module")
def daily(autoregression):
    values = autoregression([0.8], DAYS, scale=0.6)  # of unit variance
    return xr.DataArray(values, {"time": pd.date_range("2000", periods=DAYS)}, attrs={"units": "K"})


@pytest.fixture(scope="module")
def model(daily):
    return driftmap.fit(daily, "km")


@given(st.lists(st.integers(-2, 3), min_size=1, max_size=30), st.integers(1, 3))
def test_runs_are_those_of_a_plain_loop(values, shortest):
    runs = [list(run) for above, run in groupby(values, lambda value: value > 0) if above]
    first, stop, peak = Runs.above(np.array(values, float), 0, shortest)
    expected = [(len(run), max(run)) for run in runs if len(run) >= shortest]
    assert list(zip(stop - first, peak, strict=True)) == expected


@pytest.mark.parametrize("below", [False, True])
def test_events_have_the_gaussian_rate_and_duration(model, daily, below):
    sign = -1 if below else 1
    found = model.events(sign, below=below, members=30)
    crossing = norm.cdf(1) - multivariate_normal(cov=[[1, 0.8], [0.8, 1]]).cdf([1, 1])
    for source in ("observed", "modelled"):
        own = found.sel(source=source)
        assert own["rate"] == pytest.approx(365.25 * crossing, rel=0.1)
        assert own["mean_duration"] == pytest.approx(norm.sf(1) / crossing, rel=0.1)
    assert found["count"].sel(source="lower") < found["count"][0] < found["count"].sel(source="upper")
    assert found["duration"].sum() == (sign * daily > 1).sum()
    assert (sign * daily.sel(time=found["time"]) > 1).all()
    assert found["extreme_peak"][0] == sign * (sign * daily).max()
    assert (found["rate"].attrs["units"], found["duration"].attrs["units"]) == ("year-1", "day")


def test_a_threshold_that_nothing_passes(model):
    found = model.events(100, members=19)
    assert found.sizes["time"] == found["count"].sum() == found["mean_peak"].count() == 0


def test_surrogates_have_the_records_gaps(model, daily):
    summers = replace(model, record=daily.where(daily["time"].dt.month <= 6))
    whole, half = (each.events(1, members=19).sel(source="modelled") for each in (model, summers))
    assert half["count"] / whole["count"] == pytest.approx(0.5, abs=0.04)
    assert half["rate"] == pytest.approx(whole["rate"].item(), rel=0.06)


def test_return_levels_are_the_ranked_peaks(model, daily):
    length, values = DAYS / 365.2425, daily.values
    peaks = sorted(max(run) for above, run in groupby(values, np.median(values).__lt__) if above)
    found = model.return_levels([length / 20, length / 1.001, 3 * length], members=40)
    observed, modelled, lower, upper = found["level"].values
    assert_allclose(observed, [peaks[-20], peaks[-1], np.nan], rtol=1e-3)
    assert modelled[0] - 0.25 < lower[0] < modelled[0] < upper[0] < modelled[0] + 0.25
    assert modelled[0] == pytest.approx(observed[0], abs=0.15)
    assert (np.diff(modelled) > 0).all()
    assert found["extrapolated"].values.tolist() == [0, 0, 1]


def test_the_usual_periods_reach_the_records_extreme(model, daily):
    found = model.return_levels(below=True, members=19)
    assert {1, 10, 100} < set(found["period"].values)
    assert found["level"].sel(source="observed").min() == daily.min()


def test_the_record_is_saved_with_the_model(model, tmp_path):
    model.save(tmp_path / "model.nc")
    xr.testing.assert_equal(
        driftmap.series.load(tmp_path / "model.nc").events(members=19), model.events(members=19)
    )
    with pytest.raises(driftmap.InputError, match="without its record"):
        replace(model, record=None).events()
