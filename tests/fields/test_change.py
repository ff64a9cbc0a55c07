"""Stippling of fitted coefficients: has the noise changed, and where? All the records are synthetic."""

import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import driftmap
from driftmap import InputError
from driftmap.fields import views
from driftmap.fields.lineage import with_lineage
from driftmap.fields.stippling import significance
from driftmap.fields.uncertainty.one_step import OneStep
from driftmap.synthetic.noise import heavy_tailed, smooth_noise
from tests.fields.local.processes import YEAR, on_grid, regional, seasonal_ar1

BOX = np.zeros((16, 20), bool)
BOX[4:9, 6:12] = True


def seasonal_record(seed, years, step="MS", shape=(16, 20), seasons=1, weather=None, tails=0.1):
    """A seasonal AR(1) with noise that is smooth in space. Records of one ``weather`` share most of it."""
    time = pd.date_range("2001", f"{2000 + years}-12-31", freq=step)

    def draw(seed):
        return smooth_noise(np.random.default_rng(seed), (time.size, *shape), (1.5, 1.5))

    noise = heavy_tailed(draw(seed) if weather is None else 0.6 * draw(seed) + 0.8 * draw(weather), tails)
    phase = time.month.values / 12 if step == "MS" else np.arange(time.size) / YEAR
    cycle, slope = seasons * np.cos(2 * np.pi * phase)[:, None, None], np.linspace(0.5, 0.9, shape[1])
    x = noise * np.exp(0.3 * cycle)
    x[0] /= np.sqrt(1 - slope**2)
    for n in range(1, len(x)):
        x[n] += slope * x[n - 1]
    return on_grid(x + 3 * cycle + np.arange(shape[0])[:, None], time.values)


def as_fitted(data, name):
    """Stands for a fit of any method, whose maps a test of the increments does not use."""
    return with_lineage(data.rename(name), data)


def found_and_false(found):
    dots = found["significant"].values
    return dots[BOX].mean(), dots[~BOX].sum() / max(1, dots.sum())


@pytest.fixture(scope="module")
def louder():
    return regional(years=6, seed=20, louder=lambda day: 1 + BOX * (day >= 3 * 365))[0]


@pytest.fixture(scope="module")
def result(louder):
    return driftmap.estimate(louder)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["auto", "piecewise_linear"])
def test_noise_that_doubles_in_a_box_is_found_there(method):
    scores = []
    for seed in range(21, 25):
        data, _ = regional(seed=seed, louder=lambda day: 1 + BOX * (day >= 1826))
        early, late, whole = (
            driftmap.estimate(data, method, **period).maps()["diffusion"]
            for period in ({"end": "2005"}, {"start": "2006"}, {})
        )
        scores.append(
            [found_and_false(significance(late, early)), found_and_false(significance(whole, trend=True))]
        )
        if method == "auto":
            halves = whole.sel(time=slice("2006", None)), whole.sel(time=slice(None, "2005"))
            for pair, tolerance in (((late, early), 0.1), (halves, 0.2)):
                ratio = views.quotient(*map(views.average, pair))
                np.testing.assert_allclose(ratio.values[BOX], 2, rtol=tolerance)
                np.testing.assert_allclose(ratio.values[~BOX].mean(), 1, rtol=0.03)
    found, false = np.mean(scores, axis=0).T
    assert ((found >= 0.9) & (false <= 0.1)).all(), (found, false)


def null_questions(seed, years, step):
    """Each gives a stippling of records in which nothing differs."""
    data = seasonal_record(seed, years, step, weather=seed + 1000)
    product = seasonal_record(seed + 2000, years, step, weather=seed + 1000, tails=0)
    flat, half, quarter = seasonal_record(seed, years, step, seasons=0), len(data) // 2, len(data) // 4
    for name in ("drift", "diffusion"):
        own = as_fitted(data, name)
        yield name, "halves", significance(own[half:], own[:half])
        yield name, "unequal periods", significance(own[quarter:], own[:quarter], season="JJA")
        yield name, "trend", significance(own, trend=True)
        yield name, "products", significance(own, as_fitted(product, name), month=2)
        yield name, "season", significance(as_fitted(flat, name), season="DJF", seasonal=True)


@pytest.mark.slow
@pytest.mark.parametrize(("years", "step", "records"), [(24, "MS", 20), (12, "D", 6)])
def test_false_discoveries_stay_within_the_rate(years, step, records):
    # With nothing to find, the false discovery rate is the chance of any dot at all.
    dotted = [
        (name, found["significant"].values.any())
        for seed in range(300, 300 + records)
        for name, _, found in null_questions(seed, years, step)
    ]
    assert (pd.DataFrame(dotted).groupby(0).mean() <= 0.1).all(axis=None)


