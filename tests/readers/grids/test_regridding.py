"""Model grids and stations, against a search of all cells. All files are synthetic."""

import eccodes
import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap import InputError
from driftmap.axes.grid import Grid
from driftmap.axes.mesh import Mesh
from tests.readers.grids.makers import TENTHS, asked_for, assert_upward, era5, flux, grid, said, save, times

NORTH, EAST = {"units": "degrees_north"}, {"units": "degrees_east"}


def arc(lat, lon, other_lat, other_lon):
    """Degrees along the great circle, by the haversine formula."""
    lat, lon, other_lat, other_lon = map(np.deg2rad, (lat, lon, other_lat, other_lon))
    across = np.cos(lat) * np.cos(other_lat) * np.sin((lon - other_lon) / 2) ** 2
    return np.rad2deg(2 * np.arcsin(np.sqrt(np.sin((lat - other_lat) / 2) ** 2 + across)))


def distances(data, lat, lon):
    """From each regular cell to each cell of a mesh."""
    return arc(np.asarray(data.lat)[:, None, None], np.asarray(data.lon)[:, None], lat.ravel(), lon.ravel())


def on_mesh(lat, lon, values, name="x", attrs=None):
    dims = ("j", "i") if lat.ndim == 2 else ("ncells",)
    coordinates = {"time": times(len(values)), "nav_lat": (dims, lat, NORTH), "nav_lon": (dims, lon, EAST)}
    return xr.Dataset({name: (("time", *dims), values, attrs)}, coordinates)


def tilted(lat=40, lon=-40, shape=(12, 15)):
    rows, columns = np.indices(shape) * 0.5
    return lat + 0.95 * rows + 0.3 * columns + 0.013, lon + (0.95 * columns - 0.3 * rows) / np.cos(
        np.deg2rad(lat)
    )


@pytest.mark.parametrize("where", [(40, -40), (-10, 176), (55, 355)])
@pytest.mark.parametrize("dtype", ["float32", "int16"])
def test_each_cell_has_the_values_of_the_nearest(tmp_path, lazily, where, dtype):
    lat, lon = tilted(*where)
    values = flux(4, shape=lat.shape).round()
    values[:, 4:7, 5:9], values[2, 1, 1] = np.nan, np.nan
    whole = on_mesh(lat, (lon + 180) % 360 - 180, values)
    for at in (0, 2):
        save(
            whole.isel(time=[at, at + 1]),
            tmp_path / f"{at}.nc",
            encoding={"x": {"dtype": dtype, "_FillValue": -1}},
        )
    data = driftmap.open(tmp_path)
    far = distances(data, lat, lon)
    expected, inside = values.reshape(4, -1)[:, far.argmin(axis=-1)], far.min(axis=-1) < 0.3
    np.testing.assert_array_equal(data["x"].values[:, inside], expected[:, inside])
    assert data["x"].isnull().values[:, far.min(axis=-1) > 0.45].all()
    np.testing.assert_allclose(np.diff(data["lon"]), 0.5)
    assert "curvilinear grid of 180 cells is put on a regular grid of 0.5 degrees" in said(data)


def test_a_region_of_a_mesh_and_its_fluxes(tmp_path):
    lat, lon = tilted()
    path = save(on_mesh(lat, lon, flux(8, shape=lat.shape), "hfls", {"units": "W m-2"}), tmp_path / "a.nc")
    box = driftmap.open(path, region="42,44,-39,-36", step="1D")["latent"]
    whole = driftmap.open(path)["latent"].sel(lat=slice(42, 44), lon=slice(-39, -36))
    xr.testing.assert_allclose(box, whole.resample(time="1D").mean())


