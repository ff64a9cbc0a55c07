"""What a result gives for a notebook or a paper: figures, a display, a methods paragraph and a checksum."""

import hashlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr

import driftmap
from driftmap.cli.main import main
from driftmap.core.errors import InputError
from driftmap.fields import views


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("presenting") / "fluxes.nc"
    driftmap.synthetic.Demo(years=0.5, lat_points=9, lon_points=10).generate()[
        ["latent", "sensible"]
    ].to_netcdf(path)
    return path


@pytest.fixture(scope="module")
def result(file):
    return driftmap.estimate(driftmap.open(file)["latent"].sel(lat=slice(10, 60)), "nonparametric", K=5)


def checksum(file):
    return f"sha256:{hashlib.sha256(file.read_bytes()).hexdigest()}"


def test_a_result_carries_its_files_checksum_unless_the_data_is_no_longer_theirs(file, result, tmp_path):
    assert result.maps().attrs["input_checksum"] == checksum(file)
    copy = tmp_path / "copy.nc"
    copy.write_bytes(file.read_bytes())
    flux = driftmap.open(copy)["latent"]
    assert "input_files" not in driftmap.estimate(2 * flux, "nonparametric").table.attrs
    copy.unlink()
    attrs = driftmap.estimate(flux, "nonparametric").table.attrs
    assert (attrs["input_files"], "input_checksum" in attrs) == ("copy.nc", False)


def test_the_methods_paragraph_says_what_was_done(file, result):
    text = result.methods_paragraph()
    told = [
        *("synthetic", "Latent heat flux (W m-2)", "6 by 10 cells", "182 times from 2001-01-01", "1 day"),
        *(f"fluxes.nc ({checksum(file)})", "K = 5", f"Driftmap {driftmap.__version__}", "Belyaev"),
        *(each.text[:40] for each in driftmap.readers.assumptions_of(driftmap.open(file))),
    ]
    assert [words for words in told if words not in text] == []


def test_plot_takes_results_cells_and_maps(result):
    mean = views.average(result.maps()["diffusion"])
    cells = driftmap.estimate_cells(result.data)
    for figure, expected in (
        (driftmap.plot(mean), mean),
        (driftmap.plot(result, quantity="diffusion", statistic="mean"), mean),
        (driftmap.plot(result.maps(), quantity="drift", index=3), result.maps()["drift"][3]),
        (driftmap.plot(cells, quantity="noise"), cells["noise"]),
    ):
        np.testing.assert_allclose(figure.data[0].z, expected, rtol=1e-6)
        assert "(synthetic data)" in figure.layout.title.text
    for wrong in ([1, 2], xr.Dataset({"x": ("depth", [1, 2])})):
        with pytest.raises(InputError, match=r"[Mm]aps"):
            driftmap.plot(wrong)


def test_a_notebook_gets_the_summary_as_text_and_then_the_figure(result, monkeypatch):
    shown = []
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(display=lambda it, **_: shown.append(it))
    )
    monkeypatch.setitem(result.table.attrs, "variable_long_name", "<script>")
    result._ipython_display_()
    assert "of &lt;script&gt; (synthetic)" in shown[0]["text/html"]
    assert shown[1].data[0].type == "heatmap"


def test_a_command_saves_its_figure_and_prints_the_paragraph(file, tmp_path, capsys):
    page = tmp_path / "map.html"
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["estimate", str(file), "--method", "nonparametric", "--figure", str(page), "--paragraph"])
    assert "References: Belyaev" in " ".join(capsys.readouterr().out.split())
    assert '"type":"heatmap"' in page.read_text(encoding="utf-8")


@pytest.mark.slow
def test_every_other_kind_of_result_has_a_paragraph_with_its_checksum(file):
    data = driftmap.open(file)
    flux = data["latent"]
    for result in (
        driftmap.forecast(flux),
        driftmap.estimate_joint(flux, data["sensible"]),
        driftmap.fit_system(data, modes=2),
    ):
        assert checksum(file) in result.methods_paragraph()
        assert "References: " in result.methods_paragraph()
