import json

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import driftmap
from driftmap.axes.clock import make_clock
from driftmap.core import tiles, working_copy
from driftmap.core.errors import InputError
from driftmap.core.lazy import lazy_variable
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import fit_terms, make_basis, subtract_terms
from tests.fields.cells_and_forecasts.processes import (
    as_grid,
    daily,
    iterate,
    ramp,
    relative_rmse,
    relaxing,
    seasons,
)

SHAPE = (10, 12)
TAU = ramp(3, 10, SHAPE)
MEMORY = ramp(0.2, 0.5, SHAPE, axis=1)


def shuffled(truth):
    return np.random.default_rng(1).permutation(truth.ravel()).reshape(truth.shape)


@pytest.mark.parametrize("steps", [1000, 8000])
@pytest.mark.parametrize("cycle", [0, 1])
@pytest.mark.parametrize("missing", [0, 0.15])
def test_relaxation_time_and_memory_are_recovered_together(steps, cycle, missing):
    values = relaxing(steps, TAU, MEMORY) + cycle * seasons(steps, SHAPE)
    values[np.random.default_rng(2).random(values.shape) < missing] = np.nan
    cells = driftmap.estimate_cells(as_grid(values))
    assert relative_rmse(cells["relaxation_time"], TAU) < 0.1
    assert relative_rmse(cells["memory"], MEMORY) < 0.1


def test_cells_unlike_their_neighbours_keep_their_own_values():
    tau, memory = shuffled(TAU), shuffled(MEMORY)
    cells = driftmap.estimate_cells(as_grid(relaxing(8000, tau, memory, smoothing=2)))
    assert relative_rmse(cells["relaxation_time"], tau) < 0.1
    assert relative_rmse(cells["memory"], memory) < 0.1


def test_a_markov_process_has_no_memory_and_is_corrected_for_its_step():
    tau = ramp(0.6, 8, SHAPE)
    cells = driftmap.estimate_cells(as_grid(relaxing(8000, tau)))
    assert relative_rmse(cells["relaxation_time"], tau) < 0.06
    assert np.sqrt((cells["memory"] ** 2).mean()) < 0.02
    assert cells.attrs["share_with_memory"] < 0.03
    # An exact step of the OU process has variance b^2 tau (1 - exp(-2 / tau)) / 2, which is 1 here.
    assert relative_rmse(cells["noise"], np.sqrt(2 / tau / -np.expm1(-2 / tau))) < 0.03
    errors = (cells["relaxation_time"] - tau) / cells["relaxation_time_error"]
    assert 0.8 < errors.std() < 1.25


def test_negative_memory_is_recovered():
    cells = driftmap.estimate_cells(as_grid(relaxing(4000, TAU, -0.4)))
    assert relative_rmse(cells["memory"], -0.4) < 0.1
    assert relative_rmse(cells["relaxation_time"], TAU) < 0.1


@pytest.mark.parametrize(
    ("time", "year", "step", "unit"),
    [
        (daily(4000, "360_day"), 360, 1, "day"),
        (daily(4000, "noleap", "0001-01-01"), 365, 1, "day"),
        (xr.date_range("2000-01-01", periods=4000, freq="6h"), 1461, 0.25, "day"),
        (xr.date_range("1700-01-01", periods=4000, freq="MS"), 12, 1, "month"),
        (np.arange(4000) * 0.5, 173.3, 0.5, "step"),
    ],
)
def test_any_time_axis_gives_times_in_its_own_unit(time, year, step, unit):
    cells = driftmap.estimate_cells(as_grid(relaxing(4000, TAU, MEMORY) + seasons(4000, SHAPE, year), time))
    assert relative_rmse(cells["relaxation_time"], TAU * step) < 0.1
    assert relative_rmse(cells["memory"], MEMORY) < 0.1
    assert cells["relaxation_time"].attrs["units"] == unit
    assert cells.attrs["cycle"] == pytest.approx(year * step, rel=0.002)


def test_no_cycle_is_invented_on_a_numeric_axis():
    cells = driftmap.estimate_cells(as_grid(relaxing(5000, TAU * 3, smoothing=3), np.arange(5000)))
    assert (cells.attrs["cycle"], cells.attrs["harmonics"]) == (0, 0)


def test_the_daily_cycle_of_hourly_data_is_removed():
    values = relaxing(4000, TAU) + seasons(4000, SHAPE, 24)
    cells = driftmap.estimate_cells(as_grid(values, xr.date_range("2000-01-01", periods=4000, freq="h")))
    assert relative_rmse(cells["relaxation_time"], TAU / 24) < 0.1


