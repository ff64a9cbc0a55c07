"""Formats, axes, and many files as one."""

import gc
import gzip
import shutil
from concurrent.futures import ThreadPoolExecutor

import eccodes
import netCDF4
import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import driftmap
from driftmap import InputError
from driftmap.axes.grid import Grid
from driftmap.readers.assembling import field
from driftmap.readers.sources import workspace
from tests.readers.grids.makers import (
    assert_upward,
    era5,
    flux,
    grib_message,
    grid,
    said,
    save,
    save_grib,
    times,
)

pytestmark = pytest.mark.filterwarnings("ignore:Consolidated metadata")


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF3_64BIT", "NETCDF3_64BIT_DATA", "NETCDF4", 2, 3])
@pytest.mark.parametrize("packed_as", [None, "zip", "gztar"])
def test_formats_are_known_by_content(tmp_path, scratch, lazily, kind, packed_as):
    folder = tmp_path / "in"
    folder.mkdir()
    data, path = era5(times(6), flux(6)), folder / "data.txt"
    if isinstance(kind, int):
        data.to_zarr(path, zarr_format=kind)
    else:
        save(data, path, format=kind, engine="netcdf4", unlimited_dims=["time"])
    if packed_as:
        (folder / "README").write_text("About these files")
        path = shutil.make_archive(tmp_path / "packed", packed_as, folder)
    latent = driftmap.open(path)["latent"]
    gc.collect()
    assert_upward(latent, flux(6))
    del latent
    gc.collect()
    assert not list(scratch.iterdir())


def test_closing_clears_what_was_unpacked(tmp_path, scratch, lazily):
    path = tmp_path / "a.nc.gz"
    path.write_bytes(gzip.compress(save_grib(tmp_path / "a", times(2), flux(2), shortName="2t").read_bytes()))
    with driftmap.open(path) as data:
        assert_upward(data["t2m"], flux(2))
        assert list(scratch.iterdir())
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "f8", "i2"])
@pytest.mark.parametrize("shuffle", [True, False])
def test_compressed_chunks_equal_the_librarys_reading(tmp_path, lazily, monkeypatch, dtype, shuffle):
    monkeypatch.setattr(workspace, "CHUNK_CACHE_BYTES", 400_000)
    values = (100 * flux(90, shape=(50, 70))).astype(dtype)
    path = save(grid(times(90), lat=np.arange(50.0), lon=np.arange(70.0)), tmp_path / "a.nc")
    with netCDF4.Dataset(path, "a") as file:
        storage = {"zlib": True, "shuffle": shuffle, "chunksizes": (25, 30, 40), "complevel": 1}
        endian = "big" if ">" in dtype else "little"
        file.createVariable("x", dtype, ("time", "latitude", "longitude"), endian=endian, **storage)[:] = (
            values
        )
    x = driftmap.open(path, region=(10, 45, 20, 60))["x"].variable
    spans = [slice(0, 90), slice(3, 4), slice(20, 60), slice(25, 80), slice(74, 90)] * 3
    with ThreadPoolExecutor(4) as pool:
        for span, block in zip(spans, pool.map(lambda span: x[span].values, spans), strict=True):
            np.testing.assert_array_equal(block, values[span, 10:46, 20:61].astype(np.float32))


def test_many_files_under_threads(tmp_path, lazily):
    whole = era5(times(120), flux(120))
    for at in range(0, 120, 5):
        save(
            whole.isel(time=slice(at, at + 5)),
            tmp_path / f"{at}.nc",
            format=("NETCDF4", "NETCDF3_64BIT")[at % 2],
        )
    latent = driftmap.open(tmp_path, step="1D")["latent"]
    with ThreadPoolExecutor(6) as pool:
        days = list(pool.map(lambda day: latent.variable[day % 30].values, range(150)))
    assert_upward(xr.DataArray(days[120:]), flux(120).reshape(30, 4, 3, 4).mean(axis=1))


def test_total_reuses_the_fluxes_just_read(tmp_path, lazily, monkeypatch):
    data = driftmap.open(save(era5(times(8), flux(8), sshf=(flux(8), {"units": "J m-2"})), tmp_path / "a.nc"))
    expected = data["latent"][:4].values + data["sensible"][:4].values
    data["latent"][:4].values[:] = 0
    monkeypatch.setattr(field.Packing, "unpack", None)
    np.testing.assert_array_equal(data["total"][:4], expected)


def test_overlaps_merge_whatever_their_packing(tmp_path):
    whole = era5(times(12), flux(12), t2m=flux(12, 1))
    for name, part, scale in (("b", slice(0, 8), 10.0), ("a", slice(5, 12), 17.0)):
        packing = {"dtype": "int16", "scale_factor": scale, "add_offset": -3.6e5, "_FillValue": -32767}
        save(whole[["slhf"]].isel(time=part), tmp_path / f"{name}.nc", encoding={"slhf": packing})
    save(whole[["t2m"]].isel(time=slice(9, 1, -1)), tmp_path / "c.nc")
    data = driftmap.open(tmp_path)
    assert_upward(data["latent"], flux(12), atol=0.005)
    assert_upward(data["t2m"][2:10], flux(12, 1)[2:10])
    assert data["t2m"][[0, 1, 10, 11]].isnull().all()


