"""Ice, wild values, gaps, short records and odd axes."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.fields import FieldResult, views
from tests.fields.local.processes import on_grid, regional, relative_errors


@pytest.fixture(scope="module")
def field():
    return regional(years=6, shape=(6, 7), smoothing=0.5, seed=20)


@pytest.fixture(scope="module")
def result(field):
    return driftmap.estimate(field[0])


def standardised(data, maps):
    dt = maps.attrs["step_size"]
    return (data.diff("time", label="lower") - maps["drift"] * dt) / (maps["diffusion"] * dt**0.5)


@pytest.mark.parametrize("wild", [9999, -1e9])
def test_one_wild_value_spoils_no_other_time(field, result, wild):
    data = field[0].copy()
    data[700, 3, 4] = wild
    spoilt = driftmap.estimate(data)
    assert spoilt.table.attrs["values_set_aside"] == 1
    assert max(relative_errors(spoilt.maps().drop_isel(time=700), result.maps().compute())) < 0.01


def test_under_ice_nothing_moves(field):
    data = field[0] - field[0].min()
    frozen = data["time"].dt.month.isin([1, 2, 3]) & (data["lat"] < -30)
    data = data.where(~frozen, np.float32(-1.8))
    data[:, 0, 0] = -1.8
    maps = driftmap.estimate(data).maps().compute()
    midwinter = maps.sel(time=data["time"].dt.month == 2, lat=slice(None, -30))
    for still in (midwinter, maps.isel(lat=0, lon=0, time=slice(-1))):
        assert (still == 0).all().to_array().all()
    assert standardised(data, maps).where(data > -1.8).std() == pytest.approx(1, abs=0.15)


def test_a_cell_keeps_its_own_bound_beside_cells_that_are_left_out(field):
    data = field[0].copy()
    data[1::2, 0, 0] = np.nan  # values, but no increment
    floor = data[:, 2, 3].quantile(0.4).item()
    data[:, 2, 3] = data[:, 2, 3].clip(min=floor)
    table = driftmap.estimate(data, "local").table
    assert table["count"][0, 0].isnull()
    assert np.argwhere(table["bound_std"].notnull().any("season").values).tolist() == [[2, 3]]
    assert table["bound"][:, 2, 3].mean() == pytest.approx(floor)


def test_gaps_of_every_kind(field):
    data, truth = field[0].copy(), field[1]
    data = data.where(np.random.default_rng(0).random(data.shape) > 0.1)
    data[data["time"].dt.month.values < 6, 0] = np.nan  # a row that is never seen in one season
    data[400:, 1, 0] = data[40:, 1, 1] = data[:, 1, 2] = np.nan
    data = data.drop_isel(time=range(900, 1100))
    maps = driftmap.estimate(data).maps().compute()
    assert (maps["diffusion"].notnull() == data.notnull())[:-1].all()
    drift, diffusion = relative_errors(maps, truth.where(data.notnull()))
    assert (drift < 0.25, diffusion < 0.09) == (True, True), (drift, diffusion)


@pytest.mark.parametrize(
    "time",
    [
        pd.date_range("1950", periods=70, freq="YS"),
        pd.date_range("1950", periods=300, freq="MS"),
        pd.date_range("1950", periods=60, freq="D"),
        pd.date_range("1950", periods=2000, freq="3h"),
        xr.date_range("1950", periods=800, calendar="360_day"),
        np.arange(600) * 0.01,
    ],
    ids=["yearly", "monthly", "two months", "sub-daily", "360 days", "numbers"],
)
def test_any_step_and_calendar(time):
    random, x = np.random.default_rng(21), np.zeros((len(time), 5, 6))
    level = np.linspace(1, 4, 6)
    for n in range(1, len(x)):
        x[n] = 0.6 * x[n - 1] + level * random.standard_normal(x.shape[1:])
    result = driftmap.estimate(on_grid(x + 30 * np.arange(5)[:, None], time))
    maps, dt = result.maps().compute(), result.table.attrs["step_size"]
    assert result.table.attrs["method"] == "local"
    np.testing.assert_allclose(maps["diffusion"].mean(("time", "lat")) * dt**0.5, level, rtol=0.12)
    rate = views.field(result, "relaxation_rate").mean().item() * dt
    assert rate == pytest.approx(-np.log(0.6), rel=0.15)


def test_a_daily_cycle_is_part_of_the_climatology():
    hours = np.arange(24 * 90)
    cycle, loud = 8 * np.sin(2 * np.pi * hours / 24), np.exp(0.5 * np.cos(2 * np.pi * hours / 24))
    random, y = np.random.default_rng(22), np.zeros(hours.size)
    for n in hours[1:]:
        y[n] = 0.8 * y[n - 1] + loud[n - 1] * random.standard_normal()
    series = xr.DataArray(cycle + y, {"time": pd.date_range("2001", periods=hours.size, freq="h")})
    result = driftmap.estimate(series)
    assert np.std(views.field(result, "climatology") - cycle) < 0.4
    assert np.nanstd(np.log(result.maps()["diffusion"] / loud)) < 0.08


def test_the_drift_is_the_sum_of_its_parts(field, result):
    march, relaxation, drift = (
        views.field(result, name) for name in ("seasonal_march", "relaxation", "drift")
    )
    np.testing.assert_allclose(march + relaxation, drift, atol=1e-5)
    climatology = views.field(result, "climatology")
    np.testing.assert_allclose(march[:-1], climatology.diff("time"), atol=1e-4)
    np.testing.assert_allclose(climatology + views.field(result, "anomaly"), field[0], atol=1e-4)


def test_a_saved_table_and_any_selection_give_the_same_maps(field, result, tmp_path):
    result.table.to_netcdf(tmp_path / "table.nc")
    again, whole = (
        FieldResult(xr.load_dataset(tmp_path / "table.nc"), field[0]).maps(),
        result.maps().compute(),
    )
    for selection in ({"time": 9}, {"lat": 2, "lon": [5, 1]}, {"time": [4, 900], "lon": slice(2, 5)}):
        xr.testing.assert_allclose(again.isel(selection), whole.isel(selection), atol=1e-5)


def test_predict_takes_earlier_and_later_times_and_refuses_other_data(field):
    data, truth = field
    result = driftmap.estimate(data, start="2002", end="2005")
    xr.testing.assert_allclose(
        result.predict(data).sel(time="2003"), result.maps().sel(time="2003"), atol=1e-4
    )
    for year in ("2001", "2006"):
        drift, diffusion = relative_errors(result.predict(data.sel(time=year)), truth.sel(time=year))
        assert (drift < 0.3, diffusion < 0.08) == (True, True), (drift, diffusion)
    for other, word in [
        (data[::2], "step"),
        (data[:, 1:], "grid"),
        (data.convert_calendar("noleap"), "calendar"),
    ]:
        with pytest.raises(driftmap.InputError, match=word):
            result.predict(other)


def test_a_few_steps_are_pooled_and_refused_by_name(field):
    assert driftmap.estimate(field[0][:5]).table.attrs["method"] == "piecewise_linear"
    with pytest.raises(driftmap.InputError, match="longer period"):
        driftmap.estimate(field[0][:5], "local")


def test_states_or_a_window_ask_for_the_pooled_method(field):
    expected = driftmap.estimate(field[0], "piecewise_linear", K=4).table
    xr.testing.assert_identical(driftmap.estimate(field[0], K=4).table, expected)


@settings(max_examples=6)
@given(st.integers(-12, 12), st.floats(-30, 30), st.sampled_from([1, -1]))
def test_units_do_not_matter(field, power, offset, sign):
    data, factor = field[0][:800, :3, :4], sign * 10.0**power
    plain, scaled = (
        driftmap.estimate(each, "local").maps().compute() for each in (data, (data + offset) * factor)
    )
    back = xr.Dataset({"drift": scaled["drift"] / factor, "diffusion": scaled["diffusion"] / abs(factor)})
    assert max(relative_errors(back, plain)) < 0.01


def test_the_check_of_one_year_refits_with_the_harmonics_that_eight_months_bear(field):
    year = field[0][:365]
    trained = 2 * len(year) // 3
    error = (
        year[trained:].diff("time", label="lower")
        - driftmap.estimate(year[:trained], "local").predict(year)["drift"]
    )
    expected = 1 - (error**2).mean() / year[trained:].diff("time").var("time").mean()
    found = driftmap.estimate(year, "local").check()["explained"].sel(model="fit")
    assert found.item() == pytest.approx(expected.item(), abs=0.02)


@pytest.mark.parametrize("seed", range(4))
def test_rare_events_on_a_background_of_zeros(seed):
    data = on_grid(1.0 * (np.random.default_rng(seed).random((900, 3, 3)) < 0.005))
    for method in ("auto", "local"):
        assert driftmap.estimate(data, method).maps()["drift"][:-1].notnull().all()