def test_no_increment_spans_absent_times():
    data = as_grid(relaxing(12_000, TAU, MEMORY))
    kept = np.random.default_rng(0).random(12_000) > 0.3
    cells = driftmap.estimate_cells(data[kept])
    assert (cells["count"] == (kept[1:] & kept[:-1]).sum()).all()
    assert relative_rmse(cells["relaxation_time"], TAU) < 0.1


def test_a_season_and_a_period_are_fitted_on_their_own():
    time = daily(12_000)
    winter = np.isin(time.month, (12, 1, 2))[:, None, None]
    data = as_grid(
        np.where(winter, relaxing(12_000, TAU / 3), relaxing(12_000, TAU)) + seasons(12_000, SHAPE)
    )
    assert relative_rmse(driftmap.estimate_cells(data, season="djf")["relaxation_time"], TAU / 3) < 0.1
    assert relative_rmse(driftmap.estimate_cells(data, season="JJA")["relaxation_time"], TAU) < 0.1
    period = driftmap.estimate_cells(data, start="2005", end=2009)
    xr.testing.assert_allclose(
        period, driftmap.estimate_cells(data.sel(time=slice("2005", "2009"))), rtol=1e-3
    )


def test_noise_that_depends_on_the_state_is_measured():
    slope = ramp(-0.2, 0.2, SHAPE)
    values = iterate(lambda x, rng: 0.6 * x + (1 + slope * x) * rng.standard_normal(SHAPE), 8000, SHAPE)
    cells = driftmap.estimate_cells(as_grid(values))
    assert np.sqrt(np.mean((cells["noise_dependence"] - slope * values.std(axis=0)) ** 2)) < 0.02
    values = iterate(
        lambda x, rng: 0.6 * x + np.sqrt(1 + 0.1 * x**2) * rng.standard_normal(SHAPE), 4000, SHAPE
    )
    cells = driftmap.estimate_cells(as_grid(values))
    assert cells["noise_curvature"].median() == pytest.approx(0.1 * values.var(), rel=0.15)


def test_the_local_fit_gains_only_where_the_place_matters():
    values = relaxing(4000, np.full(SHAPE, 4.0))
    assert np.abs(driftmap.estimate_cells(as_grid(values))["local_gain"]).max() < 0.01
    values[:, 0, 0] *= 2
    gain = driftmap.estimate_cells(as_grid(values))["local_gain"]
    ratio = 4 / ((119 + 4) / 120)
    assert gain[0, 0] == pytest.approx((ratio - 1 - np.log(ratio)) / 2, rel=0.1)


def test_the_fit_agrees_with_plain_least_squares():
    data = as_grid(relaxing(6000, TAU, MEMORY) + seasons(6000, SHAPE))
    cells = driftmap.estimate_cells(data, neighbours=False)
    angle = 2 * np.pi * np.arange(6000) / 365.25
    design = np.column_stack(
        [angle**0, angle, *(f(k * angle) for k in range(1, 5) for f in (np.cos, np.sin))]
    )
    for row, column in ((4, 0), (9, 11), (6, 5)):
        series = data.values[:, row, column].astype(float)
        x = series - design @ np.linalg.lstsq(design, series)[0]
        first, second = np.linalg.lstsq(np.column_stack([x[1:-1], x[:-2]]), x[2:])[0]
        memory, phi = np.sort(np.roots([1, -first, -second]))
        # The rest is the correction for the ten fitted terms.
        assert cells["relaxation_time"][row, column] == pytest.approx(-1 / np.log(phi), rel=0.06)
        assert cells["memory"][row, column] == pytest.approx(memory, abs=0.01)


@given(st.integers(0, 1000), st.integers(40, 2500), st.floats(0, 0.7))
def test_the_kernels_match_numpy(seed, steps, missing):
    rng = np.random.default_rng(seed)
    series = (300 + rng.standard_normal((2, steps))).astype(np.float32)
    series[rng.random(series.shape) < missing] = np.nan
    clock = make_clock(xr.DataArray(np.arange(steps), dims="time"), 11.3)
    terms = make_basis(clock, clock.steps, 2).terms
    valid = np.isfinite(series[1])
    expected = series[1] - np.linalg.lstsq(terms.T[valid].astype(float), series[1, valid])[0] @ terms
    subtract_terms(series, terms, fit_terms(series, terms))
    np.testing.assert_allclose(series[1], expected, atol=1e-3)

    joined = rng.random(steps - 1) > 0.1
    sums = ar.lag_sums(series, np.array([1.0, 2.0]), joined).whole()
    x = series[1, :-1].astype(float) / 2
    d = np.where(joined, np.diff(series[1] / 2), np.nan)
    found = [sums.n, sums.xd, sums.xxdd, sums.three_cd, sums.three_x_bend]
    products = [d * 0 + 1, x * d, (x * d) ** 2, d[1:] * d[:-1], x[1:] * np.diff(d)]
    np.testing.assert_allclose(np.array(found)[:, 1], [np.nansum(p) for p in products], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e12, 0), (-1, 3000)])
