"""The default on synthetic fields with known coefficients, and on real records beside a plain script."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap
from driftmap.axes.dates import elapsed
from driftmap.synthetic import Demo, Seasonal, Trigonometric, true_coefficients
from tests.fields.local.processes import YEAR, on_grid, regional, relative_errors, seasonal_ar1


@pytest.mark.slow
@pytest.mark.parametrize("flux", ["latent", "sensible"])
def test_the_demo(flux):
    data = Demo(lat_points=33, lon_points=37, seed=11).generate()[flux]
    result = driftmap.estimate(data)
    drift, diffusion = relative_errors(result.maps(), true_coefficients(data))
    assert (result.table.attrs["method"], drift < 0.2, diffusion < 0.06) == ("local", True, True)
    assert result.table.attrs["nonlinear_drift"] == "not found"


@pytest.mark.slow
def test_ten_years_that_depend_on_place_and_season_with_intervals():
    covered = []
    for seed in (11, 12, 13):
        data, truth = regional(seed=seed)
        maps = driftmap.estimate(data, confidence=0.9).maps().compute()
        drift, diffusion = relative_errors(maps, truth)
        assert (drift < 0.12, diffusion < 0.04) == (True, True), (drift, diffusion)
        inside = (
            (maps[f"{name}_lower"] <= true) & (true <= maps[f"{name}_upper"]) for name, true in truth.items()
        )
        covered.append([each[:-1].mean() for each in inside])
    np.testing.assert_allclose(np.mean(covered, axis=0), 0.9, atol=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("generator", [Trigonometric(), Seasonal(lat_points=60, lon_points=60, smoothing=2)])
def test_auto_pools_where_the_place_does_not_matter(generator):
    data = generator.generate()["x"].compute()
    xr.testing.assert_identical(
        driftmap.estimate(data).table, driftmap.estimate(data, "piecewise_linear").table
    )


@pytest.mark.slow
def test_one_fit_follows_noise_that_doubles_in_a_box():
    box = np.ones((16, 20))
    box[4:9, 6:12] = 2
    data, _ = regional(seed=14, louder=lambda day: box if day >= 6 * 365 else 1)
    noise = driftmap.estimate(data).maps()["diffusion"].compute()
    ratio = noise[6 * 365 :].mean("time") / noise[: 6 * 365].mean("time")
    np.testing.assert_allclose(ratio, box, rtol=0.2)


def test_one_cell_without_shrinkage_or_curves_is_the_plain_script():
    """Over a century every true term is far above its error, so shrinking changes little."""
    data, _ = regional(years=100, shape=(2, 2), smoothing=0, seed=15)
    values = data.values[:, 1, 1:].astype(float)
    drift, noise = seasonal_ar1(values, np.arange(len(values)), len(values), (2, 1, 2))
    maps = driftmap.estimate(data[:, 1, 1], "local").maps()
    assert np.std(maps["drift"].values[:-1] - drift[:, 0]) < 0.04 * drift.std()
    by_month = np.sqrt((maps["diffusion"][:-1] ** 2).groupby("time.month").mean())
    np.testing.assert_allclose(
        by_month, data[:-1, 0, 0].copy(data=noise[:, 0]).groupby("time.month").mean(), rtol=0.03
    )


def test_a_double_well_is_found_in_the_shared_drift():
    random, x = np.random.default_rng(16), np.zeros((4000, 6, 6))
    for n in range(1, len(x)):
        x[n] = x[n - 1] + 0.1 * (x[n - 1] - x[n - 1] ** 3) + 0.25 * random.standard_normal(x.shape[1:])
    drift = driftmap.estimate(on_grid(x + 50 * np.arange(6)), "local").maps()["drift"].values[:-1]
    truth = 0.1 * (x - x**3)[:-1]
    assert np.std(drift - truth) < 0.55 * truth.std()  # a straight line leaves 0.8


@pytest.fixture(params=["HadISST", "ERA5"])
def record(request, real_data):
    if request.param == "HadISST":
        return driftmap.open(real_data / "records/HadISST_sst_5x5.nc", mask="none")["sst"].load()
    table = pd.read_csv(real_data / "records/nw_atlantic_daily.csv", parse_dates=["date"])
    return on_grid(-table.filter(like="mslhf").to_numpy().reshape(-1, 2, 3), table["date"].to_numpy())


def test_a_real_records_last_third_is_predicted_better_than_by_a_seasonal_ar1(record):
    trained = 2 * len(record) // 3
    sea = record.notnull().all("time").values
    values = record.values[:, sea].astype(float)
    change = np.diff(values[trained:], axis=0)

    def scores(drift, noise):
        explained = 1 - np.mean((change - drift) ** 2) / change.var(axis=0).mean()
        return np.array([explained, np.mean(-np.log(noise) - ((change - drift) / noise) ** 2 / 2)])

    maps = driftmap.estimate(record[:trained]).predict(record[trained:])
    ours = scores(*(maps[name].values[:-1, sea] for name in ("drift", "diffusion")))
    for harmonics in [(3, 0, 0), (3, 1, 2), (5, 1, 2)]:
        script = seasonal_ar1(values, elapsed(record["time"])[0] * YEAR, trained, harmonics)
        plain = scores(*(each[trained:] for each in script))
        assert (ours >= plain).all(), (ours, plain)


@pytest.mark.slow
def test_a_real_records_standardised_increments_have_unit_size(record):
    maps = driftmap.estimate(record).maps().compute()
    change = record.diff("time", label="lower")
    spread = (
        ((change - maps["drift"]) / maps["diffusion"])
        .groupby("time.season")
        .map(lambda z: np.sqrt((z**2).mean("time")))
    )
    assert ((spread > 0.8) & (spread < 1.25)).sum() >= 0.95 * spread.count()
    assert abs(maps["drift"].mean("time") - change.mean("time")).max() < 0.02 * change.std()
