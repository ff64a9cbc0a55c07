import numpy as np
import pytest
from scipy import stats

from driftmap.core.errors import InputError
from driftmap.fields import views
from driftmap.fields.binning.mixtures import mixture_shape
from tests.fields.views.samples import assert_close, estimated

DAY, INDEX = "2011-06-11", 10
METHODS = ["piecewise_linear", "nonparametric", "semiparametric"]


def pooled(result):
    """The starting values and increments of the window of 3."""
    frames = result.data.values[INDEX - 1 : INDEX + 3]
    change = np.diff(frames, axis=0)
    return frames[:-1][np.isfinite(change)], change[np.isfinite(change)]


@pytest.mark.parametrize("method", METHODS)
def test_curves_lie_over_the_increments_behind_them(method):
    result = estimated(method)
    curves, cloud, (x, change) = views.curves(result, DAY), views.increments(result, DAY), pooled(result)
    assert_close(curves.drift, result.model.at("drift", [INDEX], curves.x.values[None])[0])
    assert curves["count"].sum() == cloud.total_points == x.size
    assert sorted(zip(cloud.x.values, cloud.rate.values, strict=True)) == sorted(zip(x, change, strict=True))
    sample = views.increments(result, DAY, max_points=50)
    assert (sample.x.size, sample.total_points) == (50, x.size)
    assert np.isin(sample.rate, change).all()


def test_the_cloud_is_in_the_coefficients_units_on_any_step():
    result = estimated(K=1, method="semiparametric", freq="6h")
    curves, cloud = views.curves(result, DAY), views.increments(result, DAY)
    assert float(cloud.rate.mean()) == pytest.approx(curves.drift.item(), abs=1e-3)
    assert float((cloud.spread**2).mean() ** 0.5) == pytest.approx(curves.diffusion.item(), rel=0.01)


def test_the_last_time_has_no_estimate():
    with pytest.raises(InputError, match="last time"):
        views.curves(estimated(), estimated().time.values[-1])


@pytest.mark.parametrize("method", METHODS)
def test_time_by_state(method):
    result = estimated(method)
    picture = views.time_by_state(result, "diffusion")
    row = picture[INDEX].dropna("x")
    assert_close(row, result.model.at("diffusion", [INDEX], row.x.values[None])[0])
    coarse = views.time_by_state(result, "diffusion", max_points=100)
    assert_close(coarse, picture.coarsen(time=8, boundary="pad").mean())


def test_transitions_are_the_estimators_own():
    result = estimated("nonparametric", K=8)
    assert_close(views.transitions(result, DAY), result.transition_matrix(INDEX))
    x, change = pooled(result)
    edges = np.r_[-np.inf, result.table.edges.values[2:-1:2], np.inf]
    counts = np.histogram2d(x, x + change, [edges, edges])[0]
    assert_close(views.transitions(result, DAY, max_states=4), counts / counts.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("method", ["piecewise_linear", "semiparametric"])
def test_other_methods_count_transitions_between_that_times_states(method):
    matrix = views.transitions(estimated(method), DAY)
    assert_close(matrix.sum("next_state"), np.ones(4))


def test_a_mixtures_shape_equals_its_densitys():
    weight, mean, sigma = np.array([[0.7, 0.2, 0.1], [0.0, 2, -5], [1.0, 0.5, 4]])
    x = np.linspace(-60, 60, 600_001)
    mass = weight @ stats.norm.pdf(x, mean[:, None], sigma[:, None]) * (x[1] - x[0])
    z = (x - mass @ x) / np.sqrt(mass @ (x - mass @ x) ** 2)
    assert mixture_shape("skewness", weight, mean, sigma) == pytest.approx(mass @ z**3)
    assert mixture_shape("kurtosis", weight, mean, sigma) == pytest.approx(mass @ z**4 - 3)
    assert mixture_shape("tail_probability", weight, mean, sigma) == pytest.approx(
        mass @ (abs(z) > 3), rel=1e-3
    )
    assert mixture_shape("tail_probability", weight, mean, sigma, 2) == pytest.approx(
        mass @ (abs(x) > 2), rel=1e-3
    )


def test_a_cells_mixture_is_that_of_its_state():
    result = estimated("semiparametric")
    found, (x, change) = views.cell_mixture(result, DAY, -20, -120), pooled(result)
    assert found.attrs["state_low"] <= found.attrs["value"] <= found.attrs["state_high"]
    sample = change[(x >= found.attrs["state_low"]) & (x < found.attrs["state_high"])]
    assert found.attrs["count"] == pytest.approx(sample.size, abs=1)
    assert float(found.weight @ found["mean"]) == pytest.approx(
        result.maps().drift[INDEX].sel(lat=-20, lon=-120).item()
    )
    assert float(found.histogram.sum() * found.bar.diff("bar")[0]) == pytest.approx(1)
    for name in ("skewness", "kurtosis", "tail_probability"):
        mapped = views.frame(views.field(result, name), DAY).sel(lat=-20, lon=-120)
        assert found.attrs[name] == pytest.approx(float(mapped), rel=1e-5)


def test_only_the_semiparametric_method_has_mixtures():
    with pytest.raises(InputError, match="semiparametric"):
        views.cell_mixture(estimated(), DAY, -20, -120)
    with pytest.raises(InputError, match="semiparametric"):
        views.field(estimated(), "skewness")
