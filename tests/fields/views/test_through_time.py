import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import driftmap
from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.synthetic import GENERATORS, true_coefficients
from tests.fields.views.samples import assert_close, estimated, make_field, weights


def test_a_points_series_is_its_column_of_the_maps():
    result = estimated()
    series = views.series(result, lat=-19, lon=241)
    assert (series.lat, series.lon) == (-20, -120)
    assert_close(series.drift, result.maps().drift.sel(lat=-20, lon=-120))
    assert_close(series.value, result.data.sel(lat=-20, lon=-120))
    assert views.rmse(series) is None


def test_land_is_told_from_missing():
    with pytest.raises(InputError, match="has no data at any time"):
        views.series(estimated(), lat=-50, lon=-140)
    sahara = driftmap.estimate(make_field(periods=9, lat=np.arange(20.0, 25), lon=np.arange(5.0, 10)), K=2)
    with pytest.raises(InputError, match="on land"):
        views.series(sahara, lat=20, lon=5)
    with pytest.raises(InputError, match="only land or missing"):
        views.area_series(sahara, north=20, east=6)


def test_a_box_is_the_area_weighted_mean():
    result = estimated()
    box = result.maps().assign(value=result.data).sel(lat=slice(-50, -10), lon=slice(-140, -125)).load()
    series = views.area_series(result, south=-50, north=-10, west=220, east=235)
    for name in ("value", "drift", "diffusion"):
        assert_close(series[name], box[name].weighted(weights(box)).mean(["lat", "lon"]))
    assert series.cells == box.lat.size * box.lon.size - 2


def test_synthetic_data_brings_its_truth():
    data = GENERATORS["trigonometric"](lat_points=30, lon_points=30, steps=20).generate().x
    result = driftmap.estimate(data, K=5, window=1)
    true, maps = true_coefficients(data), result.maps().load()
    point = {"lat": float(data.lat[3]), "lon": float(data.lon[7])}
    series = views.series(result, **point, truth=true_coefficients)
    assert_close(series.true_diffusion, true.diffusion.sel(point))
    assert views.rmse(series)["drift"] == pytest.approx(
        ((maps - true).drift.sel(point) ** 2).mean().item() ** 0.5, rel=1e-4
    )
    area = views.area_series(result, truth=true_coefficients)
    assert_close(area.true_drift, true.drift.weighted(weights(data)).mean(["lat", "lon"]))
    assert_close(
        views.frame(views.field(result, "true_drift", truth=true_coefficients), index=4), true.drift[4]
    )
    expected = (((maps - true) ** 2).mean() / (true.isel(time=slice(-1)) ** 2).mean()) ** 0.5
    assert_close(
        views.accuracy(result, true_coefficients).relative_rmse, [expected.drift, expected.diffusion]
    )
    assert series.synthetic == "true"


@given(st.integers(1, 3000), st.integers(6, 200), st.integers(0, 99))
def test_thinning_keeps_the_ends_and_every_extreme(length, max_points, seed):
    values = np.random.default_rng(seed).standard_t(2, (2, length))
    values[:, 1:][values[:, 1:] > 4] = np.nan
    series = xr.Dataset({"a": ("time", values[0]), "b": ("time", values[1])}, {"time": np.arange(length)})
    thinned = views.thin(series, max_points)
    assert thinned.time.size <= max_points
    assert thinned.time.values[[0, -1]].tolist() == [0, length - 1]
    assert thinned.max().equals(series.max())
    assert thinned.min().equals(series.min())


def test_domain_statistics_equal_xarrays():
    result = estimated()
    dense, found = result.maps().drift.load(), views.domain_statistics(views.field(result))
    cells = ["lat", "lon"]
    assert_close(found["maximum"], dense.max(cells))
    assert_close(found["minimum"], dense.min(cells))
    assert_close(found["median"], dense.median(cells))
    assert_close(found["mean"], dense.weighted(weights(dense)).mean(cells))


def test_a_trends_standard_error_matches_its_scatter_under_memory():
    from scipy.signal import lfilter

    time = xr.date_range("2000", periods=1500)
    noise = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(60, time.size)))
    lines = [
        views.trend_line(xr.DataArray(row + np.arange(time.size) / 365.25, {"time": time})) for row in noise
    ]
    slopes = [line.slope for line in lines]
    assert np.mean(slopes) == pytest.approx(10, abs=0.4)
    assert np.mean([line.standard_error for line in lines]) == pytest.approx(np.std(slopes), rel=0.25)
    assert lines[0].last - lines[0].first == pytest.approx(slopes[0] * 1499 / 3652.5)


def test_the_existence_check_follows_the_papers_recipe():
    result = estimated("nonparametric", K=20)
    maps, found = result.maps().load(), views.existence(result, block=300)
    parts = [maps.isel(time=slice(at, at + 300)).quantile([0.03, 0.97]) for at in (0, 300, 600)]
    a_low, b_low = (min(float(part[name][0]) for part in parts) for name in ("drift", "diffusion"))
    a_up, b_up = (max(float(part[name][1]) for part in parts) for name in ("drift", "diffusion"))
    expected = {
        "a_low": a_low,
        "a_up": a_up,
        "b_low": b_low,
        "b_up": b_up,
        "K1": (a_up - a_low + b_up - b_low) / 0.1,
        "K2": max(-a_low, a_up) ** 2 + b_up**2,
    }
    assert {name: found.attrs[name] for name in expected} == pytest.approx(expected, rel=5e-4)
    assert found.time.size == 3


def test_a_result_with_no_grid_has_a_series_and_no_map():
    result = driftmap.estimate(make_field(periods=400)[:, 4, 4].drop_vars(["lat", "lon"]), K=2, window=101)
    assert_close(views.series(result).drift, result.maps().drift)
    assert views.curves(result, "2011-09-01").x.size == 3
    with pytest.raises(InputError, match="no grid"):
        views.frame(views.field(result))
