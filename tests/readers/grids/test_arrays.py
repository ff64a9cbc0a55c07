"""Lazy arrays, users' own arrays, summaries, checksums and the built-in geography."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap import InputError, readers
from driftmap.axes.geography import coastlines, land_mask
from driftmap.core.lazy import lazy_variable
from driftmap.readers import summary
from tests.readers.grids.makers import assert_upward, flux, grid, times

DIMS = ("time", "lat", "lon")


def counted(values, reads, dims=DIMS):
    def read(start, stop):
        reads.append(stop - start)
        return values[start:stop]

    return lazy_variable(dims, values.shape, read, values.dtype)


def keys(length):
    index = st.integers(-length, length - 1)
    return index | st.slices(length) | st.lists(index, min_size=1, max_size=5)


@given(st.tuples(keys(9), keys(100), keys(100)))
def test_a_lazy_array_is_indexed_as_any_other(key):
    values = np.arange(90_000, dtype=np.float32).reshape(9, 100, 100)
    xr.testing.assert_equal(counted(values, [])[key], xr.Variable(DIMS, values)[key])


def test_an_array_that_is_ready_is_not_copied():
    ready = readers.as_analysis_ready(grid(times(4), x=(flux(4), {"units": "K"}))["x"].T)
    assert (ready.dims, ready.dtype, ready.name, ready.attrs) == (DIMS, np.float32, "x", {"units": "K"})
    assert_upward(ready, flux(4))
    assert readers.as_analysis_ready(ready) is ready


def test_a_lazy_array_stays_lazy():
    reads, data = [], grid(times(9))
    data["x"] = counted(flux(9), reads, ("time", "latitude", "longitude"))
    ready = readers.as_analysis_ready(data["x"])
    assert not reads
    assert_upward(ready[2:4], flux(9)[2:4])
    assert reads == [2]


@pytest.mark.parametrize(
    ("dims", "shape", "expected"),
    [(("t", "y", "x"), (5, 3, 4), DIMS), (("age",), (5,), ("time",)), (("lev", "time"), (1, 5), ("time",))],
)
def test_other_names_for_axes(dims, shape, expected):
    assert readers.as_analysis_ready(xr.DataArray(np.ones(shape), dims=dims)).dims == expected


@pytest.mark.parametrize("data", [np.ones(3), grid(times(2), x=flux(2)), grid(times(2), x=flux(2))["x"][0]])
def test_what_is_not_a_series_or_a_field(data):
    with pytest.raises(InputError):
        readers.as_analysis_ready(data)


def test_a_large_dataset_is_summarised_from_a_sample(monkeypatch):
    reads, values = [], flux(1000).astype(np.float32)
    values[:, 0, 0] = np.nan
    data = xr.Dataset({"x": counted(values, reads)}, {"time": times(1000), "lat": [0, 1, 2], "lon": range(4)})
    whole = readers.summarize(data)
    assert whole.variables[0].mean == pytest.approx(np.nanmean(values), rel=1e-5)
    assert (whole.sampled, whole.grid.valid_cells, whole.time.step) == (False, 11, "6 hours")
    assert whole.previews["x"].map.values[0][:2] == [None, pytest.approx(values[:, 0, 1].mean(), rel=1e-4)]
    reads.clear()
    monkeypatch.setattr(summary, "WHOLE_VALUES", 1000)
    assert readers.summarize(data).sampled
    assert sum(reads) <= 48


def test_checksum_ignores_names_and_order(tmp_path):
    for name, text in {"a": "one", "b": "two", "c": "two", "d": "three"}.items():
        (tmp_path / name).write_text(text)
    ab, ca, ad = (readers.checksum([tmp_path / name for name in names]) for names in ("ab", "ca", "ad"))
    assert ab == ca != ad


def test_land_mask_in_any_range_of_longitudes():
    for lat, lon, is_land in (
        (48.8, 2.3, True),
        (40, 320, False),
        (40, 260, True),
        (-89, 0, True),
        (67, 180, True),
    ):
        assert land_mask([lat], [lon]).item() == is_land


def test_coastlines_follow_the_box_across_the_date_line():
    points = np.concatenate(coastlines(15, 70, 150, 210))
    assert np.hypot(*(points - (204.5, 19)).T).min() < 0.5  # Hawaii
    assert np.hypot(*(points - (156.7, 51)).T).min() < 0.5  # Kamchatka
    assert coastlines(30, 35, -50, -40) == []
    assert max(np.abs(np.diff(line[:, 0])).max() for line in coastlines(-90, 90, -180, 180)) < 20


def test_zones_periods_and_empty_arrays():
    days = pd.date_range("2001-03-01", periods=60)
    data = xr.DataArray(np.ones((60, 2, 2)), {"time": days}, ("time", "lat", "lon"))
    for time in (days.tz_localize("Europe/Berlin"), days.to_period()):
        assert readers.as_analysis_ready(data.assign_coords(time=time)).indexes["time"].equals(days)
    with pytest.raises(InputError, match="empty"):
        readers.as_analysis_ready(data[:0])
