"""Noise of mean 0 and variance 1 on a grid."""

from math import ceil, sqrt

import numpy as np

from driftmap.synthetic.generator import Array


def smooth_noise(
    random: np.random.Generator, shape: tuple[int, int, int], widths: tuple[float, float]
) -> Array:
    """Normal noise, independent in time and smoothed by a Gaussian of those widths in cells."""
    if max(widths) == 0:
        return random.standard_normal(shape, np.float32)
    rows, columns = _smoother(shape[1], widths[0]), _smoother(shape[2], widths[1])
    return rows @ random.standard_normal((shape[0], rows.shape[1], columns.shape[1]), np.float32) @ columns.T


def _smoother(cells: int, width: float) -> Array:
    """Weights on white noise. Drawing it once per width gives the same field for far fewer draws."""
    width = max(width, 0.1)
    spacing = max(1.0, width)
    sources = np.arange(-3, ceil(cells / spacing) + 3) * spacing
    weights = np.exp(-0.5 * ((np.arange(cells)[:, None] - sources) / width) ** 2)
    weights[weights < 1e-9] = 0  # subnormal numbers are slow
    return (weights / np.linalg.norm(weights, axis=1, keepdims=True)).astype(np.float32)


def heavy_tailed(normal: Array, weight: float) -> Array:
    """``z + weight z^3``, rescaled. The kurtosis is 3 at weight 0, 4.9 at 0.06 and 6.6 at 0.1."""
    scale = 1 / sqrt(1 + 6 * weight + 15 * weight**2)
    factor = np.square(normal)
    factor *= weight * scale
    factor += scale
    factor *= normal
    return factor
