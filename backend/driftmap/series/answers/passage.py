"""Mean first-passage times with their intervals, beside the passages that the record itself made."""

from collections.abc import Sequence
from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.series import stationary
from driftmap.series.answers.arrivals import (
    PassageOptions,
    counted_passages,
    recorded_passages,
    simulated_passages,
)
from driftmap.series.answers.sampling import (
    DEFAULT_STEPS,
    Record,
    has_seasonal_mean,
    is_blurred,
)
from driftmap.series.bands import BAND
from driftmap.series.equation import Equation
from driftmap.series.moments import bin_moments
from driftmap.series.regular import RegularSeries
from driftmap.series.simulation import Trajectory

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

FEWEST_REFITS, MOST_REFITS = 16, 60
LONGEST_TIME = 1e200  # stands in for a mean time that overflows
REFIT_POINTS = 201  # of the quadrature: a refit's time is needed to a few percent


class Counted(NamedTuple):
    """Passages that were counted, their mean time and its 90% interval. With none, the mean is infinite."""

    passages: int
    mean: float
    lower: float
    upper: float

    @classmethod
    def of(cls, passages: int, waited: float) -> "Counted":
        """The estimate for exponential times with right censoring, and Garwood's (1936) Poisson limits."""
        from scipy.special import gammaincinv

        lower = waited / float(gammaincinv(passages + 1, BAND[1]))
        if not passages:
            return cls(0, np.inf, lower, np.inf)
        return cls(passages, waited / passages, lower, waited / float(gammaincinv(passages, BAND[0])))


class Passage(NamedTuple):
    """The mean time to first reach ``target`` from ``start``, in the model's unit of time."""

    start: float
    target: float
    mean: float
    standard_error: float
    """From the uncertainty of the fitted curves, and from the finite number of runs."""
    lower: float
    upper: float
    """The ends of the 90% interval."""
    by: Literal["fokker-planck", "simulation"]
    members: int
    unfinished: int
    """Runs that had not arrived when they were stopped. If none arrived, ``mean`` is infinite."""
    as_recorded: bool
    """Whether runs were seen as the record is: only at its steps, and with any noise of its measurement."""
    extrapolated: bool
    """Whether the way leaves the drawn curves, or the record holds no such passage."""
    record: Counted | None
    """None if the model was saved without its record."""


def passage(model: "Questions", asked: PassageOptions, refits: Sequence[Equation]) -> Passage:
    start, target = asked.start, asked.target
    if model.on_states(start) == model.on_states(target):
        raise InputError(f"The start and the target are both {start:g}. Choose two values.", "target")
    by: Literal["fokker-planck", "simulation"] = "fokker-planck"
    members, unfinished, run_error, counted = 0, 0, 0.0, has_seasonal_mean(model)
    if model.has_fokker_planck(asked.scheme) and not (asked.simulate or asked.observed):
        with np.errstate(over="ignore"):
            mean = float(np.exp(stationary.log_passage_time(model, start, target)))
        least = min(mean, LONGEST_TIME)
    else:
        times, arrived = (counted_passages if counted else simulated_passages)(model, asked)
        by, members, unfinished = "simulation", times.size, int(np.sum(arrived == 0))
        arrivals = int(arrived.sum())
        _, mean, least, _ = Counted.of(arrivals, float(times.sum()))
        if arrivals:
            least = mean
            run_error = np.std(times / (mean or 1) - arrived, ddof=1) * members**0.5 / arrivals
    if least and len(refits) > 1:
        logs = np.array([stationary.log_passage_time(each, start, target, REFIT_POINTS) for each in refits])
        error, lower, upper = _interval(least, run_error, logs, 1 / abs(model.mean_slope))
    else:
        error, lower, upper = _counting_interval(least, run_error, model.counts.sum() * model.step)
    if np.isinf(mean):
        error, upper = np.nan, np.inf
    own = None
    if model.record is not None:
        own = Counted.of(*recorded_passages(Record.of(model), start, target, model.period))
    seen = own.passages if own else mean < model.counts.sum() * model.step
    as_recorded = bool(members) and (asked.observed or counted or not is_blurred(model))
    marks = unfinished, as_recorded, not (seen and _is_drawn(model, start, target))
    return Passage(start, target, mean, error, lower, upper, by, members, *marks, own)


def _is_drawn(model: "Questions", start: float, target: float) -> bool:
    """Whether the curves are drawn all the way. A circle has two ways, and a seasonal mean shifts them."""
    if model.period or has_seasonal_mean(model):
        return True
    curves, way = model.curves(), np.linspace(start, target, 101)
    return bool(np.isfinite(np.interp(way, curves["x"], curves["drift"], np.nan, np.nan)).all())


def _counting_interval(time: float, run_error: float, length: float) -> tuple[float, float, float]:
    """Where there are no refits: the error of counting such passages for half of the record's ``length``."""
    spread = np.hypot(np.sqrt(2 * time / length), run_error)
    lower, upper = time * np.exp(spread * np.array([NormalDist().inv_cdf(share) for share in BAND]))
    return float(time * spread), float(lower), float(upper)


def _interval(
    time: float, run_error: float, refitted: Doubles, relaxation: float
) -> tuple[float, float, float]:
    """A time's standard error and 90% interval, from the runs' relative error and the refits' log times.

    A rare passage takes about ``relaxation exp(H)``, and the barrier ``H`` has an error proportional to it.
    So the interval is Student's on the logarithm of ``H = log(1 + time / relaxation)``.
    """
    from scipy.special import stdtrit

    with np.errstate(over="ignore", invalid="ignore"):
        barrier = np.log1p(time / relaxation)
        gain = barrier * (1 + relaxation / time)  # of log(time) over log(H)
        barriers = np.logaddexp(0, refitted - np.log(relaxation))
        spread = np.hypot(np.log(barriers).std(ddof=1), run_error / gain)
        lower, upper = relaxation * np.expm1(barrier * np.exp(stdtrit(refitted.size - 1, BAND) * spread))
    return float(time * gain * spread), float(lower), float(upper)


def markov_refits(model: "Questions") -> list[Equation]:
    """Kramers-Moyal fits to runs as long as the record: a parametric bootstrap of the curves on a line."""
    if model.period or has_seasonal_mean(model):
        return []
    simulator, steps = model.simulator(), int(model.counts.sum()) + 1

    def refit(member: int) -> Equation | None:
        run = Trajectory(simulator, 0, member)
        series = RegularSeries(run.take(steps), model.step, model.labels)
        usable = not run.diverged and series.statistics.increment_std > 0
        return bin_moments(series).equation(model.step, series.statistics.mean) if usable else None

    members = range(int(np.clip(DEFAULT_STEPS // (steps * model.substeps), FEWEST_REFITS, MOST_REFITS)))
    return [each for each in map_in_threads(refit, members) if each and each.stable]