def test_cells_that_nemo_left_out_and_its_halo_take_no_place(tmp_path):
    lat, lon = np.meshgrid(np.arange(-30.0, 31, 10), np.arange(-15.0, 361, 15), indexing="ij")
    values = np.ones((1, *lat.shape))
    values[:, :, [0, -1]] = np.nan
    lat[2:5, 10:13] = lon[2:5, 10:13] = 0
    values[:, 2:5, 10:13] = 7
    x = driftmap.open(save(on_mesh(lat, lon, values), tmp_path / "a.nc"), regrid=5)["x"][0]
    assert x.sel(lat=slice(-20, 20), lon=slice(-60, 60)).notnull().all()
    assert x.sel(lat=0, lon=150).isnull()
    assert x.max() == 1


def test_a_variable_takes_the_coordinates_that_it_names(tmp_path):
    lat, lon = tilted()
    data = on_mesh(lat + 20, lon, flux(1, shape=lat.shape)).reset_coords()
    data = data.assign(TLAT=(("j", "i"), lat, NORTH), TLONG=(("j", "i"), lon, EAST))
    data["x"].attrs["coordinates"] = "TLONG TLAT"
    assert driftmap.open(save(data, tmp_path / "a.nc"))["lat"][0] == 40


def test_true_coordinates_come_before_nominal_ones(tmp_path):
    lat, lon = tilted()
    data = on_mesh(lat, lon, flux(1, shape=lat.shape))
    nominal = data.assign_coords(j=("j", lat[:, 0], NORTH), i=("i", lon[0], EAST))
    xr.testing.assert_equal(*(driftmap.open(save(each, tmp_path / "a.nc")) for each in (data, nominal)))


@pytest.mark.parametrize("regrid", [None, 1])
def test_a_swapped_region_is_refused_on_any_grid(tmp_path, regrid):
    lat, lon = tilted()
    path = save(on_mesh(lat, lon, flux(1, shape=lat.shape)), tmp_path / "a.nc")
    assert asked_for(path, region="40,50,-35,-39", regrid=regrid) == "region"


def test_wrfs_coordinates_at_every_time(tmp_path):
    lat, lon = tilted()
    dims, minutes = ("Time", "south_north", "west_east"), {"units": "minutes since 2001-01-01"}
    fields = {"XLAT": np.stack([lat] * 2), "XLONG": np.stack([lon] * 2), "T2": flux(2, shape=lat.shape)}
    data = xr.Dataset(
        {name: (dims, x) for name, x in fields.items()} | {"XTIME": ("Time", [0, 360], minutes)}
    )
    expected = driftmap.open(save(on_mesh(lat, lon, fields["T2"], "T2"), tmp_path / "b.nc"))
    xr.testing.assert_equal(driftmap.open(save(data, tmp_path / "a.nc")), expected)


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_scattered_cells_leave_next_to_no_holes(seed):
    random = np.random.default_rng(seed)
    lat, lon = np.rad2deg(np.arcsin(random.uniform(-1, 1, (1, 400)))), random.uniform(0, 360, (1, 400))
    mesh, target = (
        Mesh(lat, lon, "unstructured"),
        Grid.at(np.arange(-90.0, 91, 10), np.arange(-180.0, 180, 10)),
    )
    found = mesh.nearest(target)
    assert (found >= 0).mean() > 0.95
    np.testing.assert_array_equal(found[found >= 0], distances(target, lat, lon).argmin(axis=-1)[found >= 0])
    assert mesh.spacing == pytest.approx(np.sqrt(41_253 / 400), rel=0.1)


def test_an_ocean_mesh_without_land_cells_keeps_its_coasts(tmp_path):
    lat, lon = np.meshgrid(np.arange(-10.0, 11), np.arange(-10.0, 11), indexing="ij")
    is_sea = (np.abs(lat) > 3) | (np.abs(lon) > 3)
    is_sea[3, 3] = False
    data = on_mesh(np.deg2rad(lat[is_sea]), np.deg2rad(lon[is_sea]), lon[is_sea][None]).rename(
        nav_lat="clat", nav_lon="clon"
    )
    data["clat"].attrs = data["clon"].attrs = {"units": "radian"}
    x = driftmap.open(save(data, tmp_path / "a.nc"))["x"][0]
    np.testing.assert_array_equal(x, np.where(is_sea, lon, np.nan))


