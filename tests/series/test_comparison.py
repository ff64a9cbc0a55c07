"""Scores, the recommendation, points of a grid, and the paper's cases."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import driftmap
from driftmap import series
from driftmap.cli.main import main
from driftmap.series.diagnostics import is_correlated
from driftmap.series.paper import REAL_SERIES

REAL_FILES = {
    "nino3": "nino3.long.anom.data",
    "nino4": "nino4.long.anom.data",
    "sp500": "sphist.csv",
    "calcium": "ngrip-seierstad-2014.xlsx",
}


def test_the_scores_are_the_plain_ones(autoregression):
    x = autoregression([1.2, -0.3], 3000)
    result = series.compare(x, "mz", members=20, seed=4)
    for sample, fitted, seen in (("in_sample", x, x), ("held_out", x[:1500], x[1500:])):

        def statistics(values, seen=seen):
            counts, edges = np.histogram(values, 50, (seen.min(), seen.max()))
            y = values - values.mean()
            acf = np.correlate(y, y, "full")[y.size - 1 :][: seen.size // 15 + 1] / (y @ y)
            return counts / values.size / np.diff(edges) * seen.std(), acf

        runs = driftmap.fit(fitted, "mz").simulate(seen.size, 20, seed=4).values
        for name, observed, members in zip(
            ("pdf", "acf"), statistics(seen), zip(*map(statistics, runs), strict=True), strict=True
        ):
            expected = np.mean((observed - np.mean(members, axis=0)) ** 2)
            assert result[f"{name}_error"].sel(sample=sample).item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.slow
def test_the_surprise_is_that_of_models_fitted_without_each_block(autoregression):
    x, losses = autoregression([1.2, -0.3], 1600), {"km": [], "mz": []}
    for block in np.arange(1600).reshape(8, 200):
        rest = np.where(np.isin(np.arange(1600), block), np.nan, x)
        for method, own in losses.items():
            _, innovation, scale = driftmap.fit(rest, method).invert(x)
            own.extend((innovation**2 / 2 + np.log(scale))[block[block > 0] - 1])
    surprise = series.compare(x, members=2, bootstrap=0)["surprise"].to_series()
    expected = np.nanmean(np.subtract(losses["km"], losses["mz"]))
    assert surprise["km"] - surprise["mz"] == pytest.approx(expected, abs=1e-3)


def test_the_portmanteau_test_tells_memory_from_clustered_noise(autoregression):
    noise = autoregression([0.0], 4000)
    assert is_correlated(autoregression([0.15], 4000), 40)
    assert not is_correlated(noise * np.exp(autoregression([0.95], 4000, seed=1, scale=0.3)), 40)


@pytest.mark.slow
def test_the_result_is_the_same_on_any_number_of_threads(process, monkeypatch):
    results = []
    for threads in ("1", "3"):
        monkeypatch.setenv("DRIFTMAP_THREADS", threads)
        results.append(series.compare(process("ou_coloured", 50_000), members=16, bootstrap=10))
    xr.testing.assert_identical(*results)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ou", "km"),
        ("double_well_multiplicative", "km"),
        ("ou_coloured", "mz"),
        ("double_well_coloured", "hybrid"),
    ],
)
def test_the_simplest_sufficient_model_is_recommended(process, name, expected):
    result = series.compare(process(name, 100_000), members=16, bootstrap=0)
    assert result.attrs["recommended"] == series.load(result).method == expected
    assert result.attrs["recommendation"].startswith(f"Use {expected} ")
    assert result.attrs["synthetic"] == "true"


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ou_symmetric", "ou_delayed", "double_well_coloured"])
def test_the_hybrid_matches_density_and_autocorrelation(process, name):
    result = series.compare(process(name), "hybrid", members=24, bootstrap=0).sel(sample="in_sample")
    assert max(result["pdf_error"].item(), result["acf_error"].item()) < 4e-4


def test_a_series_too_short_to_halve_gets_no_recommendation(autoregression):
    result = series.compare(autoregression([0.5], 50))
    assert "recommended" not in result.attrs
    assert "no held-out evidence" in result.attrs["notes"]


def test_a_trend_is_pointed_out(autoregression):
    steady = autoregression([0.5], 1000)
    assert series.compare(steady, "km", members=2).attrs["notes"] == ""
    assert "trend" in series.compare(steady + np.arange(1000) / 50, "km", members=2).attrs["notes"]


@pytest.fixture
def grid(autoregression):
    """Seasonal at (10, 20), steady at (10, 21), and land at latitude 11."""
    time = pd.date_range("2000", periods=2000)
    values = np.full((2000, 2, 2), np.nan)
    values[:, 0] = autoregression([0.6], 2000)[:, None]
    values[:, 0, 0] += 10 * np.cos(2 * np.pi * np.arange(2000) / 365.25)
    return xr.DataArray(values, {"time": time, "lat": [10.0, 11.0], "lon": [20.0, 21.0]}, name="latent")


def test_a_seasonal_point_is_modelled_as_its_anomaly(grid):
    seasonal, steady = (series.compare(grid, "km", lat=10.2, lon=lon, members=2) for lon in (20, 21))
    assert (seasonal.attrs["anomaly"], steady.attrs["anomaly"], seasonal.attrs["lat"]) == (
        "true",
        "false",
        10,
    )
    assert series.load(seasonal).mean_slope == pytest.approx(series.load(steady).mean_slope, abs=0.02)
    assert (
        "seasonal cycle"
        in series.compare(grid, "km", lat=10, lon=20, anomaly=False, members=2).attrs["notes"]
    )


@pytest.mark.parametrize(
    ("point", "words"),
    [({}, "Choose the point"), ({"lat": 11, "lon": 20}, "land"), ({"lat": 50, "lon": 20}, "outside")],
)
def test_a_bad_point_gets_a_message(grid, point, words):
    with pytest.raises(driftmap.InputError, match=words):
        series.compare(grid, **point)


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL_FILES)
def test_the_hybrid_holds_its_own_on_held_out_real_data(real_data, name):
    record = REAL_SERIES[name][1](real_data / "tables" / REAL_FILES[name])
    held_out = series.compare(record, bootstrap=0).sel(sample="held_out")
    for score in ("pdf", "acf"):
        errors, spread = held_out[f"{score}_error"], held_out[f"{score}_spread"].sel(model="hybrid")
        assert errors.sel(model="hybrid") <= max(1.5 * errors.drop_sel(model="hybrid").min(), spread)


@pytest.mark.slow
def test_one_command_rebuilds_the_tables(real_data, tmp_path, capsys):
    files = [
        part for name, file in REAL_FILES.items() for part in (f"--{name}", str(real_data / "tables" / file))
    ]
    with pytest.raises(SystemExit, match="0"):
        main(["reproduce", "--steps", "5000", "--members", "4", "-o", str(tmp_path / "scores.csv"), *files])
    printed, scores = capsys.readouterr().out, pd.read_csv(tmp_path / "scores.csv")
    assert all(words in printed for words in ("Table 1", "Table 2", "Stratonovich", "Nino-4", "synthetic"))
    assert len(scores) == 13 * 2 * 4
    assert scores[["pdf_error", "acf_error"]].notna().all(axis=None)
    assert_allclose(scores.query("case == 'nino3'")["paper_acf_error"].dropna(), [0.01, 0.003, 0.006])
