"""The choice between a local and a pooled fit, of one variable or two, by held-out likelihood."""

from collections.abc import Callable, Sequence
from math import prod, sqrt
from typing import Any, NamedTuple

import numpy as np

from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.checking.sample import MOST_TIMES, coarser_grid, read_cells
from driftmap.fields.methods.windowed import WindowedMethod

TRIAL_VALUES = 2**18
SHORTEST_TRIAL = 1100  # steps, unless the record is shorter
HELD_OUT_EVERY, HELD_OUT_TIMES = 13, 2  # so 3 increments in 13; the odd period keeps step with no cycle
SHORTEST_WINDOW_OVER_A_HOLE = 9
CLEAR_GAIN = 0.01  # in log-likelihood per increment: more than the sample's few cells can cost pooling
# A cell's mean and trend see the values after a blank, which gains up to this over the record's length.
HINDSIGHT = 2
BATCHES = 16  # consecutive, for the standard error of the gain
TAILS = 5  # degrees of freedom of the Student likelihood, so that a few large increments decide nothing
QUIETEST = 1e-3  # of the increments' typical size: no forecast is taken as surer than this
STRONGEST_CORRELATION = 0.999


class PredictedCoefficients(NamedTuple):
    """A fit at every value of some data: a drift and a diffusion for each variable."""

    drift: Sequence[Singles]
    diffusion: Sequence[Singles]
    correlation: Singles | None = None
    """Of the noises, if there are two."""


def local_wins(
    inputs: Inputs,
    local: Analysis,
    pooled: WindowedMethod,
    predict: Callable[[Any, Inputs, Inputs], PredictedCoefficients],
) -> bool:
    """Fit both to a sample with some times blanked, and score the increments that those times took away.

    ``predict(method, training, sample)`` fits either to the blanked sample, and evaluates it on the whole.
    """
    sample = _sample(inputs)
    first, values = sample[0], np.array([each.values for each in sample], float)
    try:
        pooled = pooled.resolve(sample)
    except InputError:  # the sample missed the few cells or times that have data
        return False
    blank = np.zeros(first.shape, bool)
    blank[(np.arange(len(blank)) + HELD_OUT_EVERY // 2) % HELD_OUT_EVERY < HELD_OUT_TIMES] = True
    if first.ndim > 1 and pooled.sizes[1] < SHORTEST_WINDOW_OVER_A_HOLE:  # it needs half of each map
        places = np.flatnonzero(np.isfinite(values).all(axis=0).any(axis=0))
        blank.reshape(len(blank), -1)[:, : places[places.size // 2] if places.size else 0] = False
    training = tuple(each.where(~blank) for each in sample)
    change, step = np.diff(values, axis=1), FieldRecord.of(first).step
    tested = (blank[1:] | blank[:-1]) & np.isfinite(change).all(axis=0)
    tested &= step.joined.reshape(-1, *[1] * (first.ndim - 1))
    if not tested.any():
        return False
    change = change[:, tested]
    quietest = QUIETEST * np.median(np.abs(change), axis=1, keepdims=True) + 1e-30

    def log_likelihoods(method: Analysis) -> Doubles:
        fit = predict(method, training, sample)
        drift, diffusion = (np.array([each[:-1][tested] for each in part], float) for part in fit[:2])
        noise = np.maximum(diffusion * sqrt(step.size), quietest)
        residual = (change - drift * step.size) / noise
        if fit.correlation is not None:  # the second variable is scored given the first
            rho = np.nan_to_num(fit.correlation[:-1][tested]).clip(
                -STRONGEST_CORRELATION, STRONGEST_CORRELATION
            )
            left = np.sqrt(1 - rho**2)
            residual[1], noise[1] = (residual[1] - rho * residual[0]) / left, noise[1] * left
        squares = (residual**2).sum(axis=0)
        return -np.log(noise).sum(axis=0) - (TAILS + len(sample)) / 2 * np.log1p(squares / (TAILS - 2))

    try:
        gain = np.subtract(*map_in_threads(log_likelihoods, (local, pooled)))
    except InputError:  # too few steps are left for one of them
        return False
    # On a grid a near tie goes to the pooled method, which gains far more from the cells that were left out.
    batches = np.array([np.nansum(batch) for batch in np.array_split(gain, BATCHES)])
    margin = min(3 * batches.std() * sqrt(BATCHES), CLEAR_GAIN * gain.size) if first[0].size > 1 else 0
    return bool(batches.sum() > margin + len(sample) * HINDSIGHT / len(first) * gain.size)


def _sample(inputs: Inputs) -> Inputs:
    """The middle of a long record, on a coarser grid."""
    data = inputs[0]
    length = min(len(data), MOST_TIMES, max(SHORTEST_TRIAL, TRIAL_VALUES // prod(data.shape[1:])))
    times = slice((len(data) - length) // 2, (len(data) + length) // 2)
    grid = coarser_grid(data[times], TRIAL_VALUES // length)
    return tuple(read_cells(each[times], grid) for each in inputs)