def test_conflicts_are_named(tmp_path):
    values = flux(8)
    save(grid(times(8), x=values), tmp_path / "a.nc")
    values[6, 1, 1] += 0.1
    save(grid(times(8)[4:], x=values[4:]), tmp_path / "b.nc")
    with pytest.raises(InputError, match=r"a\.nc and b\.nc give different values of x at 2001-01-02T12"):
        driftmap.open(tmp_path)
    assert driftmap.open(tmp_path, end="2001-01-01").sizes["time"] == 4


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (grid(times(2, start="2002"), lon=np.arange(4.0), x=flux(2)), "different grids"),
        (grid(times(2, start="2002"), x=(flux(2), {"units": "degC"})), "different units"),
        (grid(xr.date_range("2002", periods=2, calendar="noleap"), x=flux(2)), "noleap calendar"),
    ],
)
def test_files_that_do_not_belong_together(tmp_path, other, cause):
    save(grid(times(2), x=(flux(2), {"units": "K"})), tmp_path / "a.nc")
    save(other, tmp_path / "b.nc")
    with pytest.raises(InputError, match=cause):
        driftmap.open(tmp_path)


def test_monthly_stamps_at_different_hours_are_joined(tmp_path):
    save(era5(times(5, "MS", "2001-01-01T06"), flux(5), 86_400), tmp_path / "avgad.nc")
    save(grid(times(5, "MS"), t2m=flux(5)), tmp_path / "avgua.nc")
    data = driftmap.open(tmp_path)
    assert (data["time"] == times(5, "MS")).all()
    assert data.to_array().notnull().all()


def test_a_variable_with_another_step_is_named_or_resampled(tmp_path):
    save(era5(times(12), flux(12)), tmp_path / "a.nc")
    save(grid(times(3, "1D"), ice=flux(3)), tmp_path / "b.nc")
    assert "at other times: ice" in said(driftmap.open(tmp_path))
    assert_upward(driftmap.open(tmp_path, step="1D")["ice"], flux(3))


def test_versions_are_merged(tmp_path):
    final, preliminary = flux(6), flux(6)
    final[4:], preliminary[:4] = np.nan, np.nan
    data = xr.concat([era5(times(6), part) for part in (final, preliminary)], "expver").assign_coords(
        expver=[1, 5]
    )
    assert_upward(driftmap.open(save(data, tmp_path / "a.nc"))["latent"], flux(6))


@pytest.mark.parametrize("has_valid_time", [True, False])
def test_start_times_and_steps_are_flattened(tmp_path, has_valid_time):
    values = flux(12)
    values[:2], values[-1] = np.nan, np.nan
    data = grid(times(3, "12h")).assign_coords(step=("step", [3, 6, 9, 12], {"units": "hours"}))
    data["x"] = ("time", "step", "latitude", "longitude"), values.reshape(3, 4, 3, 4)
    if has_valid_time:
        data = data.assign_coords(valid_time=(("time", "step"), times(13, "3h")[1:].values.reshape(3, 4)))
    opened = driftmap.open(save(data, tmp_path / "a.nc"))
    assert (opened["time"] == times(12, "3h")[3:]).all()
    assert_upward(opened["x"], values[2:-1])


def test_levels_and_any_order_of_dimensions(tmp_path):
    data = xr.concat([grid(times(5), t=flux(5, seed)) for seed in (0, 1)], "plev").assign_coords(
        plev=[850, 500]
    )
    path = save(data.transpose("longitude", "plev", "latitude", "time"), tmp_path / "a.nc")
    assert list(driftmap.open(path)) == ["t_850", "t_500"]
    assert_upward(driftmap.open(path, level=500)["t"], flux(5, 1))


def test_grib_fields_that_share_a_message_and_missing_values(tmp_path):
    path, values = tmp_path / "a", flux(2)
    values[1, 0, 0] = np.nan
    with path.open("wb") as file:
        for stamp, frame in zip(times(2), values, strict=True):
            several = eccodes.codes_grib_multi_new()
            for name, sign in (("u", 1), ("v", -1)):
                message = grib_message(sign * frame, stamp, "regular_ll_pl_grib2", shortName=name)
                eccodes.codes_grib_multi_append(message, 4, several)
                eccodes.codes_release(message)
            eccodes.codes_grib_multi_write(several, file)
            eccodes.codes_grib_multi_release(several)
    data = driftmap.open(path)
    assert_upward(data["u"], values)
    assert_upward(data["v"], -values)


