"""Every entry that takes a period keeps the same times."""

from datetime import date

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.axes import dates
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.readers.producers.era5_download import parse_years

CALENDARS = ["standard", "360_day", "noleap", "all_leap", "julian"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A synthetic 12-hourly field in each calendar, and one on numbers: its path and its values."""
    axes = {name: xr.date_range("1991", periods=1500, freq="12h", calendar=name) for name in CALENDARS}
    found = {}
    for name, time in (axes | {"numbers": np.arange(1500) * 0.1}).items():
        values = np.random.default_rng(0).normal(size=(1500, 3, 3))
        path = tmp_path_factory.mktemp("periods") / "a.nc"
        xr.DataArray(values, {"time": time, "lat": [0, 1, 2], "lon": [0, 1, 2]}, name="x").to_netcdf(path)
        found[name] = path, driftmap.open(path)["x"]
    return found


def outcome(select):
    try:
        return select()["time"].values.tolist()
    except InputError as error:
        return error.field


@pytest.mark.parametrize(
    ("calendar", "start", "end", "first", "last"),
    [
        ("standard", "1991-02-29", "1991-04-31", "1991-03-01T00:00", "1991-04-30T12:00"),
        ("standard", 1991, date(1991, 6, 1), "1991-01-01T00:00", "1991-06-01T12:00"),
        ("360_day", "1991-01-31", "1991-12-31", "1991-02-01T00:00", "1991-12-30T12:00"),
        ("360_day", "1991-02-30T01", "1991-05-31T06:00", "1991-02-30T12:00", "1991-05-30T12:00"),
        ("noleap", "1991-12", "1992-02-29", "1991-12-01T00:00", "1992-02-28T12:00"),
        ("numbers", 0.3, 16.4, "0.3", "16.4"),
    ],
)
def test_open_estimate_and_views_keep_the_same_period(files, calendar, start, end, first, last):
    path, data = files[calendar]
    opened = driftmap.open(path, start=start, end=end)["x"]
    assert dates.extent(opened["time"]) == f"{first} to {last}"
    xr.testing.assert_equal(views.subset(data, start=start, end=end), opened)
    result = driftmap.estimate(data, method="nonparametric", K=3, window=1, start=start, end=end)
    xr.testing.assert_equal(result.maps()["time"], opened["time"])


@pytest.mark.parametrize(
    "end", ["1991-04-32", "1991-13", "1991-04-01T24", "1991-04-01T00:00:60", "4/1991", ""]
)
def test_every_entry_refuses_the_same_dates_in_the_same_words(files, end):
    path, data = files["standard"]
    messages = set()
    for entry, source in ((driftmap.open, path), (driftmap.estimate, data), (views.subset, data)):
        with pytest.raises(InputError, match="is not a date") as refusal:
            entry(source, end=end)
        messages.add((str(refusal.value), refusal.value.field))
    assert len(messages) == 1


PARTS = st.tuples(
    st.integers(1990, 1993), st.integers(1, 12), st.integers(1, 31) | st.integers(28, 31), st.integers(0, 23)
).flatmap(lambda parts: st.sampled_from([parts[:length] for length in range(1, 5)]))


def typed(parts):
    return "".join(f"{mark}{part:02}" for mark, part in zip(("", "-", "-", "T"), parts, strict=False))


@settings(max_examples=60)
@given(st.sampled_from(CALENDARS), PARTS, PARTS)
def test_a_period_compares_dates_as_they_are_written(files, calendar, start, end):
    path, data = files[calendar]
    stamps = [(time.year, time.month, time.day, time.hour) for time in data.indexes["time"]]
    inside = [start <= stamp[: len(start)] and stamp[: len(end)] <= end for stamp in stamps]
    expected = data["time"].values[inside].tolist() or "start"
    assert outcome(lambda: driftmap.open(path, start=typed(start), end=typed(end))) == expected
    assert outcome(lambda: views.subset(data, start=typed(start), end=typed(end))) == expected


def test_the_days_that_the_gregorian_reform_skipped():
    time = xr.DataArray(
        xr.date_range("1582-10-01", periods=10, calendar="standard", use_cftime=True), dims="time"
    )
    assert dates.extent(time[dates.period(time, "1582-10-10", "1582-10-16")]) == "1582-10-15 to 1582-10-16"
    with pytest.raises(InputError, match="no such date"):
        dates.locate(time, "1582-10-10")


def test_the_download_asks_for_the_months_of_the_same_period():
    time = xr.DataArray(xr.date_range("1990", "1995", freq="MS"), dims="time")
    kept = time[dates.period(time, "1991", "1993")].to_index()
    assert parse_years("1991-1993", date(2020, 1, 1)) == list(zip(kept.year, kept.month, strict=True))
