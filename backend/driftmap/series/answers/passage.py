"""Mean first-passage times with their intervals, beside the passages that the record itself made."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.parameters import Parameters, Seed
from driftmap.core.threads import map_in_threads
from driftmap.series import stationary
from driftmap.series.answers.sampling import (
    BAND,
    DEFAULT_STEPS,
    Record,
    has_seasonal_mean,
    is_blurred,
    over_surrogates,
)
from driftmap.series.equation import Equation
from driftmap.series.moments import bin_moments
from driftmap.series.observation import wrap
from driftmap.series.options import SchemeChoice
from driftmap.series.regular import RegularSeries
from driftmap.series.season import Season
from driftmap.series.simulation import STEPS_AT_ONCE, Simulator, Trajectory

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

FEWEST_REFITS, MOST_REFITS = 16, 60
STARTING_SEASONS = 12
REFIT_POINTS = 201  # of the quadrature: a refit's time is needed to a few percent


class PassageOptions(Parameters):
    start: float = Field(title="Start", description="The value that the series starts from.")
    target: float = Field(title="Target", description="The value that it has to reach.")
    members: int = Field(
        1000, ge=2, le=limits.MAX_MEMBERS, title="Members", description="The number of simulated runs."
    )
    steps: int = Field(
        200_000, ge=1, le=10**9, title="Steps", description="How long a simulated run is followed at most."
    )
    seed: Seed = 0
    scheme: SchemeChoice = "euler"
    simulate: bool = Field(
        False, title="Simulate", description="Simulate even where the Fokker-Planck equation applies."
    )
    observed: bool = Field(
        False,
        title="As observed",
        description="Simulate runs with the record's observation noise, rounding and filter.",
    )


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
            mean = least = float(np.exp(stationary.log_passage_time(model, start, target)))
    else:
        times, arrived = (counted_passages if counted else simulated_passages)(model, asked)
        by, members, arrivals, unfinished = (
            "simulation",
            times.size,
            int(arrived.sum()),
            int(np.sum(arrived == 0)),
        )
        _, mean, least, _ = Counted.of(arrivals, float(times.sum()))
        if arrivals:
            least, run_error = mean, np.std(times / mean - arrived, ddof=1) * members**0.5 / arrivals
    if len(refits) > 1:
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


def simulated_passages(model: "Questions", options: PassageOptions) -> tuple[Doubles, Doubles]:
    """How long each run was followed from ``start``, and whether a value was then at or past ``target``."""
    steps = options.members * options.steps
    limits.require_at_most(
        steps, limits.MAX_PASSAGE_STEPS, "Members times steps", "Lower one of them.", "members"
    )
    side, period, simulators = options.target - options.start, model.period, _by_season(model, options)

    def follow(member: int) -> tuple[int, bool]:
        run = Trajectory(simulators[member % len(simulators)], options.seed, member, options.start)
        done, values = 0, np.empty(0)
        while done <= options.steps:
            before, values = (
                values[-1:],
                run.take(min(max(256, done // 2), STEPS_AT_ONCE, options.steps + 1 - done)),
            )
            arrived = _reached(np.append(before, values), options.target, side, period)[before.size :]
            if arrived.any():
                return done + int(arrived.argmax()), True
            done += values.size
        return options.steps, False

    members = range(options.members)
    parts = map_in_threads(
        lambda shard: [follow(m) for m in members[shard]], split(len(members), options.steps)
    )
    steps, arrived = np.concatenate(list(parts)).T
    return steps * model.step, arrived


def counted_passages(model: "Questions", options: PassageOptions) -> tuple[Doubles, Doubles]:
    """The time waited and the passages made in each surrogate record.

    Under a seasonal mean a value belongs to its season, so runs cannot start from it at any time of the year.
    """
    record = Record.of(model)

    def count(values: Doubles) -> tuple[int, float]:
        return recorded_passages(record._replace(values=values), options.start, options.target)

    passages, waited = np.array(over_surrogates(model, record, count, None, options.seed)).T
    return waited, passages


def _by_season(model: "Questions", options: PassageOptions) -> list[Simulator]:
    """Simulators whose runs start at evenly spaced times of the seasonal cycle."""
    if not (season := model.season):
        return [model.simulator(options.scheme, options.observed)]

    def later(weights: tuple[float, ...], cycles: float) -> tuple[float, ...]:
        waves = np.array(weights, float).view(complex)
        return tuple((waves * np.exp(-2j * np.pi * cycles * np.arange(1, waves.size + 1))).view(float))

    seasons = (
        Season(season.length, *(later(weights, cycles) for weights in season[1:]))
        for cycles in np.arange(STARTING_SEASONS) / STARTING_SEASONS
    )
    return [replace(model, season=each).simulator(options.scheme, options.observed) for each in seasons]


def _reached(values: Doubles, level: float, side: float, period: float | None) -> NDArray[np.bool_]:
    """Where a value is at ``level`` or on that ``side`` of it. An angle has crossed it, either way round."""
    if not period:
        return side * (values - level) >= 0
    offset = wrap(values - level, -period / 2, period)
    return np.append(False, (offset[1:] * offset[:-1] <= 0) & (np.abs(np.diff(offset)) < period / 2))


def recorded_passages(
    record: Record, start: float, target: float, period: float | None = None
) -> tuple[int, float]:
    """How often the record goes from ``start`` to ``target``, and the time that it spends on the way."""
    begun = _reached(record.values, start, start - target, period)
    ended = _reached(record.values, target, target - start, period)
    marks = np.flatnonzero(begun | ended)
    waiting = ~ended[marks]
    waited = np.diff(record.clock[marks], append=record.clock[-2])[waiting].sum()
    return int(np.sum(waiting[:-1] & ~waiting[1:])), float(waited)
