import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.axes.grid import in_box, nearest_cell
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
        (GLOBE, 0, 360, GLOBE.lon),
        (ATLANTIC, -120, -75, [-90, -80]),
        (ATLANTIC, 345, None, [-10, 0]),
        (PACIFIC, -90, -80, [270, 280]),
    ],
)
def test_boxes(data, west, east, expected):
    assert in_box(data, west=west, east=east).lon.values.tolist() == list(expected)


@pytest.mark.parametrize(
    ("box", "message"),
    [({"south": 20, "north": 0}, "Swap"), ({"south": 1, "north": 2}, "no cell"), ({"west": 10}, "no cell")],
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
