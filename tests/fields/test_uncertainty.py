from itertools import combinations

import numpy as np
import pytest

import driftmap
from driftmap import InputError, synthetic
from driftmap.fields.stippling import significance
from tests.fields.samples import as_field, simulate, smoothed


def coverage(days, seeds, **parameters):
    shares = []
    for seed in range(seeds):
        data = synthetic.Seasonal(days=days, lat_points=64, lon_points=64, smoothing=4, seed=seed).generate()[
            "x"
        ]
        maps = driftmap.estimate(data, confidence=0.9, **parameters).maps().load()
        truth = synthetic.true_coefficients(data)
        for name in truth:
            lower, upper = maps[f"{name}_lower"], maps[f"{name}_upper"]
            shares.append(((lower <= truth[name]) & (truth[name] <= upper)).sum() / lower.count())
    return np.reshape(shares, (seeds, 2)).mean(axis=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("days", "parameters"),
    [(730, {}), (100, {"window": 1}), (200, {"window": 15}), (100, {"method": "semiparametric"})],
)
def test_90_percent_intervals_cover_the_truth_under_correlated_noise(days, parameters):
    assert coverage(days, 2, **parameters) == pytest.approx([0.9, 0.9], abs=0.05)


def test_intervals_on_request_match_the_stored_ones_and_widen_with_the_level():
    result = driftmap.estimate(simulate(shape=(40, 40))[0], window=3, confidence=0.9)
    usual, wide = (result.intervals("2001-01-10", level) for level in (0.9, 0.99))
    np.testing.assert_allclose(
        result.model.at("drift_lower", [9], [usual["x"]])[0], usual["drift_lower"], 1e-5
    )
    assert (wide["diffusion_lower"] < usual["diffusion_lower"]).all()
    assert (usual["diffusion_lower"] < usual["diffusion"]).all()


def test_one_block_gives_no_interval():
    data = as_field(np.random.default_rng(0).normal(size=(30, 1, 1)).repeat(5, 1).repeat(5, 2))
    assert driftmap.estimate(data, K=1, window=1).intervals()["drift_lower"].isnull().all()


def monthly_noise(random, years=20, memory=0.0, skewed=False):
    noise = np.array([smoothed(1.5)(random, (24, 24)) for _ in range(12 * years)])
    for month in range(1, len(noise)):
        noise[month] = memory * noise[month - 1] + np.sqrt(1 - memory**2) * noise[month]
    return as_field(np.exp(0.5 * noise) - np.exp(0.125) if skewed else noise, "MS")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise", "question"),
    [
        ({}, {"month": 2}),
        ({"skewed": True}, {"month": 2}),
        ({"memory": 0.9}, {}),
        ({"memory": 0.9}, {"trend": True}),
        ({"years": 4}, {"season": "DJF"}),
    ],
)
def test_false_discoveries_stay_within_the_rate(noise, question):
    # With nothing to find, the false discovery rate is the chance of any dot at all.
    random = np.random.default_rng(0)
    found = [significance(monthly_noise(random, **noise), **question)["significant"].any() for _ in range(40)]
    assert np.mean(found) <= 0.1


@pytest.mark.parametrize("kind", ["paired", "two periods", "trend", "seasonal"])
def test_a_real_effect_is_found_where_it_is(kind):
    random = np.random.default_rng(1)
    first, second = monthly_noise(random, 30), monthly_noise(random, 30)
    north = first["lat"] >= 3
    if kind == "trend":
        found = significance(first + north * (first["time"].dt.year - 2001) / 20, trend=True)
    elif kind == "seasonal":
        found = significance(5 + first + 2 * north * (first["time"].dt.month == 2), month=2, seasonal=True)
    else:
        other = second if kind == "paired" else second[180:]
        found = significance(first + 1.5 * north, other, season="JJA")
    dots = found["significant"]
    assert dots[12:].mean() > 0.95
    assert dots[:12].sum() <= 0.15 * dots.sum()


@pytest.mark.slow
def test_two_runs_of_one_process_do_not_differ():
    def drift(seed):
        data = synthetic.Seasonal(days=2200, lat_points=20, lon_points=20, smoothing=2, seed=seed).generate()
        return driftmap.estimate(data["x"]).maps()["drift"].load()

    found = [
        significance(first, second, day_of_year=f"{month}-15")["significant"].any()
        for first, second in combinations(map(drift, range(5)), 2)
        for month in range(1, 13)
    ]
    assert np.mean(found) <= 0.1


def test_too_short_a_record_is_refused():
    with pytest.raises(InputError, match="at least 3 whole years, and there are 2"):
        significance(monthly_noise(np.random.default_rng(0), years=2), month=1)
