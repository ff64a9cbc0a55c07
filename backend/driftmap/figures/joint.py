"""The plane of two variables' values: where they lie, where the drift takes them, and the noise's shape."""

import numpy as np
import xarray as xr
from numpy.lib.stride_tricks import sliding_window_view

from driftmap.core.arrays import Doubles
from driftmap.figures.builders import INK, Figure, Trace, chart, colour, heatmap, line
from driftmap.figures.words import axis_title, place

LEAST_SHARE = 2e-4
ELLIPSE_EVERY, ELLIPSE_CORNERS = 3, 32
ARROW_CELLS, ELLIPSE_CELLS = 1.5, 1.7
SHADING = [[0, "rgba(70, 130, 200, 0)"], [1, "rgba(70, 130, 200, 0.7)"]]


def phase_plane(plane: xr.Dataset) -> Figure:
    """The chart of ``JointResult.phase_plane``. Mesh points far from any data are left bare."""
    occupied = plane["share"].values >= LEAST_SHARE
    spaced = np.zeros_like(occupied)
    spaced[1::ELLIPSE_EVERY, 1::ELLIPSE_EVERY] = True
    beside_data = sliding_window_view(np.pad(occupied, 1), (3, 3)).any(axis=(2, 3))
    shade = np.sqrt(plane["share"].values)
    bare = {"colorscale": SHADING, "showscale": False, "hoverinfo": "skip"}
    limits, words = (0, float(shade.max())), "Square root of the share of the values"
    return chart(
        f"Phase plane{place(plane) and f' at {place(plane)}'}, {plane.attrs['when']}",
        [
            heatmap(plane["x"], plane["y"], shade, "sequential", limits, words, **bare),
            _ellipses(plane, spaced & beside_data),
            _arrows(plane, occupied),
        ],
        x=axis_title(plane["x"]),
        y=axis_title(plane["y"]),
        note=f"Shading shows the values of {plane.attrs['values_of']}. "
        "Arrows are the drift and ellipses the noise, each scaled to fit.",
        height=480,
        hovermode="closest",
    )


def _vectors(plane: xr.Dataset, name: str, where: np.ndarray, cells: float) -> tuple[Doubles, Doubles, float]:
    """Points and vectors as ``[axis, point]``, and the factor that makes the longest ``cells`` cells long."""
    points = np.array([along[where] for along in np.meshgrid(plane["x"], plane["y"])])
    vectors = np.nan_to_num([plane[f"{name}_{axis}"].values[where] for axis in "xy"]).astype(float)
    cell = [[float(plane[axis][1] - plane[axis][0])] for axis in "xy"]
    return points, vectors, cells / (np.hypot(*vectors / cell).max(initial=0) or 1)


def _strokes(corners: Doubles) -> Doubles:
    """``[axis, stroke, corner]`` as one line, with a break after each stroke."""
    return np.pad(corners, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan).reshape(2, -1)


def _arrows(plane: xr.Dataset, where: np.ndarray) -> Trace:
    points, drift, scale = _vectors(plane, "drift", where, ARROW_CELLS)
    x, y = _strokes(np.stack([points, points + scale * drift], axis=-1))
    heads = {"symbol": "arrow", "angleref": "previous", "size": [0, 7, 0] * int(where.sum()), "color": INK}
    return line(
        "Drift",
        x,
        y,
        INK,
        1.2,
        mode="lines+markers",
        marker=heads | {"opacity": 1, "line": {"width": 0}},
        customdata=np.repeat(drift.T, 3, axis=0),
        hovertemplate="Drift (%{customdata[0]:.3~g}, %{customdata[1]:.3~g})<extra></extra>",
    )


def _ellipses(plane: xr.Dataset, where: np.ndarray) -> Trace:
    """Contours of the noise's density: ``(b_x cos t, b_y cos(t - arccos r))`` for the correlation ``r``."""
    points, noise, scale = _vectors(plane, "diffusion", where, ELLIPSE_CELLS)
    lag = np.arccos(np.nan_to_num(plane["noise_correlation"].values[where]))
    angles = np.linspace(0, 2 * np.pi, ELLIPSE_CORNERS + 1) - np.array([0 * lag, lag])[..., None]
    x, y = _strokes(points[..., None] + scale * noise[..., None] * np.cos(angles))
    return line("Noise", x, y, colour(1), hoverinfo="skip")
