import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import driftmap
from driftmap.axes import dates
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.fields.forecast import Forecast
from driftmap.fields.forecast.distribution import PredictiveMixture
from tests.fields.cells_and_forecasts.processes import (
    STEPS,
    as_grid,
    daily,
    ensemble_crps,
    iterate,
    ramp,
    relaxing,
    seasons,
    true_ensemble,
)

OUTCOMES = 12


def excess_crps(forecast, truth):
    """By lead, how far the CRPS is above the true model's, over outcomes drawn from the truth."""
    outcomes, members = np.moveaxis(truth[..., :OUTCOMES], -1, 0), truth[..., OUTCOMES:]
    own = sum(forecast.crps(outcome).values for outcome in outcomes)
    best = sum(ensemble_crps(members, outcome) for outcome in outcomes)
    return own.reshape(len(own), -1).sum(axis=1) / best.reshape(len(own), -1).sum(axis=1) - 1


@pytest.fixture(scope="module")
def varied():
    """Cells that differ in relaxation time, noise and seasonal cycle, and their forecast."""
    shape = (6, 7)
    values = relaxing(3000, ramp(1, 10, shape), 0.3) * ramp(1, 4, shape, axis=1) + seasons(3000, shape)
    values[:, 0, 0] = np.nan
    data = as_grid(values)
    return data, driftmap.forecast(data, "2007-06-01")


@pytest.mark.slow
@pytest.mark.parametrize("name", STEPS)
def test_crps_is_within_3_percent_of_the_true_models(name):
    values = iterate(STEPS[name], 1000, (20, 20))
    truth = true_ensemble(STEPS[name], values[-1], 14, 80)
    assert excess_crps(driftmap.forecast(as_grid(values)), truth).max() < 0.03


def test_crps_is_near_the_truth_when_cells_and_seasons_differ():
    shape, steps = (16, 16), 7300
    phi, level = np.exp(-1 / ramp(1, 6, shape)), ramp(1, 5, shape, axis=1)
    swell = 1 + 0.5 * np.cos(2 * np.pi * np.arange(steps + 14) / 365.25)[:, None, None]
    cycle = seasons(steps + 14, shape)
    anomalies = iterate(lambda x, rng: phi * x + rng.standard_t(5, shape), steps, shape)
    truth = true_ensemble(
        lambda x, rng: phi[..., None] * x + rng.standard_t(5, x.shape), anomalies[-1], 14, 80
    )
    forecast = driftmap.forecast(as_grid(cycle[:steps] + level * swell[:steps] * anomalies))
    assert forecast.dataset.attrs["climate"] == "per cell"
    assert forecast.dataset.attrs["season_reach"] == pytest.approx(365.25 / 8)
    assert (
        excess_crps(forecast, cycle[steps:, ..., None] + (level * swell[steps:])[..., None] * truth).max()
        < 0.03
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["linear", "double well", "all three"])
def test_a_plain_series_is_within_3_percent_too(name):
    values = iterate(STEPS[name], 12_000, ())
    series, own, best = as_grid(values, np.arange(12_000)), 0, 0
    for start in range(10_000, 12_000, 250):
        forecast = driftmap.forecast(series, start, steps=7)
        truth = true_ensemble(STEPS[name], values[start], 7, 2000)
        levels = (np.arange(40) + 0.5) / 40
        errors = truth - forecast.quantile(levels).values[..., None]
        ideal = truth - np.quantile(truth, levels, axis=1)[..., None]
        # The CRPS is the integral of the pinball loss over the levels.
        own, best = (
            total + (each * (levels[:, None, None] - (each < 0))).mean()
            for total, each in ((own, errors), (best, ideal))
        )
    assert own / best < 1.03


