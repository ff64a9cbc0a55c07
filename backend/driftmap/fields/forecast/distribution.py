"""A normal mixture's probabilities, quantiles and score. Components lie on the last axis."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.arrays import Doubles

BISECTIONS = 60


class PredictiveMixture(NamedTuple):
    weight: Doubles
    mean: Doubles
    sigma: Doubles

    def take(self, index: Any) -> "PredictiveMixture":
        return PredictiveMixture(*(values[index] for values in self))

    def below(self, value: NDArray[np.floating]) -> Doubles:
        """The probability of less than ``value``."""
        from scipy.special import ndtr

        return _weighted(self.weight, ndtr((value[..., None] - self.mean) / self.sigma))

    def above(self, value: NDArray[np.floating]) -> Doubles:
        """The probability of more than ``value``. Unlike ``1 - below`` it is accurate far into the tail."""
        return PredictiveMixture(self.weight, -self.mean, self.sigma).below(-value)

    def quantile(self, level: float) -> Doubles:
        from scipy.special import ndtri

        ends = self.mean + self.sigma * ndtri(level)
        low, high = ends.min(axis=-1), ends.max(axis=-1)
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            short = self.below(middle) < level
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    def std(self) -> Doubles:
        return np.sqrt(_weighted(self.weight, self.mean**2 + self.sigma**2))

    def distance(self, value: NDArray[np.floating]) -> Doubles:
        """``E|X - value|``. The CRPS is this less half of ``self_distance`` (Grimit and others, 2006)."""
        return _weighted(self.weight, _mean_absolute(value[..., None] - self.mean, self.sigma))

    def self_distance(self) -> Doubles:
        """``E|X - X'|`` for two independent draws."""
        mean, sigma = self.mean[..., None], self.sigma[..., None]
        pairs = _mean_absolute(mean - mean.swapaxes(-1, -2), np.hypot(sigma, sigma.swapaxes(-1, -2)))
        return _weighted(self.weight, _weighted(self.weight[..., None, :], pairs))


NORMAL = PredictiveMixture(np.ones(1), np.zeros(1), np.ones(1))


def _weighted(weight: Doubles, values: Doubles) -> Doubles:
    return np.einsum("...i,...i->...", weight, values)


def _mean_absolute(mean: Doubles, sigma: Doubles) -> Doubles:
    """``E|Z|`` for a normal ``Z``."""
    from scipy.special import erf

    ratio = mean / (sigma * np.sqrt(2))
    return mean * erf(ratio) + sigma * np.sqrt(2 / np.pi) * np.exp(-(ratio**2))
