"""Several variables together: linear inverse models, and their seasonal, quadratic and multilevel forms."""

import os
import warnings
from typing import Any

import xarray as xr

from driftmap.core.provenance import recording
from driftmap.core.working_copy import decoded
from driftmap.readers import as_analysis_ready
from driftmap.series import UnstableModelWarning
from driftmap.series.storage import read
from driftmap.systems.method import SystemFit
from driftmap.systems.model import Data, as_dataset, fit_model, training_part
from driftmap.systems.result import SystemResult

__all__ = ["SystemResult", "fit_system", "load"]


def fit_system(data: Data, **options: Any) -> SystemResult:
    """Fit ``dx = L(season) x dt + N(x) dt + B(season, x) dW`` to series, or to the leading EOFs of fields.

    With a constant ``L`` this is the linear inverse model (Penland and Sardeshmukh 1995). With quadratic
    terms ``N`` and residual levels it is empirical model reduction (Kravtsov, Kondrashov and Ghil 2005).
    Rates are per month for monthly data, and per day for other dates.

    Args:
        data: A Dataset, a DataFrame or one DataArray. Series and fields may be mixed.
        **options: ``seasonal``, ``quadratic``, ``state_noise``, ``levels`` and ``modes`` are chosen on
            held-out blocks unless given, and ``model="lim"`` is the textbook linear inverse model. The others
            are ``variables``, ``train_until``, ``shrink``, ``harmonics``, ``trend`` and ``cycle``.
    """
    analysis, dataset = SystemFit.parse(**options), as_dataset(data)
    inputs = tuple(map(as_analysis_ready, analysis.select(dataset, analysis.default_variable(dataset))))
    analysis.admit(inputs)
    with recording(inputs) as record, decoded(training_part(inputs, analysis.options)) as training:
        system = SystemResult(fit_model(training, analysis.options), *inputs)
    system.table.attrs.update(analysis.as_attributes() | record)
    if system.warning:
        warnings.warn(system.warning, UnstableModelWarning, stacklevel=2)
    return system


def load(source: str | os.PathLike[str] | xr.Dataset) -> SystemResult:
    """A system from a file that ``save`` or ``driftmap system`` wrote, or from a job's result."""
    return SystemResult(source if isinstance(source, xr.Dataset) else read(source))
