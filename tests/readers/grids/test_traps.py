"""Small files, laid out as real ones are, that each hold one trap."""

import numpy as np
import pytest

import driftmap
from tests.readers.grids.makers import asked_for


@pytest.fixture
def traps(real_data):
    return real_data / "traps"


def test_a_download_summed_by_day(traps):
    assert asked_for(traps / "era5_summed_by_day.nc") == "accumulation"
    np.testing.assert_allclose(
        driftmap.open(traps / "era5_summed_by_day.nc", accumulation="24h")["latent"], 100
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("era5_summed_with_bounds.nc", [100] * 6),
        ("era5_hourly.nc", [100, 200, 300, 400, 500]),
        ("era5_land_midnight.nc", [10, 20, 30, 40, 50, 60]),
        ("era5_ncar_layout.nc", [np.nan, 155, 155, 155, np.nan]),
        ("cfsr_running_means.grb2", [100] * 3),
        ("lhtfl_from_ecmwf.nc", [100] * 4),
    ],
)
def test_daily_latent_flux(traps, name, expected):
    latent = driftmap.open(traps / name, step="1D")["latent"]
    np.testing.assert_allclose(latent.mean(["lat", "lon"]), expected, rtol=1e-5)
    assert latent["time"].dt.dayofyear.values.tolist() == list(range(1, len(expected) + 1))


def test_months_stamped_at_their_end(traps):
    temperature = driftmap.open(traps / "months_stamped_at_end.nc")["TS"]
    assert temperature.sizes["time"] == 24
    assert (temperature == temperature["time"].dt.month).all()


def test_merra_2_ice_sheet(traps):
    latent = driftmap.open(traps / "merra2_*.nc")["latent"]
    assert latent.sel(lat=72, lon=-40).isnull().all()
    assert latent.sel(lat=60, lon=-30).notnull().all()


def test_missing_values(traps):
    ranged = driftmap.open(traps / "valid_range.nc")["sst"]
    assert (ranged.isnull().sum(), ranged.max()) == (1, 15)
    assert driftmap.open(traps / "ice_code.nc")["sst"].min() == np.float32(-1.8)
