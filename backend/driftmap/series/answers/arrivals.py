"""Passages as they are counted: in runs from a start, in surrogates, and in the record."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from driftmap.core import limits
from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles
from driftmap.core.parameters import Parameters, Seed
from driftmap.core.threads import map_in_threads
from driftmap.series.answers.sampling import (
    Record,
    over_surrogates,
)
from driftmap.series.observation import wrap
from driftmap.series.options import SchemeChoice
from driftmap.series.season import Season
from driftmap.series.simulation import STEPS_AT_ONCE, Simulator, Trajectory

if TYPE_CHECKING:
    from driftmap.series.questions import Questions

STARTING_SEASONS = 12


class PassageOptions(Parameters):
    """The options of a series model's ``passage_time``."""

    start: float = Field(title="Start", description="The value that the series starts from.")
    target: float = Field(title="Target", description="The value that it has to reach.")
    members: int = Field(
        1000,
        ge=2,
        le=limits.MAX_MEMBERS,
        title="Members",
        description="The number of simulated runs. Under a seasonal mean, passages are counted in "
        "surrogates of the record instead, and neither this nor steps applies.",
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
            before = values[-1:]
            values = run.take(min(max(256, done // 2), STEPS_AT_ONCE, options.steps + 1 - done))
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

    passages, waited = np.array(over_surrogates(model, record, count, None, options.seed, options.scheme)).T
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
