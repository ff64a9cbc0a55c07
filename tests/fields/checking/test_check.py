"""Every field result's check, against a plain computation and on awkward data."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap.axes.clock import make_clock
from driftmap.core import tiles, working_copy
from driftmap.core.errors import InputError
from driftmap.core.lazy import derive
from driftmap.fields import FieldResult
from driftmap.fields.checking import sample
from driftmap.stats.seasonal_ar1 import SeasonalAR1
from driftmap.synthetic import Trigonometric
from tests.fields.local.processes import on_grid, regional, seasonal_ar1

METHODS = ["local", "piecewise_linear", "nonparametric", "semiparametric"]
DATA = regional(years=4, shape=(6, 7), seed=3)[0]
TRAINED = 2 * len(DATA) // 3


def test_the_baseline_is_the_plain_script():
    values = DATA.values.reshape(len(DATA), -1)
    model = SeasonalAR1(make_clock(DATA["time"]), TRAINED)
    found = model.predict(model.fit(values.T.copy()), slice(0, len(DATA) - 1), values[:-1])
    expected = seasonal_ar1(values.astype(float), np.arange(len(DATA)), TRAINED, (4, 1, 2))
    np.testing.assert_allclose(found, expected, atol=0.02)


@pytest.mark.parametrize("method", METHODS)
def test_the_scores_are_those_of_a_fit_to_two_thirds(method):
    result = driftmap.estimate(DATA, method)
    scores, change = result.check(), DATA.astype(float).diff("time", label="lower")
    settings = result.method.model_dump(exclude_none=True)
    unseen = driftmap.estimate(DATA[:TRAINED], **settings).predict(DATA[TRAINED:]).compute()
    error, variance = change - unseen["drift"], change[TRAINED:].var("time")
    fit = scores.sel(model="fit", drop=True)
    assert abs(fit["explained"] - (1 - (error**2).mean() / variance.mean())) < 1e-5
    np.testing.assert_allclose(fit["explained_by_cell"], 1 - (error**2).mean("time") / variance, atol=1e-5)
    noise = unseen["diffusion"].clip(min=1e-3 * np.sqrt((change**2).mean("time")))
    likelihood = -np.log(noise) - ((error / noise) ** 2).clip(max=100) / 2
    np.testing.assert_allclose(fit["log_likelihood_by_cell"], likelihood.mean("time"), atol=1e-4)
    assert -0.01 < scores["explained"].sel(model="zero_drift") <= 0

    maps = result.maps().compute()
    squares = (((change - maps["drift"]) / maps["diffusion"]) ** 2).clip(max=100)
    spread = np.sqrt(squares.groupby("time.season").mean()).sel(season=scores["season"])
    np.testing.assert_allclose(scores["spread_by_season"], spread, rtol=0.01)
    assert abs(scores["unit_share"] - ((spread >= 0.8) & (spread <= 1.25)).mean()) < 0.02


def test_it_tells_a_fit_that_knows_the_place_from_one_that_does_not():
    local, pooled = (driftmap.estimate(DATA, method).check() for method in METHODS[:2])
    assert local["log_likelihood"].idxmax() == "fit"
    assert pooled["log_likelihood"].idxmax() == "seasonal_ar1"
    assert local["unit_share"] > 0.95 > 0.6 > pooled["unit_share"]


def test_the_sentence_is_stored_shown_and_says_that_it_is_of_a_sample(monkeypatch):
    whole = driftmap.estimate(DATA)
    assert whole.table.attrs["check"] == whole.check().attrs["check"] == whole.summary()["Check"]
    assert f"explains {whole.check()['explained'][0]:.0%} of" in str(whole)
    monkeypatch.setattr(sample, "FEWEST_VALUES", 1)
    monkeypatch.setattr(sample, "MOST_TIMES", 1200)
    for method in METHODS:
        assert str(driftmap.estimate(DATA, method)).endswith("a sample of 9 cells and the last 1,200 times).")


def test_a_sample_finds_the_few_cells_with_data(monkeypatch):
    monkeypatch.setattr(sample, "FEWEST_VALUES", 1)
    diagonal = sample.take_sample(DATA.where(np.eye(6, 7, 4, dtype=bool)))
    assert np.isfinite(diagonal.data[0]).sum() == 3
    np.testing.assert_array_equal(diagonal.data[5].values.ravel()[0], DATA[5].values.flat[diagonal.cells[0]])


def test_the_papers_test_is_exact_in_sample_and_no_forecast():
    result = driftmap.estimate(Trigonometric(lat_points=40, lon_points=40).generate()["x"].compute())
    scores = result.check()
    assert scores["explained_in_sample"] > 0.99 > 0.15 > scores["explained"].sel(model="fit")
    assert "100% of the increments' variance in the fitted times but" in str(result)


def test_a_table_without_a_sentence_opens_and_can_be_checked():
    result = driftmap.estimate(DATA, "piecewise_linear")
    table = result.table.copy()
    del table.attrs["check"]
    older = FieldResult(table, DATA)
    assert (str(older), "Check" in older.summary()) == (repr(result), False)
    xr.testing.assert_identical(older.check(), result.check())


def test_lazy_data_in_many_tiles_scores_the_same(monkeypatch):
    result = driftmap.estimate(DATA, "piecewise_linear")
    expected = result.check()
    for module in (tiles, working_copy):
        monkeypatch.setattr(module, "LARGEST_SHARD", 4 * len(DATA))
    lazy = derive(DATA, lambda key: DATA.variable[key].values, "x", DATA.attrs)
    xr.testing.assert_allclose(FieldResult(result.table, lazy).check(), expected, atol=1e-5)


def test_ice_has_no_spread_where_the_fit_knows_it_and_a_small_one_elsewhere():
    winter = DATA["time"].dt.month.isin([11, 12, 1, 2, 3])
    frozen = DATA.copy()
    frozen[winter, 0, 0], frozen[:, 0, 1] = -20, -20
    scores = driftmap.estimate(frozen, "local").check()
    assert scores["spread_by_season"][:, 0, 1].isnull().all()
    assert scores["spread_by_season"].sel(season="DJF")[0, 0].isnull()
    assert np.isfinite(scores["log_likelihood"]).all()
    assert driftmap.estimate(frozen, "semiparametric", K=2).check()["spread_by_cell"][0, 1] < 0.5


@pytest.mark.parametrize("method", METHODS[:2])
def test_gaps_and_a_wild_value_barely_move_the_scores(method):
    holed = DATA.where(np.random.default_rng(0).random(DATA.shape) > 0.05).drop_isel(time=range(1100, 1130))
    holed[1200, 2, 2] = 9999
    clean, found = (driftmap.estimate(data, method).check() for data in (DATA, holed))
    np.testing.assert_allclose(found["explained"], clean["explained"], atol=0.015)
    np.testing.assert_allclose(found["log_likelihood"], clean["log_likelihood"], atol=0.04)
    assert found.attrs["values_set_aside"] == 1


def test_one_series_on_an_axis_of_numbers():
    result = driftmap.estimate(DATA[:, 2, 2].drop_vars(["lat", "lon"]).assign_coords(time=range(len(DATA))))
    scores = result.check()
    assert (dict(scores.sizes), scores["spread"].item()) == ({"model": 3}, pytest.approx(1, abs=0.05))
    assert f"the residuals are {scores['spread']:.2f} times" in str(result)


def test_a_record_too_short_to_split_is_checked_in_sample_alone():
    result = driftmap.estimate(DATA[:12])
    scores = result.check()
    assert scores["explained"].isnull().all()
    assert (scores.attrs["held_out"], scores["spread_by_cell"].notnull().all()) == ("", True)
    assert "too little data to test it" in str(result)


def test_it_says_when_the_refit_has_not_seen_every_season():
    said = ["under a year" in str(driftmap.estimate(DATA[:days])) for days in (400, 600)]
    assert said == [True, False]


def test_only_the_spread_has_seasons():
    result = driftmap.estimate(DATA, "piecewise_linear")
    winter = result.check()["spread_by_season"].sel(season="DJF")
    np.testing.assert_array_equal(result.view("check-map", season="DJF"), winter)
    with pytest.raises(InputError, match="Only the spread has seasons"):
        result.view("check-map", score="gain", season="DJF")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.sampled_from(METHODS), st.integers(10, 70), st.floats(0, 0.6), st.integers(-12, 12), st.data())
def test_any_record_gets_scores_in_range(method, times, missing, power, data):
    random = np.random.default_rng(times)
    values = random.standard_normal((times, 3, 4)).round(data.draw(st.sampled_from([0, 6]))) * 10.0**power
    values[random.random(values.shape) < missing] = np.nan
    values[data.draw(st.sampled_from([slice(0), slice(9, None), slice(0, -9)])), 1:] = np.nan
    try:
        result = driftmap.estimate(on_grid(values), method)
    except InputError:
        return
    scores = result.check()
    assert not any(np.isinf(each).any() for each in scores.values())
    assert not (scores["explained_by_cell"] > 1).any()
    assert "nan" not in str(result).splitlines()[1]


def test_a_file_that_xarray_opened_gives_the_sampled_cells_their_own_values(tmp_path):
    data = driftmap.synthetic.Demo(years=1, lat_points=41, lon_points=46).generate()["latent"]
    data.to_netcdf(tmp_path / "data.nc")
    with xr.open_dataarray(tmp_path / "data.nc") as opened:
        taken = sample.take_sample(opened)
    assert taken.cells.size < 41 * 46
    by_cell = data.values.reshape(len(data), -1)[:, taken.cells]
    np.testing.assert_array_equal(taken.data.values.reshape(by_cell.shape), by_cell)
