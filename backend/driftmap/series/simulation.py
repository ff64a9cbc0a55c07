"""Seeded runs of an equation. A member depends only on the seed and its own number."""

from dataclasses import replace

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.equation import Equation, integrate
from driftmap.series.options import Scheme

STEPS_AT_ONCE = 32_768
BURN_IN_STEPS = 200


class Simulator:
    """An equation made ready to run.

    ``euler`` is Euler-Maruyama. ``heun`` is Heun's scheme on the same model in Stratonovich form, with the
    drift ``F - b b' / 2``. ``stratonovich`` gives that scheme ``F`` itself, which is another model.
    """

    def __init__(self, equation: Equation, scheme: Scheme = "euler") -> None:
        self.equation, self.heun = equation, scheme != "euler"
        slopes = equation.outer_slopes
        if scheme == "heun":
            spurious = np.gradient(equation.diffusion_table**2, equation.states) / 4
            spurious[[0, -1]] = 0  # b is constant outside
            equation = replace(equation, drift_table=equation.drift_table - spurious)
        self.terms = equation.terms(slopes)
        self.shares = np.cumsum(equation.counts) / equation.counts.sum()


class Trajectory:
    """One member. It starts from ``start`` after a past spent there, or else in the stationary state."""

    def __init__(self, simulator: Simulator, seed: int, member: int, start: float | None = None) -> None:
        self.simulator, equation = simulator, simulator.equation
        self.random = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(member,)))
        self.diverged = False
        drawn = equation.states[np.searchsorted(simulator.shares[:-1], self.random.random())]
        self.past = np.full(equation.depth + 1, (drawn if start is None else start) - equation.mean)
        self.past_noise = np.zeros(equation.depth)
        if start is None or equation.noise_memory.size:
            self._integrate(BURN_IN_STEPS + 5 * equation.depth, held=start is not None)

    def take(self, steps: int) -> Doubles:
        """The next values, the first being the present one."""
        return self.fill(np.empty(steps))

    def fill(self, values: Doubles) -> Doubles:
        equation = self.simulator.equation
        each = max(1, STEPS_AT_ONCE // equation.substeps)
        for first in range(0, values.size, each):
            part = values[first : first + each]
            np.add(
                self._integrate(part.size * equation.substeps)[:: equation.substeps], equation.mean, out=part
            )
        return values

    def _integrate(self, steps: int, held: bool = False) -> Doubles:
        if self.diverged:
            return np.full(steps, self.past[-1])
        depth = self.past_noise.size
        y, u = np.empty(depth + steps + 1), np.empty(depth + steps)
        y[: depth + 1], u[:depth] = self.past, self.past_noise
        terms, heun = self.simulator.terms, self.simulator.heun
        self.diverged = integrate(terms, self.random, y, u, depth, heun, held)
        self.past, self.past_noise = y[steps:], u[steps:]
        return y[depth:-1]