def test_a_rotated_pole_without_latitudes(tmp_path):
    rlat, rlon = np.arange(-5, 5.1, 0.5), np.arange(-6, 6.1, 0.5)
    data = xr.Dataset({"x": (("time", "rlat", "rlon"), np.tile(rlat[:, None], (1, 1, rlon.size)))})
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    data["pole"] = (), 0, pole | {"grid_mapping_name": "rotated_latitude_longitude"}
    x = driftmap.open(save(data.assign_coords(time=times(1), rlat=rlat, rlon=rlon), tmp_path / "a.nc"))["x"][
        0
    ]
    assert x.count() > 500
    assert np.abs(x - (90 - arc(x["lat"], x["lon"], *pole.values()))).max() < 0.4


def test_a_projection_in_kilometres(tmp_path):
    km = ("y", np.arange(-1000.0, 1001, 100), {"units": "km"})
    data = xr.Dataset(
        {"r": (("time", "y", "x"), np.hypot(km[1], km[1][:, None])[None], {"grid_mapping": "crs"})}
    )
    centre = {"latitude_of_projection_origin": 90.0, "longitude_of_projection_origin": 0.0}
    data["crs"] = (), 0, centre | {"grid_mapping_name": "azimuthal_equidistant", "earth_radius": 6_371_000.0}
    r = driftmap.open(save(data.assign_coords(time=times(1), y=km, x=("x", *km[1:])), tmp_path / "a.nc"))[
        "r"
    ][0]
    assert r.sel(lat=slice(82, 90)).notnull().all()
    assert np.abs(r - 111.2 * (90 - r["lat"])).max() < 80


@pytest.mark.parametrize(
    ("sample", "keys"),
    [
        ("reduced_gg_pl_32_grib2", {}),
        ("rotated_ll_sfc_grib2", {}),
        ("polar_stereographic_sfc_grib2", {"Dx": 50_000_000, "Dy": 50_000_000, "LaD": 60_000_000}),
    ],
)
def test_grib_meshes(tmp_path, sample, keys):
    message = eccodes.codes_grib_new_from_samples(sample)
    eccodes.codes_set_key_vals(message, {"bitsPerValue": 24} | keys)
    lat = eccodes.codes_get_array(message, "latitudes")
    eccodes.codes_set_values(message, lat)
    (tmp_path / "a").write_bytes(eccodes.codes_get_message(message))
    eccodes.codes_release(message)
    (x,) = driftmap.open(tmp_path / "a").values()
    assert x.count() > lat.size / 2
    assert np.abs(x - x["lat"]).max() <= np.diff(x["lat"]).max() * 1.01
    assert "reduced" not in sample or x.notnull().all()


@pytest.fixture
def globe(tmp_path):
    data = grid(times(2), lat=np.arange(87.5, -90, -5), lon=np.arange(2.5, 360, 5), x=flux(2, shape=(36, 72)))
    return data["x"], save(data, tmp_path / "globe.nc")


def test_a_regular_grid_at_another_spacing(globe):
    stored, path = globe
    x = driftmap.open(path, regrid=2)["x"]
    assert (x["lat"].values[[0, -1]].tolist(), x["lon"].values[[0, -1]].tolist()) == ([-90, 90], [-180, 178])
    expected = stored.sel(latitude=x["lat"] + 0.01, longitude=(x["lon"] + 0.01) % 360, method="nearest")
    np.testing.assert_allclose(x, expected, rtol=1e-6)
    pacific = driftmap.open(path, regrid="2", region="-4,4,170,-170")["x"]
    np.testing.assert_array_equal(pacific, x.sel(lat=pacific["lat"], lon=(pacific["lon"] + 180) % 360 - 180))


