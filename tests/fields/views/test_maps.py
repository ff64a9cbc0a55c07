import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

from driftmap.core import analysis
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.stats import reductions
from tests.fields.views.samples import LON, assert_close, estimated, make_field, weights

AXES = {"leap": {}, "360": {"calendar": "360_day"}, "six-hourly": {"freq": "6h", "start": "2012-02-01"}}


@pytest.fixture(autouse=True)
def many_shards_and_blocks(monkeypatch):
    monkeypatch.setattr(analysis, "SMALLEST_SHARD", 5000)
    monkeypatch.setattr(reductions, "BLOCK_VALUES", 2000)


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("method", ["piecewise_linear", "nonparametric", "semiparametric"])
def test_averages_equal_xarrays(axis, method):
    result = estimated(method, **AXES[axis])
    dense, field = result.maps().diffusion.load(), views.field(result, "diffusion")
    days = dense.time.dt.strftime("%m-%d")
    for day in ("02-28", "02-29", "03-01", "06-15"):
        assert_close(views.average(field, day_of_year=day), dense[days == day].mean("time"))
    assert_close(views.average(field, month=2), dense.groupby("time.month").mean().sel(month=2))
    assert_close(views.average(field, season="DJF"), dense.groupby("time.season").mean().sel(season="DJF"))
    assert_close(views.average(field), dense.mean("time"))


def test_an_average_says_what_went_into_it():
    field = views.field(estimated())
    assert views.average(field, day_of_year="02-15").attrs | {"units": ""} == {
        "long_name": "Drift a",
        "units": "",
        "when": "15 February, 2012-2013",
        "samples": 2,
        "fitted": "true",
    }
    assert views.average(field, day_of_year="02-29").attrs["samples"] == 1
    with pytest.raises(InputError, match="30 February"):
        views.average(field, day_of_year="02-30")
    with pytest.raises(InputError, match="only one"):
        views.average(field, month=1, season="DJF")


def test_an_axis_of_numbers_has_frames_and_means_but_no_average_year():
    data = make_field(periods=20).assign_coords(time=np.arange(20) * 0.5)
    assert_close(views.frame(data, "2.5"), data[5])
    assert_close(views.average(data), data.mean("time"))
    with pytest.raises(InputError, match="numbers, not dates"):
        views.average(data, day_of_year="02-15")


def test_a_users_own_array_works():
    data = make_field(periods=60)
    theirs = data.astype(float).rename(lat="latitude", lon="longitude")[:, ::-1].transpose("longitude", ...)
    assert_close(views.average(theirs, month=7), data.sel(time="2011-07").mean("time"))


slices = st.slices(9).filter(lambda part: all(range(size)[part] for size in (9, 11, 12)))
indexers = st.integers(-9, 8) | slices | st.lists(st.integers(0, 8), max_size=4)


@given(indexers, indexers, indexers)
def test_a_lazy_field_indexes_like_a_dense_one(time, lat, lon):
    result = estimated(periods=12)
    key = {"time": time, "lat": lat, "lon": lon}
    key = {name: np.array(part, int) if isinstance(part, list) else part for name, part in key.items()}
    np.testing.assert_array_equal(views.field(result).isel(key), result.maps().drift.load().isel(key))


def test_a_short_trend_is_the_least_squares_slope():
    data = make_field(periods=200)
    decades = data.assign_coords(time=np.arange(200) / 3652.5)
    assert_close(views.trend(data), decades.polyfit("time", 1).polyfit_coefficients.sel(degree=1))
    assert views.trend(data).units == "K decade-1"


@pytest.mark.parametrize(("calendar", "year"), [("standard", 365.25), ("360_day", 360)])
def test_the_seasonal_cycle_does_not_tilt_a_trend(calendar, year):
    template = make_field(periods=int(4 * year), calendar=calendar, lat=[0.0, 1], lon=LON[:3])
    years = xr.DataArray(np.arange(template.time.size) / year, dims="time")
    data = 0 * template + 50 * np.sin(2 * np.pi * years) + 0.7 * years
    assert np.polyfit(years, data[:, 1, 2].interpolate_na("time").fillna(0), 1)[0] * 10 < -40
    np.testing.assert_allclose(views.trend(data)[1], 7, atol=0.6)


def test_difference_and_scores():
    first, second = (
        views.frame(views.field(estimated(method)), "2012-02-29")
        for method in ("nonparametric", "piecewise_linear")
    )
    assert_close(views.difference(first, second), first - second)
    assert_close(views.difference(first, second, absolute=True), abs(first - second))
    scores, weight = views.compare(first, second), weights(first)
    assert scores.bias == pytest.approx((first - second).weighted(weight).mean().item(), rel=1e-5)
    assert scores.rmse == pytest.approx(
        ((first - second) ** 2).weighted(weight).mean().item() ** 0.5, rel=1e-5
    )
    assert scores.correlation == pytest.approx(xr.corr(first, second, weights=weight).item(), rel=1e-5)
    assert scores.cells == (first - second).count()
    assert views.compare(first, first * 0 + 0.1).correlation is None
    assert views.compare(first, first * np.nan) == views.Comparison(None, None, None, 0)


def test_fields_are_subtracted_at_the_times_that_they_share():
    early, late = make_field(periods=30), make_field("2011-06-21", 30, seed=1)
    assert_close(views.difference(early, late), early - late)
    for other in (make_field("2015-01-01", 5), make_field(periods=5, calendar="360_day")):
        with pytest.raises(InputError, match="share no time"):
            views.difference(early, other)


def test_other_grids_and_units_are_refused():
    field = views.field(estimated())
    with pytest.raises(InputError, match="different grids"):
        views.difference(field, field.assign_coords(lon=LON + 1))
    with pytest.raises(InputError, match="different units"):
        views.difference(field, views.field(estimated(freq="MS", periods=30)))


def test_only_the_parameters_that_differ_are_listed():
    assert views.differing(estimated(), estimated("nonparametric", K=6)) == {
        "method": ("piecewise_linear", "nonparametric"),
        "K": (4, 6),
    }


def test_zonal_means_and_hovmoller():
    data = make_field(periods=203)
    assert_close(views.zonal_mean(data[5]), data[5].mean("lon"))
    assert_close(views.hovmoller(data), data.mean("lon"))
    assert_close(views.hovmoller(data, "lon"), data.weighted(weights(data)).mean("lat"))
    coarse = views.hovmoller(data, max_points=50)
    assert_close(coarse, data.coarsen(time=5, lon=11, boundary="pad").mean().squeeze())
    assert (coarse.time.values == data.time.values[::5]).all()


def test_colour_limits_ignore_outliers_and_never_collapse():
    values = xr.DataArray(np.append(np.linspace(-1, 3, 1000), [1e9, np.nan]))
    assert views.colour_limits([values]) == pytest.approx((-1, 3), abs=0.01)
    assert views.colour_limits([values], centred=True) == pytest.approx((-3, 3), abs=0.01)
    for flat in (values * 0, values * 0 + 5, values * np.nan):
        low, high = views.colour_limits([flat])
        assert low < high
