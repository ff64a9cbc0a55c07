"""Public files as their users have them, against values worked out independently."""

import json

import numpy as np
import pytest
import typer
import xarray as xr
from typer.testing import CliRunner

import driftmap
from driftmap import InputError, readers
from driftmap.axes.geography import land_mask
from driftmap.cli import inspect
from tests.readers.grids.makers import said


@pytest.fixture
def grids(real_data):
    return real_data / "grids"


def mean(array):
    return float(np.nanmean(array.values, dtype=np.float64))


@pytest.mark.parametrize(
    ("name", "steps", "means"),
    [
        ("london", 1464, {"latent": 25.7294}),
        ("gothenburg", 8760, {"latent": 48.3600, "sensible": 2.9441, "total": 51.3041}),
        ("ERA5_NA_2012.nc", 2, {"latent": 118.2960, "sensible": 35.1969}),
        ("test_data_grib_*.grib2", 3, {"latent": 73.7243, "sensible": 4.3419}),
        ("esku_heat_budget.cdf", 12, {"FLH": 91.1357, "FSH": 6.4029}),
        ("data_stream-oper_stepType-accum.nc", 2840, {"tp": 1.05880e-4}),
        ("1978_2021.nc", 514, {"u100": 1.559365}),
        ("data_stream-moda_stepType-avgad.nc", 240, {"tp": 5.190440e-3}),
        ("era5_data.nc", 490, {"t2m": 285.673243}),
        ("2m_temperature_0_daily-mean.nc", 31, {"t2m": 282.383611}),
        ("ERA5L_2020_01.nc", 744, {"tp": 5.04362e-4}),
        ("try.grib", 24, {"e": -1.90950e-4}),
        ("tasmax_day_HadGEM2-CC_*.nc", 360, {"tasmax": 293.535187}),
        ("data_stream-oper_stepType-instant.nc", 9497, {"sst": 301.004410}),
        ("era5-2mt-2019-03-uk.grib", 744, {"t2m": 280.774059}),
        ("bay-of-bengal-sst.grib", 8760, {"sst": 302.067622}),
    ],
)
def test_reference_values(grids, name, steps, means):
    data = driftmap.open(grids / name)
    assert data.sizes["time"] == steps
    for variable, expected in means.items():
        assert mean(data[variable]) == pytest.approx(expected, rel=2e-5 if abs(expected) < 100 else 5e-7)
        assert (data[variable].dims, data[variable].dtype) == (("time", "lat", "lon"), np.float32)
    assert all(index.is_monotonic_increasing and index.is_unique for index in data.indexes.values())
    assert readers.summarize(data).time.step


def test_london_in_either_order(grids):
    files = sorted((grids / "london").iterdir())
    data = driftmap.open(files[::-1])
    assert data["latent"].sel(lat=51.5, lon=-0.125, time="2013-10-01T12") == pytest.approx(95.621, abs=1e-3)
    assert "no sea" in said(data)
    assert "J m-2 over 1 h, downward: divided by -3600" in said(data)
    xr.testing.assert_identical(data, driftmap.open(files))
    daily = driftmap.open(files, step="1D")
    hours = data["total"].astype(float).resample(time="1D", closed="right")  # each stamp ends its hour
    xr.testing.assert_allclose(daily["total"], hours.mean()[1:], atol=1e-4)


def test_north_atlantic_masks(grids):
    path = grids / "ERA5_NA_2012.nc"
    assert driftmap.open(path)["latent"].count(["lat", "lon"]).values.tolist() == [36_396] * 2
    assert driftmap.open(path, mask="none")["latent"].notnull().all()
    assert driftmap.open(path, mask="land")["t2m"].count() == 2 * 36_396


def test_no_grib_message_is_dropped(grids):
    data = driftmap.open(grids / "test_data_grib_*.grib2")
    assert (len(data.data_vars) - 1) * data.sizes["time"] == 237
    assert data["lon"][0] == -180


def test_the_other_grid_of_a_zip_can_be_chosen(grids):
    assert "swh" in said(driftmap.open(grids / "era5_data.nc"))
    assert driftmap.open(grids / "era5_data.nc", variables="swh")["swh"].shape == (490, 1, 2)


def test_a_flux_of_unknown_sign_is_asked_about(grids):
    path = grids / "esku_heat_budget.cdf"
    with pytest.raises(InputError, match="which way") as raised:
        driftmap.open(path, variables="latent")
    assert raised.value.field == "positive"
    assert mean(driftmap.open(path, positive="up", mask="none")["latent"]) == pytest.approx(91.1357, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("atm_phy_mag0004_1985.nc", "unstructured.*Regrid"),
        ("download.grib", "monthly means by hour of day"),
        ("landmask_0.25_0.25.nc", "no time axis"),
    ],
)
def test_refusals(grids, name, cause):
    with pytest.raises(InputError, match=cause):
        driftmap.open(grids / name)


def test_built_in_mask_agrees_with_era5(grids):
    land = xr.load_dataset(grids / "landmask_0.25_0.25.nc")["land"].sel(latitude=slice(90, -59)) == 1
    assert (land_mask(land["latitude"], land["longitude"]) == land).mean() > 0.99
    water = ~land_mask(np.arange(161) / 2, np.arange(181) / 2 - 90)
    assert water.sum() == pytest.approx(20_148, rel=0.005)


def test_weekly_log_returns_of_trading_days(real_data):
    options = {"variables": "Close", "start": 1950, "end": 1985, "how": "last", "transform": "log_return"}
    returns = driftmap.open(real_data / "tables" / "sphist.csv", step="1W", **options)["Close"]
    assert returns.count() == 1878
    assert mean(returns) == pytest.approx(0.00134246, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "box", "expected"),
    [
        ("tos_ocean_bipolar_grid.nc", "30,35,-50,-40", 292.27),
        ("tas_rotated_grid_EUR11.nc", "45,50,0,10", 274.81),
    ],
)
def test_model_grids(real_data, name, box, expected):
    path = real_data / "records" / name
    (regridded,) = driftmap.open(path, region=box).values()
    assert regridded.notnull().all()
    assert mean(regridded) == pytest.approx(expected, abs=0.3)
    assert np.isin(regridded, xr.load_dataset(path)[regridded.name]).all()


def test_stations_and_two_time_axes(real_data):
    cities = driftmap.open(real_data / "records" / "daily_surface_cancities_1990-1993.nc")
    assert (len(cities), mean(cities["tas_Halifax"])) == (24 * 5, pytest.approx(279.8434, abs=1e-4))
    assert driftmap.open(real_data / "records" / "Tave_18562003.nc").sizes == {"time": 1776}
    sst = driftmap.open(real_data / "records" / "HadISST_sst_5x5.nc")["sst"]
    assert (sst.dtype, sst.notnull().any("time").sum()) == (np.float32, 513)


def test_inspect(grids):
    app = typer.Typer()
    app.command()(inspect.command)
    printed = CliRunner().invoke(app, [str(grids / "london")]).output
    for expected in (
        "61 times, 1 day apart",
        "7 x 7 cells",
        "divided by -3600",
        "[--accumulation]",
        "25.74",
    ):
        assert expected in printed
    printed = CliRunner().invoke(app, [str(grids / "london"), "--step", "native", "--json"]).output
    assert json.loads(printed)["time"]["count"] == 1464
    for regrid, columns in (("0.25", 4), (str(grids / "london"), 7)):
        printed = CliRunner().invoke(app, [str(grids / "london"), "--regrid", regrid, "--json"]).output
        assert json.loads(printed)["grid"]["columns"] == columns
