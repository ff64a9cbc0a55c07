"""A normal mixture for each time and state: the ``weight``, ``mean`` and ``sigma`` of its components."""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles

SHAPES = ("skewness", "kurtosis", "tail_probability")
TAIL_SIGMAS = 3


def components(table: xr.Dataset, key: Any) -> list[Doubles]:
    """The weights, means and standard deviations in a part of the table."""
    return [table.variables[name][key].values.astype(float) for name in ("weight", "mean", "sigma")]


def shape_by_state(table: xr.Dataset, name: str, key: Any, threshold: float | None = None) -> Doubles:
    """One of ``SHAPES`` in a part of the table. A state whose increments do not vary has none."""
    weight, mean, sigma = components(table, key)
    with np.errstate(invalid="ignore", divide="ignore"):
        shape = mixture_shape(name, weight, mean, sigma, threshold)
    return np.where(table.variables["diffusion"][key].values > 0, shape, np.nan)


def mixture_shape(
    name: str, weight: Doubles, mean: Doubles, sigma: Doubles, threshold: float | None = None
) -> Doubles:
    """The skewness, excess kurtosis or two-sided tail probability of normal mixtures along the last axis.

    With ``m`` a component's mean less the mixture's, the central moments are the weighted sums of
    ``m^2 + s^2``, ``m^3 + 3 m s^2`` and ``m^4 + 6 m^2 s^2 + 3 s^4``. The tail is ``P(|d| > threshold)``,
    or else that beyond ``TAIL_SIGMAS`` standard deviations from the mean.
    """

    def expect(term: Doubles) -> Doubles:
        return np.einsum("...k,...k", weight, term)

    m = mean - expect(mean)[..., None]
    m2, s2 = m * m, sigma * sigma
    variance = expect(m2 + s2)
    if name == "skewness":
        return expect(m * (m2 + 3 * s2)) / variance**1.5
    if name == "kurtosis":
        return expect(m2 * (m2 + 6 * s2) + 3 * s2 * s2) / variance**2 - 3

    from scipy.special import ndtr

    centre, reach = (
        (m, TAIL_SIGMAS * np.sqrt(variance)[..., None]) if threshold is None else (mean, threshold)
    )
    return expect(ndtr((centre - reach) / sigma) + ndtr((-reach - centre) / sigma))


def weighted_densities(x: Doubles, weight: Doubles, mean: Doubles, sigma: Doubles) -> Doubles:
    """Each component's share of one mixture's density, on ``(component, x)``."""
    z = (x - mean[:, None]) / sigma[:, None]
    return (weight / sigma)[:, None] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
