"""Every method by name. The REST schema, the command line and the dashboard's form follow from it."""

from driftmap import fields, series
from driftmap.core.analysis import Analysis
from driftmap.fields import cells, forecast

METHODS: dict[str, type[Analysis]] = {
    method.name(): method for package in (fields, cells, forecast, series) for method in package.METHODS
}
