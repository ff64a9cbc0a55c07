"""The mean and variance of a diffusion's increment over a finite time.

With the adjoint Fokker-Planck operator ``L = F d/dx + (b^2 / 2) d2/dx2``, the ``n``-th moment of the
increment from ``x0`` is ``exp(t L) (x - x0)^n`` at ``x0`` (Lade 2009; Honisch and Friedrich 2011).
"""

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.kernel import VECTOR_MATH, kernel

FIRST_STEPS, LATER_STEPS = 12, 4


def increment_moments(nodes: Doubles, drift: Doubles, variance: Doubles, lags: Doubles) -> Doubles:
    """The mean and variance on (lag, node, 2, model), for ``F`` and ``b^2`` on (node, model).

    Crank-Nicolson in time, and central differences, which are exact for OU, on the even ``nodes``. Each of
    the ascending ``lags`` goes on from the one before, so it should be at most about twice as long.
    """
    size, models = drift.shape
    moments, powers = np.empty((lags.size, size, 2, models)), np.empty((2, size, models))
    powers[0], powers[1] = nodes[:, None], nodes[:, None] ** 2
    _evolve(nodes, drift, variance, lags, powers, moments, *np.zeros((4, size + 2, models)))
    return moments


@kernel(fastmath=VECTOR_MATH)
def _evolve(
    nodes: Doubles,
    drift: Doubles,
    variance: Doubles,
    lags: Doubles,
    powers: Doubles,
    moments: Doubles,
    lower: Doubles,
    upper: Doubles,
    inverse: Doubles,
    solved: Doubles,
) -> None:
    """The last four are room for the Thomas algorithm."""
    (size, models), spacing = drift.shape, nodes[1] - nodes[0]
    for k in range(lags.size):
        steps = LATER_STEPS if k else FIRST_STEPS
        half = (lags[k] - lags[k - 1] if k else lags[0]) / steps / 2 / spacing
        for i in range(size):
            for j in range(models):
                spread, carried = half * variance[i, j] / spacing / 2, half * drift[i, j] / 2
                lower[i, j], upper[i, j] = spread - carried, spread + carried
                if i == 0 or i == size - 1:  # the ends only let the process in
                    lower[i, j] = max(-2 * carried, 0.0) if i else 0.0
                    upper[i, j] = 0.0 if i else max(2 * carried, 0.0)
                passed = lower[i, j] * upper[max(i - 1, 0), j] * inverse[i, j]
                inverse[i + 1, j] = 1 / (1 + lower[i, j] + upper[i, j] - passed)
        for turn in range(2 * steps):
            power = powers[turn % 2]
            for i in range(size):
                for j in range(models):
                    solved[i + 1, j] = (power[i, j] + lower[i, j] * solved[i, j]) * inverse[i + 1, j]
            for i in range(size - 1, -1, -1):
                for j in range(models):
                    solved[i + 1, j] += upper[i, j] * solved[i + 2, j] * inverse[i + 1, j]
                    power[i, j] = 2 * solved[i + 1, j] - power[i, j]
        for i in range(size):
            for j in range(models):
                moments[k, i, 0, j] = powers[0, i, j] - nodes[i]
                moments[k, i, 1, j] = powers[1, i, j] - powers[0, i, j] ** 2
