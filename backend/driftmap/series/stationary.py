"""Stationary densities and mean first-passage times by the Fokker-Planck equation, and simulated densities.

The formulas for a diffusion on a line are those of Gardiner's Handbook of Stochastic Methods, chapter 5.
"""

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.series.equation import ESCAPE, Equation
from driftmap.series.scores import histogram
from driftmap.series.simulation import Simulator, Trajectory
from driftmap.series.storage import StoredModel

DENSITY_POINTS = 201
DENSITY_MARGIN = 0.15  # of the observed range, on each side
DENSITY_MEMBERS = 16
QUADRATURE_POINTS = 4001
TAIL_REACH = 8  # standard deviations of the tail beyond the observed range


def density_points(model: StoredModel) -> Doubles:
    """Values that span the density: the middles of bins around a circle, or the states with a margin."""
    (low, high), season = model.states[[0, -1]], model.season
    if model.period:
        lowest = model.observation.lowest_angle
        return (low if lowest is None else lowest) + model.period * (
            np.arange(DENSITY_POINTS) + 0.5
        ) / DENSITY_POINTS
    if season and season.mean:
        cycle = season.at(season.mean, np.linspace(0, season.length, DENSITY_POINTS))
        low, high = low + cycle.min(), high + cycle.max()
    margin = DENSITY_MARGIN * (high - low)
    return np.linspace(low - margin, high + margin, DENSITY_POINTS)


def fokker_planck_density(equation: Equation, x: Doubles) -> Doubles:
    """``p(x)``, proportional to ``exp(integral of 2 F / b^2) / b^2``."""
    grid = _quadrature_grid(equation, QUADRATURE_POINTS)
    log_density = _log_density(equation, grid)
    return np.exp(np.interp(x, grid, log_density - _log_integral(log_density, grid)[-1], -np.inf, -np.inf))


def log_passage_time(
    equation: Equation, start: float, target: float, points: int = QUADRATURE_POINTS
) -> float:
    """``T = integral from start to target of 2 P(y) / (b^2 p) dy``, where ``P`` is the mass behind ``y``."""
    grid = _quadrature_grid(equation, points, start, target)
    log_density = _log_density(equation, grid)
    if target < start:
        grid, log_density = grid[::-1], log_density[::-1]
    integrand = _log_integral(log_density, grid) - log_density + np.log(2 / equation.diffusion(grid) ** 2)
    between = (grid >= min(start, target)) & (grid <= max(start, target))
    return float(_log_integral(integrand[between], grid[between])[-1])


def simulated_density(simulator: Simulator, x: Doubles, steps: int, seed: int) -> Doubles:
    """The density of ``steps`` simulated values, in bins centred on the evenly spaced ``x``."""
    half = (x[1] - x[0]) / 2

    def member(number: int) -> Doubles:
        values = Trajectory(simulator, seed, number).take(steps // DENSITY_MEMBERS)
        return histogram(values, x[0] - half, x[-1] + half, x.size)

    return np.mean(list(map_in_threads(member, range(DENSITY_MEMBERS))), axis=0)


def require_reachable(equation: Equation, value: float, field: str) -> None:
    low, high = equation.states[[0, -1]]
    if not abs(value - equation.mean) < ESCAPE / 10 * (high - low):
        raise InputError(
            f"{value:g} is far outside the observed values, {low:.4g} to {high:.4g}. Choose a nearer one.",
            field,
        )


def _quadrature_grid(equation: Equation, points: int, *wanted: float) -> Doubles:
    """The table's states, and on each side as far as the density reaches."""
    ends = equation.states[[0, -1]]
    slopes, outward = -np.array(equation.outer_slopes), np.array([-1, 1])
    reach = np.maximum(outward * equation.drift(ends), 0) / slopes
    reach += TAIL_REACH * equation.diffusion(ends) / np.sqrt(2 * slopes)
    low, high = min([ends[0], *wanted]) - reach[0], max([ends[1], *wanted]) + reach[1]
    pieces = [np.linspace(a, b, points) for a, b in ((low, ends[0]), ends, (ends[1], high))]
    return np.unique(np.concatenate([*pieces, equation.states, wanted]))


def _log_density(equation: Equation, grid: Doubles) -> Doubles:
    variance = equation.diffusion(grid) ** 2
    return running_integral(2 * equation.drift(grid) / variance, grid) - np.log(variance)


def running_integral(values: Doubles, x: Doubles) -> Doubles:
    """The trapezoid rule from the first point to each."""
    return np.concatenate([[0], np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(x))])


def _log_integral(logs: Doubles, x: Doubles) -> Doubles:
    """The same in logarithms, because a density spans hundreds of orders of magnitude."""
    pieces = np.logaddexp(logs[1:], logs[:-1]) + np.log(np.abs(np.diff(x)) / 2)
    return np.logaddexp.accumulate(np.concatenate([[-np.inf], pieces]))
