"""Ensembles, stationary densities and passage times."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.special import erfcx

import driftmap
from driftmap.series import UnstableModelWarning, stationary
from driftmap.series.equation import Equation
from driftmap.series.simulation import Simulator, Trajectory
from driftmap.synthetic.processes import PROCESSES


def known(name, reach):
    states, process = np.linspace(-reach, reach, 2001), PROCESSES[name]
    tables = {"drift_table": process.drift(states), "diffusion_table": process.diffusion(states)}
    return Equation(step=0.01, mean=0.0, states=states, counts=np.ones(2001), **tables)


@pytest.mark.parametrize("method", ["km", "mz", "emr", "hybrid"])
def test_a_run_gives_back_the_noise_that_drove_it(process, method):
    model = driftmap.fit(process("ou_delayed", 20_000), method)
    path = model.simulate(40_000, 1, seed=5).values[0]
    random = np.random.default_rng(np.random.SeedSequence(5, spawn_key=(0,)))
    random.random()
    drawn = random.standard_normal(200 + 5 * model.depth + 39_999)[-39_000:]
    assert_allclose(model.invert(path).innovation[-39_000:], drawn, atol=1e-6)


def test_euler_maruyama_is_the_textbook_loop(process):
    model = driftmap.fit(process("double_well_multiplicative", 20_000), "km")
    random = np.random.default_rng(np.random.SeedSequence(3, spawn_key=(1,)))
    random.random()
    path = [4.0]  # beyond the observed range
    for shock in random.standard_normal(299):
        path.append(path[-1] + 0.01 * model.drift(path[-1]) + 0.1 * model.diffusion(path[-1]) * shock)
    assert_allclose(model.simulate(300, 2, seed=3, start=4.0)[1], path, atol=1e-9)


def test_members_depend_on_the_seed_alone(process, monkeypatch):
    model = driftmap.fit(process("ou_coloured", 20_000))
    runs = []
    for threads in ("1", "3"):
        monkeypatch.setenv("DRIFTMAP_THREADS", threads)
        runs.append(model.simulate(steps=40_000, members=12, seed=7))
    assert runs[0].dims == ("member", "step")
    assert runs[0].attrs["synthetic"] == "true"
    assert_array_equal(*runs)
    assert_array_equal(model.simulate(100, 3, seed=7), runs[0][:3, :100])
    assert not np.allclose(model.simulate(100, 3, seed=8), runs[0][:3, :100])


def test_heun_runs_the_same_model_and_the_stratonovich_reading_another(process):
    model = driftmap.fit(process("ou_asymmetric"))
    means = {
        s: float(model.simulate(200_000, 10, scheme=s).mean()) for s in ("euler", "heun", "stratonovich")
    }
    assert means["heun"] == pytest.approx(means["euler"], abs=0.005)
    # Read as Stratonovich, the drift gains b b' / 2 = (1 + x) / 8, which moves the mean to 1 / 7.
    assert means["stratonovich"] - means["euler"] == pytest.approx(1 / 7, abs=0.015)


@pytest.mark.parametrize("method", ["km", "mz", "emr", "hybrid"])
def test_an_unstable_fit_is_reported(method):
    growing = 1.01 ** np.arange(600) + np.random.default_rng(0).standard_normal(600)
    with pytest.warns(UnstableModelWarning, match="unstable"):
        model = driftmap.fit(growing, method)
    assert not model.stable
    assert np.isfinite(model.drift(growing)).all()
    for call in (
        lambda: model.simulate(50_000, 1, start=2000),
        model.stationary_density,
        lambda: model.passage_time(1, 2),
    ):
        with pytest.raises(driftmap.InputError, match="unstable"):
            call()


def test_runs_that_diverge_are_counted_and_stay_finite(autoregression):
    stable = driftmap.fit(autoregression([0.9], 2000), "km")
    model = replace(stable, drift_table=0.01 * stable.states)
    with pytest.warns(UnstableModelWarning, match="of 50 runs diverged"):
        paths = model.simulate(560, 50, start=0.0)
    assert 0 < paths.attrs["diverged"] == paths["diverged"].sum() < 50
    assert np.isfinite(paths).all()


@pytest.mark.parametrize(
    ("name", "potential"), [("ou", lambda x: x**2 / 2), ("double_well", lambda x: x**4 / 4 - x**2 / 2)]
)
def test_the_density_is_boltzmanns(name, potential):
    x = np.linspace(-2, 2, 41)
    total = quad(lambda y: np.exp(-8 * potential(y)), -5, 5)[0]
    assert_allclose(
        stationary.fokker_planck_density(known(name, 2.5), x), np.exp(-8 * potential(x)) / total, rtol=1e-3
    )


@pytest.mark.parametrize(("start", "target"), [(0, 1), (0.5, -0.5), (-3, 0), (0, 2)])
def test_ou_passage_times_are_siegerts(start, target):
    sign = np.sign(target - start)
    exact = np.sqrt(np.pi) * quad(lambda z: erfcx(-z), 2 * sign * start, 2 * sign * target)[0]
    assert np.exp(stationary.log_passage_time(known("ou", 1.5), start, target)) == pytest.approx(
        exact, rel=1e-3
    )


@pytest.mark.slow
def test_the_double_well_passage_time_is_pontryagins(process):
    def weight(x):
        return np.exp(-8 * (x**4 / 4 - x**2 / 2))

    exact = quad(lambda y: 8 / weight(y) * quad(weight, -4, y)[0], -1, 1)[0]
    assert np.exp(stationary.log_passage_time(known("double_well", 2.5), -1, 1)) == pytest.approx(
        exact, rel=1e-4
    )
    for method, by in (("km", "fokker-planck"), ("hybrid", "fokker-planck"), ("mz", "simulation")):
        model = driftmap.fit(process("double_well"), method)
        there, back = model.passage_time(-1, 1), model.passage_time(1, -1)
        assert there.by == by
        assert (there.mean + back.mean) / 2 == pytest.approx(exact, rel=0.15)


def test_unfinished_runs_are_counted_and_do_not_shorten_the_time(process):
    model = driftmap.fit(process("double_well", 200_000), "mz")
    whole, cut = model.passage_time(-1, 1), model.passage_time(-1, 1, steps=6000)
    assert whole.unfinished == 0 < cut.unfinished
    assert cut.mean == pytest.approx(whole.mean, rel=0.1)
    assert model.passage_time(-1, 3, steps=100, members=5).mean == np.inf


@pytest.mark.parametrize("step", [0.01, 0.7, 6.0])
@pytest.mark.parametrize("method", ["km", "hybrid"])
def test_the_density_has_the_series_variance_at_any_step(sampled_ou, method, step):
    x = sampled_ou(step, 100_000)
    density = driftmap.fit(x, method, dt=step).stationary_density(steps=3_000_000)
    assert float(density.integrate("x")) == pytest.approx(1, abs=1e-3)
    assert float((density * (density["x"] - x.mean()) ** 2).integrate("x")) == pytest.approx(
        x.var(), rel=0.04
    )


def test_a_run_continues_across_calls():
    simulator = Simulator(known("ou", 2))
    run = Trajectory(simulator, 0, 0)
    assert_array_equal(np.concatenate([run.take(7), run.take(93)]), Trajectory(simulator, 0, 0).take(100))


@pytest.mark.parametrize(
    "options",
    [{"steps": 0}, {"members": 10**4, "steps": 10**6}, {"scheme": "rk4"}, {"start": 1e9}, {"seed": -1}],
)
def test_bad_requests_are_refused(process, options):
    with pytest.raises(driftmap.InputError):
        driftmap.fit(process("ou", 20_000), "km").simulate(**options)
