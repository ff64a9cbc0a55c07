"""The local joint fit on synthetic pairs of known truth, and on real records beside a plain script."""

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import driftmap
from driftmap import InputError
from driftmap.fields import write_maps
from driftmap.fields.joint import JointResult
from driftmap.synthetic import Demo, true_coefficients
from driftmap.writers import files
from tests.fields.coupled_processes import coupled_regions, log_likelihood, seasonal_var1
from tests.fields.local.processes import on_grid
from tests.fields.samples import as_field, relative_rmse

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def small():
    x, y, _ = coupled_regions(years=4, shape=(3, 4), seed=20)
    return driftmap.estimate_joint(x, y, fit="local")


def values_of(result, name):
    return result.quantities[name].compute().values


def as_pairs(maps):
    """Every increment's drifts, diffusions and correlation, as the plain script gives them."""
    flat = {name: each.values[:-1].reshape(len(each) - 1, -1).astype(float) for name, each in maps.items()}
    both = (np.array([flat[f"{name}_x"], flat[f"{name}_y"]]) for name in ("drift", "diffusion"))
    return *both, flat["noise_correlation"]


@pytest.mark.slow
def test_the_demo():
    demo = Demo(lat_points=33, lon_points=37, seed=21).generate().compute()
    result = driftmap.estimate_joint(demo["sensible"], demo["latent"])
    assert result.table.attrs["fit"] == json.loads(result.table.attrs["parameters"])["fit"] == "local"
    for axis, flux in (("x", "sensible"), ("y", "latent")):
        truth = true_coefficients(demo[flux])
        assert relative_rmse(values_of(result, f"drift_{axis}"), truth["drift"]) < 0.2
        assert relative_rmse(values_of(result, f"diffusion_{axis}"), truth["diffusion"]) < 0.06


@pytest.mark.slow
def test_a_coupling_that_depends_on_the_place_is_recovered_and_none_is_invented():
    x, y, truth = coupled_regions(seed=22)
    result, uncoupled = (
        driftmap.estimate_joint(*pair) for pair in ((x, y), coupled_regions(seed=23, strength=0)[:2])
    )
    most = {"coupling": 0.25, "drift": 0.13, "diffusion": 0.04, "noise": 0.08}
    for name in truth:
        assert relative_rmse(values_of(result, name), truth[name]) < most[name.split("_")[0]], name
    for name in ("coupling_x", "coupling_y"):
        assert np.nanmean(values_of(uncoupled, name) ** 2) < 0.1**2 * (truth[name] ** 2).mean()
    assert result.quantities["coupling_y"].units == "W m-2 (K)-1 day-1"


@pytest.mark.slow
def test_one_pair_of_series_over_a_century_is_the_plain_script():
    x, y, _ = coupled_regions(years=100, shape=(2, 2), seed=24)
    values = np.array([x.values[:, 1, 1:], y.values[:, 1, 1:]], float)
    plain = seasonal_var1(values, np.arange(len(x)), len(x), (2, 1, 2))
    result = driftmap.estimate_joint(*(each[:, 1, 1].drop_vars(["lat", "lon"]) for each in (x, y)))
    drift, noise, correlation = as_pairs(result.maps())
    assert (np.std(drift - plain[0], axis=1) < 0.08 * plain[0].std(axis=1)).all()
    np.testing.assert_allclose(noise.mean(axis=1), plain[1].mean(axis=1), rtol=0.02)
    assert np.abs(correlation - plain[2]).mean() < 0.02
    assert "lat" not in result.phase_plane().coords


def test_predictions_for_the_fits_own_times_are_its_maps(small):
    later = small.predict(small.first[400:500], small.second[400:500])
    xr.testing.assert_allclose(later, small.maps().isel(time=slice(400, 500)))
    with pytest.raises(InputError, match="unit is K"):
        small.predict(small.second, small.first)
    with pytest.raises(InputError, match='fit="local"'):
        driftmap.estimate_joint(*small.inputs, K=2).predict(*small.inputs)


def test_the_phase_plane_is_a_chosen_or_a_typical_cells(small):
    cell = {"lat": -20, "lon": -110}
    plane, at = small.phase_plane("2002-01-15", **cell), cell | {"time": "2002-01-15"}
    here = plane.interp(x=float(small.first.sel(at)), y=float(small.second.sel(at)))
    for name, values in small.maps().sel(at).items():
        assert float(here[name]) == pytest.approx(float(values), rel=0.02)
    slope = plane["drift_y"].differentiate("x").mean()
    assert float(slope) == pytest.approx(float(small.quantities["coupling_y"].compute().sel(at)), rel=1e-3)
    assert plane["share"].sum() == pytest.approx(1, abs=0.03)
    assert small.figure("phase-plane", **at)["layout"]["title"]["text"].startswith(
        "Phase plane at 20°S 110°W"
    )
    typical = small.phase_plane()
    xr.testing.assert_identical(
        typical, small.phase_plane(None, float(typical["lat"]), float(typical["lon"]))
    )
    with pytest.raises(InputError, match="no estimate"):
        small.phase_plane(small.first["time"].values[-1])


