"""Passage times come from the curves that are drawn, with intervals and the record's own beside them."""

from dataclasses import replace

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

import driftmap
from driftmap.series.answers.arrivals import recorded_passages
from driftmap.series.answers.sampling import Record
from driftmap.series.observation import Observation
from driftmap.series.paper import read_calcium
from driftmap.series.season import Season
from driftmap.stats.cycle import series_anomaly


@pytest.fixture(scope="module")
def model(sampled_ou):
    return driftmap.fit(sampled_ou(0.2, 3000), "km", dt=0.2)


def by_fine_steps(model, start, target, step, runs, seed=0):
    """Euler-Maruyama on the public curves, with the Brownian bridge's chance of crossing within a step."""
    random, x, waited = np.random.default_rng(seed), np.full(runs, float(start)), 0.0
    while x.size:
        waited += x.size * step
        spread = model.diffusion(x) * step**0.5
        moved = x + model.drift(x) * step + spread * random.standard_normal(x.size)
        x = moved[2 * (x - target) * (moved - target) > spread**2 * random.exponential(size=x.size)]
    return waited / runs


def test_fokker_planck_uses_the_drawn_curves_in_both_directions(model):
    there, back = model.passage_times(-0.5, 0.8)
    assert (back.start, back.target, back.by) == (0.8, -0.5, "fokker-planck")
    for found in (there, back):
        assert found.mean == pytest.approx(
            by_fine_steps(model, found.start, found.target, 0.02, 2000), rel=0.08
        )
        assert found.lower < found.mean - found.standard_error < found.mean < found.upper
        assert not found.extrapolated


def test_the_record_agrees_with_runs_that_are_seen_at_its_steps(model):
    found = model.passage_time(-0.5, 0.5, simulate=True)
    assert found.as_recorded
    assert found.record.lower < found.mean < found.record.upper


def test_a_value_never_seen_is_an_extrapolation(model):
    solved, run = (model.passage_time(0, 4, simulate=each, members=5, steps=100) for each in (False, True))
    assert solved.extrapolated
    assert (solved.record.passages, solved.record.mean) == (0, np.inf)
    assert solved.upper > 100 * solved.lower
    assert 0 < run.lower < run.mean == np.inf


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=40), st.sampled_from([(-1, 2), (1, -1)]))
def test_the_records_passages_are_those_of_a_plain_loop(values, ends):
    (start, target), waiting, waited, passages = ends, False, 0, 0
    for value in values:
        progress, waited = (value - start) / (target - start), waited + waiting
        passages += waiting and progress >= 1
        waiting = progress <= 0 or (waiting and progress < 1)
    clock = np.arange(len(values) + 1.0)
    found = recorded_passages(Record(np.array(values, float), None, clock[:-1], clock, None), start, target)
    assert found == (passages, waited)


def test_gaps_are_not_counted_as_waiting(model):
    values = 20 * [-1, 0, np.nan, np.nan, np.nan, 0, 1]
    assert replace(model, record=xr.DataArray(values, dims="time")).passage_time(-1, 1).record.mean == (
        pytest.approx(3 * 0.2)
    )


def test_observation_noise_shortens_only_the_recorded_passage(model):
    noisy = replace(model, observation=Observation(noise=1.0))
    assert noisy.passage_time(0, 1.5).mean == model.passage_time(0, 1.5).mean
    process, seen = (
        noisy.passage_time(0, 1.5, members=200, **{name: True}) for name in ("simulate", "observed")
    )
    assert (process.as_recorded, seen.as_recorded) == (False, True)
    assert seen.mean < process.mean / 3


def test_an_angle_may_go_either_way_round(model):
    flat = {"drift_table": 0 * model.states, "diffusion_table": 1 + 0 * model.states}
    period = np.ptp(model.states)
    circle = replace(model, **flat, period=period, step=0.002, record=None)
    assert circle.passage_time(0, 1).mean == pytest.approx(1 * (period - 1), rel=0.15)


@pytest.mark.slow
def test_runs_start_in_every_season(model):
    loud_first, quiet_first = (replace(model, season=Season(500, log_noise=(size, 0))) for size in (1, -1))
    times = [each.passage_time(0, 1.5, members=600, steps=5000).mean for each in (loud_first, quiet_first)]
    assert times[0] == pytest.approx(times[1], rel=0.15)


def test_impossible_ends_are_refused(model):
    with pytest.raises(driftmap.InputError, match="both 1"):
        model.passage_time(1, 1)
    with pytest.raises(driftmap.InputError, match="stays between 0 and inf"):
        replace(model, observation=Observation(bounds=(0, None))).passage_time(1, -1)


@pytest.mark.slow
def test_the_interval_covers_the_double_wells_true_time(process):
    def weight(x):
        return np.exp(-8 * (x**4 / 4 - x**2 / 2))

    exact = quad(lambda y: 8 / weight(y) * quad(weight, -4, y)[0], -1, 1)[0]
    found = [
        driftmap.fit(process("double_well", 60_000, seed), "km").passage_time(-1, 1) for seed in range(40)
    ]
    assert 0.8 <= np.mean([each.lower < exact < each.upper for each in found]) < 1


@pytest.mark.slow
def test_fokker_planck_agrees_with_fine_steps_on_calcium(real_data):
    model = driftmap.fit(read_calcium(real_data / "tables" / "ngrip-seierstad-2014.xlsx"), "km")
    for found in model.passage_times(5.61, 4.05):
        assert found.mean == pytest.approx(by_fine_steps(model, found.start, found.target, 1, 4000), rel=0.06)
    density = model.stationary_density()
    assert (density * density["x"]).integrate("x") == pytest.approx(model.mean, abs=0.1)


@pytest.mark.slow
def test_fokker_planck_agrees_with_fine_steps_off_western_australia(real_data):
    sst = driftmap.open(real_data / "records" / "sst_western_australia.csv")["sst"].load()
    model = driftmap.fit(series_anomaly(sst)[0], "km")
    found = model.passage_time(0, 6.5)
    fine = replace(model, step=0.1).passage_time(0, 6.5, simulate=True, members=200, steps=20_000_000)
    assert found.extrapolated
    assert found.mean == pytest.approx(fine.mean, rel=0.2)