@pytest.mark.slow
def test_two_methods_differ_only_where_one_is_wrong(result, louder):
    pooled = driftmap.estimate(louder, "piecewise_linear").maps()
    found = significance(result.maps()["drift"], pooled["drift"])
    assert (found.attrs["tested"], found.attrs["share"] > 0.5) == ("maps", True)
    alike = driftmap.synthetic.Seasonal(days=1827, lat_points=24, lon_points=24, smoothing=2, seed=5)
    first, second = (
        driftmap.estimate(alike.generate()["x"], m).maps() for m in ("local", "piecewise_linear")
    )
    for name in first:
        for question in ({}, {"month": 2}, {"trend": True}):
            assert not significance(first[name], second[name], **question)["significant"].any()


def test_the_residuals_are_those_of_a_plain_seasonal_ar1():
    data, _ = regional(years=4, shape=(2, 3), seed=1)
    values = data.values.reshape(len(data), -1).astype(float)
    drift, _ = seasonal_ar1(values, np.arange(len(values)), len(values), (4, 1, 0))
    plain = np.diff(values, axis=0) - drift
    found = OneStep(data).field("noise").values.reshape(values.shape)
    assert np.isnan(found[-1]).all()
    assert np.std(found[:-1] - plain) < 0.03 * plain.std()  # the script fits no trend


def test_the_variance_is_unbiased_in_a_short_record_with_a_gap():
    time = pd.date_range("2001", periods=96, freq="MS")
    walk = on_grid(np.random.default_rng(2).normal(0, 3, (96, 30, 30)), time.values).drop_isel(time=40)
    variance = OneStep(walk).field("variance")
    assert variance[39].isnull().all()
    assert variance.mean().item() == pytest.approx(9, rel=0.02)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(scale=st.floats(1e-4, 1e4), offset=st.floats(-20, 20), name=st.sampled_from(["drift", "diffusion"]))
def test_units_do_not_matter(scale, offset, name):
    def p_values(data):
        own = as_fitted(data, name)
        return significance(own[84:], own[:84], month=3)["p_value"]

    data = seasonal_record(3, 14, shape=(4, 5))
    np.testing.assert_allclose(p_values((data + offset) * scale), p_values(data), atol=2e-3)


def test_ice_land_and_a_wild_value_bring_no_dots():
    data = seasonal_record(4, 24, shape=(4, 5), seasons=3).clip(min=-1.8)
    data[data["time"].dt.month.isin([5, 6, 7]), :2] = -1.8
    data[:, 3, 0], data[:, 3, 1], data[200, 3, 2] = np.nan, 5, 9999
    own = as_fitted(data, "diffusion")
    for question in ({}, {"month": 6}, {"trend": True}):
        found = significance(own[144:], own[:144], **question)
        assert not found["significant"].any()
        assert np.argwhere(found["p_value"].isnull().values).tolist() == [[3, 0]]
    assert OneStep(data).field("variance")[:, 3, 2].max() < 1000


def test_a_selection_leads_back_to_its_increments(result):
    whole = result.maps()["diffusion"]
    expected = significance(whole, trend=True)
    assert found_and_false(expected)[0] >= 0.9
    box = {"lat": slice(-36, -28), "lon": slice(-135, -120)}
    for part in (
        views.field(result, "diffusion"),
        views.subset(whole, south=-36, north=-28, west=-135, east=-120),
        whole.sel(box).load().copy(),
        whole.transpose("lon", "lat", "time").rename("b"),
        whole.assign_coords(lon=whole["lon"] % 360),
    ):
        found = significance(part, trend=True)
        assert found.attrs["tested"] == "increments"
        found = found.assign_coords(lon=(found["lon"] + 180) % 360 - 180)
        np.testing.assert_allclose(found["trend"].sel(box), expected["trend"].sel(box), atol=1e-4)


def test_periods_of_one_fit_are_tested_as_two_fits_are(result, louder):
    whole = result.maps()["diffusion"]
    periods = {"start": "2004"}, {"end": "2003"}
    fits = (driftmap.estimate(louder, "piecewise_linear", **each).maps()["diffusion"] for each in periods)
    found = significance(*(views.subset(whole, **each) for each in periods))
    xr.testing.assert_allclose(found, significance(*fits))
    assert found_and_false(found)[0] >= 0.9


def test_a_lazy_difference_is_tested_as_its_sides(result, louder):
    first = result.maps()["diffusion"]
    second = as_fitted(regional(years=6, seed=26)[0], "diffusion").assign_attrs(first.attrs)
    xr.testing.assert_allclose(
        significance(views.difference(first, second), trend=True), significance(first, second, trend=True)
    )


