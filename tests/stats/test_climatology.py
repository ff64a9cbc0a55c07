"""Every path takes the same trend and cycles from the same data: the truth, and plain least squares."""

import numpy as np
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import driftmap
from driftmap import series
from driftmap.fields import views
from driftmap.fields.stippling import significance
from driftmap.series.paper import REAL_SERIES
from driftmap.series.source import has_trend_or_cycle
from driftmap.stats import trend

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

# The frequency and calendar, and the steps in a year and in a day.
AXES = {
    "daily": ("D", "standard", 365.25, None),
    "360-day": ("D", "360_day", 360, None),
    "monthly": ("MS", "standard", 12, None),
    "3-hourly": ("3h", "standard", 2922, 8),
}


def synthetic(axis, years, *, slope=0.0, cycle=10.0, noise=1.0, tau=1e-3, missing=0.0, seed=0):
    """A 2x3 grid of red noise, cycles and a slope per decade, and its times in years."""
    frequency, calendar, year, day = AXES[axis]
    steps, rng, phi = np.arange(round(years * year)), np.random.default_rng(seed), np.exp(-1 / tau)
    usual = 280 + slope * steps / year / 10 + cycle * np.sin(2 * np.pi * steps / year)
    usual += cycle / 3 * np.cos(2 * np.pi * steps / day) if day else 0
    red = lfilter([np.sqrt(1 - phi**2)], [1, -phi], rng.standard_normal((steps.size, 2, 3)), axis=0)
    values = np.where(rng.random(red.shape) < missing, np.nan, usual[:, None, None] + noise * red)
    time = xr.date_range("2001", periods=steps.size, freq=frequency, calendar=calendar)
    coords = {"time": time, "lat": [10.0, 11.0], "lon": [20.0, 21.0, 22.0]}
    data = xr.DataArray(values.astype(np.float32), coords, name="x", attrs={"synthetic": "true"})
    return data, steps / year


def least_squares(values, years, axis, harmonics=4):
    """One series' slope per decade, and its residuals."""

    def waves(cycles, orders):
        return [f(2 * np.pi * k * cycles) for k in orders for f in (np.cos, np.sin)]

    columns = [years / 10, years**0, *waves(years, range(1, harmonics + 1))]
    if axis == "monthly":
        columns = [years / 10, *np.eye(12)[np.round(12 * years).astype(int) % 12].T]
    if AXES[axis][3]:
        columns += waves(365.25 * years, (1, 2, 3))
        columns += [a * b for a in waves(365.25 * years, (1, 2)) for b in waves(years, (1,))]
    design, valid = np.column_stack(columns), np.isfinite(values)
    fitted = np.linalg.lstsq(design[valid], values[valid].astype(float), rcond=1e-9)[0]
    return fitted[0], values - design @ fitted


def transformed(data, folder, *transform):
    data.to_netcdf(path := folder / f"{len(list(folder.iterdir()))}.nc")
    with driftmap.open(path, transform=list(transform)) as dataset:
        return dataset["x"].load()


def removed_slope(data, detrended, years):
    removed = (data.values - detrended.values)[:, 1, 2].astype(float)
    return 10 * np.polyfit(years[np.isfinite(removed)], removed[np.isfinite(removed)], 1)[0]


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("length", [1.5, 3])
def test_a_pure_cycle_has_no_trend(tmp_path, axis, length):
    data, years = synthetic(axis, length, noise=0)
    assert abs(removed_slope(data, transformed(data, tmp_path, "detrend"), years)) < 1e-3
    np.testing.assert_allclose(views.trend(data), 0, atol=1e-3)


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("gaps", [False, True])
def test_every_path_gives_one_trend(tmp_path, axis, gaps):
    data, years = synthetic(axis, 6.4, slope=7, noise=0.1, missing=0.15 * gaps)
    if gaps:
        kept = (years < 2.1) | (years > 2.15)
        data, years = data[kept].copy(), years[kept]
        data[years % 1 < 0.05 * years, 1, 2] = np.nan  # a season of ice that lengthens
    slope, residuals = least_squares(data.values[:, 1, 2], years, axis)
    assert slope == pytest.approx(7, abs=0.3)
    found = [
        views.trend(data)[1, 2].item(),
        views.trend_line(data[:, 1, 2]).slope,
        significance(data, trend=True)["trend"][1, 2].item(),
        removed_slope(data, transformed(data, tmp_path, "detrend"), years),
    ]
    np.testing.assert_allclose(found, slope, rtol=1e-4)
    anomaly = transformed(data, tmp_path, "anomaly")
    assert views.trend(anomaly)[1, 2] == pytest.approx(slope, rel=1e-4)
    np.testing.assert_allclose(anomaly.mean("time"), 0, atol=1e-3)
    for order in (("anomaly", "detrend"), ("detrend", "anomaly")):
        np.testing.assert_allclose(transformed(data, tmp_path, *order)[:, 1, 2], residuals, atol=5e-4)


