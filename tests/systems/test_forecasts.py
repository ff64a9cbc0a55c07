"""Hindcasts, ensembles, skill and saved systems, for series and for fields."""

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap import InputError
from driftmap.core.effort import HeavyWork, only_light
from driftmap.systems import load, reduction
from tests.support.manual import blocks, text_of
from tests.systems import processes
from tests.systems.processes import as_dataset, linear, months

# Mean RMSE over leads 3 to 18 of XRO 1.0.4, as benchmarks/bench_systems.py runs it.
XRO_RMSE = {"2001": 0.6889, "2010": 0.6849}


@pytest.fixture(scope="module")
def data():
    return as_dataset(linear(900), months(900))


@pytest.fixture(scope="module")
def system(data):
    return driftmap.fit_system(data.isel(time=slice(600)), seasonal=True, quadratic=True, levels=1)


def test_skill_is_that_of_the_hindcast_on_unseen_starts(system, data):
    hindcast = system.hindcast(data, leads=3)
    assert hindcast["y"].dims == ("start", "lead")
    assert hindcast["lead"].values.tolist() == [1, 2, 3]
    assert hindcast["held_out"].values.tolist() == [False] * 600 + [True] * 300
    forecast, now, outcome = hindcast["y"].values[600:-3, 2], data["y"].values[600:-3], data["y"].values[603:]
    scores = system.skill(data, leads=3).sel(variable="y", lead=3)
    expected = [np.sqrt(np.mean((each - outcome) ** 2)) for each in (forecast, now)]
    np.testing.assert_allclose(scores["rmse"][:2], expected, rtol=1e-5)
    april = np.corrcoef(forecast[3::12], outcome[3::12])[0, 1]
    assert scores["correlation_by_month"].sel(model="driftmap", month=4) == pytest.approx(april, abs=1e-5)
    assert scores["rmse"][0] < scores["rmse"][2]
    assert 0.83 < scores["coverage"] < 0.95
    with pytest.raises(InputError, match="0 complete times outside"):
        system.skill(data.isel(time=slice(600)))


def test_nothing_later_reaches_a_fit_or_a_forecast(system, data):
    spoilt = data.where(data["time"] <= data["time"][700], 99)
    refit = driftmap.fit_system(spoilt, train_until="1749", seasonal=True, quadratic=True, levels=1)
    first = system.hindcast(data, 2).isel(start=slice(690, 701))
    xr.testing.assert_allclose(
        first, refit.hindcast(spoilt.isel(time=slice(680, None)), 2).sel(start=first["start"])
    )


def test_the_kernel_follows_the_fitted_map(system, data):
    model = system.model
    drift, feedback, states = model.dynamics.drift, model.dynamics.feedback, model.record.states
    residuals = drift.residuals(model.record, model.axis)
    expected = states[2:] - residuals[1:-1] + np.hstack([states[1:-1], residuals[:-2]]) @ feedback.T
    found = model.dynamics.forecast(model.record, np.arange(1, 599), np.zeros((598, 1, 3, 1)))
    np.testing.assert_allclose(found[:, 0, :, 0], expected, atol=1e-12)


def test_an_ensemble_centres_on_the_hindcast_and_repeats(system, data):
    ensemble = system.forecast(data, "1760-03", leads=4, members=2000)
    assert str(ensemble["time"].values[0]).startswith("1760-04-01")
    mean = system.hindcast(data, 4)["x"].sel(start="1760-03-01")
    np.testing.assert_allclose(ensemble["x"].mean("member"), mean, atol=0.15)
    xr.testing.assert_identical(system.simulate(20, 3, seed=1), system.simulate(20, 3, seed=1))
    with pytest.raises(InputError, match="no value of y at 1760-03"):
        system.forecast(data.assign(y=data["y"].where(data["time"].dt.year != 1760)), "1760-03")


def test_a_saved_system_gives_the_same_and_a_damaged_one_is_refused(system, data, tmp_path):
    system.save(tmp_path / "system.nc")
    loaded = load(tmp_path / "system.nc")
    xr.testing.assert_identical(loaded.forecast(data, members=3), system.forecast(data, members=3))
    assert loaded.equation().text == system.equation().text
    with pytest.raises(InputError, match="holds no data"):
        loaded.hindcast()
    table = system.table
    for damaged in (
        table.assign(pairs=table["pairs"] + 3),
        table.drop_vars("feedback"),
        table.isel(row=[0, 1]),
    ):
        with pytest.raises(InputError, match="damaged"):
            load(damaged)


