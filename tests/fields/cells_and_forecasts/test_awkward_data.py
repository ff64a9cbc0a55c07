"""Real files, and records too short, gappy or flat for comfort."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import driftmap
from driftmap.core.errors import InputError
from tests.fields.cells_and_forecasts.processes import as_grid, daily, relaxing

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@st.composite
def awkward_grids(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10_000)))
    steps, shape = draw(st.sampled_from([31, 45, 120, 500])), draw(st.sampled_from([(1, 1), (1, 3), (4, 4)]))
    noise = rng.standard_normal((steps, *shape))
    kinds = [
        noise,
        noise.cumsum(0),
        noise > 1.5,
        (noise > 1.5).cumsum(0),
        0 * noise + np.arange(steps)[:, None, None],
    ]
    values = kinds[draw(st.integers(0, 4))] * draw(st.sampled_from([1e-9, 1.0, 1e9]))
    values[rng.random(values.shape) < draw(st.sampled_from([0, 0.05, 0.5]))] = np.nan
    values[: draw(st.integers(0, steps)), 0, 0] = draw(st.sampled_from([np.nan, 0]))
    data = as_grid(values, draw(st.sampled_from([daily(steps), np.arange(steps)])))
    return data[rng.random(steps) >= draw(st.sampled_from([0, 0.2]))]


@given(awkward_grids())
def test_cells_are_finite_or_refused(data):
    try:
        cells = driftmap.estimate_cells(data)
    except InputError:
        return
    fitted = cells["count"].notnull().values
    two_scales = ["fast_relaxation_time", "slow_relaxation_time", "slow_share"]
    assert np.isfinite(cells.drop_vars(two_scales).to_dataarray().values[:, fitted]).all()
    assert (np.isfinite(cells[two_scales].to_dataarray()) == cells["slow_share"].notnull()).all()
    assert (cells["relaxation_time"].values[fitted] > 0).all()
    assert (np.abs(cells["memory"].values[fitted]) <= 1).all()


@given(awkward_grids())
def test_forecasts_are_finite_or_refused(data):
    try:
        forecast = driftmap.forecast(data, steps=3)
    except InputError:
        return
    present = forecast.dataset["own_fit"].notnull().values
    low, high = forecast.quantile([0.05, 0.95]).values[..., present]
    assert np.isfinite(high - low).all()
    assert (low <= high).all()
    assert np.isfinite(forecast.probability(0).values[:, present]).all()


@pytest.mark.parametrize("files", ["tables/heat_flux_papa.dat", "grids/gothenburg/*.nc"])
@pytest.mark.parametrize("step", [None, "1D"])
def test_real_fluxes_beat_persistence_and_climatology_one_step_ahead(real_data, files, step):
    dataset = driftmap.open(sorted(real_data.glob(files)), step=step)
    scores = driftmap.forecast(next(iter(dataset.values()))).verification.sel(lead=1)
    assert (scores["skill"].sel(model=["persistence", "climatology"]) > 0.03).all()
    assert scores["skill"].sel(model="ar1") > -0.01


@pytest.mark.parametrize("when", [300, -5])
def test_a_wild_value_counts_as_missing_in_a_forecast(when):
    spoilt = as_grid(relaxing(600, np.full((3, 4), 4.0)))
    missing = spoilt.copy()
    spoilt[when, 1, 2], missing[when, 1, 2] = 9999, np.nan
    np.testing.assert_array_equal(*(driftmap.forecast(data, steps=3).std() for data in (spoilt, missing)))
