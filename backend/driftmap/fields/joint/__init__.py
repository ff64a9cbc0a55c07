"""Two variables together: a drift vector and a diffusion matrix, as functions of both."""

from typing import Any

import xarray as xr

from driftmap.core.analysis import Progress, run
from driftmap.fields.estimation import prepared
from driftmap.fields.joint.method import Joint
from driftmap.fields.joint.result import JointResult

__all__ = ["Joint", "JointResult", "estimate_joint"]


def estimate_joint(
    first: xr.DataArray, second: xr.DataArray, progress: Progress | None = None, **parameters: Any
) -> JointResult:
    """Estimate the drift vector and the diffusion matrix of two variables on the same grid and times.

    In the result ``x`` is the first variable and ``y`` the second. The parameters are ``K`` (states along
    each variable), ``window``, ``start`` and ``end``.
    """
    analysis = Joint.parse(**parameters)
    inputs = prepared(first), prepared(second)
    return JointResult(run(analysis, inputs, progress), *inputs)
