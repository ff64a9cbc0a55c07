import numpy as np
import pytest

import driftmap
from tests.fields.test_joint import coupled


@pytest.fixture(scope="module")
def result():
    x, y, *_ = coupled(lambda t, x: 0.6, steps=30)
    return driftmap.estimate_joint(x, y, window=21)


def strokes(trace, corners):
    """``[axis, stroke, corner]``, without the breaks."""
    points = np.array([trace["x"], trace["y"]]).reshape(2, -1, corners + 1)
    assert np.isnan(points[..., -1]).all()
    return points[..., :-1]


def test_arrows_are_the_drift_on_one_scale_wherever_there_is_data(result):
    time = result.first["time"].values[10]
    plane, figure = result.phase_plane(time), result.figure("phase-plane", time=str(time))
    shading, _, arrows = figure["data"]
    assert figure["layout"]["title"]["text"] == f"Phase plane, {plane.attrs['when']}"
    np.testing.assert_allclose(shading["z"] ** 2, plane["share"], rtol=1e-5)
    tails, heads = np.moveaxis(strokes(arrows, 2), -1, 0)
    at = [plane.sel(x=x, y=y) for x, y in tails.T]
    assert len(at) == (plane["share"] >= 2e-4).sum()
    drift = np.array([[point["drift_x"], point["drift_y"]] for point in at]).T
    np.testing.assert_allclose(arrows["customdata"][::3].T, drift)
    cell = np.array([np.diff(plane[axis])[:1] for axis in "xy"])
    np.testing.assert_allclose(heads - tails, 1.5 * drift / np.hypot(*drift / cell).max(), atol=1e-6)


def test_ellipses_have_the_shape_of_the_diffusion_matrix(result):
    plane, scales = result.phase_plane(), []
    for outline in strokes(result.figure("phase-plane")["data"][1], 33)[..., :-1].swapaxes(0, 1):
        at = plane.sel(dict(zip("xy", outline.mean(axis=1), strict=True)), method="nearest", tolerance=1e-6)
        covariance = at["noise_covariance"]
        matrix = np.array([[at["diffusion_x"] ** 2, covariance], [covariance, at["diffusion_y"] ** 2]])
        scales.append(np.cov(outline) / matrix)
    assert len(scales) > 10
    np.testing.assert_allclose(scales, scales[0][0, 0], rtol=1e-4)
    assert result.plot("phase-plane").data[1].name == "Noise"


def test_the_last_time_says_that_it_has_no_estimate_and_a_wrong_one_is_refused(result):
    figure = result.figure("phase-plane", time=str(result.first["time"].values[-1]))
    assert figure["data"] == []
    assert "no estimate" in figure["layout"]["meta"]["note"]
    with pytest.raises(driftmap.InputError, match="no step at 1850"):
        result.figure("phase-plane", time="1850")
