import errno
import os
from concurrent.futures import ThreadPoolExecutor

import netCDF4
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.core.errors import ConflictError
from driftmap.core.lazy import lazy_variable
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.store import netcdf
from driftmap.store.damage import DamagedFileError

AXES = {
    "dates": pd.date_range("1979-01-01", periods=300, freq="6h"),
    "old dates": np.datetime64("1500-01-01", "s") + np.arange(300) * np.timedelta64(1, "D"),
    "360 days": xr.date_range("2000-01-01", periods=300, calendar="360_day", use_cftime=True),
    "numbers": ("time", np.arange(300) * 0.01, {"units": "days"}),
    "ages": ("time", np.arange(-300.0, 0), {"units": "years since the present"}),
    "durations": pd.to_timedelta(np.arange(300), "h"),
}


def grid(time):
    values = np.random.default_rng(0).normal(size=(300, 71, 127)).astype("float32")
    values[:, :3] = np.nan
    variables = {
        "latent": (("time", "lat", "lon"), values, {"units": "W m-2", "synthetic": "true"}),
        "edges": ("edge", np.arange(5.0)),
        "count": (("time", "state"), np.full((300, 901), 255, "uint8")),
        "Température (°C)": (("time", "state"), np.arange(300 * 901.0).reshape(300, 901)),
        "converged": (("time", "state"), np.ones((300, 901), bool)),
    }
    coordinates = {"time": time, "lat": np.arange(71.0), "lon": np.arange(127.0), "model": ["km", "mz"]}
    return xr.Dataset(variables, coordinates, {"K": 3, "assumptions": "[]"})


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "grid.nc"
    original = grid(AXES["dates"])
    netcdf.write(original, path)
    return original, netcdf.open_stored(path), path


@pytest.mark.parametrize("axis", AXES)
def test_a_dataset_comes_back_identical(tmp_path, axis):
    original = grid(AXES[axis])
    netcdf.write(original, tmp_path / "a.nc")
    opened = netcdf.open_stored(tmp_path / "a.nc")
    xr.testing.assert_identical(opened, original)
    assert list(opened.data_vars) == list(original.data_vars)
    assert opened.time.dtype.kind == original.time.dtype.kind
    assert dict(opened.dtypes) == dict(original.dtypes)


def test_the_file_is_ordinary_netcdf_with_a_format_version(stored):
    original, _, path = stored
    with xr.open_dataset(path) as plain:
        xr.testing.assert_identical(plain["latent"], original["latent"])
        assert plain.attrs["driftmap_store_format"] == 1


def index(size):
    ends = st.integers(0, size - 1)
    return ends | st.builds(slice, ends, ends, st.integers(1, 9)) | st.lists(ends, min_size=1, max_size=9)


@given(index(300), index(71), index(127))
def test_any_selection_equals_the_original(stored, time, lat, lon):
    original, opened, _ = stored
    xr.testing.assert_identical(opened["latent"][time, lat, lon], original["latent"][time, lat, lon])


def test_a_block_suits_the_kernels_and_changing_it_leaves_the_file_alone(stored):
    original, opened, _ = stored
    block = opened["latent"].variable[1:].values
    assert type(block) is np.ndarray
    assert (block.flags.c_contiguous, block.flags.aligned, block.flags.writeable) == (True, True, True)
    block[:] = 0
    np.testing.assert_array_equal(opened["latent"][1], original["latent"][1])


def test_reading_needs_no_netcdf_lock_and_keeps_no_file_open(stored):
    _, opened, _ = stored
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    with NETCDF_LOCK, ThreadPoolExecutor(1) as pool:
        frames = pool.submit(lambda: [opened["latent"][n].values for n in range(50)]).result(60)
    assert len(frames) == 50
    assert len(os.listdir("/dev/fd")) < before + 10  # noqa: PTH208


def test_lazy_variables_are_read_in_bounded_blocks_side_by_side(tmp_path):
    reads = []

    def variable(name):
        def read(start, stop):
            reads.append((start, name, stop - start))
            return np.full((stop - start, 2**20), start, "float32")

        return lazy_variable(("time", "cell"), (10, 2**20), read)

    fractions = []
    netcdf.write(xr.Dataset({"a": variable("a"), "b": variable("b")}), tmp_path / "a.nc", fractions.append)
    assert reads == [(start, name, count) for start, count in ((0, 4), (4, 4), (8, 2)) for name in "ab"]
    assert fractions[-1] == 1
    assert netcdf.open_stored(tmp_path / "a.nc")["b"][:, 5].values.tolist() == [0] * 4 + [4] * 4 + [8] * 2


def test_a_deleted_file_is_reported(tmp_path):
    netcdf.write(grid(AXES["dates"]), tmp_path / "a.nc")
    opened = netcdf.open_stored(tmp_path / "a.nc")
    (tmp_path / "a.nc").unlink()
    with pytest.raises(DamagedFileError, match="is missing"):
        opened["latent"][0].load()


def test_a_file_that_is_cut_short_while_open_gives_no_values(tmp_path):
    netcdf.write(grid(AXES["dates"]), tmp_path / "a.nc")
    opened = netcdf.open_stored(tmp_path / "a.nc")
    os.truncate(tmp_path / "a.nc", 5000)
    for part in (opened["latent"][-1], opened["latent"][:, 0, 0]):
        with pytest.raises(DamagedFileError, match="cannot be read to its end"):
            part.load()


def test_a_later_format_is_refused(tmp_path):
    netcdf.write(xr.Dataset({"x": ("time", [1.0])}), tmp_path / "a.nc")
    with netCDF4.Dataset(tmp_path / "a.nc", "a") as file:
        file.driftmap_store_format = 2
    with pytest.raises(ConflictError, match="Upgrade"):
        netcdf.open_stored(tmp_path / "a.nc")


def test_a_dataset_that_cannot_fit_is_refused_before_it_is_read(tmp_path):
    huge = xr.Dataset({"x": lazy_variable(("time", "cell"), (10**8, 10**8), pytest.fail)})
    with pytest.raises(OSError, match="MB are needed") as caught:
        netcdf.write(huge, tmp_path / "a.nc")
    assert caught.value.errno == errno.ENOSPC
