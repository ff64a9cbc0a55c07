import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.axes.grid import in_box, nearest_cell, same_grid
from driftmap.core.errors import InputError


def grid(lon):
    lon = np.asarray(lon, float)
    return xr.DataArray(np.tile(lon % 360, (3, 1)), {"lat": [0.0, 10, 20], "lon": lon})


GLOBE, ATLANTIC, PACIFIC = grid(range(-180, 180, 10)), grid(range(-90, 1, 10)), grid(range(120, 291, 10))


@pytest.mark.parametrize(
    ("data", "lon", "expected"),
    [(ATLANTIC, 318, -40), (ATLANTIC, 4.9, 0), (PACIFIC, -100, 260), (GLOBE, 178, -180), (GLOBE, 359, 0)],
)
def test_longitudes_count_modulo_360(data, lon, expected):
    row, column = nearest_cell(data, 12, lon)
    assert (row, data.lon[column]) == (1, expected)


@pytest.mark.parametrize(("lat", "lon", "field"), [(26, -40, "lat"), (10, 6, "lon"), (np.nan, 0, "lat")])
def test_a_point_outside_is_refused(lat, lon, field):
    with pytest.raises(InputError, match="outside the grid") as refusal:
        nearest_cell(ATLANTIC, lat, lon)
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("data", "west", "east", "expected"),
    [
        (GLOBE, 160, -170, [160, 170, 180, 190]),
        (GLOBE, 350, 10, [-10, 0, 10]),
        (GLOBE, -180, 180, GLOBE.lon),
        (GLOBE, 0, 360, range(0, 360, 10)),
        (ATLANTIC, 0, 360, ATLANTIC.lon),
        (ATLANTIC, None, -75, [-90, -80]),
        (GLOBE, None, 185, [-180]),
        (grid(range(-180, 181, 90)), None, 180, range(-180, 181, 90)),
        (ATLANTIC, -120, -75, [-90, -80]),
        (ATLANTIC, 345, None, [-10, 0]),
        (PACIFIC, -90, -80, [270, 280]),
    ],
)
def test_boxes(data, west, east, expected):
    assert in_box(data, west=west, east=east).lon.values.tolist() == list(expected)


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"south": 20, "north": 0}, "Swap"),
        ({"south": 1, "north": 2}, "no cell"),
        ({"west": 10}, "no cell"),
        ({"west": -10, "east": -80}, "both ends.*Swap west and east"),
        ({"west": 10, "east": -60}, "290 degrees. Swap west and east"),
    ],
)
def test_empty_boxes(box, message):
    with pytest.raises(InputError, match=message):
        in_box(ATLANTIC, **box)


@given(st.integers(-360, 360), st.integers(10, 359))
def test_a_box_keeps_each_value_at_its_longitude(west, width):
    box = in_box(GLOBE, west=west, east=west + width)
    assert (np.diff(box.lon) == 10).all()
    assert (box == box.lon % 360).all()
    assert box.lon.size == sum((lon - west) % 360 <= width for lon in GLOBE.lon.values)


@pytest.fixture(scope="module", params=[GLOBE, ATLANTIC, PACIFIC], ids=["globe", "Atlantic", "Pacific"])
def file(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "a.nc"
    request.param.expand_dims(time=[0, 1]).rename("x").to_netcdf(path)
    return path


SIDES = st.builds(
    lambda tens, miss: 10 * tens + miss, st.integers(-36, 36), st.sampled_from([0, 0.001, -0.01, 5])
)


@settings(max_examples=40)
@given(SIDES, SIDES)
def test_a_region_at_opening_holds_the_cells_of_the_same_box_in_a_view(file, west, east):
    whole = driftmap.open(file)["x"]
    try:
        box = in_box(whole, 10.001, 20, west, east)
    except InputError as refusal:
        with pytest.raises(
            InputError, match="no cell" if "no cell" in str(refusal) else "Swap west and east"
        ):
            driftmap.open(file, region=(10.001, 20, west, east))
        return
    opened = driftmap.open(file, region=(10.001, 20, west, east))["x"]
    np.testing.assert_array_equal(opened, box, strict=True)
    assert box.lat.values.tolist() == [10, 20]
    assert (opened == opened.lon % 360).all()
    assert (np.diff(opened.lon) == 10).all()
    assert -180 <= opened.lon[0] < 180


@pytest.mark.parametrize(
    ("spacing", "shift", "same"), [(0.25, 0.001, True), (0.25, 0.01, False), (0.001, 0.001, False)]
)
def test_grids_are_the_same_within_rounding_but_never_a_cell_apart(spacing, shift, same):
    lon = spacing * np.arange(5)
    assert same_grid(grid(lon), grid(lon + shift)) == same


def test_a_band_of_latitude_leaves_columns_that_are_only_numbered():
    assert in_box(grid(range(500)), south=5).lon.values.tolist() == list(range(500))


def test_a_box_on_a_fine_grid_takes_no_neighbour():
    assert in_box(grid(0.001 * np.arange(9)), west=0.003, east=0.004).lon.size == 2
