from functools import cache

import numpy as np
import pytest
from scipy.signal import lfilter

from driftmap.synthetic.processes import PROCESSES


@pytest.fixture(scope="session")
def process():
    """A built-in process by name, generated once."""
    return cache(lambda name, steps=1_000_000, seed=11: PROCESSES[name].generate(steps, seed))


@pytest.fixture(scope="session")
def autoregression():
    """``x[n] = sum_i weights[i] x[n-1-i] + scale e[n]``, settled."""

    def make(weights, size, seed=0, scale=1.0):
        shocks = np.random.default_rng(seed).standard_normal(size + 1000)
        return lfilter([scale], [1, *(-w for w in weights)], shocks)[1000:]

    return make


@pytest.fixture(scope="session")
def sampled_ou(autoregression):
    """dX = -X dt + dW, sampled exactly."""

    def make(step, size, seed=0):
        kept = np.exp(-step)
        return autoregression([kept], size, seed, np.sqrt((1 - kept**2) / 2))

    return make
