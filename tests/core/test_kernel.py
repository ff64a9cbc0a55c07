import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import driftmap
from driftmap.core import tiles
from driftmap.core.kernel import Kernel
from driftmap.readers.preparing import resample
from driftmap.series import inspection
from driftmap.stats import screening


def test_python_runs_a_kernel_only_within_its_allowance():
    kernel = Kernel(lambda values: "interpreted", {}, 10)
    kernel.compiled = lambda values: "compiled"
    assert [kernel(np.zeros(size)) for size in (4, 4, 4, 0)] == 2 * ["interpreted"] + 2 * ["compiled"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_interpreted_kernels_give_the_same_bits(monkeypatch, tmp_path, seed):
    random = np.random.default_rng(seed)
    values = (random.standard_t(2, (6, 400)) + 280).astype(np.float32)
    values[random.random(values.shape) < 0.02], values[1, 7], values[2, 50], values[3, 5:] = (
        np.nan,
        np.inf,
        1e9,
        np.nan,
    )
    grid = xr.DataArray(values.T.reshape(-1, 2, 3))
    pd.Series(values[0], pd.date_range("2000", periods=400, freq="h")).to_csv(tmp_path / "a.csv")
    modules = tiles, resample, inspection, screening
    kernels = [k for m in modules for k in vars(m).values() if isinstance(k, Kernel) and k.interpreted]
    assert len(kernels) == 6

    def outcomes(allowance):
        for kernel in kernels:
            monkeypatch.setattr(kernel, "allowance", allowance)
        return [
            *tiles.drop_sparse(*tiles.read_tile(grid, (slice(0, 2), slice(0, 3)), np.arange(3, 390)), 20),
            inspection.find_spikes(values[2].astype(float)),
            *(
                driftmap.open(tmp_path / "a.csv", step="6h", how=how).to_dataarray()
                for how in ("mean", "last")
            ),
        ]

    compiled, interpreted = outcomes(0), outcomes(10**9)
    assert all(0 < kernel.allowance < 10**9 for kernel in kernels)
    for one, other in zip(compiled, interpreted, strict=True):
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.mark.slow
def test_inspecting_a_small_grid_imports_neither_numba_nor_scipy(tmp_path):
    driftmap.synthetic.Demo(years=0.1, lat_points=41, lon_points=46).generate().to_netcdf(tmp_path / "a.nc")
    command = [sys.executable, "-X", "importtime", "-m", "driftmap", "inspect", tmp_path / "a.nc"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "latent" in run.stdout
    assert not {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()} & {
        "numba",
        "scipy.linalg",
    }