def test_a_wild_value_spoils_no_other_time(small):
    wild = small.second.copy()
    wild[700, 1, 1] = 1e9
    result = driftmap.estimate_joint(small.first, wild, fit="local")
    assert result.summary()["Values set aside"] == "0 (x), 1 (y)"
    spoilt, clean = (each.maps().drop_isel(time=700) for each in (result, small))
    for name in clean.drop_vars("noise_direction"):  # an angle, which jumps between -90 and 90
        assert relative_rmse(spoilt[name], clean[name]) < 0.03, name


def test_gaps_ice_and_a_masked_cell(small):
    x, y = small.first.copy(), small.second.copy()
    x[:, 0, 0] = x[:, 0, 0].clip(9)
    y[:, 0, 1] = np.nan
    y = y.where(np.random.default_rng(25).random(y.shape) > 0.1)
    result = driftmap.estimate_joint(x, y, fit="local")
    maps = result.maps().compute()
    assert (maps["drift_x"][:-1].notnull() == y[:-1].notnull()).all()
    frozen = maps.isel(lat=0, lon=0).sel(time=maps["time"].dt.month == 1)
    assert abs(frozen[["drift_x", "diffusion_x", "noise_covariance"]].to_array()).max() == 0
    assert frozen["diffusion_y"].min() > 10
    for name in ("drift_y", "diffusion_x", "noise_correlation"):
        assert relative_rmse(small.maps()[name][:, 1:], maps[name][:, 1:]) < 0.15, name
    with pytest.raises(InputError, match="no fit"):
        result.phase_plane(lat=-40, lon=-130)


@settings(max_examples=15)
@given(
    seed=st.integers(0, 99),
    steps=st.sampled_from([12, 60, 500]),
    second=st.sampled_from(["own", "proportional", "constant", "lagged"]),
    unit=st.sampled_from([1e-8, 1, 1e8]),
)
def test_the_local_matrix_is_finite_and_positive_semidefinite(seed, steps, second, unit):
    x, y = np.random.default_rng(seed).standard_t(3, (2, steps, 3, 4))
    y = {"own": y, "proportional": -3 * x, "constant": 0 * x + 2, "lagged": np.roll(x, 1, axis=0)}[second]
    maps = driftmap.estimate_joint(as_field(x), as_field(unit * y), fit="local").maps().compute()
    assert np.isfinite(maps.drop_vars("noise_correlation").to_array()[:, :-1]).all()
    assert not (abs(maps["noise_covariance"]) > maps["diffusion_x"] * maps["diffusion_y"] * 1.00001).any()


def test_options_ask_for_a_fit_and_a_table_without_one_is_pooled(small):
    assert driftmap.estimate_joint(*small.inputs, harmonics=1).summary()["Fit"] == "local"
    pooled = driftmap.estimate_joint(*small.inputs, window=61)
    stored = pooled.table.copy()
    assert stored.attrs.pop("fit") == "pooled"
    xr.testing.assert_equal(JointResult(stored, *small.inputs).maps(), pooled.maps())
    for options in ({"fit": "local", "K": 3}, {"fit": "pooled", "cycle": 9}, {"window": 3, "harmonics": 0}):
        with pytest.raises(InputError, match="Only the"):
            driftmap.estimate_joint(*small.inputs, **options)
    with pytest.raises(InputError, match="needs 8 increments"):
        driftmap.estimate_joint(*small.inputs, fit="local", end="2001-01-05")
    early = small.first["time"].dt.year < 2003
    with pytest.raises(InputError, match="never valid together"):
        driftmap.estimate_joint(small.first.where(early), small.second.where(~early), fit="local")


@pytest.mark.slow
@pytest.mark.parametrize("first", ["msshf", "sst"])
def test_a_real_records_last_third_is_predicted_better_than_by_pooling_or_a_seasonal_var1(real_data, first):
    table = pd.read_csv(real_data / "records/nw_atlantic_daily.csv", parse_dates=["date"])
    values = np.array([table.filter(like=name) for name in (first, "mslhf")], float)
    x, y = (on_grid(each.reshape(-1, 2, 3), table["date"].to_numpy()) for each in values)
    trained, days = 2 * len(x) // 3, np.arange(len(x))
    change = np.diff(values[:, trained:], axis=1)
    unseen = driftmap.estimate_joint(x[:trained], y[:trained]).predict(x[trained:], y[trained:])
    scores = {"default": log_likelihood(change, *as_pairs(unseen))}
    for harmonics in ((3, 0, 0), (3, 1, 2), (5, 2, 2)):
        script = seasonal_var1(values, days, trained, harmonics)
        scores[harmonics] = log_likelihood(change, *(each[..., trained:, :] for each in script))
    # The pooled fit holds only for its own times, so it is allowed to see the ones that score it.
    drift, noise, correlation = as_pairs(
        driftmap.estimate_joint(x, y, fit="pooled").maps().isel(time=days[trained:])
    )
    scores["pooled"] = log_likelihood(change, drift, noise, correlation.clip(-0.99, 0.99))
    default = scores.pop("default")
    assert all(default > other for other in scores.values()), (default, scores)


def test_maps_that_are_written_together_equal_those_computed_alone(small, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_VALUES", small.first.size)
    maps = small.maps()
    later = maps["diffusion_x"][1:].assign_coords(time=maps["time"][:-1].values)
    maps = maps.isel(time=slice(-1)).assign(later=later)
    write_maps(maps, tmp_path / "maps.nc")
    for name, written in xr.load_dataset(tmp_path / "maps.nc").items():
        np.testing.assert_array_equal(written, maps[name], name)
