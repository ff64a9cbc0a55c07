"""The benchmarks compare like with like, and judge their figures rightly. No speed is judged here."""

import math
import sys
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import typer
import xarray as xr

import driftmap
from benchmarks import __main__ as command
from benchmarks import measure
from benchmarks.__main__ import NAMES, table_line
from benchmarks.measure import Row
from benchmarks.study.timing import timed_process
from driftmap.fields import write_maps
from driftmap.jobs import datasets
from driftmap.store.schema import open_store
from driftmap.store.settings import Settings
from driftmap.synthetic import PROCESSES, Demo
from tests.support.server import accepted


def bench(name):
    """Loaded when needed, because the peers are slow to import."""
    return import_module(f"benchmarks.bench_{name}")


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_a_benchmark_measures_something(name):
    rows = list(bench(name).run("toy"))
    assert rows
    assert any(row.peer for row in rows)
    for row in rows:
        assert math.isfinite(row.value), row
        assert row.name in table_line(row)
        assert row.value > 0 or not row.unit, row
        assert bool(row.peer) == (row.peer_value is not None), row
        assert row.peer or row.min_ratio is None, row
        if row.peer:
            printed = table_line(row).split(" | ")[3].removesuffix("x").replace(",", "")
            assert float(printed) == pytest.approx(row.peer_value / row.value, rel=0.03, abs=0.006)
        if "paper's test" in row.name:  # an accuracy, on the same data at every scale
            assert not row.missed, row


@pytest.mark.parametrize(
    ("figures", "missed"),
    [
        ({"value": 2}, False),
        ({"value": 2, "peer_value": 20, "min_ratio": 10}, False),
        ({"value": 2, "peer_value": 19, "min_ratio": 10}, True),
        ({"value": 20, "peer_value": 2, "min_ratio": 10}, True),
        ({"value": 2, "min_ratio": 10}, True),
        ({"value": 2, "max_value": 2}, False),
        ({"value": 2.1, "max_value": 2}, True),
        ({"value": 2.1, "max_value": 2, "peer_value": 99, "min_ratio": 10}, True),
        ({"value": 2, "peak_megabytes": 1000}, False),
        ({"value": 2, "peak_megabytes": 1001}, True),
        ({"value": math.nan, "max_value": 2}, True),
        ({"value": 2, "peer_value": math.nan, "min_ratio": 10}, True),
    ],
    ids=str,
)
def test_a_target_is_met_or_missed(figures, missed):
    row = Row("A fit", **figures)
    assert row.missed == missed
    assert ("**missed**" in table_line(row)) == missed


@pytest.mark.parametrize(
    ("row", "line"),
    [
        (Row("A", 0.01234), "| A | 0.0123 s |  |  |  |"),
        (Row("A", 0.002, "loop", 3, 1000), "| A | 0.002 s | loop: 3 s | 1,500x | at least 1000x |"),
        (
            Row("A", 4, "B", 10, cold=6, peak_megabytes=70.4),
            "| A | 4 s, cold 6 s, 70 MB | B: 10 s | 2.5x |  |",
        ),
        (
            Row("A", 4, "B", 3, 10 / 12, unit="MB"),
            "| A | 4 MB | B: 3 MB | 0.75x | at least 0.83x **missed** |",
        ),
        (Row("A", 0.002, max_value=0.005, unit=""), "| A | 0.002 |  |  | at most 0.005 |"),
    ],
)
def test_a_line_gives_the_peers_figure_over_ours(row, line):
    assert table_line(row) == line


@pytest.mark.parametrize(("scale", "first", "status"), [("full", 3, 1), ("full", 1, 0), ("toy", 3, 0)])
def test_a_miss_at_full_scale_sets_the_exit_status(monkeypatch, capsys, scale, first, status):
    rows = [Row("First", first, max_value=2), Row("Second", 1, max_value=2)]
    monkeypatch.setattr(command, "import_module", lambda _: SimpleNamespace(run=lambda _: rows))
    with pytest.raises(typer.Exit) as ended:
        command.main(["any"], scale)
    assert ended.value.exit_code == status
    assert capsys.readouterr().out.splitlines()[-2:] == list(map(table_line, rows))


