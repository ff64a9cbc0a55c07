"""Selecting, resampling and transforming, against xarray, pandas and NumPy."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap import InputError, readers
from driftmap.readers.preparing import resample, transforms
from tests.readers.grids.makers import asked_for, assert_upward, era5, flux, grid, said, save, times


def opened(tmp_path, time, values, **options):
    return driftmap.open(save(grid(time, x=values), tmp_path / "a.nc"), **options)["x"]


@pytest.mark.parametrize("calendar", ["standard", "noleap", "360_day"])
@pytest.mark.parametrize("step", ["12h", "1D", "1MS", "1YS"])
def test_means_equal_xarrays(tmp_path, lazily, monkeypatch, calendar, step):
    monkeypatch.setattr(resample, "CACHED_VALUES", 12 * 50)
    time = xr.date_range("2004", "2005", freq="6h", calendar=calendar, inclusive="left")
    values = flux(time.size)
    values[100, 1, 1] = np.nan
    expected = grid(time, x=values)["x"].resample(time=step)
    starts = np.cumsum([0, *expected.count()[:, 0, 0].values])
    means = np.add.reduceat(values, starts[:-1]) / np.diff(starts)[:, None, None]
    result = opened(tmp_path, time, values, step=step)
    assert_upward(result, means)
    assert_upward(result[-1:], means[-1:])
    assert (result["time"].values == expected.count()["time"].values).all()


def test_an_incomplete_day_is_missing(tmp_path):
    keep = np.setdiff1d(np.arange(2, 24), [9, 16, 17, 18, 19])
    daily = opened(tmp_path, times(24)[keep], flux(24)[keep], step="1D")
    assert daily["time"].dt.day.values.tolist() == [1, 2, 3, 4, 6]
    assert daily[:, 0, 0].notnull().values.tolist() == [False, True, False, True, True]
    gaps = readers.summarize(daily.to_dataset()).time.gaps
    assert [(gap.after, gap.missing) for gap in gaps] == [("2001-01-02", 1), ("2001-01-04", 1)]


def test_weeks_of_trading_days(tmp_path):
    time, values = times(20, "B"), flux(20)
    assert_upward(opened(tmp_path, time, values, step="weekly"), values.reshape(4, 5, 3, 4).mean(axis=1))
    values[9] = np.nan
    last = opened(tmp_path, time, values, step="1W", how="last")
    assert_upward(last, values[[4, 8, 14, 19]])
    assert (last["time"].dt.day_of_week == 0).all()


def test_irregular_times_can_be_resampled(tmp_path):
    time = np.sort(np.random.default_rng(0).uniform(0, 50, 200))
    expected = grid(time // 10, x=flux(200))["x"].groupby("time").mean().values
    assert_upward(opened(tmp_path, time, flux(200), step=10), expected)


def test_auto_makes_daily_means_of_sub_daily_fluxes_only(tmp_path):
    fluxes = save(era5(times(12), flux(12)), tmp_path / "fluxes.nc")
    assert driftmap.open(fluxes).sizes["time"] == 12
    assert "daily cycle" in said(driftmap.open(fluxes, step="auto"))
    assert driftmap.open(fluxes, step="auto").sizes["time"] == 3
    assert driftmap.open(fluxes, step="auto", end="2001-01-01").sizes["time"] == 4
    assert opened(tmp_path, times(12), flux(12), step="auto").sizes["time"] == 12


@pytest.mark.parametrize(
    ("start", "end", "count"),
    [
        ("2001-02", "2001-02", 120),
        (2001, 2001, 1440),
        ("2001-12-30T12", "2001-12-31", 2),
        (None, "20010101", 4),
    ],
)
def test_periods_keep_their_last_unit_whole(tmp_path, start, end, count):
    time = xr.date_range("2001", periods=1500, freq="6h", calendar="360_day")
    assert opened(tmp_path, time, flux(1500), start=start, end=end).sizes["time"] == count


@pytest.mark.parametrize(
    ("options", "field", "cause"),
    [
        ({"variables": ["y"]}, "variables", "Choose one of: x"),
        ({"start": "2005"}, "start", "runs from 2001-01-01"),
        ({"start": "2001-01-02", "end": "2001-01-01"}, "start", "holds no data"),
        ({"end": "soon"}, "end", "not a date"),
        ({"region": "0,10,0,10"}, "region", "covers 3 x 4"),
        ({"region": "50,10"}, "region", "south, north"),
        ({"step": "1h"}, "step", "further apart"),
        ({"step": "1MS"}, "step", "complete"),
        ({"step": "often"}, "step", "1D"),
        ({"transform": "anomaly"}, "transform", "a year"),
        ({"mask": "sea"}, "mask", "auto"),
        ({"region": "0,80,-39.5,-41"}, "region", "Swap west and east"),
        ({"how": "last"}, "how", "Set a step"),
        ({"how": "last", "step": "auto"}, "how", "Set a step"),
        ({"positive": "up"}, "positive", "Name the flux"),
        ({"accumulation": "1h"}, "accumulation", "Name the flux"),
        ({"accumulation": "1h", "latent": "x", "positive": "up", "level": 2}, "level", "no levels"),
        ({"time_step": 2}, "time_step", "for a table"),
        ({"repeats": "mean"}, "repeats", "for a table"),
        ({"encoding": "cp1252"}, "encoding", "for a text table"),
        ({"colour": "red"}, "colour", "colour"),
    ],
)
def test_options_that_cannot_be_met(tmp_path, options, field, cause):
    with pytest.raises(InputError, match=cause) as raised:
        opened(tmp_path, times(8), flux(8), **options)
    assert raised.value.field == field


@pytest.mark.parametrize("option", [{"mask": "land"}, {"sheet": 2}, {"positive": "down"}, {"stamps": "end"}])
def test_options_that_a_table_cannot_use(tmp_path, option):
    (tmp_path / "a.csv").write_text("x\n1\n3\n2\n")
    assert [asked_for(tmp_path / "a.csv", **option)] == list(option)


def test_rates_have_no_accumulation(tmp_path):
    path = save(grid(times(2), hfls=(flux(2), {"units": "W m-2"})), tmp_path / "a.nc")
    assert asked_for(path, accumulation="1h") == "accumulation"


def test_a_region_the_long_way_round_the_globe_is_pointed_out(tmp_path):
    path = save(grid(times(2), lon=np.arange(0, 360, 90.0), x=flux(2)), tmp_path / "a.nc")
    assert "swap west and east" in said(driftmap.open(path, region="0,80,-10,-80"))
    assert "swap" not in said(driftmap.open(path, region="0,80,170,-170"))


def test_detrend_fits_each_cell_to_its_own_values(tmp_path, lazily):
    time, values = times(60, "1D").delete([7, 8]), flux(58) + np.arange(58)[:, None, None]
    values[:20, 1, 0], values[:, 1, 1] = np.nan, np.nan
    result = opened(tmp_path, time, values, transform="detrend").values[:, 1]
    for column in (0, 2):
        x, day = values[:, 1, column], time.day_of_year.values
        line = np.polyfit(day[~np.isnan(x)], x[~np.isnan(x)], 1)
        np.testing.assert_allclose(result[:, column], x - np.polyval(line, day), atol=1e-4)
    assert np.isnan(result[:, 1]).all()


@pytest.mark.parametrize("held", [0, 10**6])
def test_monthly_anomaly(tmp_path, monkeypatch, held):
    monkeypatch.setattr(transforms, "LARGEST_HELD_BYTES", held)
    time, values = times(40, "MS"), flux(40)
    values[3, 0, 0] = np.nan
    values += np.arange(40)[:, None, None]
    design = np.column_stack([np.eye(12)[time.month - 1], np.arange(40)])
    expected = np.empty_like(values)
    for row, column in np.ndindex(values.shape[1:]):
        x = values[:, row, column]
        means = np.linalg.lstsq(design[~np.isnan(x)], x[~np.isnan(x)])[0][time.month - 1]
        expected[:, row, column] = x - means - np.nanmean(x - means)
    assert_upward(opened(tmp_path, time, values, transform="anomaly"), expected, atol=1e-4)
    assert_upward(readers.anomaly(grid(time, x=values)["x"]), expected, atol=1e-4)


def test_anomaly_removes_the_year_and_the_day_and_keeps_the_rest(tmp_path):
    day, noise = np.arange(11688) / 4, flux(11688) - 100
    cycle = 300 + 80 * np.cos(2 * np.pi * day / 365.25 + 1) + 30 * np.sin(2 * np.pi * day)
    assert_upward(
        opened(tmp_path, times(11688), noise + cycle[:, None, None], transform="anomaly"), noise, atol=4
    )


def test_logarithms(tmp_path, lazily):
    time, values = times(7).delete(3), flux(6)
    values[5, 0, 0] = -1
    logs = np.log(np.where(values > 0, values, np.nan))
    assert_upward(opened(tmp_path, time, values, transform="log").load(), logs)
    returns = np.diff(logs, axis=0, prepend=np.nan)
    returns[3] = np.nan
    result = driftmap.open(save(grid(time, x=values), tmp_path / "b.nc"), transform="log_return")["x"]
    assert_upward(result[2:], returns[2:], atol=1e-6)
    assert_upward(result, returns, atol=1e-6)
    with pytest.raises(InputError, match="not positive"):
        driftmap.open(save(grid(time, x=-flux(6)), tmp_path / "c.nc"), transform="log")


def test_total_alone_and_synthetic_labels(tmp_path):
    data = era5(times(4), flux(4), attrs={"synthetic": "true"}, sshf=(-3600 * flux(4), {"units": "J m-2"}))
    result = driftmap.open(save(data, tmp_path / "a.nc"), variables="total")
    assert list(result) == ["total"]
    assert_upward(result["total"], 2 * flux(4))
    assert result["total"].attrs["synthetic"] == "true"
    assert readers.summarize(result).synthetic
