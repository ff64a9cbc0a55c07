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
from driftmap.registry import METHODS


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


@pytest.fixture
def shown(monkeypatch):
    """What a notebook would display."""
    found = []
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(display=lambda it, **_: found.append(it))
    )
    return found


def test_a_notebook_gets_the_summary_as_text_and_then_the_figure(result, monkeypatch, shown):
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
def test_every_other_kind_of_result_has_a_display_and_a_paragraph_with_its_checksum(file, shown):
    data = driftmap.open(file)
    flux = data["latent"]
    for result in (
        driftmap.forecast(flux),
        driftmap.estimate_joint(flux, data["sensible"]),
        driftmap.fit_system(data, modes=2),
    ):
        assert checksum(file) in result.methods_paragraph()
        assert "References: " in result.methods_paragraph()
        result._ipython_display_()
        assert shown[-1].to_json() == driftmap.plot(result).to_json()
        assert shown[-1].data


@pytest.fixture(scope="module")
def point(file):
    return driftmap.open(file)["latent"].sel(lat=30, lon=-40)


def test_a_series_model_has_the_pages_figures_a_display_and_a_paragraph(file, point, tmp_path, shown):
    model = driftmap.fit(point, "km")
    (drawn,) = driftmap.plot(model).data
    np.testing.assert_array_equal(drawn.y, model.curves()["drift"])
    model._ipython_display_()
    assert model.describe() in shown[0]["text/html"]
    assert shown[1].layout.title.text == "Drift F(x) (synthetic data)"
    model.save(tmp_path / "model.nc")
    text = driftmap.series.load(tmp_path / "model.nc").methods_paragraph()
    told = [checksum(file), "Latent heat flux (W m-2)", "182 times", "kernel regression", "Hassanibesheli"]
    assert [words for words in told if words not in text] == []
    assert "at latitude 30 and longitude -40" in model.methods_paragraph()
    assert "simulated runs" not in text
    assert "at 182 times, in steps of 1 step" in driftmap.fit(point.values, "km").methods_paragraph()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["km", "mz", "emr", "hybrid"])
def test_a_model_draws_what_its_job_draws(point, method):
    table = driftmap.series.compare(point, method, members=2, bootstrap=0, anomaly=False)
    model = driftmap.fit(point, method)
    for name in ("drift", "diffusion", "potential", "pawula", "events", "warning-rate"):
        assert model.plot(name).to_json() == driftmap.plot(table, name).to_json()
    model.plot("kernel")


@pytest.mark.slow
def test_the_datasets_that_analyses_return_have_figures_and_paragraphs(file, point):
    compared = driftmap.series.compare(point, members=2, bootstrap=0, anomaly=True)
    for table, words in (
        (compared, ["cycles were removed", "2 simulated runs", "cross-validation", "182 times", "Zwanzig"]),
        (driftmap.series.moving_mixture(point), ["expectation-maximisation", "window = 40", "Dempster"]),
        (driftmap.estimate_cells(driftmap.open(file)["latent"]), ["Burg"]),
    ):
        text = driftmap.methods_paragraph(table)
        assert [each for each in [*words, checksum(file)] if each not in text] == []
        assert driftmap.plot(table).data
    own = driftmap.series.load(compared, "km").methods_paragraph()
    assert "cycles were removed" in own
    assert "method = km" in own
    assert "members" not in own


def test_every_method_says_what_it_does_and_whom_it_follows():
    silent = [name for name, method in METHODS.items() if not (method.procedure and method.references)]
    assert silent == ["auto"]  # its result is that of the method that it chooses


def test_monthly_data_has_months_in_its_figures_and_paragraph():
    times = xr.date_range("1991", periods=120, freq="MS") + np.timedelta64(372, "h")
    grid = {"time": times, "lat": [0, 1], "lon": [0, 1]}
    result = driftmap.estimate(
        xr.DataArray(np.random.default_rng(0).normal(size=(120, 2, 2)), grid), "nonparametric"
    )
    assert result.plot().layout.title.text == "Drift a, 1991-01"
    assert "from 1991-01 to 2000-12," in result.methods_paragraph()


def test_a_map_draws_the_stippling_and_the_check(result):
    asked = {"quantity": "value", "statistic": "trend", "rate": 0.3}
    figure, dots = result.figure("map", stipple=True, **asked), result.view("significance", **asked)
    assert dots["lon"]
    assert (figure["data"][-1]["x"], figure["data"][-1]["y"]) == (dots["lon"], dots["lat"])
    assert figure["layout"]["meta"]["note"] == dots["note"]
    assert len(result.figure("map", **asked)["data"]) == len(figure["data"]) - 1
    spread = result.check()["spread_by_season"].sel(season="MAM")
    for drawn in (result.plot("check", season="MAM"), driftmap.plot(spread)):
        np.testing.assert_allclose(drawn.data[0].z, spread, rtol=1e-6)
        assert "(synthetic data)" in drawn.layout.title.text