def test_the_best_time_is_the_shortest_run(monkeypatch):
    clock, durations = [0], [5, 2, 7]
    monkeypatch.setattr(measure, "perf_counter", lambda: sum(clock))
    assert measure.best_time(lambda: clock.append(durations.pop())) == 2
    assert durations == []


def test_a_process_is_measured_with_its_memory_and_may_not_fail():
    script = "import time; held = b'x' * 100_000_000; time.sleep(0.5); print('done')"
    timing, output = timed_process([sys.executable, "-c", script])
    assert output == "done\n"
    assert timing.seconds >= 0.5
    assert 100 < timing.peak_megabytes < 150
    with pytest.raises(RuntimeError, match="no result"):
        timed_process([sys.executable, "-c", "raise SystemExit('no result')"])


@pytest.fixture(scope="module")
def latent():
    """Its four rows of cells put one row in the study's box, where weights then make no difference."""
    return Demo(years=1.2, lat_points=4, lon_points=46).generate()["latent"].load()


def test_the_numpy_script_gives_the_nonparametric_table(latent):
    drift, diffusion = bench("fields").numpy_nonparametric(latent.values, 4)
    table = driftmap.estimate(latent, "nonparametric", K=4, window=1).table.isel(time=slice(-1))
    np.testing.assert_allclose(table["drift"], drift, rtol=1e-3, atol=0.02)
    np.testing.assert_allclose(table["diffusion"], diffusion, rtol=1e-3, atol=0.02)


def test_scikit_learns_mixtures_are_as_likely_as_ours():
    data = Demo(years=0.02, lat_points=81, lon_points=91).generate()["latent"].load()
    _, shortfall = bench("fields").against_scikit_learn(driftmap.estimate(data, "semiparametric", K=3), 2)
    assert -0.05 < shortfall < 0.003


def test_kramersmoyal_and_a_cells_fit_find_the_same_increments():
    cells = bench("cells")
    data = cells.record(3650, 6, 6).compute()
    fit, series = (array.sel(lat=32, lon=-36) for array in (driftmap.estimate_cells(data), data))
    phi, memory = np.exp(-1 / fit["relaxation_time"].item()), fit["memory"].item()
    assert (phi, memory) == pytest.approx((0.8, 0.3), abs=0.05)  # the roots of the record's noise
    mean_square = 2 * fit["spread"].item() ** 2 * (1 - (phi + memory) / (1 + phi * memory))
    density, _, second = cells.kramers_moyal(series.values)
    assert np.average(2 * second, weights=density) == pytest.approx(mean_square, rel=0.1)


def test_the_ar1_script_forecasts_much_the_same():
    # Mid-July is the trough of the seasons, where the script's monthly climate is close to the true one.
    data = bench("cells").record(4 * 365 + 182, 6, 6).compute()
    peer = bench("forecast").ar1_probability(data, -5)
    ours = driftmap.forecast(data).probability(-5).values
    np.testing.assert_array_equal(np.isnan(ours), np.isnan(peer))
    assert np.nanstd(ours) > 0.3
    assert np.nanmean(abs(ours - peer)) < 0.1


def test_kramersmoyal_gives_the_curves_of_km():
    values = PROCESSES["double_well"].generate(200_000).values
    (_, first, second), [states] = bench("series").kramersmoyal.km(values, powers=2)
    model, usual = driftmap.fit(values, "km", dt=0.01), abs(states) < 1.2
    # The peer's narrower kernel makes its drift rougher.
    assert np.std(model.drift(states[usual]) - first[usual] / 0.01) < 0.2 * np.std(first[usual] / 0.01)
    np.testing.assert_allclose(model.diffusion(states[usual]), np.sqrt(2 * second[usual] / 0.01), rtol=0.03)


def test_sdeint_simulates_the_double_well():
    peer = bench("series").double_well_by_sdeint(20_000).ravel()
    ours = driftmap.fit(PROCESSES["double_well"].generate(200_000), "km").simulate(20_000, 4, seed=0).values
    assert abs(ours).mean() == pytest.approx(abs(peer).mean(), rel=0.1)
    assert np.diff(ours).std() == pytest.approx(np.diff(peer).std(), rel=0.02)


