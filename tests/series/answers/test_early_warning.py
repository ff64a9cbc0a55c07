"""Early warnings tell a weaker drift from louder noise, and their test keeps its level."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kendalltau

import driftmap
from benchmarks.bench_answers import changing_ou
from driftmap.series.observation import Observation

SIZE = 2000
RAMP = np.linspace(0, 1, SIZE)


def warning(values, method="km", **options):
    return driftmap.fit(values, method).early_warning(members=39, **options)


def test_a_weaker_drift_is_told_from_louder_noise():
    weaker, louder = warning(changing_ou(0.5 - 0.4 * RAMP, 1, 0)), warning(changing_ou(0.3, 1 + RAMP, 0))
    assert weaker.attrs["verdict"].startswith(
        "The restoring rate falls: the drift weakens. The noise shows no"
    )
    assert louder.attrs["verdict"].startswith("The restoring rate shows no trend. The noise grows louder.")
    for found in (weaker, louder):
        assert found["p_value"].sel(indicator="variance") <= 0.05
    middles = (weaker["time"] - SIZE / 8) / SIZE
    assert_allclose(weaker["rate"], 0.5 - 0.4 * middles, atol=0.12)
    assert_allclose(louder["noise"], 1 + middles, rtol=0.1)


def test_the_approach_to_a_fold_is_a_weaker_drift_although_the_mean_moves():
    values, shocks = np.ones(SIZE), 0.015 * np.random.default_rng(0).standard_normal(SIZE)
    for n in range(1, SIZE):
        values[n] = values[n - 1] + 0.2 * (1 - 0.95 * RAMP[n] - values[n - 1] ** 2) + shocks[n]
    assert "the drift weakens. The noise shows no trend" in warning(values).attrs["verdict"]


def test_a_change_of_time_scale_alone_gets_a_caution():
    rate = 0.6 - 0.5 * RAMP
    assert "record's smoothing" in warning(changing_ou(rate, np.sqrt(rate), 0)).attrs["notes"]


def test_the_indicators_are_those_of_each_window():
    values = changing_ou(0.3 + 0 * RAMP, 1, 1) + 20 * RAMP
    found = warning(values, detrend=10)
    left = values - np.polyval(np.polyfit(RAMP, values, 1), RAMP)
    windows = [left[int(end) - SIZE // 4 + 1 : int(end) + 1] for end in found["time"].values]
    assert_allclose(found["variance"], [np.mean(each**2) for each in windows], rtol=0.01)
    assert_allclose(
        found["autocorrelation"], [each[1:] @ each[:-1] / (each @ each) for each in windows], atol=0.015
    )
    tau = kendalltau(found["time"], found["rate"]).statistic
    assert found["kendall_tau"].sel(indicator="rate") == pytest.approx(tau)


def test_observation_noise_is_not_taken_for_a_fast_rate():
    process = changing_ou(np.full(8000, 0.1), 1, 2)
    model = driftmap.fit(process, "km")
    record = model.record + 1.5 * np.random.default_rng(0).standard_normal(process.size)
    found = replace(model, record=record, observation=Observation(noise=1.5)).early_warning(members=19)
    assert (found["rate"].mean(), found["noise"].mean()) == pytest.approx((0.1, 1), rel=0.15)


def test_gaps_leave_the_rate_alone():
    values = changing_ou(0.3 + 0 * RAMP, 1, 3)
    gappy = np.where((np.random.default_rng(0).random(SIZE) < 0.2) | (abs(RAMP - 0.5) < 0.05), np.nan, values)
    assert warning(gappy)["rate"].mean() == pytest.approx(warning(values)["rate"].mean().item(), rel=0.1)


def test_too_short_a_window_is_refused():
    with pytest.raises(driftmap.InputError, match="holds 15 of the 60 values"):
        warning(changing_ou(np.full(60, 0.3), 1, 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rate", "noise", "steady"),
    [(0.2 + 0 * RAMP, 1, ["rate", "noise"]), (0.2, 1 + RAMP, ["rate"]), (0.4 - 0.3 * RAMP, 1, ["noise"])],
    ids=["steady", "louder", "weaker"],
)
def test_the_test_keeps_its_level(rate, noise, steady):
    found = [warning(changing_ou(rate, noise, 1000 + seed), seed=seed)["p_value"] for seed in range(200)]
    rejected = np.mean([each.sel(indicator=steady) <= 0.05 for each in found], axis=0)
    assert rejected.max() <= 0.09
    assert rejected[0] >= 0.015 or steady == ["noise"]  # which must pass two tests
