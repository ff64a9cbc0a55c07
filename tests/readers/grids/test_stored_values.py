"""Codes for no value, valid ranges and precision. All files are synthetic."""

import netCDF4
import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap import InputError
from driftmap.readers import as_analysis_ready
from driftmap.readers.assembling import screening
from driftmap.store import netcdf
from tests.readers.grids.makers import assert_upward, flux, grid, said, save, times

NAN = np.nan


def read(tmp_path, dtype, stored, attrs, **options):
    """One cell's values, written exactly as given."""
    path = save(grid(times(len(stored)), lat=[40.0], lon=[-40.0]), tmp_path / "a.nc")
    with netCDF4.Dataset(path, "a") as file:
        variable = file.createVariable("x", dtype, ("time", "latitude", "longitude"))
        variable.set_auto_maskandscale(False)
        variable.setncatts(attrs)
        variable[:, 0, 0] = np.array(stored, dtype)
    return driftmap.open(path, **options)["x"].values.ravel()


@pytest.mark.parametrize(
    ("dtype", "stored", "attrs", "expected"),
    [
        ("f4", [-1.8, 45, 46, -5], {"valid_range": [-1.8, 45.0]}, [-1.8, 45, NAN, NAN]),
        ("f8", [0, 1, -0.1], {"valid_min": 0}, [0, 1, NAN]),
        ("i2", [10, 11, 12], {"valid_max": np.int16(11), "scale_factor": 0.5}, [5, 5.5, NAN]),
        (
            "i2",
            [10, 20, 21],
            {"valid_range": [0.0, 110], "scale_factor": 0.5, "add_offset": 100},
            [105, 110, NAN],
        ),
        ("u2", [1, 65_535, 40_000], {}, [1, NAN, 40_000]),
        ("u4", [1, 2**32 - 1, 7], {}, [1, NAN, 7]),
        ("u1", [1, 255, 100], {}, [1, NAN, 100]),
        ("u1", [1, 255, 250], {}, [1, 255, 250]),
        ("u1", [1, 255, 250], {"missing_value": np.int8(-1)}, [1, NAN, 250]),
        ("i1", [1, -56, -5], {"_Unsigned": "true", "valid_range": np.int8([0, -6])}, [1, 200, NAN]),
        ("i1", [1, -56, -5], {"valid_range": np.int16([0, 250])}, [1, 200, NAN]),
        ("f4", [-1.8, -1000, 20], {}, [-1.8, NAN, 20]),
        ("i2", [-18, -10_000, 200], {"scale_factor": 0.1}, [-1.8, NAN, 20]),
        ("f4", [1, -9999, 2, -99.9, 9999], {}, [1, NAN, 2, NAN, NAN]),
        ("f4", [1, -9.99e8, 2, 1e15], {}, [1, NAN, 2, NAN]),
        ("f4", [1, -77, 2], {"fill_value": -77.0}, [1, NAN, 2]),
        ("f4", [1, -5, 2], {"valid_range": "0., 40."}, [1, NAN, 2]),
        ("u1", [50, 251, 254], {"scale_factor": 0.01, "flag_values": np.uint8([251, 254])}, [0.5, NAN, NAN]),
        ("u1", [0, 1, 2], {"flag_values": np.uint8([0, 1, 2])}, [0, 1, 2]),
        ("i2", [10, -9990, 20], {"scale_factor": 0.1, "missing_value": np.float32(-999)}, [1, NAN, 2]),
        ("f4", [-1000, -900, -10], {}, [-1000, -900, -10]),
        ("f4", [0, 99, 99], {}, [0, 99, 99]),
        ("f4", range(270, 280), {"valid_range": np.int16([7500, 30_000])}, range(270, 280)),
    ],
)
def test_what_is_missing(tmp_path, dtype, stored, attrs, expected):
    np.testing.assert_allclose(read(tmp_path, dtype, stored, attrs), expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "stored", "attrs", "missing", "expected"),
    [
        ("f4", [-1.8, 0, 5], {}, [-1.8, 0], [NAN, NAN, 5]),
        ("f4", [1, 2, 3, 4], {"missing_value": [1.0, 2.0]}, 4, [NAN, NAN, 3, NAN]),
        ("i2", [-18, 50, 30_000], {"scale_factor": 0.1}, [-1.8, 30_000], [NAN, 5, NAN]),
        ("f8", np.float32([-1.8, 0, 5]), {}, -1.8, [NAN, 0, 5]),
        ("i2", [1, 2, 3, 4], {"scale_factor": 0.5}, [0.5, 1, 1.5], [NAN, NAN, NAN, 2]),
        ("f4", [-1000, 50, 5], {"valid_max": 40}, "none", [-1000, 50, 5]),
    ],
)
def test_the_users_codes(tmp_path, dtype, stored, attrs, missing, expected):
    np.testing.assert_allclose(read(tmp_path, dtype, stored, attrs, missing=missing), expected, rtol=1e-6)


