"""A small signal on a large mean survives every way into Driftmap."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st

import driftmap
from driftmap.cli.main import main
from driftmap.core.arrays import precision_for
from driftmap.readers import as_analysis_ready

LEVEL = 1e7
DAYS = pd.date_range("2000-01-01", periods=800, name="date")
SIGNAL = 1e-3 * np.random.default_rng(0).normal(size=DAYS.size)


@pytest.fixture
def table(tmp_path):
    pd.DataFrame({"large": LEVEL + SIGNAL, "small": SIGNAL}, DAYS).to_csv(path := tmp_path / "counter.csv")
    return path


@given(
    level=st.sampled_from([0, 1, 300, -1e5, 1e9]), size=st.sampled_from([1e-3, 1, 50]), gaps=st.integers(2, 9)
)
def test_the_chosen_precision_keeps_the_changes(level, size, gaps):
    series = level + 1e3 * size * SIGNAL
    series[::gaps] = np.nan
    exact, kept = (np.diff(each[~np.isnan(each)]) for each in (series, series.astype(precision_for(series))))
    assert np.std(kept - exact) < 1e-3 * np.std(exact)


def test_only_a_column_that_needs_it_is_double(table):
    opened = driftmap.open(table)
    assert [array.dtype for array in opened.values()] == [np.float64, np.float32]
    np.testing.assert_array_equal(opened["large"], LEVEL + SIGNAL)
    np.testing.assert_array_equal(as_analysis_ready(opened["large"]), LEVEL + SIGNAL)


@pytest.mark.parametrize(
    "options",
    [{"step": "1W"}, {"step": "1W", "how": "last"}, {"transform": "anomaly"}, {"transform": "detrend"}],
)
def test_preparing_does_to_it_what_it_does_to_the_signal_alone(table, options):
    opened = driftmap.open(table, **options)
    level = 0 if "transform" in options else LEVEL
    np.testing.assert_allclose(opened["large"] - level, opened["small"], atol=1e-8)


def test_files_are_joined_and_compared_in_full_precision(table, tmp_path):
    (earlier := tmp_path / "a.csv").write_text(f"date,large\n1999-12-31,{LEVEL}\n")
    np.testing.assert_array_equal(driftmap.open([earlier, table])["large"], [LEVEL, *(LEVEL + SIGNAL)])
    earlier.write_text(f"date,large\n2000-01-01,{LEVEL}\n")
    with pytest.raises(driftmap.InputError, match="different values"):
        driftmap.open([earlier, table])


def test_inspect_shows_the_spread(table, capsys):
    with pytest.raises(SystemExit):
        main(["inspect", str(table)])
    assert "from 9999999.99" in capsys.readouterr().out


@pytest.mark.slow
def test_an_oscillator_through_the_library_the_command_and_a_server(real_data, server, tmp_path):
    path = real_data / "records/ocxo_frequency.txt"
    values = np.loadtxt(path)
    series = driftmap.open(path)["value"]
    assert np.unique(series).size == 81
    states = np.linspace(*np.quantile(values, [0.3, 0.7]), 5)
    centred = driftmap.fit(values - LEVEL, "km").diffusion(states - LEVEL)
    np.testing.assert_allclose(driftmap.fit(series, "km").diffusion(states), centred, rtol=1e-3)
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(path), "--method", "km", "-o", str(tmp_path / "model.nc")])
    np.testing.assert_allclose(
        driftmap.series.load(tmp_path / "model.nc").diffusion(states), centred, rtol=1e-3
    )
    with driftmap.Client(server.url, server.token) as client:
        dataset = client.upload(path)
        for stored in (dataset, client.derive(dataset, start="0")):
            np.testing.assert_array_equal(client.data(stored)["value"], values)
        result = client.result(client.run(dataset, method="km"))
    xr.testing.assert_allclose(result["drift"], xr.load_dataset(tmp_path / "model.nc")["drift"])


@pytest.mark.parametrize(("level", "spread"), [(9_999_999.2, 1), (32_768, 0.1), (999.99, 0.001)])
def test_a_level_that_looks_like_a_code_is_not_missing(read, level, spread):
    values = level + spread * SIGNAL
    found = read("\n".join(map(str, values)))["value"]
    np.testing.assert_allclose(found, values, rtol=1e-14)