@pytest.mark.parametrize("time", [daily(900), daily(900, "360_day"), np.arange(900.0)])
@pytest.mark.parametrize("shape", [(), (3, 4)])
def test_nothing_after_the_start_changes_a_forecast(time, shape):
    data = as_grid(relaxing(900, np.full(shape, 4.0)) + seasons(900, shape, 120), time)
    start = dates.label(data["time"], 800)
    expected = driftmap.forecast(data, start).dataset
    wild, blank = data.copy(), data.copy()
    wild[801:], blank[801:] = 1e6 * np.random.default_rng(0).standard_normal((99, *shape)), np.nan
    irregular = data[np.r_[:801, 803, 810, 811, 890]]
    for changed in (wild, blank, irregular, data[:801]):
        xr.testing.assert_identical(driftmap.forecast(changed, start).dataset, expected)
    moved = data.copy()
    moved[800] += 1
    after = driftmap.forecast(moved, start).dataset
    assert (after["location"][0] > expected["location"][0]).all()
    for learnt in ("climatology", "mixture_sigma", "crps"):
        xr.testing.assert_identical(after[learnt], expected[learnt])


def test_one_cell_unlike_all_the_others_gets_its_own_model():
    values = iterate(STEPS["linear"], 600, (40, 40))
    values[:, 1, 0] = 50 + 3 * values[:, 1, 0]  # in a row that the sample skips
    forecast = driftmap.forecast(as_grid(values))
    assert forecast.dataset.attrs["climate"] == "shared"
    np.testing.assert_allclose(forecast.mean()[-1, 1, :2], [50, 0], atol=2)
    np.testing.assert_allclose(forecast.std()[0, 1, :2], [3, 1], rtol=0.15)


def test_a_series_is_forecast_with_the_drift_of_its_season():
    time = daily(4000)
    winter = np.isin(time.month, (11, 12, 1, 2, 3))
    series = as_grid(np.where(winter, relaxing(4000, 0.7) * 0.97, relaxing(4000, 10.0) * 0.43), time)
    for start, noise in (("2010-01-15", 0.97), ("2010-07-15", 0.43)):
        assert driftmap.forecast(series, start).std()[0].item() == pytest.approx(noise, rel=0.15)


def test_the_tails_follow_the_noise():
    values = iterate(STEPS["heavy tails"], 1000, (12, 12))
    first = driftmap.forecast(as_grid(values)).at(1)
    probability = first.probability(0.85 * values[-1] + 6).mean()
    assert probability == pytest.approx(stats.t.sf(6, 3), rel=0.3)
    assert probability > 10 * stats.norm.sf(6 / np.sqrt(3))


def test_verification_has_the_scores_that_theory_gives():
    scores = driftmap.forecast(as_grid(iterate(STEPS["linear"], 1000, (12, 12)))).verification
    kept, spread = 0.8 ** scores["lead"].values, 1 / 0.6
    deviations = {
        "driftmap": spread * np.sqrt(1 - kept**2),
        "ar1": spread * np.sqrt(1 - kept**2),
        "persistence": spread * np.sqrt(2 - 2 * kept),
        "climatology": spread + 0 * kept,
    }
    for model, deviation in deviations.items():
        np.testing.assert_allclose(scores["crps"].sel(model=model), deviation / np.sqrt(np.pi), rtol=0.05)
    np.testing.assert_allclose(scores["coverage"], 0.9, atol=0.025)
    np.testing.assert_allclose(scores["rank_share"].sel(model="driftmap"), 0.1, atol=0.02)
    own = scores.sel(model="driftmap", lead=1)
    filled = (own["event_cases"] > 200).values
    np.testing.assert_allclose(own["event_observed"][filled], own["event_forecast"][filled], atol=0.06)
    assert scores["skill"].sel(model="climatology", lead=1) == pytest.approx(0.4, abs=0.03)


def test_verification_shows_a_forecast_that_fails():
    values = relaxing(1000, np.full((5, 5), 3.0))
    values[810:] *= 5
    scores = driftmap.forecast(as_grid(values)).verification
    assert scores["coverage"].sel(model="driftmap").max() < 0.5