def test_a_code_that_first_comes_after_the_sample(tmp_path, lazily, monkeypatch):
    monkeypatch.setattr(screening, "SAMPLED_VALUES", 24)
    values = flux(8).astype(np.float32)
    values[6, 0, :2] = -1000, -1001
    x = driftmap.open(save(grid(times(8), x=values), tmp_path / "a.nc"))["x"]
    np.testing.assert_array_equal(x[6, -1, :2], [NAN, -1001])


def test_codes_are_gone_before_means_are_taken_and_are_named(tmp_path):
    values = flux(8)
    values[1, 0, 0] = -9999
    daily = driftmap.open(
        save(grid(times(8), hfls=(values, {"units": "W m-2"})), tmp_path / "a.nc"), step="1D"
    )
    assert daily["latent"].isnull().sum() == 1
    assert "-9999 means no value in hfls" in said(daily)


SIGNAL = flux(64) * 1e-5


@pytest.mark.parametrize(
    "packing", [{}, {"dtype": "int32", "scale_factor": 1e-9, "add_offset": 1e7, "_FillValue": -1}]
)
@pytest.mark.parametrize("where", [{}, {"latitude": 0, "longitude": 0}], ids=["grid", "series"])
def test_a_small_signal_on_a_large_mean_reaches_the_working_copy(tmp_path, monkeypatch, packing, where):
    monkeypatch.setattr(netcdf, "LARGE_BYTES", 256)
    written = grid(times(64), x=1e7 + SIGNAL).isel(where)
    data = driftmap.open(save(written, tmp_path / "a.nc", encoding={"x": packing}), step="12h")
    netcdf.write(data, tmp_path / "copy.nc")
    expected = SIGNAL.reshape(32, 2, 3, 4).mean(axis=1)
    expected = expected[:, 0, 0] if where else expected[:, ::-1]
    for x in (data["x"], netcdf.open_stored(tmp_path / "copy.nc")["x"]):
        np.testing.assert_allclose(x.values - 1e7, expected, atol=1e-8)


def test_precision_in_a_file_per_time_and_through_detrending(tmp_path, lazily):
    for at in range(8):
        save(grid(times(8, "1D"), x=1e7 + SIGNAL[:8]).isel(time=[at]), tmp_path / f"{at}.nc")
    slope, level = np.polyfit(np.arange(8), SIGNAL[:8].reshape(8, -1), 1)
    expected = SIGNAL[:8] - (level + slope * np.arange(8)[:, None]).reshape(8, 3, 4)
    assert_upward(driftmap.open(tmp_path, transform="detrend")["x"], expected, atol=1e-8)


def test_ordinary_doubles_become_float32(tmp_path):
    x = driftmap.open(save(grid(times(8), x=290 + flux(8) / 1000), tmp_path / "a.nc"))["x"]
    assert x.dtype == np.float32


def test_maps_of_a_signal_that_float32_would_lose_are_refused_with_a_cure(tmp_path):
    path = save(grid(times(64, "1D"), x=1e7 + SIGNAL), tmp_path / "a.nc")
    x = driftmap.open(path)["x"]
    with pytest.raises(InputError, match='transform="detrend"'):
        driftmap.estimate(x)
    np.testing.assert_array_equal(as_analysis_ready(x), x)
    with xr.open_dataarray(path) as lazy, pytest.raises(InputError, match="Subtract the mean"):
        as_analysis_ready(lazy).load()
    assert as_analysis_ready(driftmap.open(path, transform="detrend")["x"]).dtype == np.float32


def test_a_packed_file_is_not_an_era5_download_for_its_unix_times(tmp_path):
    pressure = 101_325 + 1e-5 * flux(30).round()
    packing = {"dtype": "i4", "scale_factor": 1e-5, "add_offset": 101_325.0, "_FillValue": -1}
    encoding = {"x": packing, "time": {"units": "seconds since 1970-01-01"}}
    data = driftmap.open(save(grid(times(30), x=pressure), tmp_path / "a.nc", encoding=encoding))
    assert_upward(data["x"], pressure, rtol=1e-13)
