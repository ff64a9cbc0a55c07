"""Two variables together: a drift vector and a diffusion matrix, as functions of both."""

from typing import Any

import xarray as xr

from driftmap.core.analysis import Progress
from driftmap.fields.estimation import prepared, run_as_it_reads
from driftmap.fields.joint.method import Joint
from driftmap.fields.joint.result import JointResult

__all__ = ["Joint", "JointResult", "estimate_joint"]


def estimate_joint(
    first: xr.DataArray, second: xr.DataArray, progress: Progress | None = None, **parameters: Any
) -> JointResult:
    """Estimate the drift vector and the diffusion matrix of two variables.

    The local fit is a seasonal VAR(1) in each cell. The pooled fit is a local linear regression on both
    values, over all cells (Fan and Gijbels 1996). Units are as for ``estimate``.

    Args:
        first: A field or a series, called ``x`` in the result.
        second: Another on the same grid and times, called ``y``.
        progress: Called with the fraction done.
        **parameters: ``fit`` is "local", "pooled", or "auto" to choose by cross-validation. Both take
            ``start`` and ``end``. ``K`` or ``window`` selects the pooled fit, and ``harmonics`` or ``cycle``
            the local one.
    """
    analysis = Joint.parse(**parameters)
    inputs = prepared(first), prepared(second)
    return JointResult(run_as_it_reads(analysis, inputs, progress), *inputs)
