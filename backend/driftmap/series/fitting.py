"""From a series to a model."""

import json
import warnings
from dataclasses import fields, replace
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from driftmap import __version__
from driftmap.core.parameters import choose
from driftmap.core.provenance import recording
from driftmap.core.threads import one_blas_thread
from driftmap.series.bands import bands
from driftmap.series.equation import Equation
from driftmap.series.model import Model, UnstableModelWarning
from driftmap.series.models import ESTIMATORS
from driftmap.series.models.base import Estimator
from driftmap.series.options import FitOptions, ModelName
from driftmap.series.questions import UNSTABLE
from driftmap.series.regular import RegularSeries, as_regular, as_series
from driftmap.series.source import point_of


def fit(
    series: xr.DataArray | ArrayLike, method: ModelName = "hybrid", dt: float | None = None, **options: Any
) -> Model:
    """Fit a stochastic model to one series.

    The drift is in the series' units per unit of time, and the diffusion in those units per square root of
    time. The first three models are those of Hassanibesheli, Boers and Kurths (2020).

    Args:
        series: A DataArray on ``time``, or a 1-D array. NaN is missing.
        method: "km" (Kramers-Moyal), "mz" (Mori-Zwanzig), "emr" (empirical model reduction), or "hybrid",
            which has state-dependent noise and memory, and allows for how the series was measured.
        dt: The time step of a plain array.
        **options: Every method takes ``bandwidth``, and ``bootstrap`` and ``seed`` for confidence bands. "km"
            takes ``finite_time``, "mz" takes ``memory``, and "emr" takes ``levels``. "hybrid" takes
            ``memory``, ``noise_lags``, and options for the measurement such as ``observation_noise``.
    """
    asked = choose(ESTIMATORS, method, "series model").options_type.parse(dt=dt, **options)
    record = as_series(series).compute()
    with one_blas_thread(), recording([record]) as source:
        model = fit_regular(as_regular(record, asked.dt), method, asked)
    made = {"parameters": json.dumps(asked.model_dump(mode="json")), "driftmap_version": __version__}
    model = replace(model, record=record, attrs=made | source | point_of(record))
    if not model.stable:
        warnings.warn(UNSTABLE.format(method), UnstableModelWarning, stacklevel=2)
    return model


def fit_regular(series: RegularSeries, method: ModelName, options: FitOptions) -> Model:
    """``options`` must include the model's own."""
    return as_model(ESTIMATORS[method](series, options), method)


def as_model(fitted: Estimator[Any], method: ModelName) -> Model:
    parts = {field.name: getattr(fitted.equation, field.name) for field in fields(Equation)}
    if fitted.options.bootstrap:
        parts["bands"] = bands(fitted.equation, *fitted.resample())
    return Model(
        method=method,
        labels=fitted.series.labels,
        moments=fitted.moments,
        finite_time=fitted.finite_time,
        observation=fitted.observation,
        **parts,
    )
