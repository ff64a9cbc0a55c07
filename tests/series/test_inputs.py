"""What users bring: gaps, dates, other containers, bad series and saved models."""

import gc
import json
import warnings

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import driftmap
from driftmap import series

METHODS = ["km", "mz", "emr", "hybrid"]
AT = np.linspace(-2, 2, 9)


def dated(values, frequency="D"):
    return xr.DataArray(
        values, {"time": pd.date_range("1990", periods=len(values), freq=frequency)}, name="v"
    )


@pytest.mark.parametrize("method", METHODS)
def test_no_increment_spans_a_gap(autoregression, method):
    pieces = autoregression([1.2, -0.3], 6000).reshape(60, 100)
    shuffled = pieces[np.random.default_rng(0).permutation(60)]
    first, second = (
        driftmap.fit(np.pad(p, ((0, 0), (0, 1)), constant_values=np.nan).ravel(), method)
        for p in (pieces, shuffled)
    )
    assert first.counts.sum() == 60 * 99
    assert_allclose(first.drift(AT), second.drift(AT), atol=1e-6)
    assert_allclose(first.kernel, second.kernel, atol=1e-6)
    assert_allclose(first.noise_memory, second.noise_memory, atol=1e-6)


def test_absent_times_are_gaps(autoregression):
    whole = dated(autoregression([1.2, -0.3], 3000))
    kept = np.random.default_rng(0).random(3000) > 0.05
    kept[[0, -1]] = True
    absent, missing = (series.compare(x, members=4, bootstrap=0) for x in (whole[kept], whole.where(kept)))
    xr.testing.assert_allclose(*(each.dropna("record_time", subset=["record"]) for each in (absent, missing)))


@pytest.mark.parametrize(("frequency", "step", "unit"), [("6h", 0.25, "day"), ("MS", 1, "month")])
def test_coefficients_are_per_unit_of_time(autoregression, frequency, step, unit):
    x = autoregression([0.8], 1000)
    model = driftmap.fit(dated(x, frequency).assign_attrs(units="K"))
    assert_allclose(model.drift(AT) * step, driftmap.fit(x).drift(AT), atol=1e-9)
    assert model.curves()["drift"].attrs["units"] == f"K {unit}-1"


def test_any_container_gives_the_same_model(autoregression):
    x = autoregression([0.8], 500)
    table = dated(x).to_series()
    forms = [
        list(x),
        x[:, None],
        np.ma.array(x),
        table,
        table[::-1],
        table.tz_localize("UTC"),
        table.to_period("D"),
        pd.Series(x),
        dated(x).rename(time="date"),
    ]
    for form in forms:
        assert_allclose(driftmap.fit(form, "km").drift(AT), driftmap.fit(x, "km").drift(AT))


@given(
    st.sampled_from(METHODS), st.integers(-12, 12), st.floats(-1e3, 1e3), st.sampled_from([1e-3, 1.0, 50.0])
)
def test_units_change_nothing(autoregression, method, power, shift, dt):
    x, scale = autoregression([1.2, -0.3], 800), 10.0**power
    plain, scaled = driftmap.fit(x, method), driftmap.fit((x + shift) * scale, method, dt=dt)
    assert_allclose(scaled.drift((AT + shift) * scale) * dt / scale, plain.drift(AT), atol=1e-5)
    assert_allclose(scaled.diffusion((AT + shift) * scale) * dt**0.5 / scale, plain.diffusion(AT), rtol=1e-5)


