"""From a series to a model."""

import warnings
from dataclasses import fields
from typing import Any

import xarray as xr
from numpy.typing import ArrayLike

from driftmap.core.parameters import choose
from driftmap.series.bands import Resamples, bands
from driftmap.series.equation import Equation
from driftmap.series.model import UNSTABLE, Model, UnstableModelWarning
from driftmap.series.models import finite_time
from driftmap.series.models.emr import fit_emr
from driftmap.series.models.hybrid import HybridFit
from driftmap.series.models.km import fit_km, measure
from driftmap.series.models.mz import fit_mz
from driftmap.series.options import OPTIONS, AllOptions, CommonOptions, Method
from driftmap.series.record import RegularSeries, as_record


def fit(
    series: xr.DataArray | ArrayLike, method: Method = "hybrid", dt: float | None = None, **options: Any
) -> Model:
    """Fit ``km``, ``mz``, ``emr`` or ``hybrid`` to a DataArray, or to a 1-D array with step ``dt``.

    Every method takes ``bandwidth``, and ``bootstrap`` and ``seed`` for bands. ``km`` takes ``finite_time``,
    ``mz`` takes ``memory``, ``emr`` takes ``levels``, and ``hybrid`` takes ``memory`` and ``noise_lags``.
    """
    asked = choose(OPTIONS, method, "series model").parse(dt=dt, **options)
    model = fit_record(as_record(series, asked.dt), method, asked)
    if not model.stable:
        warnings.warn(UNSTABLE.format(method), UnstableModelWarning, stacklevel=2)
    return model


def fit_record(record: RegularSeries, method: Method, options: CommonOptions) -> Model:
    asked = AllOptions(**options.model_dump(include=set(OPTIONS[method].model_fields)))
    moments = measure(record, asked.bandwidth)
    equation = markov = fit_km(moments, record.step, record.summary.mean)
    if asked.finite_time:
        equation = finite_time.correct(markov, moments)
    elif method == "mz":
        equation = fit_mz(record, markov, asked.memory)
    elif method == "emr":
        equation = fit_emr(record, markov, asked.levels)
    elif method == "hybrid":
        hybrid = HybridFit(record, markov)
        trial = hybrid.search(asked.memory, asked.noise_lags)
        equation = hybrid.finish(trial)
    parts = {field.name: getattr(equation, field.name) for field in fields(Equation)}
    if asked.bootstrap:
        resamples = Resamples(record, asked.bootstrap, asked.seed)
        if method == "hybrid":
            drift, log_diffusion = hybrid.resample(trial, resamples.blocks, resamples.draws)
        else:
            drift, log_diffusion = resamples.kernel_changes(moments)
        if method in ("mz", "emr"):
            log_diffusion = resamples.additive_change(equation)
        if asked.finite_time and markov.mean_slope:
            # The correction, -log(r) / h for a lag-1 correlation r, magnifies an error by 1 / r.
            drift, log_diffusion = (
                change / (1 + record.step * markov.mean_slope) for change in (drift, log_diffusion)
            )
        parts["bands"] = bands(equation, drift, log_diffusion)
    return Model(method=method, labels=record.labels, moments=moments, finite_time=asked.finite_time, **parts)