@pytest.mark.parametrize("axis", AXES)
def test_cells_and_forecasts_take_that_trend_too(axis):
    data, years = synthetic(axis, 40 if axis == "monthly" else 5.3, slope=7, noise=0.3, missing=0.05)
    data = data[: np.flatnonzero(np.isfinite(data[:, 1, 2]))[-1] + 1]
    residuals = least_squares(data.values[:, 1, 2], years[: len(data)], axis)[1]
    assert driftmap.estimate_cells(data)["spread"][1, 2] == pytest.approx(np.nanstd(residuals), rel=0.03)
    usual = driftmap.forecast(data[:-1], steps=1).dataset["climatology"][0, 1, 2]
    assert usual.item() == pytest.approx(data.values[-1, 1, 2] - residuals[-1], abs=0.1)


@given(
    axis=st.sampled_from(["daily", "360-day", "monthly"]),
    length=st.floats(3, 6),
    missing=st.sampled_from([0, 0.02, 0.3]),
    block=st.sampled_from([13, 700, 2**19]),
    held=st.sampled_from([100, 2**24]),
    seed=st.integers(0, 1000),
)
def test_the_streamed_fit_is_least_squares_however_it_is_cut(axis, length, missing, block, held, seed):
    data, years = synthetic(axis, length, slope=3, missing=missing, seed=seed)
    data[:, 0, 0], data[: seed % 5], data[-1 - seed % 7], data[:9, 0, 1] = np.nan, np.nan, np.nan, np.nan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(trend, "BLOCK_VALUES", 55 * block)
        patch.setattr(trend, "HELD_PRODUCTS", held)
        fit = trend.fit_field(data)
        found = fit.residuals(data, "both").values.reshape(len(data), -1)
    assert np.isnan(fit.slope[0])
    for cell, values in list(enumerate(data.values.reshape(len(data), -1).T))[1:]:
        slope, residuals = least_squares(values, years, axis)
        assert fit.slope[cell] == pytest.approx(slope, abs=1e-5)
        np.testing.assert_allclose(found[:, cell], residuals, atol=1e-3)


def test_a_wide_grid_gives_each_cell_its_own_trend():
    data, years = synthetic("daily", 2, missing=0.1)
    wide = data.isel(lon=np.arange(600) % 3).assign_coords(lon=np.arange(600) / 2)
    added = xr.DataArray(years[:, None] * np.arange(600) / 10, dims=("time", "lon"))
    expected = np.tile(views.trend(data), 200) + np.arange(600)
    np.testing.assert_allclose(views.trend(wide + added), expected, atol=1e-3)


def test_cells_with_little_data_get_what_it_can_show():
    data, years = synthetic("daily", 8, slope=7)
    summer, brief = np.abs(years % 1 - 0.5) < 0.12, np.abs(years - 3) < 0.2
    data[~summer, 0, 0], data[~brief, 0, 1], data[1:, 0, 2], data[:, 1, 0] = np.nan, np.nan, np.nan, -1.8
    data[5, 1, 1] = np.inf
    slopes = views.trend(data).values
    assert slopes[0, 0] == pytest.approx(least_squares(data.values[:, 0, 0], years, "daily")[0], rel=1e-3)
    assert slopes[0, 1] == pytest.approx(views.trend(data[brief]).values[0, 1], rel=1e-5)
    assert np.isnan(slopes[0, 2])
    assert slopes[1, 0] == 0
    assert slopes[1, 1] == pytest.approx(7, abs=0.3)
    assert not significance(data, trend=True)["significant"][1, 0]


