"""Every answer holds on series as they are measured. Each is Ornstein-Uhlenbeck with a rate and a b of 1."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy.signal import lfilter

import driftmap

pytestmark = pytest.mark.slow

STEP, SIZE = 0.05, 20_000


@pytest.fixture(scope="module")
def measured(sampled_ou):
    x, random = sampled_ou(STEP, SIZE, 21), np.random.default_rng(22)
    kept = np.unique(np.cumsum(random.exponential(np.linspace(5, 15, 8000))).astype(int))
    return {
        "noisy": x + 0.3 * random.standard_normal(SIZE),
        "filtered": np.convolve(x, np.ones(6) / 6, "valid"),
        "spiked": np.where(np.arange(SIZE) == 999, 1000, x),
        "uneven": xr.DataArray(sampled_ou(0.01, kept[-1] + 1, 23)[kept], {"time": 0.01 * kept}),
    }


def assert_events_agree(model):
    events = model.events(members=39)
    for name in ("count", "mean_duration"):
        assert events[name][1] == pytest.approx(events[name][0].item(), rel=0.2)


def assert_passages_agree(model, **options):
    for found in model.passage_times(members=400, observed=True, **options):
        assert found.mean == pytest.approx(found.record.mean, rel=0.3)
        assert found.lower < found.mean < found.upper


@pytest.mark.parametrize("kind", ["noisy", "filtered", "spiked", "uneven"])
def test_the_answers_are_those_of_the_process(measured, kind):
    model = driftmap.fit(measured[kind], dt=None if kind == "uneven" else STEP)
    terms = {term["term"]: term for term in model.equation().to_dict()["terms"]}
    assert terms.keys() == {"x", "1"}
    for term in terms.values():
        assert abs(term["coefficient"]) == pytest.approx(1, abs=3.5 * term["standard_error"])
    warning = model.early_warning(members=39)
    assert (warning["rate"].mean(), warning["noise"].mean()) == pytest.approx((1, 1), rel=0.15)
    assert model.passage_time(0, 1).mean == pytest.approx(4.04, rel=0.15)  # Siegert's formula
    assert model.return_levels(members=39)["level"].max() < 5
    assert_events_agree(model)
    assert_passages_agree(model, start=-0.5, target=0.5)


def test_an_angle(sampled_ou):
    model = driftmap.fit((80 * sampled_ou(STEP, SIZE, 24) + 10) % 360, dt=STEP)
    warning = model.early_warning(members=39)
    assert (warning["rate"].mean(), warning["noise"].mean()) == pytest.approx((1, 80), rel=0.15)
    assert model.stationary_density(steps=100_000).integrate("x") == pytest.approx(1, abs=0.02)
    assert_passages_agree(model, start=340, target=60)
    with pytest.raises(driftmap.InputError, match="no return levels"):
        model.return_levels()


def test_a_seasonal_mean(sampled_ou):
    cycle = 15 + 5 * np.cos(2 * np.pi * np.arange(SIZE) / 365.25)
    model = driftmap.fit(
        xr.DataArray(cycle + sampled_ou(0.1, SIZE, 25), {"time": pd.date_range("1970", periods=SIZE)})
    )
    assert model.early_warning(members=39)["rate"].mean() == pytest.approx(0.1, rel=0.15)
    assert_events_agree(model)
    assert_passages_agree(model)
    assert model.stationary_density(steps=100_000).integrate("x") == pytest.approx(1, abs=0.01)


def test_a_series_that_rests_on_its_bound(sampled_ou):
    model = driftmap.fit(np.maximum(sampled_ou(0.2, 5000, 26) - 0.2, 0), dt=0.2)
    assert model.usual_passage()[0] == 0
    assert model.return_levels(members=39)["level"].min() > 0
    assert_events_agree(model)


def test_a_year_of_a_record_of_winters_is_one_winter():
    time = pd.date_range("1980-12-01", "2020-02-29")
    values = xr.DataArray(
        lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=time.size)), {"time": time}
    )
    model = driftmap.fit(values[values["time"].dt.season == "DJF"], "km")
    observed = model.events(members=19).sel(source="observed")
    assert observed["rate"].item() == pytest.approx(observed["count"].item() / 40, rel=0.02)
    chosen = driftmap.series.load(driftmap.series.compare(values, months="DJF", members=2, bootstrap=0), "km")
    assert chosen.return_levels([30, 50], members=19)["extrapolated"].values.tolist() == [0, 1]