@pytest.mark.parametrize(
    ("bad", "words"),
    [
        (np.arange(20.0) ** 2, "at least 30"),
        ([], "too short"),
        (np.tile([1.0, np.nan, 2.0, np.nan], 50), "fewer gaps"),
        (np.ones(200), "constant"),
        (np.arange(200.0), "no noise"),
        ([*np.sin(np.arange(99.0)), np.inf], "infinite"),
        (np.ones((50, 3)), "one dimension"),
        (["a"] * 50, "numbers"),
        (xr.Dataset({"sst": ("time", np.ones(50))}), "Choose one of: sst"),
        (xr.DataArray(np.sin(np.arange(99)), {"time": np.arange(99) // 2}), "Times repeat"),
    ],
)
def test_a_bad_series_gets_a_message(bad, words):
    with pytest.raises(driftmap.InputError, match=words):
        driftmap.fit(bad)


@pytest.mark.parametrize(
    ("options", "field"),
    [
        ({"method": "ar"}, "method"),
        ({"dt": 0}, "dt"),
        ({"memory": 90}, "memory"),
        ({"method": "km", "memory": 2}, "memory"),
        ({"method": "emr", "levels": -1}, "levels"),
    ],
)
def test_a_bad_option_is_named(autoregression, options, field):
    with pytest.raises(driftmap.InputError) as raised:
        driftmap.fit(autoregression([0.8], 100), **options)
    assert raised.value.field == field


AWKWARD = {
    "100 points": lambda noise: noise[:100].cumsum() * 0.1 + noise[100:200],
    "31 points": lambda noise: noise[:31],
    "two values": lambda noise: 1.0 * (noise > 0),
    "alternating": lambda noise: np.arange(200.0) % 2,
    "sine": lambda noise: np.sin(np.arange(900) / 10),
    "saw": lambda noise: np.arange(900.0) % 17,
    "mostly still": lambda noise: np.repeat(noise[:60], 24),
    "outlier": lambda noise: np.where(np.arange(noise.size) == 70, 1e6, noise),
    "one change": lambda noise: np.r_[np.zeros(200), 1],
}


@pytest.fixture
def no_earlier_garbage():
    """Sockets that earlier tests left open would warn whenever they are collected."""
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        gc.collect()


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.usefixtures("no_earlier_garbage")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_series_give_finite_models(name):
    result = series.compare(
        AWKWARD[name](np.random.default_rng(0).standard_normal(1000)), members=4, bootstrap=10
    )
    for method in METHODS:
        model = series.load(result, method)
        assert np.isfinite([model.drift_table, model.diffusion_table, *model.bands]).all()
        assert (
            model.stable
            or method in result.attrs["notes"].partition("is unstable")[0].replace(",", "").split()
        )


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_model_is_the_same_model(process, tmp_path, method):
    model = driftmap.fit(process("ou_delayed", 20_000), method, bootstrap=10)
    model.save(tmp_path / "model.nc")
    loaded = series.load(tmp_path / "model.nc")
    xr.testing.assert_identical(loaded.curves(), model.curves())
    assert_array_equal(loaded.simulate(200, 3), model.simulate(200, 3))


def test_files_that_are_no_model_are_refused(process, tmp_path):
    path = tmp_path / "model.nc"
    driftmap.fit(process("ou", 20_000), "km").save(path)
    saved = xr.load_dataset(path)
    newer = json.dumps(json.loads(saved.attrs["km_settings"]) | {"format_version": 3})
    path.write_text("1,2,3")
    for source, words in [
        (path, "not a saved model"),
        (tmp_path / "absent.nc", "no file"),
        (saved.drop_attrs(), "no series model"),
        (saved.drop_vars("km_drift_table"), "damaged"),
        (saved.assign_attrs(km_settings=newer), "Upgrade"),
    ]:
        with pytest.raises(driftmap.InputError, match=words):
            series.load(source)


def test_a_period_and_three_months_are_the_same_as_selecting_them(autoregression):
    whole = dated(autoregression([0.7], 1500))
    part = whole.sel(time=slice("1991", "1993-06"))
    asked = {"method": "km", "members": 2, "bootstrap": 0, "anomaly": False}
    chosen = series.compare(whole, start="1991", end="1993-06", months="JJA", **asked)
    xr.testing.assert_equal(chosen, series.compare(part[part.time.dt.season == "JJA"], **asked))
    assert "Only JJA" in driftmap.methods_paragraph(chosen)
    with pytest.raises(driftmap.InputError, match="no time in JJA"):
        series.compare(whole, end="1990-03", months="JJA")
    with pytest.raises(driftmap.InputError, match="not dates") as refusal:
        series.compare(whole.values, months="JJA")
    assert refusal.value.field == "months"