@pytest.mark.parametrize("layout", ["old", "new", "grib"])
def test_xarray_reads_the_same_daily_fluxes(tmp_path, layout):
    readers = bench("readers")
    paths = readers.write_months(tmp_path / layout, layout, 1, (12, 14))
    options = {"engine": "cfgrib", "indexpath": ""} if layout == "grib" else {}
    [ours], [peer] = readers.daily_fluxes(paths), readers.daily_fluxes_by_xarray(paths, **options)
    assert ours.keys() == peer.keys() == {"latent", "sensible", "total"}
    for name in ours:
        assert_same_at_sea(ours[name], peer[name])


def assert_same_at_sea(ours, peer):
    """The peers mask no land."""
    sea = np.isfinite(ours)
    assert sea.mean() > 0.1
    np.testing.assert_allclose(ours[sea], peer[sea], rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("options", [{}, {"step": "1D"}], ids=["6-hourly", "daily"])
def test_the_xarray_script_imports_the_same_values(tmp_path, options):
    store = open_store(Settings(data_dir=tmp_path / "data", database_url=None))
    paths = bench("import").write_months(tmp_path, "toy", compressed=True)
    ours = store.open_dataset(datasets.import_now(store, paths, options, None, "admin", lambda _: None).id)
    bench("import").plain_script(paths, bool(options), tmp_path / "plain.nc")
    peer = xr.load_dataset(tmp_path / "plain.nc")
    for name, own in (("slhf", "latent"), ("sshf", "sensible"), ("total", "total")):
        assert_same_at_sea(ours[own].values, peer[name].values)


def test_pandas_reads_the_same_tables(tmp_path):
    tables, path = bench("tables"), tmp_path / "table.csv"
    for writing, reading in tables.LAYOUTS.values():
        tables.hourly_table(400).to_csv(path, **writing)
        ours, peer = driftmap.open(path), pd.read_csv(path, **reading)
        assert len(peer) == 400
        assert all(array.dtype.kind == "f" for array in ours.values())
        for column in peer:
            np.testing.assert_array_equal(ours[column], peer[column].astype(ours[column].dtype))


@pytest.mark.parametrize("by_frame", [False, True])
def test_the_compressed_export_gives_the_librarys_views(latent, tmp_path, by_frame):
    views, result = bench("views"), driftmap.estimate(latent)
    views.write_compressed(result.maps(), tmp_path / "maps.nc", by_frame)
    for route, query, _ in views.QUICK.values():
        ours, peer = views.from_library(result, query(0)), views.from_export(tmp_path / "maps.nc", query(0))
        if route == "series":
            ours, peer = (point[["drift", "diffusion"]].to_dataarray() for point in (ours, peer))
        assert np.isfinite(ours).any()
        np.testing.assert_allclose(ours, peer, rtol=1e-5, atol=1e-4)


def test_the_studys_xarray_scripts_give_the_servers_views(server, latent, tmp_path):
    local, features = (import_module(f"benchmarks.study.{name}") for name in ("local", "features"))
    dataset, jobs = server.upload(latent, mask="none"), []
    for method in ("piecewise_linear", "nonparametric"):
        jobs.append(server.run(dataset, method=method)["id"])
        write_maps(driftmap.estimate(latent, method).maps(), tmp_path / method)
    scripts = local.xarray_views(tmp_path / "piecewise_linear", tmp_path / "nonparametric")
    for name, (route, query) in features.VIEWS.items():
        minus = {"minus": jobs[1]} if name == "difference" else {}
        answer, peer = (
            accepted(server.http.get(f"/jobs/{jobs[0]}/{route}", params=query | minus)),
            scripts[name](),
        )
        ours, peer = (answer["values"], peer) if route == "map" else (answer["drift"], peer["drift"])
        assert np.isfinite(peer).any()
        np.testing.assert_allclose(np.array(ours, float), peer, rtol=1e-4, atol=1e-3, err_msg=name)


def test_the_local_methods_peer_finds_the_same_rate_and_noise():
    data = bench("cells").record(4000, 5, 6).compute()
    theirs, result = bench("local").xarray_script(data), driftmap.estimate(data, "local")
    sea = data[0].notnull().values
    np.testing.assert_allclose(
        result.table["rate"].values[0, sea].mean(), theirs["rate"].values[sea].mean(), rtol=0.08
    )
    variance = (result.maps()["diffusion"] ** 2).mean("time")
    np.testing.assert_allclose(variance.values[sea], theirs["variance"].values[sea], rtol=0.08)