def test_uneven_times_and_numbers_have_a_trend():
    rng = np.random.default_rng(0)
    days = np.sort(rng.uniform(0, 1200, 400))
    values = 10 * np.sin(2 * np.pi * days / 365.25) + 0.7 * days / 365.25
    dated = xr.DataArray(values, {"time": np.datetime64("2001") + (days * 86400).astype("m8[s]")})
    assert views.trend_line(dated).slope == pytest.approx(7, rel=1e-4)
    assert views.trend(dated.assign_coords(time=days)) == pytest.approx(np.polyfit(days, values, 1)[0])


@pytest.mark.parametrize(("length", "cycle"), [(1.05, 0), (1.5, 10), (5.5, 10)])
def test_no_trend_is_stippled_where_there_is_none(length, cycle):
    records = [synthetic("daily", length, cycle=cycle, tau=3, seed=seed)[0] for seed in range(30)]
    assert np.mean([significance(data, trend=True)["significant"].any() for data in records]) <= 0.1


def relaxation_time(data, **point):
    result = series.compare(data, "km", members=2, bootstrap=0, **point)
    return -1 / np.log1p(series.load(result).mean_slope), result


@pytest.mark.slow
@pytest.mark.parametrize("cycle", [0, 0.4, 10])
@pytest.mark.parametrize("sigmas", [0, 1, 3])
def test_a_cell_and_its_series_model_relax_alike(cycle, sigmas):
    data, _ = synthetic("daily", 20, slope=sigmas / 2, cycle=cycle, tau=5, missing=0.03)
    mapped = driftmap.estimate_cells(data)["relaxation_time"][1, 2].item()
    assert mapped == pytest.approx(5, rel=0.1)
    assert relaxation_time(data, lat=11, lon=22)[0] == pytest.approx(mapped, rel=0.05)
    plain, result = relaxation_time(data.isel(lat=1, lon=2, drop=True))
    assert plain == pytest.approx(mapped, rel=0.05)
    assert result.attrs["anomaly"] == str(bool(cycle or sigmas)).lower()


@pytest.mark.parametrize("axis", [*AXES, "numbers"])
def test_they_agree_on_any_axis(axis):
    known = axis if axis in AXES else "daily"
    length = 3000 / AXES[known][2]
    data, _ = synthetic(known, length, slope=30 / length, cycle=3, tau=5)
    data = data if axis in AXES else data.assign_coords(time=np.arange(3000))
    mapped = driftmap.estimate_cells(data, neighbours=False)["relaxation_time"][1, 2].item()
    model = series.load(series.compare(data, "km", lat=11, lon=22, members=2, bootstrap=0))
    assert -model.step / np.log1p(model.step * model.mean_slope) == pytest.approx(mapped, rel=0.06)


def test_a_series_without_dates_keeps_its_trend_and_says_so():
    values = synthetic("daily", 20, slope=1.5, cycle=0, tau=5)[0].values[:, 1, 2]
    kept, result = relaxation_time(values)
    assert kept > 8
    assert "trend" in result.attrs["notes"]
    removed, result = relaxation_time(values, anomaly=True)
    assert removed == pytest.approx(5, rel=0.1)
    assert "trend" not in result.attrs["notes"]


def test_a_long_random_walk_is_not_taken_for_a_trend():
    walks = synthetic("daily", 5)[0][:, 0, 0].copy
    steps = np.random.default_rng(0).standard_normal((100, walks().size))
    assert np.mean([has_trend_or_cycle(walks(data=row.cumsum())) for row in steps]) <= 0.1


@pytest.mark.parametrize(
    ("case", "file"),
    [
        ("nino3", "nino3.long.anom.data"),
        ("nino4", "nino4.long.anom.data"),
        ("sp500", "sphist.csv"),
        ("calcium", "ngrip-seierstad-2014.xlsx"),
    ],
)
def test_the_series_papers_records_are_modelled_as_they_are(real_data, case, file):
    result = series.compare(REAL_SERIES[case][1](real_data / "tables" / file), "km", members=2, bootstrap=0)
    assert result.attrs["anomaly"] == "false"
    assert "Model its anomaly" not in result.attrs["notes"]
