import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import driftmap
from driftmap import InputError, synthetic
from tests.fields.samples import as_field, normal, relative_rmse, student

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

SHAPE = (30, 40)
NORTH = np.linspace(0, 1, SHAPE[0])[:, None]
CORRELATIONS = {
    "constant": lambda t, x: 0.3,
    "by place": lambda t, x: 0.2 + 0.6 * NORTH,
    "by region": lambda t, x: np.where(NORTH > 0.5, 0.7, -0.4),
    "by state": lambda t, x: 0.7 * np.tanh(x),
    "by season": lambda t, x: 0.4 + 0.3 * np.cos(t / 20),
}


def coupled(correlation, noise=normal, steps=300, seed=0):
    """Two fields whose noises have sizes 1 and 2, and the true correlation and drifts."""
    random = np.random.default_rng(seed)
    x, y, rows = noise(random, SHAPE), noise(random, SHAPE), []
    for t in range(-20, steps):
        rho, first = correlation(t, x) + 0 * x, noise(random, SHAPE)
        second = rho * first + np.sqrt(1 - rho**2) * noise(random, SHAPE)
        rows.append((x, y, rho, -0.3 * x + 0.1 * y, -0.2 * y - 0.3 * np.tanh(x)))
        x, y = x + rows[-1][3] + first, y + rows[-1][4] + 2 * second
    x, y, *truth = np.array(rows[20:]).swapaxes(0, 1)
    return as_field(x, name="u"), as_field(y, name="v"), *truth


@pytest.mark.slow
@pytest.mark.parametrize("noise", [normal, student(5)], ids=["normal", "heavy"])
@pytest.mark.parametrize("name", CORRELATIONS)
def test_the_noise_correlation_is_recovered(name, noise):
    x, y, correlation, _, _ = coupled(CORRELATIONS[name], noise)
    assert relative_rmse(driftmap.estimate_joint(x, y).maps()["noise_correlation"], correlation) < 0.1


def test_the_demos_correlation_is_recovered():
    demo = synthetic.Demo(lat_points=41, lon_points=46).generate()
    truth = synthetic.Demo.noise_correlation(demo["lat"].values)[:, None] + 0 * demo["latent"].values
    result = driftmap.estimate_joint(demo["sensible"], demo["latent"])
    assert relative_rmse(result.maps()["noise_correlation"], truth) < 0.1
    assert result.table.attrs["synthetic"] == "true"


def test_the_drift_vector_and_the_diffusion_matrix():
    x, y, _, drift_x, drift_y = coupled(lambda t, x: 0.6, steps=80)
    result = driftmap.estimate_joint(x, y, window=41)
    maps = result.maps().load()
    assert relative_rmse(maps["drift_x"], drift_x) < 0.1
    assert relative_rmse(maps["drift_y"], drift_y) < 0.1
    leading = np.linalg.eigh([[1, 1.2], [1.2, 4]])[1][:, 1]
    expected = {"diffusion_x": 1, "diffusion_y": 2, "noise_covariance": 1.2}
    for name, value in (
        expected | {"noise_direction": np.degrees(np.arctan(leading[1] / leading[0]))}
    ).items():
        assert maps[name].mean() == pytest.approx(value, rel=0.02)
    plane = result.phase_plane("2001-02-01")
    busy = plane["share"] > 0.005
    assert abs(plane["drift_x"] + 0.3 * plane["x"] - 0.1 * plane["y"]).where(busy).max() < 0.1
    assert plane["share"].sum() == pytest.approx(1, abs=0.03)


@given(
    values=arrays(
        np.float32, (2, 7, 4, 5), elements=st.sampled_from([np.nan, 0, 1, 1e6]) | st.floats(-5, 5, width=32)
    ),
    proportional=st.booleans(),
)
def test_the_matrix_is_always_positive_semidefinite(values, proportional):
    values[:, :, 0] = np.nan_to_num(values[:, :, 0])
    x, y = as_field(values[0]), as_field(-3 * values[0] if proportional else values[1])
    maps = driftmap.estimate_joint(x, y).maps().load()
    assert np.isfinite(maps["drift_y"][:-1, 0]).all()
    assert not (abs(maps["noise_covariance"]) > maps["diffusion_x"] * maps["diffusion_y"] * 1.00001).any()


def test_two_plain_series():
    x, y, *_ = coupled(lambda t, x: -0.6, steps=1500)
    maps = driftmap.estimate_joint(
        x[:, 0, 0].drop_vars(["lat", "lon"]), y[:, 0, 0].drop_vars(["lat", "lon"])
    ).maps()
    assert maps["noise_correlation"].mean() == pytest.approx(-0.6, abs=0.06)


def test_mismatched_variables_are_refused():
    x, y, *_ = coupled(lambda t, x: 0, steps=10)
    for other, words in ((y[:, 1:], "different grids"), (y[1:], "different times")):
        with pytest.raises(InputError, match=words):
            driftmap.estimate_joint(x, other)
    with pytest.raises(InputError, match="never valid together"):
        driftmap.estimate_joint(x.where(x["lat"] < 3), y.where(y["lat"] > 3))
