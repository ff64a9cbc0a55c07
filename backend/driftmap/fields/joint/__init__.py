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
    """Estimate the drift vector and the diffusion matrix of two variables on the same grid and times.

    In the result ``x`` is the first variable and ``y`` the second. ``fit`` is "local", which gives every
    cell its own climatology, coupling and noise, or "pooled"; "auto" takes one by held-out likelihood. Both
    take ``start`` and ``end``. ``K`` (states along each variable) and ``window`` ask for the pooled fit, and
    ``harmonics`` and ``cycle`` for the local one.
    """
    analysis = Joint.parse(**parameters)
    inputs = prepared(first), prepared(second)
    return JointResult(run_as_it_reads(analysis, inputs, progress), *inputs)
