"""The default model on series as they are measured. All but the real records are synthetic."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.linalg import toeplitz
from scipy.signal import lfilter
from scipy.stats import multivariate_normal

import driftmap
from benchmarks.bench_measured import CASES, STEP, errors, ou, timed
from driftmap import series
from driftmap.series.inspection import find_spikes
from driftmap.series.models.hybrid import HybridEstimator, HybridOptions
from driftmap.series.paper import read_calcium, read_nino
from driftmap.series.regular import as_regular
from driftmap.series.result import SeriesResult

FOUND = {
    "clean": [],
    "white noise": ["observation noise"],
    "rounded": ["observation noise", "rounding to 0.333"],
    "running mean": ["running mean 10 steps"],
    "low-pass filter": ["low-pass filter"],
    "time means": ["means over each step"],
    "one spike": ["1 spike"],
    "long step": [],
    "jumps": ["jumps per"],
    "angle": ["period of 6.283"],
    "censored": ["lower bound of -0.3"],
    "uneven times": [],
    "double well with noise": ["observation noise"],
}
QUICK = ("white noise", "running mean", "one spike", "jumps", "angle", "censored", "uneven times")


def record(case, size=20_000, seed=0):
    return CASES[case](np.random.default_rng(seed), size)


@pytest.mark.parametrize(
    "case", [case if case in QUICK else pytest.param(case, marks=pytest.mark.slow) for case in CASES]
)
def test_the_process_is_recovered_and_its_measurement_reported(case):
    model = driftmap.fit(record(case))
    b, rate = errors(case, model)
    assert b < 0.1
    assert rate < 0.2
    assert model.depth == 0
    assert len(model.measurement()) == len(FOUND[case])
    assert all(words in found for words, found in zip(FOUND[case], model.measurement(), strict=True))


@pytest.mark.slow
@pytest.mark.parametrize("case", sorted(set(CASES) - {"uneven times", "one spike"}))
def test_saved_models_give_runs_like_the_record(case, tmp_path):
    values = record(case, 50_000, seed=1)
    model = driftmap.fit(values)
    model.save(tmp_path / "model.nc")
    loaded = series.load(tmp_path / "model.nc")
    runs = loaded.simulate(values.size, 4).values
    assert loaded.describe() == model.describe()
    assert_array_equal(runs, model.simulate(values.size, 4))
    assert_allclose(runs[:, :50], model.simulate(50, 4), atol=1e-9)
    assert runs.std() == pytest.approx(values.std().item(), rel=0.08)
    assert np.diff(runs).std() == pytest.approx(np.diff(values).std(), rel=0.08)


def test_runs_come_as_observed_or_as_the_process():
    model = driftmap.fit(record("rounded"))
    observed, underlying = (model.simulate(5000, 2, observed=choice).values for choice in (True, False))
    assert_allclose(3 * observed, np.rint(3 * observed), atol=1e-4)
    assert np.diff(underlying).std() == pytest.approx(STEP**0.5, rel=0.05)


def test_the_likelihood_is_that_of_a_normal_vector():
    """OU plus noise has the covariance ``variance exp(-rate |s - t|) + noise^2 [s = t]``."""
    values = ou(np.random.default_rng(2), 400, 0.2) + np.random.default_rng(3).normal(0, 0.4, 400)
    regular = as_regular(values, 0.2)
    fitted = HybridEstimator(regular, HybridOptions(observation_noise=0.4))
    likelihood = fitted.chosen.likelihood
    rate, variance, noise = 0.2, 0.75, 0.25  # a step, and as shares of the values' variance
    known = type(fitted.chosen.parameters)(
        -rate * likelihood.knots, np.full(likelihood.knots.size, np.log(2 * rate * variance) / 2), noise=noise
    )
    covariance = values.var() * (variance * toeplitz(np.exp(-rate * np.arange(400))) + noise * np.eye(400))
    y = values - values.mean()
    exact = multivariate_normal(cov=covariance).logpdf(y) - multivariate_normal(cov=values.var()).logpdf(y[0])
    assert -likelihood.forecasts(known, regular).loss.sum() == pytest.approx(exact, abs=0.05)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*is unstable")
def test_a_plain_ou_process_seldom_gets_an_extra():
    models = [
        driftmap.fit(ou(np.random.default_rng(seed), size, step) + seed % 4)
        for seed in range(15)
        for size in (300, 10_000)
        for step in (0.005, 0.1, 1.0, 5.0)
    ]
    assert sum(not model.describe().startswith("additive noise, no memory") for model in models) <= 2
    assert sum(bool(model.measurement()) for model in models) <= 2


@pytest.mark.slow
def test_gaps_hide_neither_noise_nor_a_filter():
    for case, share in ("white noise", 0.3), ("running mean", 0.05):
        values = record(case, 30_000)
        b, rate = errors(
            case, driftmap.fit(values.where(np.random.default_rng(1).random(values.size) > share))
        )
        assert b < 0.1
        assert rate < 0.2


@settings(max_examples=20)
@given(st.integers(5, 1990), st.integers(1, 3), st.floats(3, 1e6), st.sampled_from([-1, 1]))
def test_a_spike_comes_back_and_a_jump_does_not(place, length, size, sign):
    values, after = ou(np.random.default_rng(0), 2000), np.arange(2000) - place
    assert_array_equal(
        find_spikes(values + sign * size * ((after >= 0) & (after < length))), place + np.arange(length)
    )
    assert not find_spikes(values + sign * min(size, 10) * (after >= 0) * np.exp(-STEP * after.clip(0))).size


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "options", "name", "expected"),
    [
        ("white noise", {"observation_noise": 0}, "observation_noise", 0),
        ("white noise", {"observation_noise": 0.15}, "observation_noise", pytest.approx(0.15)),
        ("rounded", {"resolution": 0, "observation_noise": 0}, "observation_noise", 0),
        ("running mean", {"filter_width": 0, "memory": 0, "noise_lags": 0}, "filter_width", 0),
        ("running mean", {"filter_width": 8}, "filter_width", 8),
        ("jumps", {"jumps": False}, "jumps", None),
        ("angle", {"period": 0}, "period", None),
        ("clean", {"period": 24}, "period", 24),
        ("censored", {"bounds": False}, "bounds", None),
        ("clean", {"lower_bound": -9}, "bounds", (-9, None)),
    ],
)
def test_each_finding_can_be_overridden(case, options, name, expected):
    assert getattr(driftmap.fit(record(case, 3000), **options), name) == expected


def test_spikes_can_be_kept_and_the_papers_models_find_nothing():
    values = record("one spike", 3000)
    assert_array_equal(driftmap.fit(values).set_aside, [values.argmax("time")])
    for model in (driftmap.fit(values, set_aside=False), driftmap.fit(values, "km")):
        assert model.states[-1] > 900


@pytest.mark.parametrize(
    ("case", "options", "field"),
    [
        ("uneven times", {"method": "km"}, "method"),
        ("uneven times", {"filter_width": 3}, "filter_width"),
        ("clean", {"filter_width": 500}, "filter_width"),
        ("clean", {"observation_noise": 0.1, "memory": 2}, "memory"),
        ("clean", {"observation_noise": 5}, "observation_noise"),
        ("clean", {"lower_bound": 0}, "lower_bound"),
    ],
)
def test_an_impossible_request_is_named(case, options, field):
    with pytest.raises(driftmap.InputError) as raised:
        driftmap.fit(record(case, 1000), **options)
    assert raised.value.field == field


def test_femtoseconds_are_a_step_like_any_other():
    values = record("white noise", 3000).values
    usual, tiny = (driftmap.fit(values, dt=dt) for dt in (1, 2e-15))
    assert_allclose(tiny.drift([-1, 1]) * 2e-15, usual.drift([-1, 1]), rtol=1e-6)
    assert_allclose(tiny.simulate(50, 2), usual.simulate(50, 2), atol=1e-6)


def test_an_angles_curves_and_runs_are_in_the_records_range():
    model = driftmap.fit(np.degrees(ou(np.random.default_rng(0), 20_000) - 0.2) % 360, dt=STEP)
    assert model.period == 360
    assert_allclose(model.stable_states(), [348.5], atol=8)
    assert_allclose(model.curves()["x"][[0, -1]], [0, 360])
    assert model.drift(330) == pytest.approx(model.drift(-30))
    runs = model.simulate(2000, 3)
    assert 0 <= runs.min() < runs.max() < 360


def test_a_nearly_periodic_series_gets_a_kernel():
    values = np.sin(np.arange(6000) / 10) + np.random.default_rng(0).normal(0, 0.1, 6000)
    model = driftmap.fit(values)
    assert not model.measurement()
    assert model.diffusion(0) == pytest.approx(0.1, rel=0.1)


@pytest.mark.slow
@pytest.mark.parametrize("colour", [0, 0.5])
def test_the_mean_the_rate_and_the_noise_follow_the_season(colour):
    time = pd.date_range("1900", periods=40_000)
    phase, random = 2 * np.pi * np.arange(time.size) / 365.2425, np.random.default_rng(0)
    kept, shocks = 1 - (0.03 + 0.015 * np.cos(phase)), random.standard_normal(time.size)
    values, noise = [0.0], 0.0
    for share, loudness, shock in zip(
        kept.tolist(), np.exp(0.3 * np.sin(phase)).tolist(), shocks.tolist(), strict=True
    ):
        noise = colour * noise + shock
        values.append(share * values[-1] + loudness * noise)
    values = xr.DataArray(values[:-1] + 20 * np.cos(phase), {"time": time})
    model = driftmap.fit(values)
    assert_allclose(model.season.mean[:2], [20, 0], atol=1.5)
    assert_allclose(np.divide(model.season.rate, -model.mean_slope), [0.5, 0], atol=0.2)
    assert_allclose(model.season.log_noise[:2], [0, 0.3], atol=0.02)
    moves = np.diff(model.simulate(time.size, 1).values[0] - 20 * np.cos(phase))
    assert moves[np.sin(phase[1:]) > 0.9].std() / moves[np.sin(phase[1:]) < -0.9].std() == pytest.approx(
        1.8, rel=0.1
    )
    assert driftmap.fit(values[:3000], season=0).season is None


@pytest.mark.slow
@pytest.mark.parametrize("case", sorted(set(CASES) - {"clean"}))
def test_a_comparison_recommends_the_model_that_is_right(case):
    result = series.compare(record(case, 10_000), members=8, bootstrap=0)
    assert result.attrs["recommended"] == "hybrid"
    assert errors(case, series.load(result))[0] < 0.1
    assert all(failed.startswith("ignores") for failed in result["failed_checks"].values[:-1])


@pytest.mark.slow
def test_additive_noise_is_not_called_state_dependent():
    result = series.compare(timed(ou(np.random.default_rng(0), 3000)), members=8, bootstrap=0)
    assert "state-dependent" not in " ".join([result.attrs["recommendation"], *result["description"].values])


def real(real_data, file, name):
    with driftmap.open(real_data / "records" / file) as dataset:
        return dataset[name].load()


@pytest.mark.slow
def test_rapid_is_a_filtered_diffusion(real_data):
    values = real(real_data, "moc_transports_mod.nc", "moc_mar_hc10")
    model = series.load(series.compare(values, members=8, bootstrap=0))
    # Its ten-day filter passes half a cycle in ten steps, and its mean squared increment grows by 4 a day.
    assert model.filter_width == pytest.approx(10, rel=0.2)
    assert 1.5 < model.diffusion(0) < 3
    assert np.diff(model.simulate(5000, 4)).std() == pytest.approx(np.nanstd(np.diff(values)), rel=0.1)


@pytest.mark.slow
def test_dublins_rain_stays_rain(real_data):
    rain = real(real_data, "dublin_airport.csv", "rain")
    runs = driftmap.fit(rain).simulate(rain.size, 10).values
    assert runs.min() == 0
    assert np.mean(runs == 0) == pytest.approx(np.mean(rain.values == 0), abs=0.04)
    assert_allclose([runs.mean(), np.quantile(runs, 0.99)], [rain.mean(), rain.quantile(0.99)], rtol=0.1)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "name"), [("GISP2_d18O.csv", "d18O"), ("LR04.csv", "Benthic d18O")])
def test_proxies_at_uneven_ages_are_modelled(real_data, file, name):
    values = real(real_data, file, name)
    result = series.compare(values, members=8)
    assert list(result["model"].values) == [result.attrs["recommended"]] == ["hybrid"]
    assert series.load(result).simulate(20_000, 10).std() == pytest.approx(
        as_regular(values).statistics.std, rel=0.2
    )


@pytest.mark.slow
def test_the_finite_time_correction_keeps_calciums_mean(real_data):
    calcium = read_calcium(real_data / "tables" / "ngrip-seierstad-2014.xlsx")
    runs = driftmap.fit(calcium, "km", finite_time=True).simulate(100_000, 10)
    assert runs.mean() == pytest.approx(calcium.mean().item(), abs=0.06)


@pytest.mark.slow
def test_nino3_has_memory_and_a_season(real_data):
    result = series.compare(read_nino(real_data / "tables" / "nino3.long.anom.data", 3))
    model = series.load(result)
    assert model.memory
    assert model.season.rate
    assert "leaves memory" in result["failed_checks"].sel(model="km").item()
    assert not result["failed_checks"].sel(model=model.method).item()


@pytest.mark.slow
def test_the_anomaly_at_uneven_times_has_no_trend():
    values = record("uneven times", 3000)
    result = series.compare(values + 0.05 * values["time"], anomaly=True, members=2, bootstrap=0)
    assert max(errors("uneven times", series.load(result))) < 0.2


@pytest.mark.slow
def test_a_grid_point_at_uneven_times_is_compared_as_it_is():
    point = record("uneven times", 1000).assign_coords(lat=40.0, lon=-30.0)
    assert series.compare(point, members=2, bootstrap=0).attrs["anomaly"] == "false"


@pytest.mark.slow
def test_the_charts_say_when_the_innovations_are_of_thinned_values():
    fine = xr.DataArray(
        lfilter([0.05], [1, -0.999], np.random.default_rng(0).normal(size=20_000)).round(), dims="time"
    )
    result = series.compare(fine, members=2, bootstrap=0, anomaly=False)
    stride = result["residual_stride"].sel(model="hybrid").item()
    assert stride > 1
    assert f"one value in {stride}" in str(SeriesResult(result, fine).figure("residual-acf"))
