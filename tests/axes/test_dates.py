import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.axes import dates
from driftmap.core.errors import InputError


def axis(start="2011-12-30", periods=800, freq="D", calendar="standard"):
    values = xr.date_range(start, periods=periods, freq=freq, calendar=calendar)
    return xr.DataArray(values, dims="time")


AXES = {
    "daily": axis(),
    "six-hourly": axis(freq="6h"),
    "seconds": axis(freq="1500ms"),
    "monthly": axis(freq="MS"),
    "360-day": axis(calendar="360_day"),
    "no-leap hours": axis("0001-01-01", freq="h", calendar="noleap"),
    "numbers": xr.DataArray(np.arange(800) * 0.01 - 3, dims="time"),
}


@pytest.mark.parametrize("name", AXES)
def test_every_label_leads_back_to_its_step(name):
    time = AXES[name]
    labels = dates.labels(time)
    for index in (0, 1, 2, 60, 61, 799):
        assert dates.locate(time, labels[index]) == index
        assert dates.label(time, index) == labels[index]
        assert dates.locate(time, time.values[index]) == index
        assert dates.period(time, labels[index], labels[index]) == slice(index, index + 1)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("daily", "2012", "2012-01-01"),
        ("daily", " 2012/2/29 ", "2012-02-29"),
        ("daily", "20120229", "2012-02-29"),
        ("daily", "2012-02-29T23:59:00Z", "2012-02-29"),
        ("six-hourly", "2012-01-05", "2012-01-05T00:00"),
        ("six-hourly", "2012-01-05 17:00", "2012-01-05T12:00"),
        ("monthly", "2013-10-25", "2013-10-01"),
        ("360-day", "2012-02-30", "2012-02-30"),
        ("numbers", "0.503", "0.5"),
    ],
)
def test_typed_dates(name, text, expected):
    assert dates.label(AXES[name], dates.locate(AXES[name], text)) == expected


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("daily", "1999-01-01", "from 2011-12-30 to"),
        ("daily", "9999-12-31", "no step"),
        ("daily", "2013-02-29", "no such date"),
        ("daily", "05/10/2013", "not a date"),
        ("360-day", "2012-01-31", "360_day"),
        ("numbers", "2012-01-01", "holds numbers"),
        ("numbers", "99", "no step"),
    ],
)
def test_dates_that_are_not_there(name, text, message):
    with pytest.raises(InputError, match=message):
        dates.locate(AXES[name], text)


@pytest.mark.parametrize("name", ["daily", "six-hourly"])
def test_a_date_in_a_gap_is_not_swapped_for_another(name):
    time = AXES[name]
    with pytest.raises(InputError, match="no step"):
        dates.locate(time[~dates.on_day(time, "01-10")], "2012-01-10")


@pytest.mark.parametrize("name", ["daily", "six-hourly", "360-day"])
def test_selections_equal_xarrays(name):
    time = AXES[name].assign_coords(time=AXES[name])
    chosen = time[dates.period(time, "2012-02", "2012-03-05")]
    assert chosen.equals(time.sel(time=slice("2012-02", "2012-03-05")))
    assert (dates.in_season(time, "djf") == (time.dt.season == "DJF")).all()
    assert (dates.on_day(time, "2-29") == (time.dt.strftime("%m-%d") == "02-29")).all()


def test_years_follow_the_calendar():
    years, unit = dates.elapsed(AXES["360-day"])
    assert (years[720], unit) == (2, "year")
    centuries = axis("1700", 5, "100YS").astype("M8[ns]")
    assert dates.elapsed(centuries)[0][-1] == pytest.approx(400, abs=0.01)


@given(
    st.sampled_from(list(AXES)), st.text() | st.from_regex(r"-?[0-9]{4,5}(-[0-9]{2}){0,2}", fullmatch=True)
)
def test_any_text_is_found_or_refused(name, text):
    try:
        index = dates.locate(AXES[name], text)
    except InputError as error:
        index = {"time": 0}[error.field]
    assert 0 <= index < 800
