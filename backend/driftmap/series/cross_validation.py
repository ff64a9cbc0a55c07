"""Blocked cross-validation of the logarithmic score ``-log p(x[n+1] | past)`` (Good 1952).

Each block of the record is foreseen by models that were fitted to the rest. Results call the score the
surprise.
"""

from contextlib import suppress

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.series.models import ESTIMATORS
from driftmap.series.options import FitOptions, ModelName
from driftmap.series.regular import RegularSeries

FEWEST_FOLDS, MOST_FOLDS = 2, 8
AFFORDABLE_VALUES = 400_000  # times the folds
BATCHES = 40


def fold_count(size: int) -> int:
    return int(np.clip(AFFORDABLE_VALUES // size, FEWEST_FOLDS, MOST_FOLDS))


def fold_scores(
    series: RegularSeries, scored: RegularSeries, methods: list[ModelName], options: FitOptions, fold: int
) -> Doubles:
    """Each model's mean surprise in some batches of one block, on (batch, model). NaN where it has none.

    ``scored`` is the series without its spikes. Only values that every model foresees count.
    """
    folds = fold_count(series.values.size)
    valid = np.flatnonzero(~np.isnan(series.values))
    first, last = np.array_split(valid, folds)[fold][[0, -1]]
    losses = np.full((len(methods), last - max(first - 1, 0)), np.nan)
    for row, method in enumerate(methods):
        with suppress(InputError):  # the rest is too short, which the result says
            fitted = ESTIMATORS[method](series.without(slice(first, last + 1)).checked(), options)
            found = fitted.forecasts(scored)
            # A censored or thinned fit's loss cannot be compared with a one-step density.
            if found.stride == 1 and not fitted.observation.censored:
                losses[row] = found.loss[max(first - 1, 0) : last]
    has_score = ~np.isnan(losses).all(axis=1)
    losses = losses[:, ~np.isnan(losses[has_score]).any(axis=0)]
    batches = [batch.mean(axis=1) for batch in np.array_split(losses, BATCHES // folds, 1) if batch.size]
    return np.reshape(batches, (-1, len(methods)))


def excess_surprise(batches: Doubles) -> tuple[Doubles, Doubles]:
    """Each model's mean surprise over the best one's, and its standard error by batch means."""
    if len(batches) < 2 or np.isnan(batches).any(axis=0).all():
        return np.full(batches.shape[1], np.nan), np.full(batches.shape[1], np.nan)
    excess = batches - batches[:, [np.nanargmin(batches.mean(axis=0))]]
    return excess.mean(axis=0), excess.std(axis=0, ddof=1) / np.sqrt(len(batches))