def test_units_do_not_change_times(scale, offset):
    values = relaxing(1500, TAU, MEMORY)
    plain, scaled = (driftmap.estimate_cells(as_grid(each)) for each in (values, scale * values + offset))
    for name in ("relaxation_time", "memory", "local_gain"):
        np.testing.assert_allclose(scaled[name], plain[name], rtol=5e-3, atol=1e-4)
    np.testing.assert_allclose(scaled["noise"], abs(scale) * plain["noise"], rtol=5e-3)


def test_land_constant_and_sparse_cells_have_no_fit_and_harm_no_others():
    values = relaxing(6000, TAU)
    clean = driftmap.estimate_cells(as_grid(values), neighbours=False)
    values[:, 0, 0], values[:, 0, 1], values[10:, 0, 2], values[::2, 0, 3] = np.nan, 271.35, np.nan, np.nan
    values[100, 1, 0] = np.inf
    cells = driftmap.estimate_cells(as_grid(values), neighbours=False)
    assert cells.isel(lat=0, lon=slice(4)).to_dataarray().isnull().all()
    assert cells["count"][1, 0] == 5997
    np.testing.assert_allclose(cells["relaxation_time"][1:], clean["relaxation_time"][1:], rtol=0.01)


def test_tiles_and_a_lazy_source_give_the_same_maps_and_read_it_once(monkeypatch):
    data = as_grid(relaxing(1200, TAU, MEMORY))
    expected = driftmap.estimate_cells(data, season="MAM")
    frames = []

    def read(start, stop):
        frames.append(stop - start)
        return data.values[start:stop]

    lazy = xr.DataArray(
        lazy_variable(data.dims, data.shape, read), data.coords, name="flux", attrs=data.attrs
    )
    monkeypatch.setattr(working_copy, "LARGEST_SHARD", 1000)
    monkeypatch.setattr(tiles, "LARGEST_SHARD", 1000)
    xr.testing.assert_allclose(driftmap.estimate_cells(lazy, season="MAM"), expected, rtol=1e-4, atol=1e-5)
    assert sum(frames) == 1200


@given(st.integers(1, 200), st.integers(1, 1500), st.integers(20, 400_000))
def test_tiles_cover_the_grid_and_stay_small(rows, columns, times):
    data = xr.DataArray(np.broadcast_to(np.float32(0), (1, rows, columns)))
    sizes = [(a.stop - a.start) * (b.stop - b.start) for a, b in tiles.tiles(data, times)]
    assert sum(sizes) == rows * columns
    assert max(sizes) * times <= 2 * tiles.LARGEST_SHARD


def test_a_users_own_array_is_accepted_and_left_alone():
    data = as_grid(relaxing(500, TAU))
    before = data.copy()
    theirs = (
        data.astype(float).rename(lat="latitude", lon="longitude").transpose("longitude", "time", "latitude")
    )
    cells = driftmap.estimate_cells(data)
    xr.testing.assert_equal(driftmap.estimate_cells(theirs[..., ::-1]), cells)
    xr.testing.assert_identical(data, before)
    assert cells.attrs["synthetic"] == cells["memory"].attrs["synthetic"] == "true"
    assert json.loads(cells.attrs["parameters"])["harmonics"] == 0


@pytest.mark.parametrize(
    ("change", "parameters", "message"),
    [
        (lambda data: data[:10], {}, "needs 20 increments"),
        (lambda data: data, {"sampling": "sums"}, "Sampling must be means or points"),
        (lambda data: data * 0, {}, "No cell has"),
        (lambda data: data * np.nan, {}, "No cell has"),
        (lambda data: data, {"season": "JJA"}, "this period has 0"),
        (lambda data: data, {"season": "winter"}, "Season must be all, DJF"),
        (lambda data: data, {"start": "2050"}, "holds no data"),
        (lambda data: data.assign_coords(time=np.arange(100)), {"season": "DJF"}, "numbers, not dates"),
    ],
)
def test_what_cannot_be_fitted_says_why(change, parameters, message):
    with pytest.raises(InputError, match=message):
        driftmap.estimate_cells(change(as_grid(relaxing(100, TAU))), **parameters)
