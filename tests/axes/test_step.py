import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.axes.step import find_step
from driftmap.core.errors import InputError


def axis(values, **attrs):
    return xr.DataArray(values, dims="time", attrs=attrs)


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
@pytest.mark.parametrize(
    ("frequency", "size", "unit", "label"),
    [
        ("6h", 0.25, "day", "6 hours"),
        ("D", 1, "day", "1 day"),
        ("7D", 7, "day", "7 days"),
        ("MS", 1, "month", "1 month"),
        ("ME", 1, "month", "1 month"),
        ("QS", 3, "month", "3 months"),
        ("YS", 1, "year", "1 year"),
    ],
)
def test_steps_of_dates(calendar, frequency, size, unit, label):
    step = find_step(axis(xr.date_range("2000", periods=40, freq=frequency, calendar=calendar)))
    assert (step.size, step.unit, step.label) == (size, unit, label)
    assert step.joined.all()


def test_a_numeric_axis_keeps_its_unit():
    step = find_step(axis(np.arange(100_000) * 0.01, units="s"))
    assert (step.size, step.label) == (0.01, "0.01 s")
    assert step.joined.all()


@given(st.sets(st.integers(0, 99), max_size=20), st.sampled_from(["h", "D", "MS"]))
def test_no_increment_spans_a_gap(absent, frequency):
    kept = np.setdiff1d(np.arange(100), list(absent))
    step = find_step(axis(pd.date_range("2000", periods=100, freq=frequency)[kept]))
    assert step.joined.tolist() == (np.diff(kept) == 1).tolist()


def test_irregular_times_are_told_to_resample():
    with pytest.raises(InputError, match="Resample"):
        find_step(axis(np.random.default_rng(0).exponential(size=500).cumsum()))


def test_a_long_axis_is_not_sampled_in_step_with_its_gaps():
    from_a_friday = np.busday_offset("1700-01-01", np.arange(90_000)).astype("M8[s]")
    assert find_step(axis(from_a_friday)).label == "1 day"
