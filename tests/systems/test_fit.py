"""Fits against known truth and a plain reference, and what they refuse."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import expm, logm
from scipy.signal import lfilter

import driftmap
from driftmap import InputError
from driftmap.core import working_copy
from driftmap.core.lazy import lazy_variable
from driftmap.series import UnstableModelWarning
from tests.systems import processes
from tests.systems.processes import NOISE, OPERATOR, as_dataset, linear, months


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def products(system):
    terms = system.equation().to_dict()["terms"]
    return {
        (term["of"], term["term"]): term["coefficient"]
        for term in terms
        if term["of"].startswith("d")
        and (" " in term["term"] or "^" in term["term"])
        and "w" not in term["term"]
    }


@pytest.mark.parametrize("dt", [1, 0.5])
def test_a_known_operator_and_noise_and_nothing_else(dt):
    system = driftmap.fit_system(as_dataset(linear(12_000, dt=dt), np.arange(12_000) * dt))
    assert system.operator().dims == ("effect", "cause")
    assert relative_error(system.operator().values, OPERATOR) < 0.08
    assert relative_error(system.noise_covariance().values, NOISE) < 0.08
    parts = ("Seasonal cycle", "Quadratic terms", "State-dependent noise", "Residual levels")
    assert [system.summary()[part] for part in parts] == ["none", "none", "no", "none"]


def test_the_plain_model_equals_numpy_across_gaps():
    values = linear(900) * [1, 1e4, 1e-3] + [0, 5e4, 0]
    values[100:130], values[400, 1] = np.nan, np.nan
    system = driftmap.fit_system(as_dataset(values).drop_isel(time=range(100, 130)), model="lim")
    x = values - np.nanmean(values, axis=0)
    both = np.isfinite(x[:-1] + x[1:]).all(axis=1)
    now, later = x[:-1][both], x[1:][both]
    propagator = later.T @ now @ np.linalg.inv(now.T @ now)
    np.testing.assert_allclose(system.operator(), logm(propagator), rtol=1e-4)
    expected = x[:100] @ np.linalg.matrix_power(propagator, 4).T + np.nanmean(values, axis=0)
    found = system.hindcast(leads=4).sel(lead=4).to_array().values.T[:100]
    assert (np.abs(found - expected).max(axis=0) < 1e-5 * np.nanstd(x, axis=0)).all()


def test_modes_and_optimal_growth_are_those_of_the_operator():
    system = driftmap.fit_system(as_dataset(linear(2000)), model="lim")
    scale = system.model.scales
    operator = system.operator().values * scale / scale[:, None]
    rate = max(np.linalg.eigvals(operator), key=lambda value: value.imag)
    mode = system.modes().isel(mode=0)
    assert [mode["period"], mode["decay_time"]] == pytest.approx([2 * np.pi / rate.imag, -1 / rate.real])
    quarter = mode["period"].item() / 4
    np.testing.assert_allclose(
        expm(operator * quarter) @ mode["precursor"].values, np.exp(rate.real * quarter) * mode["pattern"]
    )
    optimal = system.optimal_growth(3).sel(lead=3)
    assert optimal["growth"] == pytest.approx(np.linalg.norm(expm(3 * operator), 2) ** 2)
    np.testing.assert_allclose(expm(3 * operator) @ optimal["initial"].values, optimal["evolved"])


@pytest.mark.slow
def test_a_known_seasonal_growth_rate():
    system = driftmap.fit_system(processes.recharge_oscillator(500))
    truth = processes.growth_rate((np.arange(12) + 0.5) / 12)
    rates = system.growth_rates().sel(component="x")
    np.testing.assert_allclose(rates["growth_rate"], truth, atol=0.04)
    assert system.operator(month=9).sel(effect="x", cause="x") == pytest.approx(truth[8], abs=0.04)
    assert system.operator().sel(effect="x", cause="x") == pytest.approx(-0.2, abs=0.02)
    assert (
        system.optimal_growth(3, month=8)["growth"][-1] > 1 > system.optimal_growth(3, month=2)["growth"][-1]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("dt", "substeps", "noise"),
    [(0.01, 10, 1), (0.01, 1, 1), (0.005, 5, 3), (0.02, 40, 0.3), (0.01, 20, 0.05)],
)
def test_the_quadratic_terms_of_lorenz_63(dt, substeps, noise):
    data = processes.lorenz(12_000, dt, substeps, noise)
    system = driftmap.fit_system(data)
    assert products(system) == pytest.approx({("dy/dt", "x z"): -1, ("dz/dt", "x y"): 1}, rel=0.04)
    assert system.operator().values[0] == pytest.approx([-10, 10, 0], abs=1)
    runs = system.simulate(5000, 4)
    assert np.isfinite(runs.to_array()).all()
    np.testing.assert_allclose(runs.std().to_array(), data.std().to_array(), rtol=0.1)


@pytest.mark.slow
def test_standard_errors_cover_the_truth():
    fits = [driftmap.fit_system(as_dataset(linear(600, seed))).links() for seed in range(40)]
    scores = np.array([(each["operator"] - OPERATOR) / each["standard_error"] for each in fits])
    assert 0.85 < scores.std() < 1.2


@pytest.mark.slow
def test_red_noise_gets_a_level_and_fails_the_tau_test():
    red = lfilter([1], [1, -0.6], np.random.default_rng(0).standard_normal((3000, 2)), axis=0)
    data = as_dataset(lfilter([1], [1, -0.7], red, axis=0))
    system, plain = (driftmap.fit_system(data, train_until=2000, model=model) for model in ("auto", "lim"))
    assert system.summary()["Residual levels"] == "1"
    assert system.skill(leads=1)["rmse"][0].values == pytest.approx(1, abs=0.05)
    assert (plain.skill(leads=1)["rmse"][0] > 1.05).all()
    assert plain.tau_test().attrs["verdict"] == "failed"
    assert driftmap.fit_system(as_dataset(linear(3000))).tau_test().attrs["verdict"] == "passed"


@pytest.mark.slow
def test_noise_that_follows_the_state_and_the_season():
    normals, values = np.random.default_rng(0).standard_normal((6000, 2)), np.zeros((6000, 2))
    for n in range(5999):
        sizes = 1 + 0.15 * values[n, 0], 1 + 0.5 * np.cos(np.pi * (n + 1) / 6)
        values[n + 1] = 0.8 * values[n] + normals[n] * sizes
    data = as_dataset(values, months(6000))
    system = driftmap.fit_system(data)
    found = {(term["of"], term["term"]): term["coefficient"] for term in system.equation().to_dict()["terms"]}
    assert found["b[x]", "x"] / found["b[x]", "1"] == pytest.approx(0.15, abs=0.03)
    assert found["b[y]", "cos(wt)"] / found["b[y]", "1"] == pytest.approx(0.5, abs=0.05)
    runs = system.simulate(1200, 20)
    assert (runs["x"] ** 3).mean() > 0.5 * (data["x"] ** 3).mean() > 0
    spreads = [each["y"].groupby("time.month").std(...) for each in (runs, data)]
    np.testing.assert_allclose(*spreads, rtol=0.12)


def test_a_data_frame_is_a_dataset():
    data = as_dataset(linear(100), months(100))
    xr.testing.assert_equal(*(driftmap.fit_system(each).operator() for each in (data, data.to_dataframe())))


def test_each_part_can_be_forced():
    data = as_dataset(linear(300), months(300))
    summary = driftmap.fit_system(data, seasonal=True, quadratic=True, state_noise=True, levels=2).summary()
    assert summary["Seasonal cycle"] == "in the operator and the noise"
    assert (summary["State-dependent noise"], summary["Residual levels"]) == ("yes", "2")
    assert int(summary["Quadratic terms"]) >= 1


@settings(max_examples=4)
@given(st.integers(-8, 8), st.floats(-50, 50), st.permutations("xyz"))
def test_units_offsets_and_order_do_not_matter(power, offset, order):
    data = as_dataset(linear(300))
    other = data.assign(y=(data["y"] + offset) * 10.0**power)[list(order)]
    first, second = (driftmap.fit_system(each).hindcast(leads=2)["x"] for each in (data, other))
    np.testing.assert_allclose(first, second, atol=1e-3)


@pytest.mark.parametrize("calendar", ["360_day", "noleap"])
def test_any_calendar(calendar):
    time = xr.date_range("0001", periods=240, freq="MS", calendar=calendar, use_cftime=True)
    values = linear(240)
    system, usual = (
        driftmap.fit_system(as_dataset(values, each), seasonal=True) for each in (time, months(240))
    )
    np.testing.assert_allclose(system.operator(3), usual.operator(3), atol=1e-5)
    assert system.forecast(leads=2, members=2)["time"].values[0] == time[-1].replace(year=21, month=1)
    assert system.simulate(2, 1)["time"].values[0].calendar == calendar
    with pytest.raises(InputError, match="calendar"):
        usual.hindcast(as_dataset(values, time))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda data: data.isel(time=slice(20)), {}, "Too few times: the fit needs 30"),
        (lambda data: data.assign(y=data["y"].where(data["time"] % 2 == 0)), {}, "Too few times"),
        (lambda data: data.assign(u=data["x"] - 2 * data["z"] + 7), {}, "collinear.*: x, z, u"),
        (lambda data: data.assign(y=data["y"] * 0 + 0.1), {}, "y is constant"),
        (lambda data: data.assign(y=data["y"] * np.nan), {}, "y has no values"),
        (lambda data: data, {"seasonal": True}, "give the cycle's length"),
        (lambda data: data, {"variables": ["x", "q"]}, "no variable 'q'"),
        (lambda data: data.isel(time=slice(50)), {"levels": 9}, "Choose fewer levels"),
        (lambda data: data.to_array().values, {}, "not a ndarray"),
        (lambda data: data.to_dataframe()[["x", "y", "x"]], {}, "a name of its own"),
    ],
)
def test_what_cannot_be_fitted_is_named(change, options, message):
    with pytest.raises(InputError, match=message):
        driftmap.fit_system(change(as_dataset(linear(200))), **options)


def test_a_steady_trend_warns_until_it_is_removed():
    data = as_dataset(linear(300) + np.arange(300)[:, None] * [5, 0, 0])
    with pytest.warns(UnstableModelWarning, match="trend=True"):
        driftmap.fit_system(data)
    ahead = driftmap.fit_system(data, trend=True).hindcast(leads=100)["x"][-1, -1]
    assert ahead == pytest.approx(5 * 399, abs=3)


def test_an_unstable_fit_warns_and_stays_bounded():
    values = linear(300)
    values[:, 0] += 1.03 ** np.arange(300)
    with pytest.warns(UnstableModelWarning, match="unstable"):
        system = driftmap.fit_system(as_dataset(values))
    assert "unstable" in system.summary()["Warning"]
    assert np.abs(system.simulate(2000, 2)["x"]).max() < 5 * values.max()


def test_a_frame_from_read_csv():
    frame = as_dataset(linear(200), months(200)).to_dataframe()
    with pytest.raises(InputError, match=r"times are text.*to_datetime"):
        driftmap.fit_system(frame.set_axis(frame.index.astype(str)))
    with pytest.raises(InputError, match="values of site"):
        driftmap.fit_system(frame.assign(site="Papa"))
    dated, usual = (
        driftmap.fit_system(each, model="lim") for each in (frame.set_axis(frame.index.date), frame)
    )
    xr.testing.assert_allclose(dated.operator(), usual.operator())


def test_a_rounded_sum_is_collinear():
    data = as_dataset(linear(200), months(200))
    with pytest.raises(InputError, match="collinear"):
        driftmap.fit_system(data.assign(both=((data["x"] + data["y"]) / data["x"].std()).round(2)))


def test_a_large_lazy_field_beside_a_series_is_decoded_once(monkeypatch):
    monkeypatch.setattr(working_copy, "HELD_VALUES", 100)
    heat, frames_read = processes.field(300), []

    def read(start, stop):
        frames_read.extend(range(start, stop))
        return heat.values[start:stop]

    index = xr.DataArray(np.random.default_rng(0).normal(size=300), {"time": heat["time"]})
    lazy = xr.DataArray(lazy_variable(heat.dims, heat.shape, read), heat.coords, attrs=heat.attrs)
    held, copied = (driftmap.fit_system(xr.Dataset({"index": index, "heat": each})) for each in (heat, lazy))
    xr.testing.assert_allclose(copied.table, held.table, atol=1e-4)
    assert sorted(frames_read) == list(range(300))


def test_variables_must_share_their_times_and_their_grid():
    values = np.random.default_rng(0).standard_normal((2, 60, 2, 2))
    one, other = (xr.DataArray(each, {"time": months(60), "lat": [0, 1], "lon": [0, 1]}) for each in values)
    moved = other.assign_coords(lat=[5, 6]).rename(lat="latitude")
    later = other.assign_coords(time=months(61)[1:]).rename(time="valid_time")
    for second, problem in ((moved, "different grids"), (later, "different times")):
        with pytest.raises(InputError, match=problem):
            driftmap.fit_system(xr.Dataset({"a": one, "b": second}))
