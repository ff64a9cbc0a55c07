"""Every kind of lazy array indexes as the array in memory does."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.core import lazy
from driftmap.core.lazy import derive
from driftmap.core.working_copy import copy_to_disk
from driftmap.store import netcdf

SHAPE = (12, 40, 300)  # a frame is large enough for a stored file to read a few rows alone
DATA = xr.DataArray(np.arange(np.prod(SHAPE), dtype="f4").reshape(SHAPE), dims=("time", "lat", "lon"))


def read(start, stop):
    return DATA.values[start:stop].copy()


@pytest.fixture(scope="module", params=["frames", "derived", "copy by frames", "copy by rows", "stored"])
def array(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lazy")
    match request.param:
        case "frames":
            return xr.DataArray(lazy.lazy_variable(DATA.dims, SHAPE, read))
        case "derived":
            return derive(DATA, lambda key: DATA.variable[key].values, "x", {}, lazy.BLOCK_VALUES // 5)
        case "copy by frames":
            return copy_to_disk((DATA,), None, folder, lambda done: None)[0]
        case "copy by rows":
            return copy_to_disk((DATA,), np.arange(SHAPE[0]), folder, lambda done: None)[0]
    netcdf.write(DATA.to_dataset(name="x"), folder / "a.nc")
    return netcdf.open_stored(folder / "a.nc")["x"]


def indexer(size):
    position = st.integers(-size, size - 1)
    return position | st.slices(size) | st.lists(position, max_size=5).map(lambda some: np.array(some, int))


@given(st.tuples(*map(indexer, SHAPE)))
def test_any_selection(array, key):
    np.testing.assert_array_equal(array[key].values, DATA[key].values, strict=True)


def test_points_and_transposes(array):
    points = {"time": xr.DataArray([7, 0, 7], dims="point"), "lon": xr.DataArray([299, 3, 4], dims="point")}
    xr.testing.assert_equal(array.isel(points), DATA.isel(points))
    xr.testing.assert_equal(array.copy().transpose()[5:], DATA.transpose()[5:])


def test_times_far_apart_are_read_without_those_between():
    asked = []
    variable = lazy.lazy_variable(DATA.dims, SHAPE, lambda *span: asked.append(span) or read(*span))
    np.testing.assert_array_equal(variable[[10, 1, 2]], DATA[[10, 1, 2]])
    assert asked == [(1, 3), (10, 11)]
