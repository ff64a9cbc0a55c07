"""How the mean, the restoring rate and the noise of a series follow the season."""

from typing import NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles

PHASES = 720
HARMONICS, MEAN_HARMONICS = 2, 3
FEWEST_CYCLES, FEWEST_STEPS = 3, 4  # in the record, and in a cycle
RED_NOISE_ORDER = 3
LEAST_SHARE = 0.02  # of the variance, in the cycle of the mean
TEST_LEVEL = 1e-3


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


def seasonal_mean(values: Doubles, cycles: Doubles, steps: float) -> tuple[float, ...]:
    """The harmonics of the mean, or none unless they matter and an F test against AR(3) noise finds them.

    ``steps`` is the cycle's length in steps.
    """
    from scipy.special import fdtrc

    waves = harmonics(cycles, min(MEAN_HARMONICS, int((steps - 1) / 2)))
    y = values - np.nanmean(values)
    past = np.lib.stride_tricks.sliding_window_view(y, RED_NOISE_ORDER + 1).T
    rows = np.vstack([past[-1], np.ones(past.shape[1]), past[:-1], waves[:, RED_NOISE_ORDER:]])
    rows = rows[:, ~np.isnan(past).any(axis=0)]
    freedom, sums = rows.shape[1] - len(rows), rows @ rows.T
    if freedom < len(rows):
        return ()
    without, with_them = (
        sums[0, 0] - sums[0, 1:end] @ np.linalg.lstsq(sums[1:end, 1:end], sums[1:end, 0])[0]
        for end in (-len(waves), None)
    )
    ratio = (without - with_them) / len(waves) / max(with_them / freedom, 1e-12 * sums[0, 0])
    terms = np.vstack([waves, np.ones(y.size)])[:, ~np.isnan(y)]
    weights = np.linalg.lstsq(terms @ terms.T, terms @ y[~np.isnan(y)])[0][:-1]
    matters = weights @ weights / 2 > LEAST_SHARE * np.nanvar(y)
    return tuple(weights.tolist()) if matters and fdtrc(len(waves), freedom, ratio) < TEST_LEVEL else ()


def supported_weights(target: Doubles, regressors: Doubles, kept: int | None = None) -> Doubles:
    """The regression on the first ``kept`` terms, or on as many harmonics as a score test supports.

    ``regressors`` are on (term, time). The test takes its variance from the scores themselves (White 1980).
    """
    from scipy.special import chdtrc

    valid = ~np.isnan(target + regressors.sum(axis=0))
    regressors, scores = regressors[:, valid], regressors[:, valid] * target[valid]
    totals, before = scores.sum(axis=1), 0.0
    if kept is None:
        kept = 0
        for count in range(2, len(scores) + 1, 2):
            statistic = totals[:count] @ np.linalg.lstsq(scores[:count] @ scores[:count].T, totals[:count])[0]
            if chdtrc(count - kept, max(statistic - before, 0)) < TEST_LEVEL:
                kept, before = count, statistic
    return np.linalg.lstsq(regressors[:kept] @ regressors[:kept].T, totals[:kept])[0].astype(float)
