"""One bad value is treated as missing, and real extremes are not."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.fields.binning.record import FieldRecord
from driftmap.series.mixtures import moving_mixture
from tests.fields.local.processes import on_grid, regional

DATA = regional(years=1, shape=(10, 12), seed=4)[0]


def with_value(data, place, value):
    data = data.copy()
    data[place] = value
    return data


@pytest.mark.parametrize("method", ["piecewise_linear", "nonparametric", "semiparametric"])
@pytest.mark.parametrize(
    ("data", "place", "wild"), [(DATA, (200, 3, 4), 9999), (DATA, (0, 0, 0), -1e9), (DATA[:, 3, 4], -1, 9999)]
)
def test_a_pooled_fit_is_as_if_it_were_missing(method, data, place, wild):
    found = driftmap.estimate(with_value(data, place, wild), method)
    expected = driftmap.estimate(with_value(data, place, np.nan), **found.method.model_dump())
    xr.testing.assert_equal(found.table, expected.table)


def test_a_moving_mixture_is_as_if_it_were_missing():
    series = np.random.default_rng(0).standard_normal(2000)
    found, expected = (moving_mixture(with_value(series, 300, value)) for value in (1e9, np.nan))
    xr.testing.assert_equal(found.drop_vars("value"), expected.drop_vars("value"))


def test_a_run_of_huge_values_leaves_a_moving_mixtures_later_windows_exact():
    series = np.random.default_rng(0).standard_normal(2000)
    found, expected = (moving_mixture(each) for each in (with_value(series, slice(300, 305), 1e9), series))
    for name in ("drift", "diffusion"):
        np.testing.assert_allclose(found[name][500:], expected[name][500:], atol=1e-6)


@pytest.mark.parametrize("tail", ["lognormal", "rain", "step"])
def test_real_extremes_stay(tail):
    random, shape = np.random.default_rng(1), (400, 10, 12)
    values = {
        "lognormal": random.lognormal(0, 2, shape),
        "rain": random.gamma(0.1, 10, shape) * (random.random(shape) < 0.1),
        "step": random.standard_normal(shape) + 1e4 * (np.arange(400) > 396)[:, None, None],
    }[tail]
    assert np.isfinite(FieldRecord.of(on_grid(values)).frames(0, 400)).all()


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 39), max_size=4), st.integers(1, 39))
def test_what_is_set_aside_does_not_depend_on_the_blocks(times, cut):
    record = FieldRecord.of(with_value(DATA[:40, :4, :5], (times, 1, 1), 9999))
    whole = record.frames(0, 40)
    np.testing.assert_array_equal(np.vstack([record.frames(0, cut), record.frames(cut, 40)]), whole)
    alone = [time for time in set(times) if not {time - 1, time + 1} & set(times)]
    assert np.flatnonzero(np.isnan(whole).any(axis=1)).tolist() == sorted(alone)