@pytest.mark.parametrize(
    ("values", "attrs", "second"),
    [
        ([17522904, 17522910], {"units": "hours since 1-1-1 00:00:0.0"}, "2000-01-01 06:00"),
        ([0, 60], {"units": "minutes since 1980-01-01 00:30:00"}, "1980-01-01 01:30"),
        ([0, 1 / 24], {"units": "Days since 2000-01-01T00:00:00Z"}, "2000-01-01 01:00"),
        ([0.5, 1.5], {"units": "months since 1960-01-01"}, "1960-02-16 00:00"),
        ([58, 59], {"units": "days since 2000-01-01", "calendar": "360_day"}, "2000-02-30 00:00"),
        ([58, 59], {"units": "days since 2000-01-01", "calendar": "365_day"}, "2000-03-01 00:00"),
        ([0, 1], {"units": "days since 2299-12-31"}, "2300-01-01 00:00"),
        ([0, 1], {"units": "days since 0850-01-01"}, "0850-01-02 00:00"),
        ([19851231.5, 19851231.75], {"units": "day as %Y%m%d.%f"}, "1985-12-31 18:00"),
        ([0, 1], {"units": "hours since 2000-01-01 12"}, "2000-01-01 13:00"),
        ([0, 1], {"units": "hours since 2000-01-01T12Z"}, "2000-01-01 13:00"),
        ([0, 1], {"units": "hours since 2000-1-1,  6:30 UTC"}, "2000-01-01 07:30"),
        ([0, 1], {"units": "hours since 20000101 1230"}, "2000-01-01 13:30"),
        ([0, 1], {"units": "hours since 1992-10-8 15:15:42.5 -6:00"}, "1992-10-08 22:15"),
        ([0, 1], {"units": "hours since 2000-01-01 00:00:00 +0530"}, "1999-12-31 19:30"),
        ([0, 60], {"units": "seconds since 1970-01-01 00:00:00.0 0:00"}, "1970-01-01 00:01"),
        ([58, 59], {"units": "days since 2000-01-01", "calendar": "365_days"}, "2000-03-01 00:00"),
        ([58, 59], {"units": "days since 2000-01-01", "calendar": "360 days"}, "2000-02-30 00:00"),
        ([58, 59], {"units": "days since 2001-01-01", "calendar": "366_days"}, "2001-02-29 00:00"),
        ([198412, 198501], {}, "1985-01-01 00:00"),
    ],
)
def test_time_axes(tmp_path, values, attrs, second):
    data = driftmap.open(save(grid(("time", values, attrs), x=flux(2)), tmp_path / "a.nc"))
    assert data["time"].dt.strftime("%Y-%m-%d %H:%M")[1] == second


def test_a_file_per_time_and_a_plain_series(tmp_path):
    data = grid(times(3), x=flux(3))
    assert_upward(
        driftmap.open([save(data.isel(time=at), tmp_path / f"{at}.nc") for at in (2, 0, 1)])["x"], flux(3)
    )
    point = driftmap.open(save(data.isel(latitude=0, longitude=0), tmp_path / "point.nc"))
    np.testing.assert_allclose(point["x"], flux(3)[:, 0, 0], rtol=1e-6)


@pytest.mark.parametrize(
    ("stored", "region", "expected"),
    [
        (np.arange(0, 361, 90), None, [-180, -90, 0, 90]),
        ([350, 355, 0, 5], None, [-10, -5, 0, 5]),
        ([-175, -170, 170, 175, 180], None, [170, 175, 180, 185, 190]),
        ([290, 280, 270], None, [-90, -80, -70]),
        (np.arange(0, 360, 10), "0,80,170,-170", [170, 180, 190]),
        (np.arange(0, 360, 10), "0,80,350,10", [-10, 0, 10]),
        (np.arange(0, 360, 30), "north-atlantic", [-90, -60, -30, 0]),
    ],
)
def test_longitudes(tmp_path, stored, region, expected):
    values = np.broadcast_to(np.mod(stored, 360.0), (2, 3, len(stored)))
    x = driftmap.open(save(grid(times(2), lon=stored, x=values), tmp_path / "a.nc"), region=region)["x"]
    assert x["lon"].values.tolist() == expected
    assert (x == x["lon"] % 360).all()


@given(st.integers(-3600, 3600), st.integers(2, 400), st.sampled_from([0.1, 0.25, 0.625]))
def test_a_region_stays_in_one_piece(west, count, spacing):
    stored = ((west / 10 + spacing * np.arange(count)) % 360).astype(np.float32)
    found = Grid.from_file(np.zeros(1), stored, "a")
    assert found.columns.tolist() == list(range(count))
    np.testing.assert_allclose(np.diff(found.lon), spacing, atol=1e-4)
    assert -180 <= found.lon[0] < 180


def test_missing_codes(tmp_path):
    values = flux(2).astype(np.float32)
    values[0, 0] = -999.9, 9.96921e36, np.inf, 5
    path = save(grid(times(2), x=values), tmp_path / "a.nc")
    with netCDF4.Dataset(path, "a") as file:
        file["x"].setncattr("missing_value", np.float64(-999.9))
    np.testing.assert_array_equal(driftmap.open(path)["x"][0, -1], [np.nan, np.nan, np.nan, 5])
