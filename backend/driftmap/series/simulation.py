"""Seeded runs of an equation. A member depends only on the seed and its own number."""

from dataclasses import replace

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation, integrate
from driftmap.series.observation import Instrument, Observation
from driftmap.series.options import Scheme

STEPS_AT_ONCE = 32_768
BURN_IN_STEPS = 200


class Simulator:
    """An equation made ready to run.

    ``euler`` is Euler-Maruyama. ``heun`` is Heun's scheme on the same model in Stratonovich form, with the
    drift ``F - b b' / 2``. ``stratonovich`` gives that scheme ``F`` itself, which is another model.
    With an ``observation``, runs come as they would be recorded. Without, they are the process itself.
    """

    def __init__(
        self, equation: Equation, scheme: Scheme = "euler", observation: Observation | None = None
    ) -> None:
        self.equation, self.heun, self.observation = equation, scheme != "euler", observation
        slopes = equation.outer_slopes
        if scheme == "heun":
            spurious = np.gradient(equation.diffusion_table**2, equation.states) / 4
            spurious[[0, -1]] = 0  # b is constant outside
            equation = replace(equation, drift_table=equation.drift_table - spurious)
        self.terms = equation.terms(slopes)
        self.shares = np.cumsum(equation.counts) / equation.counts.sum()


class Trajectory:
    """One member. It starts from ``start`` after a past spent there, or else in the stationary state.

    Its first value falls in the season of the record's first.
    """

    def __init__(self, simulator: Simulator, seed: int, member: int, start: float | None = None) -> None:
        self.simulator, equation = simulator, simulator.equation
        self.random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(member,)))
        self.diverged = False
        drawn = equation.states[np.searchsorted(simulator.shares[:-1], self.random.random())]
        season, seen = equation.season, simulator.observation
        if start is not None and season:
            start -= season.at(season.mean, np.zeros(1)).item()
        first = equation.on_states(drawn if start is None else start)
        self.past = np.full(equation.depth + 1, first - equation.mean)
        self.past_noise = np.zeros(equation.depth)
        self.averaged = bool(seen and seen.filter and seen.filter.shape == "time mean")
        lead = seen.filter.weights.size - 1 if seen and seen.filter else 0
        held, settling = start is not None, BURN_IN_STEPS + 5 * equation.depth
        self.done = -lead * equation.substeps
        if not held or equation.noise_memory.size:
            self.done -= settling
            self._integrate(settling, held)
        self.instrument = None
        if seen:
            self.instrument = Instrument(seen, equation.period, self.random, self._process(lead, held))

    def take(self, steps: int) -> Doubles:
        """The next values, the first being the present one."""
        return self.fill(np.empty(steps))

    def fill(self, values: Doubles) -> Doubles:
        each = max(1, STEPS_AT_ONCE // self.simulator.equation.substeps)
        for first in range(0, values.size, each):
            part = self._process(min(each, values.size - first))
            values[first : first + each] = self.instrument.measure(part) if self.instrument else part
        return values

    def _process(self, steps: int, held: bool = False) -> Doubles:
        equation, before = self.simulator.equation, self.done
        fine = self._integrate(steps * equation.substeps, held).reshape(steps, equation.substeps)
        values = (fine.mean(axis=1) if self.averaged else fine[:, 0]) + equation.mean
        if (season := equation.season) and season.mean:
            values += season.at(
                season.mean, (before // equation.substeps + np.arange(steps, dtype=float)) * equation.step
            )
        return values

    def _integrate(self, steps: int, held: bool) -> Doubles:
        before, self.done = self.done, self.done + steps
        if self.diverged:
            return np.full(steps, self.past[-1])
        depth = self.past_noise.size
        y, u = np.empty(depth + steps + 1), np.empty(depth + steps)
        y[: depth + 1], u[:depth] = self.past, self.past_noise
        terms, heun = self.simulator.terms, self.simulator.heun
        self.diverged = integrate(terms, self.random, y, u, depth, heun, held, before)
        self.past, self.past_noise = y[steps:], u[steps:]
        return y[depth:-1]