def test_another_datasets_grid_in_each_form(tmp_path, globe):
    stored, path = globe
    other = grid(times(1), lat=[12.0, 8], lon=[352.0, 358, 4], y=flux(1, shape=(2, 3)))
    other_path = save(other, tmp_path / "other.nc")
    expected = stored.sel(latitude=[7.5, 12.5], longitude=[352.5, 357.5, 2.5])
    for form in (other, other["y"], driftmap.open(other_path), other_path, str(other_path)):
        x = driftmap.open(path, regrid=form)["x"]
        assert (x["lat"].values.tolist(), x["lon"].values.tolist()) == ([8, 12], [-8, -2, 4])
        np.testing.assert_allclose(x, expected, rtol=1e-6)
    back = driftmap.open(other_path, regrid=path)["y"]
    assert (back.shape, back.count()) == ((1, 36, 72), 2 * 3)


def test_files_on_different_grids_join_on_one(tmp_path):
    save(grid(times(2), x=flux(2)), tmp_path / "a.nc")
    save(
        grid(times(2, start="2002"), lat=[41.0, 40], lon=[-41.0, -40], x=flux(2)[:, ::2, ::2]),
        tmp_path / "b.nc",
    )
    x = driftmap.open(tmp_path, regrid=1, region="40,41,-41,-40")["x"]
    assert_upward(x, np.tile(flux(2)[:, ::2, ::2], (2, 1, 1)))


def test_a_product_is_known_by_the_grid_in_its_file(tmp_path):
    land = save(era5(times(3, "1D"), flux(3), 86_400, **TENTHS), tmp_path / "a.nc")
    assert_upward(driftmap.open(land, regrid=0.2)["latent"], flux(3)[:, ::2, ::2])
    assert "divided by -3600" in said(
        driftmap.open(save(era5(times(8), flux(8)), tmp_path / "b.nc"), regrid=0.1)
    )


@pytest.mark.parametrize(
    "regrid", [0, -1, 60, "absent.nc", True, xr.DataArray([1, 2]), {"lat": [0], "lon": [0]}]
)
def test_grids_that_cannot_be_taken(tmp_path, regrid):
    assert asked_for(save(grid(times(2), x=flux(2)), tmp_path / "a.nc"), regrid=regrid).startswith("regrid")


def stations(names=("Halifax", "São Paulo", "St/John")):
    values = flux(8)[:, 0, :3]
    variables = {
        "tas": (("location", "time"), values.T),
        "slhf": (("time", "location"), -3600 * values, {"units": "J m-2"}),
    }
    where = {"lat": ("location", [44.5, -23.5, 47.5]), "lon": ("location", [296.5, -46.5, -52.5])}
    return xr.Dataset(variables, {"time": times(8), "location": list(names)} | where), values


@pytest.mark.parametrize("kind", ["NETCDF4", "NETCDF3_CLASSIC", "zarr"])
def test_stations_are_a_series_for_each_variable_and_place(tmp_path, kind):
    data, values = stations()
    path = tmp_path / "a"
    data.to_zarr(path, zarr_format=2) if kind == "zarr" else save(data, path, format=kind)
    opened = driftmap.open(path, step="1D")
    assert list(opened) == [
        f"{name}_{at}" for name in ("latent", "tas") for at in ("Halifax", "São Paulo", "St_John")
    ]
    for name in ("latent_São Paulo", "tas_São Paulo"):
        np.testing.assert_allclose(opened[name], values[:, 1].reshape(2, 4).mean(axis=1), rtol=1e-6)
    assert opened["tas_Halifax"].attrs["latitude"] == 44.5


def test_stations_can_be_chosen(tmp_path):
    data, values = stations()
    paths = [save(data.isel(time=part), tmp_path / f"{part.stop}.nc") for part in (slice(3), slice(3, 8))]
    assert list(driftmap.open(paths, variables="tas", region="north-atlantic")) == [
        "tas_Halifax",
        "tas_St_John",
    ]
    (one,) = driftmap.open(paths, variables="tas_St_John").values()
    np.testing.assert_allclose(one, values[:, 2], rtol=1e-6)
    assert [asked_for(paths, **{name: value}) for name, value in (("region", "0,1,0,1"), ("regrid", 1))] == [
        "region",
        "regrid",
    ]
    save(data.isel(time=slice(3), location=[1, 0, 2]), paths[0])
    with pytest.raises(InputError, match="different places"):
        driftmap.open(paths)


