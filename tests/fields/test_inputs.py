"""Awkward data and bad parameters, for every field method."""

import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import driftmap
from driftmap import InputError
from driftmap.core import working_copy
from driftmap.core.lazy import lazy_variable
from driftmap.fields import FieldResult, views
from driftmap.fields.binning import record
from tests.fields.samples import as_field, simulate

pytestmark = [
    pytest.mark.parametrize("method", ["piecewise_linear", "nonparametric", "semiparametric"]),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def test_omitted_parameters_are_recorded(method):
    table = driftmap.estimate(simulate(shape=(100, 100), steps=4)[0], method).table
    K = {"piecewise_linear": 20, "nonparametric": 1000, "semiparametric": 100}[method]
    recorded = json.loads(table.attrs["parameters"])
    assert (recorded["K"], recorded["window"], table.attrs["step"]) == (K, 1, "1 day")
    assert table.attrs["effective_sample_size"] == 10_000


def test_absent_times_equal_missing_ones(method):
    data, _, _ = simulate()
    kept = np.r_[0:10, 13:20, 21:30]
    holed = data.where(data["time"].isin(data["time"][kept]))
    absent, missing = (driftmap.estimate(d, method, K=4, window=5) for d in (data[kept], holed))
    assert absent.table["count"].sum("state")[9] == pytest.approx(2 * 500, abs=3)
    tolerance = 0.15 if method == "piecewise_linear" else 1e-6  # its knots are approximate
    np.testing.assert_allclose(absent.maps()["drift"], missing.maps()["drift"][kept], atol=tolerance)


def test_coefficients_are_per_day(method):
    data, _, _ = simulate()
    daily, six_hourly = (driftmap.estimate(as_field(data, f), method, K=4, window=1) for f in ("D", "6h"))
    np.testing.assert_allclose(six_hourly.table["drift"], 4 * daily.table["drift"], rtol=1e-5)
    np.testing.assert_allclose(six_hourly.table["diffusion"], 2 * daily.table["diffusion"], rtol=1e-5)
    assert six_hourly.table.attrs["step"] == "6 hours"
    assert six_hourly.maps()["diffusion"].attrs["units"] == "W m-2 day-0.5"


def test_a_period_equals_the_cut_data(method):
    data, _, _ = simulate()
    whole = driftmap.estimate(data, method, start="2001-01-05", end="2001-01-20")
    xr.testing.assert_equal(whole.maps(), driftmap.estimate(data[4:20], method).maps())


def test_a_stored_table_gives_the_same_views(method, tmp_path):
    data, _, _ = simulate()
    result = driftmap.estimate(data, method, start="2001-01-03", confidence=0.9)
    result.table.to_netcdf(tmp_path / "table.nc")
    dense = result.maps().load()
    with xr.open_dataset(tmp_path / "table.nc") as table:
        again = FieldResult(table, data)
        np.testing.assert_array_equal(again.maps()["diffusion"][7], dense["diffusion"][7])
        np.testing.assert_array_equal(views.field(again)[[1, 9], 2:5], dense["drift"][[1, 9], 2:5])
        np.testing.assert_array_equal(
            views.series(again, 0.75, 1.0)["drift_upper"], dense["drift_upper"][:, 3, 4]
        )


def test_a_record_is_never_read_whole(method, monkeypatch):
    data, _, _ = simulate(steps=300, shape=(10, 10))
    monkeypatch.setattr(record, "block_length", lambda shape: 10)
    monkeypatch.setattr(record, "HELD_VALUES", 2000)
    monkeypatch.setattr(record, "PROBED_VALUES", 6000)
    monkeypatch.setattr(working_copy, "HELD_VALUES", 2000)
    lengths = []

    def read(start, stop):
        lengths.append(stop - start)
        return data.values[start:stop]

    lazy = xr.DataArray(lazy_variable(data.dims, data.shape, read), data.coords)
    drift = driftmap.estimate(lazy, method, K=3, window=9).maps()["drift"][100].values
    assert max(lengths) <= 21
    assert np.corrcoef(drift.ravel(), data.values[100].ravel())[0, 1] < -0.8


@pytest.mark.parametrize("shape", [(), (1, 1), (2, 3)])
def test_a_series_or_a_tiny_grid(method, shape):
    data, drift, _ = simulate(steps=3000, shape=shape)
    maps = driftmap.estimate(data, method).maps()
    assert maps["drift"].dims == data.dims
    known = np.isfinite(maps["drift"].values)
    assert known.mean() > 0.99
    assert np.corrcoef(maps["drift"].values[known], drift[known])[0, 1] > 0.65
    assert maps["diffusion"].median() == pytest.approx(1, abs=0.2)


def test_a_constant_field(method):
    maps = driftmap.estimate(as_field(np.full((12, 15, 15), 3.5)), method, confidence=0.9).maps()
    assert not maps["drift"][:-1].any()
    assert not maps["diffusion"][:-1].any()


@given(
    values=arrays(
        np.float32,
        array_shapes(min_dims=3, max_dims=3, min_side=2, max_side=9),
        elements=st.sampled_from([np.nan, np.inf, 0, 0, 0, 1, -(2.0**-30), 2.0**30])
        | st.floats(-5, 5, width=32),
    ),
    window=st.none() | st.integers(1, 5),
)
def test_any_small_field_gives_sane_maps(method, values, window):
    values[:2, 0] = np.nan_to_num(values[:2, 0], posinf=0)
    maps = driftmap.estimate(as_field(values), method, window=window).maps()
    assert np.isfinite(maps["drift"][0, 0]).all()
    assert not np.isinf(maps.to_dataarray()).any()
    assert not (maps["diffusion"] < 0).any()
    assert np.isnan(maps["drift"].values[~np.isfinite(values)]).all()


def test_a_users_own_array_and_other_calendars(method):
    data, _, _ = simulate()
    own = data.astype(float).rename(lat="latitude", lon="longitude").transpose("longitude", "time", ...)
    days = xr.date_range("2095-02-15", periods=30, calendar="360_day", use_cftime=True)
    expected = driftmap.estimate(data, method).maps()["drift"].values
    for other in (own[:, :, ::-1], data.assign_coords(time=days), data.assign_coords(time=np.arange(30))):
        np.testing.assert_array_equal(driftmap.estimate(other, method).maps()["drift"], expected)


@pytest.mark.parametrize(
    ("parameters", "field", "words"),
    [
        ({"K": 900, "window": 1, "end": "2001-01-03"}, "K", "too large.*at most"),
        ({"K": 0}, "K", "must be a whole number from 1 to"),
        ({"start": "2030"}, "start", "no data"),
        ({"start": "2001-01-30"}, "time", "longer period"),
        ({"windw": 3}, "windw", "no option 'windw' here. Did you mean window"),
    ],
)
def test_refusals_come_before_any_work(method, parameters, field, words):
    reports = []
    with pytest.raises(InputError, match=words) as refusal:
        driftmap.estimate(simulate()[0], method, progress=reports.append, **parameters)
    assert (refusal.value.field, reports) == (field, [])


def test_data_without_increments_is_refused(method):
    values = np.ones((6, 3, 3))
    values[::2] = np.nan
    with pytest.raises(InputError, match="no two valid values"):
        driftmap.estimate(as_field(values), method)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "name", "step"),
    [("london/*", "latent", "1D"), ("gothenburg/*", "sensible", "1D"), ("bay-of-bengal*", "sst", None)],
)
def test_real_files(method, real_data, pattern, name, step):
    data = driftmap.open(sorted((real_data / "grids").glob(pattern)), step=step)[name].load()
    result = driftmap.estimate(data, method)
    maps = result.maps().load()
    if method == "nonparametric":
        data = data * 0 + result.model.positions(0)[result.model.states(slice(None), data)]
    increments = data.diff("time", label="lower") * (1 if step else 24)
    assert maps["drift"].count() == increments.count()
    assert abs(maps["drift"].mean() - increments.mean()) < 0.05 * increments.std()
    power = (maps["diffusion"] ** 2 * (1 if step else 24) + maps["drift"] ** 2).mean()
    assert power == pytest.approx((increments**2).mean().item(), rel=0.35)
