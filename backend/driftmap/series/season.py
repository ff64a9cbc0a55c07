"""How the mean, the restoring rate and the noise of a series follow the season."""

from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles

PHASES = 720


class Season(NamedTuple):
    """Three Fourier series with no constant term, as the weights on ``cos p, sin p, cos 2p, ...``.

    The phase ``p`` is 0 at the record's first time. With ``m`` the ``mean`` and ``y = x - m(t)``, the process
    is ``dy = [F(y) - rate(t) (y - mean(x))] dt + b(y) exp(log_noise(t)) dW``.
    """

    length: float
    """In the series' unit of time."""
    mean: tuple[float, ...] = ()
    rate: tuple[float, ...] = ()
    log_noise: tuple[float, ...] = ()

    @property
    def parts(self) -> list[str]:
        """What follows the season, in words."""
        named = {"mean": self.mean, "restoring rate": self.rate, "noise": self.log_noise}
        return [name for name, weights in named.items() if weights]

    def at(self, weights: tuple[float, ...], elapsed: Doubles) -> Doubles:
        """One of the three series, at times since the record's first."""
        return np.array(weights) @ harmonics(elapsed / self.length, len(weights) // 2)

    def table(self, step: float) -> Doubles:
        """``step * rate`` and the factor on ``b``, on (phase, 2). It has no rows if both are constant."""
        elapsed = (np.arange(PHASES if self.rate or self.log_noise else 0) + 0.5) * self.length / PHASES
        return np.column_stack([step * self.at(self.rate, elapsed), np.exp(self.at(self.log_noise, elapsed))])


def harmonics(cycles: Doubles, count: int) -> Doubles:
    """``cos p, sin p, cos 2p, ...`` on (term, time), for ``p = 2 pi cycles``."""
    angles = 2 * np.pi * np.arange(1, count + 1)[:, None] * cycles
    return np.stack([np.cos(angles), np.sin(angles)], axis=1).reshape(2 * count, cycles.size)
