"""The estimators of one series, one module each."""

from typing import Any

from driftmap.series.models.base import Estimator
from driftmap.series.models.emr import EmrEstimator
from driftmap.series.models.hybrid import HybridEstimator
from driftmap.series.models.km import KmEstimator
from driftmap.series.models.mz import MzEstimator
from driftmap.series.options import ModelName

ESTIMATORS: dict[ModelName, type[Estimator[Any]]] = {
    "km": KmEstimator,
    "mz": MzEstimator,
    "emr": EmrEstimator,
    "hybrid": HybridEstimator,
}
"""From the simplest model to the most general."""
