"""The figures hold what the models and the data give."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import driftmap
from driftmap import series
from driftmap.series.result import MixtureResult, SeriesResult
from driftmap.synthetic import Series

MODELS = ["km", "mz", "emr", "hybrid"]


@pytest.fixture(scope="module")
def values():
    return Series(process="double_well_coloured", steps=30_000, seed=3).generate()["x"]


@pytest.fixture(scope="module")
def result(values):
    return SeriesResult(series.compare(values, members=4, bootstrap=20), values)


def traces(figure):
    return {trace["name"]: trace for trace in figure["data"]}


def test_every_figure_is_valid_and_says_that_it_is_synthetic(result, values):
    for each in (result, MixtureResult(series.moving_mixture(values, stride=1000))):
        for name in each.figures:
            figure = each.plot(name)
            assert figure.data
            assert figure.layout.title.text.endswith("(synthetic data)")


def test_paths_share_one_scale_and_the_observed_one_is_the_data(result, values):
    figure = result.figure()
    assert list(traces(figure)) == ["observed", *MODELS]
    observed = traces(figure)["observed"]
    assert_array_equal(observed["y"], values.values[np.rint(observed["x"] / result.model().step).astype(int)])
    assert_array_equal(traces(figure)["emr"]["y"], result.table["path"].sel(model="emr"))
    ranges = {tuple(axis["range"]) for name, axis in figure["layout"].items() if name.startswith("yaxis")}
    ((low, high),) = ranges
    assert low < observed["y"].min() < observed["y"].max() < high


@pytest.mark.parametrize(("sample", "first"), [("in_sample", 0), ("held_out", 15_000)])
def test_the_observed_statistics_are_those_of_the_sample(result, values, sample, first):
    seen = values.values[first:]
    y = seen - seen.mean()
    pdf, acf = (traces(result.figure(name, sample=sample, model="mz")) for name in ("pdf", "acf"))
    density, edges = np.histogram(y / y.std(), 50, density=True)
    assert_allclose(pdf["observed"]["x"], (edges[1:] + edges[:-1]) / 2, atol=1e-5)
    assert_allclose(pdf["observed"]["y"], density, atol=1e-3)
    assert acf["observed"]["y"][50] == pytest.approx(y[50:] @ y[:-50] / (y @ y), abs=1e-5)
    stored = result.table.sel(sample=sample, model="mz")
    assert_array_equal(acf["mz"]["y"], stored["acf"].dropna("lag"))
    outline = [*stored["pdf_lower"].values, *stored["pdf_upper"].values[::-1], np.nan]
    assert_array_equal(pdf["90% of mz runs"]["y"], outline)


@pytest.mark.parametrize("name", ["drift", "diffusion"])
def test_coefficients_are_the_models_beside_the_truth(result, name):
    shown = traces(result.figure(name))
    assert list(shown) == [f"90% band of {result.table.attrs['recommended']}", "true", *MODELS]
    for model in MODELS:
        x, y = (shown[model][axis][np.isfinite(shown[model]["y"])] for axis in "xy")
        assert_allclose(y, getattr(result.model(model), name)(x), atol=1e-9)
    if name == "drift":
        assert_allclose(shown["true"]["y"], shown["true"]["x"] - shown["true"]["x"] ** 3, atol=1e-5)


def test_stable_states_lie_on_the_potential(result):
    shown = traces(result.figure("potential", model="hybrid"))
    dots, curve = shown["stable in hybrid"], shown["hybrid"]
    assert_allclose(dots["x"], [-1, 1], atol=0.25)
    assert_allclose(dots["y"], np.interp(dots["x"], curve["x"], curve["y"]), atol=2e-3)


def test_the_kernel_is_shown_for_the_models_that_have_one(result):
    shown = traces(result.figure("kernel"))
    assert list(shown) == ["Mori kernel", *(name for name in MODELS if result.model(name).kernel.size)]
    assert_array_equal(shown["mz"]["y"][: result.model("mz").kernel.size], result.model("mz").kernel)


@pytest.mark.parametrize(
    ("figure", "variable", "centre", "variance"),
    [
        ("residual-acf", "residual_acf", 0, 1),
        ("noise-acf", "noise_acf", 0, 1),
        ("residual-variance", "residual_variance", 1, 20),
    ],
)
def test_residual_checks_have_the_band_of_chance(result, figure, variable, centre, variance):
    shown = traces(result.figure(figure))
    outline, half = shown["95% by chance"]["y"], 1.96 * np.sqrt(variance / 29_999)
    assert (np.nanmin(outline), np.nanmax(outline)) == pytest.approx((centre - half, centre + half))
    assert_array_equal(shown["hybrid"]["y"], result.table[variable].sel(model="hybrid"))


def test_a_diffusion_passes_the_pawula_check_and_densities_add_up_to_one(result):
    assert np.nanmedian(traces(result.figure("pawula"))["measured"]["y"]) == pytest.approx(1, abs=0.1)
    shown = traces(result.figure("stationary-density"))
    assert [np.trapezoid(shown[name]["y"], shown[name]["x"]) for name in MODELS] == pytest.approx(
        [1] * 4, abs=0.01
    )


def test_what_a_short_single_fit_lacks_is_left_out_or_explained(autoregression):
    result = SeriesResult(series.compare(autoregression([0.5], 50), "km", members=2, bootstrap=0))
    assert list(traces(result.figure("drift"))) == ["km"]
    assert result.figure("kernel")["data"] == []
    with pytest.raises(driftmap.InputError, match="too short"):
        result.figure("pdf", sample="held_out")
    with pytest.raises(driftmap.InputError, match="Choose one of: km"):
        result.figure("drift", model="mz")


def test_the_mixture_is_drawn_by_date_and_component(autoregression):
    time = pd.date_range("2000", periods=600)
    level = xr.DataArray(autoregression([0.5], 600), {"time": time}, name="level", attrs={"units": "m"})
    moving = series.moving_mixture(level, window=100, components=2, stride=50)
    drift, weights = (MixtureResult(moving).figure(f"moving-{name}") for name in ("drift", "weight"))
    assert drift["data"][0]["x"][:2] == ["2000-01-01", "2000-02-20"]
    assert drift["data"][0]["y"][2] == pytest.approx(np.diff(level)[51:151].mean())
    assert drift["layout"]["yaxis"]["title"]["text"] == "a(t) (m day⁻¹)"
    assert list(traces(weights)) == ["Component 1", "Component 2"]
    assert_array_equal([trace["y"] for trace in weights["data"]], moving["weight"].T)
