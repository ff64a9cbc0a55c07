"""The results of series jobs."""

from driftmap.core.result import Result
from driftmap.series.methods import SCORINGS
from driftmap.series.mixtures import MovingMixture


class SeriesResult(Result):
    """Fitted models of one series, with their scores."""

    methods = tuple(SCORINGS)
    prefix = ""


class MixtureResult(Result):
    """A normal mixture of a series' increments, through time."""

    methods = (MovingMixture,)
    prefix = ""