def test_a_changed_map_is_refused_and_the_data_is_tested_on_its_values(result, tmp_path):
    loaded = result.maps()["diffusion"][:, :3, :3].compute()
    loaded.to_netcdf(tmp_path / "b.nc")
    assert b"lineage" not in (tmp_path / "b.nc").read_bytes()
    for own in (
        2 * loaded,
        loaded.copy(data=loaded.values + 1),
        pickle.loads(pickle.dumps(loaded)),
        xr.load_dataarray(tmp_path / "b.nc"),
        loaded.where(loaded > 0),
        loaded - loaded.mean("time"),
    ):
        with pytest.raises(InputError, match="tested on the data behind it"):
            significance(own, trend=True)
    assert significance(views.field(result, "value"), trend=True).attrs["tested"] == "values"


def test_a_joint_fits_noise_is_tested_on_its_own_variable():
    first, second = (regional(years=3, shape=(2, 3), seed=seed)[0] for seed in (27, 28))
    maps = driftmap.estimate_joint(first, second.rename("y"), fit="local").maps()
    xr.testing.assert_allclose(
        significance(maps["diffusion_y"], trend=True),
        significance(as_fitted(second, "diffusion"), trend=True),
    )
    with pytest.raises(InputError, match="Only the drift"):
        significance(maps["noise_correlation"], trend=True)


def test_a_quantity_without_a_known_error_is_not_tested(result):
    with pytest.raises(InputError, match="Only the drift, the diffusion and the data"):
        significance(views.field(result, "relaxation_rate"), trend=True)
    answer = result.view("significance", quantity="relaxation_rate", statistic="trend")
    assert (answer["share"], answer["note"][:14]) == (None, "Only the drift")


def test_the_table_equals_the_library(result):
    answer = result.view("significance", quantity="diffusion", statistic="trend", south=-36, end="2005")
    found = significance(views.subset(result.maps()["diffusion"], south=-36, end="2005"), trend=True)
    assert answer["share"] == found.attrs["share"] > 0
    assert "noise in each cell's own increments" in answer["note"]


def test_a_fitted_coefficient_has_no_standard_error_of_its_trend(result):
    def error(name):
        return result.view("domain", quantity=name).attrs["trends"]["mean"].standard_error

    assert (error("diffusion"), error("relaxation_rate"), error("value") > 0) == (None, None, True)
    assert views.trend_line(views.series(result, -30, -120)["diffusion"]).standard_error is None


def test_kept_views_do_not_keep_their_result(louder):
    result = driftmap.estimate(louder[:100], "piecewise_linear")
    result.view("map", statistic="mean")
    result.view("domain")
    alive = weakref.ref(result)
    del result
    gc.collect()
    assert alive() is None


def test_a_ratio_of_two_results(result, louder):
    early = driftmap.estimate(louder, end="2003")
    asked = {"quantity": "diffusion", "minus": early, "ratio": True}
    found = result.view("map", statistic="mean", **asked)
    means = [each.maps()["diffusion"].mean("time") for each in (result, early)]
    np.testing.assert_allclose(found, means[0] / means[1], rtol=1e-4)
    limits = result.view("limits", kind="mean", **asked)
    assert (found.attrs["units"], limits["scale"], limits["low"] > 0.5) == ("1", "sequential", True)
    assert result.view("hovmoller", **asked).attrs["units"] == "1"
    with pytest.raises(InputError, match="positive quantity"):
        result.view("map", minus=early, ratio=True)


@pytest.mark.slow
def test_hadissts_halves_agree_with_a_t_test_on_yearly_variances(real_data):
    sst = driftmap.open(real_data / "records/HadISST_sst_5x5.nc", mask="none")["sst"].load()
    anomaly = sst.groupby("time.month") - sst.groupby("time.month").mean()
    yearly = (anomaly.diff("time", label="lower") ** 2).groupby("time.year").mean().values
    plain = stats.ttest_ind(yearly[15:], yearly[:15], equal_var=False).pvalue
    own = as_fitted(sst, "diffusion")
    dots = significance(own[180:], own[:180])["significant"].values
    assert dots.sum() >= 10
    assert np.mean(plain[dots] < 0.05) >= 0.9


@pytest.mark.parametrize(("years", "start"), [(2, 365), (3, 600), (10, 1900)])
def test_a_large_step_in_every_cell_is_not_taken_for_persistence(years, start):
    data, _ = regional(years=years, shape=(6, 7), seed=30, louder=lambda day: 1 + 2 * (day >= start))
    assert significance(as_fitted(data, "diffusion"), trend=True)["significant"].all()
