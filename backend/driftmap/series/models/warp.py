"""A change of variable that makes skewed values above a bound, such as rain, nearly normal."""

from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles


class Warp(NamedTuple):
    """Box and Cox's (1964) shifted power above a ``bound``, with a slope of 1 there and below."""

    bound: float = np.inf
    shift: float = 1.0
    power: float = 1.0

    def __call__(self, x: Doubles) -> Doubles:
        if self.power == 1:
            return x
        return np.minimum(x, self.bound) + self.shift * (self._base(x) ** self.power - 1) / self.power

    def unwarp(self, x: Doubles, drift: Doubles, diffusion: Doubles) -> tuple[Doubles, Doubles]:
        """``F`` and ``b`` at ``x``, from those of the warped process, by Ito's formula."""
        base = self._base(x)
        slope = base ** (1 - self.power)
        bend = np.where(base > 1, (1 - self.power) / self.shift * base ** (1 - 2 * self.power), 0)
        return slope * drift + bend * diffusion**2 / 2, slope * diffusion

    def _base(self, x: Doubles) -> Doubles:
        return 1 + np.maximum(x - self.bound, 0) / self.shift


def normalising_warp(sample: Doubles, bound: float) -> Warp:
    """The warp that makes sorted, censored values most nearly normal, if they are far from it."""
    from scipy.special import ndtri

    above = sample > bound
    scores, values = ndtri((np.arange(sample.size) + 0.5) / sample.size)[above], sample[above]
    shifts = np.mean(values - bound) * np.array([0.1, 0.3, 1])
    warps = [Warp(), *(Warp(bound, shift, power) for shift in shifts for power in np.arange(0.1, 0.95, 0.1))]
    misfits = [1 - np.corrcoef(warp(values), scores)[0, 1] for warp in warps]
    return warps[int(np.argmin(misfits))] if misfits[0] > 0.01 + 2 * min(misfits) else warps[0]