@pytest.mark.parametrize(
    ("change", "names"),
    [
        (lambda data: data.drop_vars(["lat", "lon"]).rename(location="region"), ["a", "b_2", "b_3"]),
        (lambda data: data.drop_vars("location"), ["1", "2", "3"]),
        (lambda data: data.assign_coords(location=[71395, 83780, 71801]), ["71395", "83780", "71801"]),
    ],
)
def test_the_names_of_places(tmp_path, change, names):
    data = change(stations("abb")[0][["tas"]])
    assert list(driftmap.open(save(data, tmp_path / "a.nc"))) == [f"tas_{name}" for name in names]


@pytest.mark.parametrize("other", [("year", [2001, 2002]), ("time2", times(2, "YS"))])
def test_two_time_axes(tmp_path, other):
    data = xr.Dataset({"a": (other[0], [1.0, 2]), "b": ("time", np.arange(24.0)), "w": ("lev", [1, 2])})
    path = save(data.assign_coords(dict([other], time=times(24, "MS"))), tmp_path / "a.nc")
    assert list(driftmap.open(path)) == ["b"]
    assert "at other times: a" in said(driftmap.open(path))
    assert driftmap.open(path, variables="a")["a"].values.tolist() == [1, 2]


def test_mpas_gives_radians_without_units(tmp_path):
    lat, lon = (each.ravel() for each in tilted(lon=320))
    usual = on_mesh(lat, lon, flux(2, shape=lat.shape))
    radians = {"latCell": ("ncells", np.deg2rad(lat)), "lonCell": ("ncells", np.deg2rad(lon))}
    found = driftmap.open(save(usual.drop_vars(["nav_lat", "nav_lon"]).assign(radians), tmp_path / "a.nc"))
    xr.testing.assert_equal(found, driftmap.open(save(usual, tmp_path / "b.nc")))


def test_rotated_axes_that_are_called_latitude_and_longitude(tmp_path):
    pole = {"grid_north_pole_latitude": 39.25, "grid_north_pole_longitude": -162.0}
    axis = np.arange(-2, 2.1, 0.5)
    coords = {"time": times(2)} | {name: (name, axis, {"units": "degrees"}) for name in ("lat", "lon")}
    values = flux(2, shape=(9, 9))
    data = xr.Dataset({"x": (list(coords), values, {"grid_mapping": "pole"})}, coords)
    data["pole"] = (), 0, pole | {"grid_mapping_name": "rotated_latitude_longitude"}
    found = driftmap.open(save(data, tmp_path / "a.nc"), regrid=0.25)["x"]
    np.testing.assert_allclose(found.sel(lat=50.75, lon=18), values[:, 4, 4], rtol=1e-6)


def test_a_swapped_region_that_overlaps_one_end_of_the_grid(tmp_path):
    path = save(grid(times(2), x=flux(2)), tmp_path / "a.nc")
    with pytest.raises(InputError, match=r"Swap west and east.*write the east as 300"):
        driftmap.open(path, region="0,80,-40,-60")
    assert driftmap.open(path, region="0,80,-60,-40")["lon"].values.tolist() == [-41, -40.5, -40]
    assert driftmap.open(path, region="0,80,-40,300")["lon"].values.tolist() == [-40, -39.5]


def test_wrf_dates_that_are_only_text(tmp_path):
    lat, lon = tilted()
    data = on_mesh(lat, lon, flux(3, shape=lat.shape)).drop_vars("time").rename(time="Time")
    data["Times"] = "Time", np.array(times(3).strftime("%Y-%m-%d_%H:%M:%S"), "S19")
    assert driftmap.open(save(data, tmp_path / "wrfout.nc")).indexes["time"].equals(times(3))
