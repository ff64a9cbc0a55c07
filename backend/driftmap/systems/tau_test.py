"""The tau test (Penland and Sardeshmukh 1995, Journal of Climate 8, 1999): is a constant operator enough?"""

from itertools import takewhile

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, label
from driftmap.core.threads import one_blas_thread
from driftmap.systems.axis import Record
from driftmap.systems.dynamics import Drift, Dynamics, Noise
from driftmap.systems.linear import logarithm
from driftmap.systems.model import Model
from driftmap.systems.selection import steps_needed

SURROGATES = 39  # the data's misfit is the largest of 40 by chance one time in 40
MOST_VALUES = 100_000  # of the record, from its end


@one_blas_thread()
def tau_test(model: Model, lags: int) -> xr.Dataset:
    """``misfit`` is the RMS of ``C(tau) - G^tau C(0)``, for correlations ``C`` and ``G = C(1) / C(0)``.

    ``limit`` is the mean misfit of runs of that plain model, with the record's length and gaps, scaled up
    until no run passes it at any lag.
    """
    size = model.dynamics.size
    record = Record(*(each[-(MOST_VALUES // size) :] for each in model.record))
    every = (record.pairs(lag) for lag in range(1, lags + 1))
    states, pairs = record.states, list(takewhile(lambda rows: rows.size >= steps_needed(size), every))
    if len(pairs) < 2:
        raise InputError("The record is too short, or has too many gaps, to compare two lags.", "lags")

    def compare(states: Doubles) -> tuple[Doubles, Doubles, Doubles]:
        """Each lag's propagator, and its lagged covariance as observed and as the first lag predicts it."""
        now = np.array([states[rows].T @ states[rows] / rows.size for rows in pairs])
        later = np.array(
            [states[rows + lag].T @ states[rows] / rows.size for lag, rows in enumerate(pairs, 1)]
        )
        fitted = later @ np.linalg.pinv(now, hermitian=True)
        return (
            fitted,
            later,
            np.array([np.linalg.matrix_power(fitted[0], n + 1) @ now[n] for n in range(len(now))]),
        )

    def misfit(states: Doubles) -> Doubles:
        _, observed, predicted = compare(states)
        return np.sqrt(((observed - predicted) ** 2).mean(axis=(1, 2)))

    fitted, observed, predicted = compare(states)
    residuals = states[pairs[0] + 1] - states[pairs[0]] @ fitted[0].T
    noise = Noise(
        np.ones((size, 1)), np.zeros((size, 2 * size)), residuals.T @ residuals / len(residuals), np.empty(0)
    )
    drift = Drift.of(fitted[0] - np.eye(size), np.empty((0, 2), int), 0.0, model.dynamics.drift.reach)
    plain = Dynamics(drift, np.zeros((size, size)), noise, model.axis)
    runs = plain.simulate(record, len(states), SURROGATES, np.random.default_rng(0))
    chance = np.array([misfit(np.ascontiguousarray(run)) for run in np.moveaxis(runs, -1, 0)])
    usual = chance.mean(axis=0)
    limit = usual * (chance[:, 1:] / usual[1:]).max()
    lag, found = np.arange(1, len(pairs) + 1), misfit(states)
    norms = np.linalg.norm(logarithm(*np.linalg.eig(fitted)), axis=(1, 2)) / (lag * model.axis.size)
    both, rate = ("lag", "component"), compound_units("", 0, model.axis.unit, -1)
    arrays = {
        "misfit": ("lag", found, label("Misfit of the lagged correlations", "1")),
        "limit": ("lag", limit, label("Largest misfit by chance", "1")),
        "operator_norm": ("lag", norms, label("Norm of the operator fitted at this lag", rate)),
        "observed": (both, np.diagonal(observed, axis1=1, axis2=2), label("Autocorrelation", "1")),
        "predicted": (
            both,
            np.diagonal(predicted, axis1=1, axis2=2),
            label("Predicted autocorrelation", "1"),
        ),
    }
    passed = (found[1:] <= limit[1:]).all()
    return xr.Dataset(
        arrays, {"lag": lag, "component": model.names}, {"verdict": "passed" if passed else "failed"}
    )
