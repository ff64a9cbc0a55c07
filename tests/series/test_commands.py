import numpy as np
import pandas as pd
import pytest
import xarray as xr

from driftmap import series
from driftmap.cli.main import main


@pytest.fixture
def driftmap(capsys, tmp_path, monkeypatch, process):
    """Run a command in a folder that holds well.csv, and give what it printed."""
    monkeypatch.chdir(tmp_path)
    process("double_well", 50_000).to_series().to_csv("well.csv")

    def run(line, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(line.split())
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return " ".join((printed.err if status else printed.out).split())

    return run


def test_fit_then_simulate_then_passage(driftmap):
    assert "Use km" in driftmap("fit well.csv --members 8 -o models.nc")
    driftmap("simulate models.nc --model hybrid --steps 50 --members 3 --seed 2 -o runs.csv")
    driftmap("simulate models.nc --model hybrid --steps 50 --members 3 --seed 2 -o runs.nc")
    expected, table = series.load("models.nc", "hybrid").simulate(50, 3, seed=2), pd.read_csv("runs.csv")
    np.testing.assert_allclose(table.filter(like="member_").T, expected)
    np.testing.assert_array_equal(xr.load_dataset("runs.nc")["surrogate"], expected)
    assert set(table["data"]) == {"synthetic"}
    mean = series.load("models.nc").passage_time(-1, 1).mean
    assert f"from -1 to 1: {mean:.4g}" in driftmap("passage models.nc --start -1 --target 1 -o density.csv")
    assert np.trapezoid(*pd.read_csv("density.csv").values.T[::-1]) == pytest.approx(1, abs=1e-3)


def test_fit_one_method_or_the_moving_mixture(driftmap):
    assert "a memory of 3 steps" in driftmap("fit well.csv --method mz --memory 3 --members 2 -o scores.csv")
    assert list(pd.read_csv("scores.csv")["sample"]) == ["in_sample", "held_out"]
    driftmap("fit well.csv --method moving_mixture --window 500 --stride 1000 -o mixture.nc")
    assert float(xr.load_dataset("mixture.nc")["diffusion"].median()) == pytest.approx(0.5, abs=0.02)


def test_mistakes_get_messages(driftmap):
    assert "Choose one of: compare" in driftmap("fit well.csv --method ar", 1)
    assert "one of the inputs" in driftmap("fit well.csv -o well.csv", 1)
    assert "not a saved model" in driftmap("simulate well.csv -o runs.csv", 1)
