"""Views of a field result. Each is xarray in and out, and has a REST route and a place in the dashboard."""

from driftmap.core.quantity import colour_limits
from driftmap.fields.views.by_state import cell_mixture, curves, increments, time_by_state, transitions
from driftmap.fields.views.catalogue import coefficients, field
from driftmap.fields.views.comparison import Comparison, accuracy, compare, difference, differing, quotient
from driftmap.fields.views.domain import Line, domain_statistics, hovmoller, trend_line
from driftmap.fields.views.existence_check import existence
from driftmap.fields.views.geography import coast, land
from driftmap.fields.views.maps import average, frame, subset, trend, zonal_mean
from driftmap.fields.views.points import area_series, rmse, series, thin

__all__ = [
    "Comparison",
    "Line",
    "accuracy",
    "area_series",
    "average",
    "cell_mixture",
    "coast",
    "coefficients",
    "colour_limits",
    "compare",
    "curves",
    "difference",
    "differing",
    "domain_statistics",
    "existence",
    "field",
    "frame",
    "hovmoller",
    "increments",
    "land",
    "quotient",
    "rmse",
    "series",
    "subset",
    "thin",
    "time_by_state",
    "transitions",
    "trend",
    "trend_line",
    "zonal_mean",
]