@pytest.mark.slow
def test_switching_a_variable_off_shows_what_it_adds(data):
    idle = data.assign(u=("time", linear(900, seed=5)[:, 2]))
    system = driftmap.fit_system(idle)
    rise = system.contributions(leads=2, variable="x").sel(lead=2)
    assert rise.sel(without="y") > 0.15
    assert abs(rise.sel(without="u")) < 0.02
    alone = driftmap.fit_system(idle.drop_vars("y")).skill(leads=2)
    assert alone.attrs["trained"] == "1700-01-01 to 1749-12-01"
    np.testing.assert_allclose(system.skill(leads=2, without="y")["rmse"], alone["rmse"], rtol=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("sample", [2**22, 1])
def test_eofs_are_those_of_the_weighted_anomalies(sample, monkeypatch):
    monkeypatch.setattr(reduction, "SAMPLE_VALUES", sample)
    field = processes.field(360)
    system = driftmap.fit_system(field, modes=3, harmonics=6)
    anomalies = (field.groupby("time.month") - field.groupby("time.month").mean()).fillna(0)
    root = np.sqrt(np.cos(np.radians(field["lat"])))
    _, singular, eofs = np.linalg.svd((anomalies * root).values.reshape(360, -1), full_matrices=False)
    np.testing.assert_allclose(
        system.details()["eofs"]["heat"], singular[:3] ** 2 / (singular**2).sum(), rtol=5e-3
    )
    second = (system.view("pattern", of="eof", number=2).fillna(0) * root).values.ravel()
    assert abs(second @ eofs[1]) / np.linalg.norm(second) > 0.9999


@pytest.mark.slow
def test_a_field_with_gaps_beside_a_series(tmp_path):
    field = processes.field(900)
    field.values[np.random.default_rng(1).random(field.shape) < 0.05] = np.nan
    field.values[50] = np.nan
    data = field.to_dataset().assign(index=("time", linear(900, seed=3)[:, 0]))
    system = driftmap.fit_system(data, train_until="1749")
    assert system.model.names == ["heat_pc1", "heat_pc2", "heat_pc3", "index"]
    rate = max(np.linalg.eigvals(processes.OPERATOR), key=lambda value: value.imag)
    assert system.modes()["period"].min() == pytest.approx(2 * np.pi / rate.imag, rel=0.1)
    hindcast = system.hindcast(leads=2)["heat"]
    assert hindcast.dims == ("start", "lead", "lat", "lon")
    assert np.isnan(hindcast[:, :, 0, 0]).all()
    cell = {"south": 30, "north": 30, "west": 0, "east": 0}
    scores = system.skill(leads=2, variable="heat", **cell)
    errors = (hindcast.values[600:-2, 1] - field.values[602:])[
        np.isfinite(field.values[600:-2, 3, -1]), 3, -1
    ]
    assert scores["rmse"][0, 0, 1] == pytest.approx(np.sqrt(np.nanmean(errors**2)), rel=1e-4)
    cells = system.skill(leads=2, variable="heat")
    assert (cells["rmse"][0] < cells["rmse"][2]).all()
    assert cells["coverage"].values == pytest.approx(0.9, abs=0.04)
    system.save(tmp_path / "system.nc")
    xr.testing.assert_identical(
        load(tmp_path / "system.nc").forecast(data, members=2), system.forecast(members=2)
    )
    assert system.simulate(600, 4)["heat"].std() == pytest.approx(float(field.std()), rel=0.05)
    with pytest.raises(InputError, match="not on the grid"):
        system.hindcast(data.isel(lat=slice(1, None)))
    with pytest.raises(InputError, match="heat is constant"):
        driftmap.fit_system(field * 0 + 3)


@pytest.mark.slow
@pytest.mark.parametrize("year", XRO_RMSE)
def test_enso_hindcasts_beat_xro(real_data, year):
    indices = driftmap.open(real_data / "records" / "XRO_indices_oras5.nc")
    scores = driftmap.fit_system(indices, train_until=year).skill(variable="Nino34").squeeze("variable")
    assert scores["rmse"][0, 2:].mean() < 0.97 * XRO_RMSE[year]
    assert 0.83 < scores["coverage"].mean() < 0.95


@pytest.mark.slow
def test_the_nino_box_of_hadisst(real_data):
    sst = driftmap.open(real_data / "records" / "HadISST_sst_5x5.nc")
    scores = driftmap.fit_system(sst).skill(leads=6, south=-5, north=5, west=190, east=240)
    assert scores["correlation"][0, 0, -1] >= 0.6


@pytest.mark.slow
def test_the_tutorial_finds_the_spring_barrier(real_data, monkeypatch):
    monkeypatch.chdir(real_data / "records")
    made = {}
    exec("\n".join(blocks(text_of("systems.md"), "py")), made)
    assert made["by_month"].sel(month=[12, 1, 2, 3]).max() < made["by_month"].sel(month=[6, 7, 8]).min()
    quoted = [made["scores"]["correlation"].sel(lead=6), *made["by_month"].sel(month=[7, 12])]
    assert [f"{float(each):.2f}" for each in quoted] == ["0.77", "0.89", "0.51"]
    assert made["rise"].mean("lead").idxmax().item() == "WWV"
    assert made["system"].modes()["period"][0] == pytest.approx(48, abs=6)


def test_a_server_leaves_a_long_forecast_to_a_worker(system):
    with only_light():
        assert system.forecast(members=10).sizes["lead"] == 18
        with pytest.raises(HeavyWork):
            system.forecast(leads=500, members=10)