def test_statistics_agree_with_each_other(varied):
    _, forecast = varied
    sea = forecast.mean().notnull().values
    assert not sea[:, 0, 0].any()
    assert sea.sum() == 14 * 41
    for level in (0.001, 0.3, 0.95):
        np.testing.assert_allclose(
            forecast.probability(forecast.quantile(level), below=True).values[sea], level, atol=1e-4
        )
    np.testing.assert_allclose(
        (forecast.probability(110) + forecast.probability(110, below=True)).values[sea], 1, atol=1e-6
    )
    many = forecast.quantile((np.arange(100) + 0.5) / 100)
    np.testing.assert_allclose(many.mean("quantile"), forecast.mean(), atol=0.03)
    np.testing.assert_allclose(many.std("quantile"), forecast.std(), rtol=0.02)
    point = forecast.at(lead=3, lat=2.2, lon=3.9)
    assert point.probability(110) == forecast.probability(110).sel(lead=3, lat=2, lon=4)
    np.testing.assert_array_equal(forecast.maps(110)["q95"], forecast.quantile(0.95))


def test_crps_takes_the_data_that_followed(varied):
    data, forecast = varied
    observed = data.sel(time=slice("2007-06-02", "2007-06-15"))
    xr.testing.assert_equal(forecast.crps(observed), forecast.crps(observed.values))


def test_a_saved_forecast_answers_a_new_threshold(varied, tmp_path):
    _, forecast = varied
    forecast.dataset.to_netcdf(tmp_path / "forecast.nc")
    with xr.open_dataset(tmp_path / "forecast.nc") as saved:
        xr.testing.assert_equal(Forecast(saved).probability(123), forecast.probability(123))


@given(st.integers(0, 1000), st.floats(-6, 6))
def test_the_mixtures_crps_is_its_integral(seed, outcome):
    rng = np.random.default_rng(seed)
    shape = PredictiveMixture(rng.dirichlet(np.ones(3)), rng.normal(size=3), rng.uniform(0.2, 2, 3))

    def squared(low, high, step):
        x = np.linspace(low, high, 4001)
        return integrate.simpson(
            (stats.norm.cdf(x[:, None], shape.mean, shape.sigma) @ shape.weight - step) ** 2, x=x
        )

    crps = shape.distance(np.array(outcome)) - shape.self_distance() / 2
    assert crps == pytest.approx(squared(-30, outcome, 0) + squared(outcome, 30, 1), rel=1e-5)


def test_a_missing_start_value_widens_that_cells_forecast(varied):
    data, forecast = varied
    data = data.copy()
    start = dates.locate(data["time"], "2007-06-01")
    data[start - 2 :, 5, 5], data[start - 60 :, 5, 6] = np.nan, np.nan
    gappy = driftmap.forecast(data, "2007-06-01")
    assert gappy.std()[0, 5, 5] == pytest.approx(forecast.std()[3, 5, 5].item(), rel=0.1)
    assert gappy.mean()[:, 5, 6].isnull().all()


def test_a_constant_cell_stays_constant():
    values = relaxing(300, ramp(1, 5, (3, 3)))
    values[:, 0, 0] = 271.25
    forecast = driftmap.forecast(as_grid(values)).at(lat=0, lon=0)
    np.testing.assert_allclose(forecast.quantile([0.01, 0.99]), 271.25)


@pytest.mark.parametrize(
    ("time", "following"),
    [
        (daily(60, "360_day", "2001-01-01")[:59], ["2001-02-30", "2001-03-01"]),
        (pd.date_range(end="2004-01-31", periods=59, freq="ME"), ["2004-02-29", "2004-03-31"]),
        (pd.date_range(end="2003-12-01", periods=59, freq="MS"), ["2004-01-01", "2004-02-01"]),
        (pd.date_range(end="2003-01-01", periods=59, freq="YS"), ["2004-01-01", "2005-01-01"]),
        (
            pd.date_range(end="2003-01-01 23:00", periods=59, freq="h"),
            ["2003-01-02T00:00", "2003-01-02T01:00"],
        ),
        (np.arange(59) / 4, ["14.75", "15"]),
    ],
)
def test_leads_carry_their_own_times(time, following):
    forecast = driftmap.forecast(as_grid(relaxing(59, 2.0), time), steps=2)
    assert dates.labels(forecast.mean()["time"]) == following
    assert np.isfinite(forecast.quantile(0.9)).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: driftmap.forecast(data, "2000-01-10"), "Start on 2000-01-31 or later"),
        (lambda data: driftmap.forecast(data[:20]), "longer record"),
        (lambda data: driftmap.forecast(data, "2030-01-01"), "no step at"),
        (lambda data: driftmap.forecast(data, steps=0), "steps"),
        (lambda data: driftmap.forecast(data * 0), "Too little varies"),
        (
            lambda data: driftmap.forecast(data.where(data["time"] < data["time"][50]), "2000-04-09"),
            "no value in the 32",
        ),
        (lambda data: driftmap.forecast(data).at(15), "from 1 to 14"),
        (lambda data: driftmap.forecast(data).quantile(90), "between 0 and 1"),
    ],
)
def test_what_cannot_be_forecast_says_why(call, message):
    with pytest.raises(InputError, match=message):
        call(as_grid(relaxing(100, 3.0)))


