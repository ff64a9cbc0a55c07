import numpy as np
import pandas as pd
import pytest
import xarray as xr
from typer.testing import CliRunner

import driftmap
from driftmap.cli.main import build_app
from driftmap.core.errors import InputError
from tests.fields.cells_and_forecasts.processes import as_grid, ramp, relaxing


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = as_grid(relaxing(800, ramp(1, 8, (4, 5))))
    data.to_netcdf("flux.nc")
    return data


def invoke(command, arguments):
    return (
        CliRunner().invoke(build_app([command]), [command, *arguments.split()], catch_exceptions=False).output
    )


def test_cells_writes_the_librarys_maps(data):
    printed = invoke("cells", "flux.nc -o cells.nc --season jja --no-neighbours")
    saved = xr.load_dataset("cells.nc", decode_timedelta=False)
    expected = driftmap.estimate_cells(data, season="JJA", neighbours=False)
    np.testing.assert_allclose(saved["relaxation_time"], expected["relaxation_time"], rtol=1e-5)
    assert saved.attrs["input_checksum"].startswith("sha256:")
    assert "20 cells" in printed


@pytest.mark.parametrize("output", ["cell.nc", "cell.csv"])
def test_cells_takes_a_series(data, output):
    series = data.isel(lat=2, lon=2, drop=True)
    series.to_pandas().to_csv("series.csv")
    printed, expected = invoke("cells", f"series.csv -o {output}"), driftmap.estimate_cells(series)
    if output.endswith("csv"):
        saved = pd.read_csv(output).rename(columns=lambda heading: heading.split()[0])
    else:
        saved = xr.load_dataset(output, decode_timedelta=False)
    assert saved["noise"].item() == pytest.approx(expected["noise"].item(), rel=1e-4)
    assert f"Noise level b: {expected['noise'].item():.3f} ± " in printed


def test_forecast_writes_maps_and_prints_a_point_and_the_verification(data):
    printed = invoke(
        "forecast", "flux.nc -o ahead.nc --start 2001-12-31 --steps 3 --threshold 1 --lat 1 --lon 2"
    )
    expected = driftmap.forecast(data, "2001-12-31", steps=3)
    np.testing.assert_allclose(xr.load_dataset("ahead.nc")["probability"], expected.probability(1), atol=1e-6)
    for text in ("2002-01-03", "persistence", f"{expected.mean()[0, 1, 2].item():.4g}"):
        assert text in printed


def test_forecast_refuses_a_point_outside_the_grid(data):
    with pytest.raises(InputError, match="outside the grid"):
        invoke("forecast", "flux.nc --lat 60 --lon 2")
