import json

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.cli.main import main
from driftmap.core import working_copy
from driftmap.fields import write_maps
from tests.fields.samples import simulate
from tests.support.conventions import assert_follows_cf


def command(*words):
    with pytest.raises(SystemExit) as stop:
        main([str(word) for word in words])
    return stop.value.code or 0


@pytest.fixture
def fluxes(tmp_path):
    demo = driftmap.synthetic.Demo(years=0.3, lat_points=21, lon_points=24).generate()
    demo[["sensible", "latent"]].rename(sensible="u", latent="v").to_netcdf(tmp_path / "in.nc")
    return tmp_path / "in.nc"


def test_estimate_on_real_files(real_data, tmp_path, capsys):
    files = sorted((real_data / "grids/london").iterdir())
    assert (
        command("estimate", *files, "-o", tmp_path / "maps.nc", "--method", "semiparametric", "--K", 5) == 0
    )
    printed = " ".join(capsys.readouterr().out.split())
    assert "step 1 day" in printed
    expected = driftmap.estimate(driftmap.open(files, step="1D")["latent"], "semiparametric", K=5).maps()
    assert f"Check: {expected.attrs['check']}" in printed
    with xr.open_dataset(tmp_path / "maps.nc") as written:
        xr.testing.assert_equal(written, expected)
        assert written.attrs["input_checksum"] == driftmap.readers.checksum(files)
        assert json.loads(written.attrs["parameters"])["K"] == 5
    assert_follows_cf(tmp_path / "maps.nc")


def test_a_large_input_goes_through_scratch_files_that_vanish(fluxes, monkeypatch):
    monkeypatch.setattr(working_copy, "HELD_VALUES", 100)
    output = fluxes.with_name("maps.nc")
    assert command("estimate", fluxes, "-o", output, "--flux", "v", "--confidence", 0.9) == 0
    expected = driftmap.estimate(driftmap.open(fluxes)["v"], confidence=0.9).maps()
    xr.testing.assert_equal(xr.load_dataset(output), expected)
    assert sorted(path.name for path in fluxes.parent.iterdir()) == ["in.nc", "maps.nc"]


def test_joint(fluxes):
    output = fluxes.with_name("joint.nc")
    assert command("joint", fluxes, "-o", output) == 0
    written = xr.load_dataset(output)
    assert 0.5 < written["noise_correlation"].mean() < 0.85
    assert written.attrs["synthetic"] == "true"
    assert_follows_cf(output)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--flux", "w"], "u, v"),
        (["--flux", "u", "--K", 900, "--window", 1], "too large"),
        ([], "Choose one"),
    ],
)
def test_a_refusal_writes_nothing(fluxes, capsys, options, words):
    assert command("estimate", fluxes, "-o", fluxes.with_name("maps.nc"), *options) == 1
    assert words in "".join(capsys.readouterr())
    assert list(fluxes.parent.iterdir()) == [fluxes]


def test_the_input_is_never_overwritten(fluxes):
    before = fluxes.read_bytes()
    assert command("estimate", fluxes, "-o", fluxes, "--flux", "u") == 1
    assert fluxes.read_bytes() == before


@pytest.mark.parametrize("selection", [{"time": slice(3, 9), "lat": slice(5, 8)}, {"time": 4}])
def test_any_selection_can_be_written(tmp_path, selection):
    maps = driftmap.estimate(simulate()[0]).maps().isel(selection)
    write_maps(maps, tmp_path / "part.nc")
    np.testing.assert_array_equal(xr.load_dataset(tmp_path / "part.nc")["drift"].squeeze(), maps["drift"])


@pytest.mark.parametrize(
    "change",
    [lambda m: m.astype(float), lambda m: m.drop_vars("lon"), lambda m: m.mean(), lambda m: m > 0],
    ids=["float64", "no coordinate", "one number", "booleans"],
)
def test_what_a_user_computes_from_maps_can_be_written(tmp_path, change):
    maps = change(driftmap.estimate(simulate()[0]).maps())
    write_maps(maps, tmp_path / "own.nc")
    xr.testing.assert_equal(xr.load_dataset(tmp_path / "own.nc"), maps)