def test_spring_does_not_teach_its_direction_to_autumn(real_data):
    latent = driftmap.open(real_data / "grids/gothenburg", step="1D")["latent"]
    crps = driftmap.forecast(latent, start="2003-10-05").verification["crps"].mean("lead")
    assert crps.sel(model="driftmap") < crps.sel(model=["persistence", "climatology"]).min()


def test_maps_cells_and_forecasts_are_of_one_model():
    """Forty years of months, with a rate that follows the season."""
    random, time = np.random.default_rng(3), xr.date_range("1980", periods=480, freq="MS")
    wave, values = np.cos(2 * np.pi * np.arange(480) / 12), np.zeros((480, 3, 4))
    for n in range(479):
        values[n + 1] = (0.6 + 0.35 * wave[n]) * values[n] + random.standard_normal((3, 4))
    data = as_grid(values + 5 * wave[:, None, None], time)
    for start in (468, 474):
        maps = driftmap.estimate(data[:start], "local").predict(data[start : start + 2]).isel(time=0)
        forecast = driftmap.forecast(data, dates.label(data["time"], start), steps=1)
        np.testing.assert_allclose(forecast.mean()[0], data[start] + maps["drift"], atol=0.5)
        np.testing.assert_allclose(forecast.std()[0], maps["diffusion"], rtol=0.25)
    result, cells = driftmap.estimate(data, "local"), driftmap.estimate_cells(data, sampling="points")
    spread = views.field(result, "anomaly").std("time")
    np.testing.assert_allclose(cells["spread"], spread, rtol=0.06)


@pytest.mark.slow
def test_scores_by_start_month_show_a_seasonal_memory():
    time = pd.date_range("1960", periods=20_000)
    memory = 0.6 + 0.35 * np.cos(2 * np.pi * time.day_of_year.values / 365.25)
    values = np.random.default_rng(0).standard_normal(time.size) * np.sqrt(1 - memory**2)
    for n in range(1, time.size):
        values[n] += memory[n] * values[n - 1]
    forecast = driftmap.forecast(xr.DataArray(values, {"time": time}), steps=2)
    scores = forecast.start_months().sel(lead=1)
    truth = pd.Series(memory).groupby(time.month).mean()
    np.testing.assert_allclose(scores["correlation"].sel(model="driftmap"), truth, atol=0.12)
    july = np.flatnonzero(time.month[:-2] == 7)
    july = july[july >= int(0.8 * (time.size - 1))]
    persistence = scores.sel(model="persistence", month=7)
    assert persistence["cases"] == july.size
    assert persistence["rmse"] == pytest.approx(np.sqrt(np.mean(np.diff(values)[july] ** 2)), rel=1e-4)
    assert forecast.figure("start-months")["data"][0]["y"][6] == "July"
    with pytest.raises(InputError, match="need the data"):
        Forecast(forecast.dataset).start_months()


def test_the_default_start_is_the_last_time_with_a_value():
    data = as_grid(relaxing(100, 3.0))
    data[-3:] = np.nan
    forecast = driftmap.forecast(data)
    xr.testing.assert_identical(forecast.dataset, driftmap.forecast(data[:-3]).dataset)
    assert forecast.dataset["lead"].attrs["long_name"] == "Steps of 1 day ahead"
    flat = forecast.tables["verification"].for_csv(forecast.verification)["skill_over_ar1"]
    np.testing.assert_array_equal(flat.sel(model="driftmap"), forecast.verification["skill"].sel(model="ar1"))
    assert flat.sel(model="ar1").isnull().all()
