"""Per-cell fits of time means, growing seasons, single series, two time scales and the heat-flux feedback."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import detrend, lfilter

import driftmap
from driftmap.core.analysis import run
from driftmap.core.errors import InputError
from driftmap.fields.cells import Cells
from driftmap.fields.cells.averaging import Averaging, lag_one_of_means, stated_sampling
from driftmap.fields.cells.result import CellsResult
from driftmap.fields.cells.scales import haar_variances
from tests.fields.cells_and_forecasts.processes import (
    as_grid,
    averaged,
    fine_steps,
    iterate,
    monthly,
    ramp,
    relative_rmse,
    relaxing,
    seasons,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPE = (15, 20)
ONES = np.ones(SHAPE)


def covered(cells, name, truth):
    return float((abs(cells[name] - truth) < 1.645 * cells[f"{name}_error"]).mean())


def result_of(*inputs, **parameters):
    return CellsResult(run(Cells(**parameters), inputs), *inputs)


@pytest.mark.parametrize("tau", [0.3, 1, 3, 8])
def test_monthly_means_are_recognised_and_allowed_for(tau):
    cells = driftmap.estimate_cells(
        as_grid(averaged(360, tau * ONES) + seasons(360, SHAPE, 12), monthly(360))
    )
    assert (cells.attrs["sampling"], cells.attrs["sampling_from"]) == ("means", "the data")
    assert relative_rmse(cells["relaxation_time"], tau) < 0.1
    assert cells["noise"].median() == pytest.approx(1, rel=0.03)
    assert cells.attrs["share_with_memory"] < 0.02
    assert cells["slow_share"].isnull().all()


@pytest.mark.parametrize("memory", [0, 0.15, 0.25, -0.3])
def test_samples_with_memory_are_not_taken_for_means(memory):
    cells = driftmap.estimate_cells(as_grid(relaxing(360, 3 * ONES, memory), monthly(360)))
    assert cells.attrs["sampling"] == "points"
    assert cells["memory"].median() == pytest.approx(memory, abs=0.02)


def test_the_option_overrides_cell_methods_which_override_the_data():
    data = as_grid(averaged(360, 3 * ONES), monthly(360)).assign_attrs(cell_methods="time: point")
    stated, chosen = driftmap.estimate_cells(data), driftmap.estimate_cells(data, sampling="means")
    assert (stated.attrs["sampling"], stated.attrs["sampling_from"]) == ("points", "cell_methods")
    assert (chosen.attrs["sampling"], chosen.attrs["sampling_from"]) == ("means", "the option")
    assert stated.attrs["share_with_memory"] > 0.5 > 0.02 > chosen.attrs["share_with_memory"]


@pytest.mark.parametrize(
    ("text", "sampling"),
    [
        ("area: mean where sea time: mean (interval: 1 hour)", "means"),
        ("area: time: mean", "means"),
        ("time: lat: lon: mean", "means"),
        ("area: mean time: point", "points"),
        ("time: point time: mean", "means"),
        ("time: maximum", None),
        ("area: mean", None),
    ],
)
def test_cell_methods_are_read(text, sampling):
    assert stated_sampling(xr.DataArray(0, attrs={"cell_methods": text})) == sampling


@given(st.floats(0.01, 5))
def test_averaging_matches_the_integrated_covariance(rate):
    within = (np.arange(300) + 0.5) / 300
    zero, one, two = (np.exp(-rate * abs(lag + within - within[:, None])).mean() for lag in range(3))
    assert lag_one_of_means(rate) == pytest.approx(one / zero, abs=1e-4)
    averaging = Averaging(np.array(one / zero))
    assert averaging.rate == pytest.approx(rate, rel=1e-3)
    assert averaging.partial == pytest.approx((two * zero - one**2) / (zero**2 - one**2), abs=1e-4)
    assert averaging.undone(np.array(0.0)).lag_one == pytest.approx(np.exp(-rate), abs=1e-4)


def test_memory_is_found_beneath_averaging():
    values = relaxing(4001, 8 * ONES, 0.4)
    cells = driftmap.estimate_cells(as_grid(values[1:] + 0.268 * values[:-1]))
    assert cells.attrs["sampling"] == "means"
    assert relative_rmse(cells["memory"], 0.4) < 0.05
    assert relative_rmse(cells["relaxation_time"], 8) < 0.05


@pytest.mark.parametrize("sampling", ["means", "points"])
def test_a_growing_season_has_a_negative_rate_and_no_relaxation_time(sampling):
    rate = np.where(np.isin(np.arange(1, 13), (9, 10, 11)), -0.15, 0.3)[:, None, None] * ONES
    fine = fine_steps(480, rate, 10)
    data = as_grid(fine.mean(axis=1) if sampling == "means" else fine[:, 5], monthly(480))
    autumn, spring = (driftmap.estimate_cells(data, season=season) for season in ("SON", "MAM"))
    assert autumn.attrs["sampling"] == sampling
    assert autumn["relaxation_rate"].median() == pytest.approx(-0.15, abs=0.02)
    assert autumn["noise"].median() == pytest.approx(1, rel=0.06)
    assert autumn["relaxation_time"].isnull().all()
    assert autumn.attrs["share_with_memory"] < 0.02
    assert spring["relaxation_time"].median() == pytest.approx(1 / 0.3, rel=0.1)


def test_el_nino_grows_in_autumn(real_data):
    sst = driftmap.open(real_data / "records/HadISST_sst_5x5.nc")["sst"]
    cells = driftmap.estimate_cells(sst, season="SON")
    assert (cells["noise"] / cells["spread"]).min() > 0.1
    cell = cells.sel(lat=0, lon=215)
    alone = driftmap.estimate_cells(sst.sel(lat=0, lon=215), season="SON")
    assert np.exp(-alone["relaxation_rate"].item()) == pytest.approx(1.15, abs=0.05)
    assert cell["relaxation_rate"] < -2 * cell["relaxation_rate_error"]
    assert cell["relaxation_time"].isnull()


def test_a_series_is_fitted_as_one_cell():
    data = as_grid(relaxing(4000, np.full((1, 1), 5.0), 0.5))
    series = data.isel(lat=0, lon=0, drop=True)
    xr.testing.assert_equal(driftmap.estimate_cells(series), driftmap.estimate_cells(data).squeeze(drop=True))
    assert result_of(series).summary()["Memory"].endswith("beyond chance")


def two_scale(steps, seed=0):
    """Times of 5 and 100 steps, with 60% of the variance in the slow one."""
    return sum(
        relaxing(steps + 400, tau * ONES[:5], seed=seed + tau)[400:] * np.sqrt(share * -np.expm1(-2 / tau))
        for tau, share in ((5, 0.4), (100, 0.6))
    )


@pytest.mark.parametrize("absent", [0, 0.1])
def test_two_time_scales_are_recovered(absent):
    cells = driftmap.estimate_cells(
        as_grid(two_scale(10_000))[np.random.default_rng(0).random(10_000) >= absent]
    )
    assert cells["slow_share"].notnull().mean() > 0.9
    assert cells["fast_relaxation_time"].median() == pytest.approx(5, rel=0.15)
    assert cells["slow_relaxation_time"].median() == pytest.approx(100, rel=0.15)
    assert cells["slow_share"].median() == pytest.approx(0.6, abs=0.05)


@pytest.mark.parametrize(("memory", "missing"), [(0, 0), (0.5, 0), (-0.4, 0), (0, 0.4)])
def test_one_time_scale_gets_no_second(memory, missing):
    values = relaxing(5000, ramp(0.3, 40, SHAPE), memory) + seasons(5000, SHAPE)
    values[np.random.default_rng(0).random(values.shape) < missing] = np.nan
    assert driftmap.estimate_cells(as_grid(values))["slow_share"].isnull().all()


@given(st.integers(0, 1000), st.integers(40, 900))
def test_haar_variances_match_numpy(seed, steps):
    values = np.random.default_rng(seed).standard_normal((1, steps)).astype(np.float32)
    for octave, found in enumerate(haar_variances(values, np.arange(steps), np.ones(1, "f4"))["haar"][0]):
        blocks = values[0, : steps - steps % 2 ** (octave + 1)].reshape(-1, 2, 2**octave).mean(axis=2)
        assert found == pytest.approx(np.mean(np.diff(blocks) ** 2), rel=1e-4)


def test_the_gulf_of_maines_slow_scale_is_that_of_its_monthly_means(real_data):
    cell = driftmap.estimate_cells(driftmap.open(real_data / "records/nw_atlantic_daily.csv")["sst_gm"])
    assert cell["fast_relaxation_time"] < 15
    assert cell["slow_relaxation_time"] == pytest.approx(107, rel=0.3)


@pytest.mark.parametrize("noise", ["normal", "heavy tails"])
def test_intervals_of_noise_and_memory_cover(noise):
    shape = (30, 30)
    draw = {
        "normal": lambda rng: rng.standard_normal(shape),
        "heavy tails": lambda rng: rng.standard_t(6, shape) / 1.5**0.5,
    }
    cells = driftmap.estimate_cells(as_grid(iterate(lambda x, rng: 0.6 * x + draw[noise](rng), 3000, shape)))
    assert 0.85 < covered(cells, "noise", np.sqrt(-2 * np.log(0.6) / 0.64)) < 0.95
    assert 0.85 < covered(cells, "memory", 0) < 0.95


def test_intervals_cover_after_shrinkage():
    rng = np.random.default_rng(0)
    tau, memory = rng.uniform(3, 10, (30, 30)), rng.uniform(0.2, 0.5, (30, 30))
    cells = driftmap.estimate_cells(as_grid(relaxing(1500, tau, memory)))
    assert cells.attrs["neighbours"] == "used"
    for name, truth in (("noise", np.sqrt(2 / tau / -np.expm1(-2 / tau))), ("memory", memory)):
        assert 0.85 < covered(cells, name, truth) < 0.95


def test_stippling_finds_a_box_and_keeps_the_false_discovery_rate():
    box = np.zeros(SHAPE)
    box[:6, :10] = 1
    plain = result_of(as_grid(relaxing(1000, 4 * ONES, seed=10)))
    false = []
    for seed in range(4):
        remembering = result_of(as_grid(relaxing(1000, 4 * ONES, 0.3 * box, seed)))
        louder = result_of(as_grid(relaxing(1000, 4 * ONES, seed=seed) * (1 + box)))
        for dots in (
            remembering.view("significance", quantity="memory"),
            remembering.view("significance", quantity="memory", minus=plain),
            louder.view("significance", quantity="noise", minus=plain),
        ):
            inside = box[np.array(dots["lat"], int), np.array(dots["lon"], int)]
            assert inside.sum() >= 0.9 * box.sum()
            false.append(1 - inside.mean())
        assert louder.view("significance", quantity="relaxation_time", minus=plain)["share"] < 0.01
    assert np.mean(false) < 0.1
    assert plain.view("significance", quantity="noise")["share"] is None
    assert "no standard error" in plain.view("significance", quantity="count", minus=plain)["note"]


@pytest.mark.parametrize("wild", [9999, -1e9])
def test_a_wild_value_is_set_aside(wild):
    values = relaxing(1000, 4 * ONES[:2])
    values[500, 0, 0] = np.nan
    expected = driftmap.estimate_cells(as_grid(values))
    values[500, 0, 0] = wild
    cells = driftmap.estimate_cells(as_grid(values))
    xr.testing.assert_equal(cells, expected)
    assert cells.attrs["wild_values"] == 1


@pytest.mark.slow
def test_the_local_method_agrees_on_a_memoryless_field():
    data = as_grid(relaxing(4000, ramp(3, 10, (8, 8))) * ramp(1, 2, (8, 8), 1) + seasons(4000, (8, 8)))
    cells, maps = driftmap.estimate_cells(data), driftmap.estimate(data, "local").maps().isel(time=slice(-1))
    # The local method describes one step, and a per-cell fit the process in continuous time.
    rate, anomaly = cells["relaxation_rate"], (data - seasons(4000, (8, 8)))[:-1]
    step_drift = maps["drift"] - np.diff(seasons(4000, (8, 8)), axis=0)
    loss = -xr.cov(step_drift, anomaly, "time") / anomaly.var("time")
    assert relative_rmse(loss, -np.expm1(-rate)) < 0.06
    step_noise = cells["noise"] * np.sqrt(-np.expm1(-2 * rate) / (2 * rate))
    assert relative_rmse(np.sqrt((maps["diffusion"] ** 2).mean("time")), step_noise) < 0.02


def mixed_layer(days=7200, feedback=20):
    """A 50 m layer under weather that lasts 3 days, with currents that damp and force it too."""
    rng, per_watt = np.random.default_rng(0), 86_400 / 2e8
    weather, currents = lfilter([40], [1, -np.exp(-1 / 3)], rng.standard_normal((2, days, *SHAPE)), axis=1)
    sst = lfilter([0, -per_watt], [1, (feedback + 15) * per_watt - 1], weather + currents / 2, axis=0)
    flux = as_grid(feedback * sst + weather + 5 * seasons(days, SHAPE))
    return as_grid(sst + seasons(days, SHAPE)).rename("sst").assign_attrs(units="degC"), flux


@pytest.fixture(scope="module")
def layer():
    return mixed_layer()


@pytest.mark.slow
@pytest.mark.parametrize("step", ["1D", "MS"])
def test_the_feedback_is_recovered_with_its_error(layer, step):
    sst, flux = layer if step == "1D" else (each.resample(time=step).mean() for each in layer)
    cells = driftmap.estimate_cells(sst, flux)
    assert cells["feedback"].attrs["units"] == "W m-2 K-1"
    assert cells["feedback"].median() == pytest.approx(20, rel=0.1)
    assert 0.85 < covered(cells, "feedback", 20) < 0.95


def test_the_feedback_has_one_sign_whichever_way_the_flux_points(layer):
    sst, flux = (each[:, :2] for each in layer)
    expected = driftmap.estimate_cells(sst, flux)["feedback"]
    downward = driftmap.estimate_cells(flux.copy(data=-flux.values), sst)
    np.testing.assert_allclose(downward["feedback"], expected, rtol=1e-4)
    assert (downward.attrs["flux_direction"], downward.attrs["flux_direction_from"]) == ("down", "the data")
    np.testing.assert_allclose(
        driftmap.estimate_cells(sst, flux, flux_direction="down")["feedback"], -expected
    )
    unrelated = flux.copy(data=flux.values[::-1])
    with pytest.raises(InputError, match="flux_direction"):
        driftmap.estimate_cells(sst, unrelated)
    named = driftmap.estimate_cells(sst, unrelated.assign_attrs(long_name="Latent heat flux, upward"))
    assert named.attrs["flux_direction_from"] == "its attributes"
    with pytest.raises(InputError, match="different times"):
        driftmap.estimate_cells(sst, flux[1:])


def test_a_dataset_pairs_its_temperature_with_its_flux(layer):
    dataset = xr.Dataset({"sst": layer[0], "latent": layer[1], "wind": layer[1]})
    for name, partner, expected in [
        ("sst", None, ["sst", "latent"]),
        ("latent", None, ["latent", "sst"]),
        ("wind", None, ["wind"]),
        ("sst", "wind", ["sst", "wind"]),
        ("sst", "none", ["sst"]),
    ]:
        assert [each.name for each in Cells(partner=partner).select(dataset, name)] == expected


@pytest.mark.parametrize("region", ["cbs", "gm", "gsl", "mab", "nfs", "ss"])
def test_turbulent_fluxes_damp_the_shelf_seas(real_data, region):
    table = driftmap.open(real_data / "records/nw_atlantic_daily.csv").load()
    sst, flux = table[f"sst_{region}"], table[f"mslhf_{region}"] + table[f"msshf_{region}"]
    cell = driftmap.estimate_cells(sst, flux)
    assert cell.attrs["flux_direction"] == "down"
    assert 2 * cell["feedback_error"] < cell["feedback"] < 40
    months = (each[:-1].resample(time="MS").mean().values.reshape(-1, 12) for each in (sst, -flux))
    t, q = (detrend((each - each.mean(axis=0)).ravel()) for each in months)
    assert cell["feedback"] == pytest.approx(
        (q[1:] @ t[:-1]) / (t[1:] @ t[:-1]), abs=cell["feedback_error"].item()
    )
