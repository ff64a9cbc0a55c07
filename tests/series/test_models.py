"""Each estimator beside a plain reference, and beside the truth."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_toeplitz

import driftmap
from driftmap.series.models.mz import MzEstimator
from driftmap.series.regular import as_regular
from driftmap.synthetic.processes import PROCESSES


def relative_error(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2) / np.mean(truth**2))


def central(series):
    return np.linspace(*np.quantile(series, [0.02, 0.98]), 50)


def test_km_is_nadaraya_watson(process):
    x = process("ou_asymmetric", 50_000).values
    model = driftmap.fit(x, "km", dt=0.01)
    curves = model.curves().sel(x=slice(-0.4, 0.6))
    at, moves = curves["x"].values, np.diff(x)
    weights = np.exp(-0.5 * ((x[:-1] - at[:, None]) / (1.06 * x.std() * x.size**-0.2)) ** 2)
    m1, m2, m4 = (weights @ moves**power / weights.sum(axis=1) for power in (1, 2, 4))
    assert_allclose(model.drift(at), m1 / 0.01, atol=0.01)
    assert_allclose(model.diffusion(at), np.sqrt((m2 - m1**2) / 0.01), rtol=2e-3)
    assert_allclose(curves["D2"], m2 / 2 / 0.01, rtol=4e-3)
    assert_allclose(curves["D4"], m4 / 24 / 0.01, rtol=1e-2)


@pytest.mark.parametrize("name", ["ou", "ou_symmetric", "ou_asymmetric", "double_well_multiplicative"])
def test_km_recovers_markov_processes(process, name):
    model, x = driftmap.fit(process(name), "km"), central(process(name))
    assert relative_error(model.drift(x), PROCESSES[name].drift(x)) < 0.12
    assert relative_error(model.diffusion(x), PROCESSES[name].diffusion(x)) < 0.02


@pytest.mark.parametrize(
    ("name", "colour"),
    [("double_well_multiplicative", []), ("double_well_coloured", [0.5]), ("ou_coloured_asymmetric", [0.5])],
)
def test_hybrid_recovers_drift_diffusion_and_colour_together(process, name, colour):
    model, x = driftmap.fit(process(name)), central(process(name))
    assert relative_error(model.drift(x), PROCESSES[name].drift(x)) < 0.08
    assert relative_error(model.diffusion(x), PROCESSES[name].diffusion(x)) < 0.01
    assert_allclose(model.noise_memory, colour, atol=0.005)
    assert model.memory == 0


def test_the_pawula_check_tells_jumps_from_diffusion(process):
    smooth = process("ou", 200_000).values
    random = np.random.default_rng(0)
    jumpy = smooth + 0.5 * random.standard_normal(smooth.size) * (random.random(smooth.size) < 0.01)
    ratios = [float(driftmap.fit(x, "km").curves()["pawula"].interp(x=0.0)) for x in (smooth, jumpy)]
    assert ratios[0] == pytest.approx(1, abs=0.03)
    assert ratios[1] > 5


@pytest.mark.parametrize("seed", range(3))
def test_the_finite_time_correction_recovers_the_rate(sampled_ou, seed):
    x = sampled_ou(0.5, 200_000, seed)
    plain, corrected = (driftmap.fit(x, "km", dt=0.5, finite_time=choice) for choice in (False, True))
    at = np.array([-1.0, -0.5, 0.5, 1.0])
    assert -np.polyfit(at, plain.drift(at), 1)[0] == pytest.approx(0.787, abs=0.025)
    assert -np.polyfit(at, corrected.drift(at), 1)[0] == pytest.approx(1, abs=0.03)
    assert_allclose(corrected.diffusion(at), 1, rtol=0.02)
    runs = corrected.simulate(5000, 20).values
    assert runs.std() == pytest.approx(x.std(), rel=0.02)
    assert np.mean(runs[:, 1:] * runs[:, :-1]) / runs.var() == pytest.approx(np.exp(-0.5), abs=0.02)


def test_the_finite_time_correction_is_not_only_for_straight_lines(process):
    coarse = process("double_well")[::30]
    x = central(coarse)
    plain, corrected = (driftmap.fit(coarse, "km", finite_time=choice) for choice in (False, True))
    assert relative_error(plain.drift(x), x - x**3) > 0.35
    assert relative_error(corrected.drift(x), x - x**3) < 0.08


def test_a_step_too_long_to_correct_is_refused(autoregression):
    with pytest.raises(driftmap.InputError, match="step is too long"):
        driftmap.fit(autoregression([0.0], 2000), "km", finite_time=True)


def test_mz_solves_the_toeplitz_system(process):
    x = process("ou_delayed", 200_000).values
    model, markov = driftmap.fit(x, "mz", dt=0.01, memory=4), driftmap.fit(x, "km", dt=0.01)
    y, left = x - x.mean(), np.diff(x) / 0.01 - markov.drift(x[:-1])
    covariance = np.array([y[k:] @ y[: y.size - k] for k in range(5)]) / y.size
    forcing = np.array([left[k:] @ y[: left.size - k] for k in range(5)]) / y.size
    assert_allclose(
        model.kernel, solve_toeplitz(0.01 * covariance, -forcing), atol=0.03 * np.abs(model.kernel).max()
    )
    mori = MzEstimator.mori_kernel(as_regular(x, 0.01), markov, 4)
    assert_allclose(-0.01 * np.convolve(mori, covariance)[1:5], forcing[1:], rtol=0.02)


@pytest.mark.parametrize("method", ["mz", "hybrid"])
def test_a_known_kernel_is_recovered(autoregression, method):
    kernel = np.array([20.0, 12.0, 0.0, 0.0, 0.0, -8.0, 0.0, 6.0])
    x = autoregression([1.1, *(-(0.1**2) * kernel)], 200_000)
    model = driftmap.fit(x, method, dt=0.1)
    assert model.memory == kernel.size
    assert_allclose(model.kernel[1:], kernel, atol=1)
    assert_allclose(model.diffusion([-1, 1]), 0.1**-0.5, rtol=0.01)


@pytest.mark.parametrize("method", ["mz", "emr", "hybrid"])
def test_a_markov_process_gets_no_memory(process, method):
    assert driftmap.fit(process("double_well", 200_000), method).depth == 0


def test_emr_equals_its_levels_run_one_by_one(process):
    x = process("ou_delayed", 20_000).values
    model = driftmap.fit(x, "emr", dt=0.01, levels=3)
    levels = [np.diff(x) / 0.01 - model.drift(x[:-1])]
    for _ in range(3):
        change = np.diff(levels[-1])
        columns = np.column_stack([part[: change.size] for part in (np.ones(x.size), x, *levels)])
        levels.append(change - columns @ np.linalg.lstsq(columns, change, rcond=None)[0])
    assert_allclose(model.invert(x).innovation[3:], levels[-1] / levels[-1].std(), atol=1e-6)


@pytest.mark.parametrize(("name", "levels"), [("ou_coloured", 1), ("ou_delayed", 2)])
def test_emr_stops_when_the_residual_is_white(process, name, levels):
    assert driftmap.fit(process(name, 200_000), "emr").levels == levels


def test_memory_and_noise_lags_can_be_set(process):
    model = driftmap.fit(process("ou", 20_000), memory=3, noise_lags=2)
    assert (model.memory, model.levels) == (3, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "rate", "b"), [("km", 0.2, 1), ("hybrid", 0.22314, 1.11341)])
def test_bands_cover_the_truth_about_nine_times_in_ten(autoregression, method, rate, b):
    """km estimates the step of an AR(1) process, and the hybrid the OU process that it samples."""
    covered = []
    for seed in range(100):
        curves = (
            driftmap.fit(autoregression([0.8], 2000, seed), method, bootstrap=100)
            .curves()
            .interp(x=[-1.0, 0.0, 1.0])
        )
        truth = {"drift": -rate * curves["x"], "diffusion": b}
        covered.append(
            [(curves[f"{n}_lower"] < true) & (true < curves[f"{n}_upper"]) for n, true in truth.items()]
        )
    assert_allclose(np.mean(covered, axis=(0, 2)), 0.89, atol=0.08)


def test_curves_are_not_drawn_where_there_is_no_data(autoregression):
    low, high = autoregression([0.8], 3000, 1), autoregression([0.8], 3000, 2) + 60
    model = driftmap.fit(np.concatenate([low, [np.nan], high]), "km", bandwidth=0.5, bootstrap=20)
    curves = model.curves()
    assert curves.sel(x=slice(15, 45)).to_array().isnull().all()
    assert curves.sel(x=[0, 60], method="nearest").to_array().notnull().all()
    assert np.isfinite(model.drift([30, -500, 500])).all()


@pytest.mark.parametrize("method", ["km", "hybrid"])
def test_stable_states(process, method):
    assert_allclose(driftmap.fit(process("double_well", 200_000), method).stable_states(), [-1, 1], atol=0.06)
    assert_allclose(driftmap.fit(process("ou", 200_000), method).stable_states(), [0], atol=0.06)
