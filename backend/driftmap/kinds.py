"""Every kind of result. Each line gives its methods a queue, routes, a command and a page."""

from typing import NamedTuple


class Kind(NamedTuple):
    result: str
    """The ``Result`` subclass, as text, so that the command's help imports none of them."""
    command: str
    summary: str


KINDS = [
    Kind("driftmap.fields.result:FieldResult", "estimate", "Estimate drift and diffusion maps."),
    Kind("driftmap.fields.joint.result:JointResult", "joint", "Estimate two variables together."),
    Kind("driftmap.fields.cells.result:CellsResult", "cells", "Fit every cell on its own."),
    Kind("driftmap.fields.forecast.result:Forecast", "forecast", "Forecast from a date, and verify it."),
    Kind("driftmap.systems.result:SystemResult", "system", "Fit several variables together."),
    Kind("driftmap.series.result:SeriesResult", "fit", "Fit and compare models of one series."),
    Kind("driftmap.series.result:MixtureResult", "fit", "Fit and compare models of one series."),
]
