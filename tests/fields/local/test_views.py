"""The views against the value show one cell of a local fit."""

import numpy as np
import pytest

import driftmap
from driftmap.fields import views
from tests.fields.local.processes import regional

WHEN, PLACE = "2004-07-01", {"lat": -28, "lon": -120}


@pytest.fixture(scope="module")
def result():
    return driftmap.estimate(regional(years=8, shape=(6, 7), smoothing=0.5, seed=30)[0], confidence=0.8)


def test_the_curves_and_their_intervals_pass_through_the_maps(result):
    curves, here = result.intervals(WHEN, 0.8, **PLACE), result.maps().sel(time=WHEN, **PLACE)
    assert {axis: curves[axis].item() for axis in PLACE} == PLACE
    for name in here:
        on_curve = np.interp(result.data.sel(time=WHEN, **PLACE), curves["x"], curves[name])
        assert on_curve == pytest.approx(here[name].item(), abs=0.005)
    np.testing.assert_allclose(views.curves(result, WHEN, **PLACE)["drift"], curves["drift"])
    picture = views.time_by_state(result, max_points=10**4, **PLACE).sel(time=WHEN).dropna("x")
    np.testing.assert_allclose(picture, np.interp(picture["x"], curves["x"], curves["drift"]), atol=1e-4)


def test_the_seasons_increments_scatter_around_the_curves(result):
    curves, cloud = views.curves(result, WHEN, **PLACE), views.increments(result, WHEN, **PLACE)
    drift, noise = (np.interp(cloud["x"], curves["x"], curves[name]) for name in ("drift", "diffusion"))
    standardised = (cloud["rate"] - drift) / noise
    assert (standardised.mean().item(), standardised.std().item()) == pytest.approx((0, 1), abs=0.15)
    assert curves["count"].sum() == cloud.sizes["increment"] == 365
    rows = views.transitions(result, WHEN, **PLACE).sum("next_state")
    assert set(rows.values.round(5)) == {0, 1}


def test_without_a_point_a_typical_cell_is_named(result):
    curves = views.curves(result, WHEN)
    spread = views.field(result, "anomaly").std("time")
    assert 0.3 < (spread < spread.sel(lat=curves["lat"], lon=curves["lon"])).mean() < 0.7
