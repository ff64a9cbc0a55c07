import numpy as np
import pytest

import driftmap
from driftmap import synthetic
from driftmap.fields.binning import lines
from tests.fields.samples import as_field, errors, simulate, smoothed, student

NONLINEAR = {
    "double well": (
        lambda t, x: 0.1 * np.clip(x - x**3, -30, 30),
        lambda t, x: 0.25 * np.hypot(1, x),
        student(5),
    ),
    "saturating": (lambda t, x: -0.2 * x - 0.5 * np.tanh(2 * x), lambda t, x: 0.5 + 0.2 * abs(x), student(4)),
    "flux-like": (
        lambda t, x: -0.3 * (x - 100) - 20 * np.tanh((x - 100) / 30),
        lambda t, x: 15 + 0.25 * abs(x),
        student(5),
    ),
}


def errors_against_truth(data, **parameters):
    truth = synthetic.true_coefficients(data)
    return errors(driftmap.estimate(data, **parameters), truth["drift"], truth["diffusion"])


@pytest.mark.parametrize("seed", range(3))
def test_the_field_papers_test(seed):
    drift, diffusion = errors_against_truth(synthetic.Trigonometric(seed=seed).generate()["x"])
    assert drift <= 0.005
    assert diffusion <= 0.07


@pytest.mark.parametrize("name", NONLINEAR)
def test_beats_the_semiparametric_method_on_heavy_tails(name):
    data, *truth = simulate(*NONLINEAR[name], shape=(100, 100))
    own, peer = driftmap.estimate(data, "piecewise_linear"), driftmap.estimate(data, "semiparametric", K=100)
    assert (own.table.attrs["K"], own.table.attrs["window"]) == (20, 1)
    assert (errors(own, *truth) <= 0.7 * errors(peer, *truth)).all()
    assert (errors(driftmap.estimate(data), *truth) <= 0.7 * errors(peer, *truth)).all()


@pytest.mark.slow
def test_the_default_window_copes_with_smoothed_noise():
    data = synthetic.Seasonal(days=365, smoothing=8).generate()["x"].load()
    drift, diffusion = errors_against_truth(data)
    assert drift < 0.25
    assert diffusion < 0.06
    assert errors_against_truth(data[:60], window=1)[0] > 2 * drift


def test_the_window_shortens_for_quick_seasons():
    def chosen(period):
        swing = lambda t, x: 1 + 0.4 * np.cos(2 * np.pi * t / period)  # noqa: E731
        data, _, _ = simulate(b=swing, noise=smoothed(4), steps=240, shape=(64, 64))
        return driftmap.estimate(data, "piecewise_linear").table.attrs["window"]

    assert chosen(40) < 20 < 35 < chosen(1e9)


def test_a_small_grid_whose_coefficients_jump_gets_single_steps():
    data = synthetic.Trigonometric(lat_points=10, lon_points=12).generate()["x"]
    assert driftmap.estimate(data).table.attrs["window"] == 1


def test_real_weather_over_a_small_region_gets_weeks(real_data):
    latent = driftmap.open(sorted((real_data / "grids/london").iterdir()), step="1D")["latent"]
    attrs = driftmap.estimate(latent, "piecewise_linear").table.attrs
    assert attrs["window"] >= 14
    assert attrs["effective_sample_size"] < 4 * attrs["window"]


def test_the_effective_sample_size_is_near_the_theory():
    data, _, _ = simulate(noise=smoothed(3), shape=(120, 120), steps=20)
    attrs = driftmap.estimate(data, window=5).table.attrs
    assert attrs["increments_per_window"] == 5 * 120**2
    assert attrs["effective_sample_size"] == pytest.approx(5 * 120**2 / (4 * np.pi * 3**2), rel=0.35)


def test_equals_weighted_least_squares_on_hat_functions():
    random = np.random.default_rng(0)
    x = np.float32(random.uniform(0, 3, 4000))
    following = np.float32(x + np.sin(2 * x) + (0.2 + 0.3 * x) * random.normal(size=x.size))
    knots, edges = np.array([0, 0.5, 1.5, 3]), np.linspace(0, 3, 769, dtype=np.float32)
    bins = lines.BinSums(edges, 1)
    bins.add(np.array([x, following]), np.array([0]))
    mean, variance, _ = lines.fit_lines(bins.sums[0], edges, knots, False)

    hats, d = np.array([np.interp(x, knots, unit) for unit in np.eye(4)]).T, following.astype(float) - x

    def fit(y, weights):
        return np.linalg.solve(hats.T @ (hats * weights[:, None]), hats.T @ (weights * y))

    def local(squares):
        return (hats @ np.sqrt(hats.T @ squares / hats.sum(axis=0))) ** 2

    expected = fit(d, 1 / local((d - hats @ fit(d, np.ones(x.size))) ** 2))
    squares = (d - hats @ expected) ** 2
    np.testing.assert_allclose(mean, expected, atol=2e-4)
    np.testing.assert_allclose(variance, fit(squares, local(squares) ** -2) * 4000 / 3996, rtol=2e-3)


@pytest.mark.parametrize("window", [1, 4, 5, 40])
def test_a_window_pools_exactly_its_steps(window):
    values = np.random.default_rng(0).normal(size=(1, 20, 20)).repeat(120, axis=0)
    values[61:] += 1  # the only increment that is not zero starts at 60
    drift = driftmap.estimate(as_field(values), K=3, window=window).table["drift"][:-1]
    moved = np.flatnonzero(abs(drift).max("state") > 1e-6)
    assert moved.tolist() == list(range(60 - window // 2, 60 + (window - 1) // 2 + 1))


def test_the_raw_moment_adds_the_squared_drift():
    data, drift, diffusion = simulate(a=lambda t, x: -0.9 * x, shape=(100, 100), steps=5)
    assert errors(driftmap.estimate(data, moment="raw"), drift, np.hypot(drift, diffusion))[1] < 0.05


def test_an_offset_and_a_scale_change_nothing():
    data, _, _ = simulate()
    plain, kelvin = (driftmap.estimate(each, K=4, window=3).maps() for each in (data, 1e-6 * (data + 300)))
    np.testing.assert_allclose(1e6 * kelvin["drift"], plain["drift"], atol=5e-3)
    np.testing.assert_allclose(1e6 * kelvin["diffusion"], plain["diffusion"], atol=5e-3)
