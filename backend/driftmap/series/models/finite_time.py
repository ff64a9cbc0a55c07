"""The finite-time correction: the diffusion whose moments after one whole step are the measured ones.

With the adjoint Fokker-Planck operator ``L = F d/dx + (b^2 / 2) d2/dx2``, the ``n``-th moment of the
increment from ``x0`` is ``exp(h L) (x - x0)^n`` at ``x0`` (Lade 2009; Honisch and Friedrich 2011).
"""

from collections.abc import Callable
from dataclasses import replace
from math import ceil

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.series.equation import Equation
from driftmap.series.moments import BinnedMoments
from driftmap.stats.splines import bends, place_knots, smoothest_step

NODES = 240
MARGIN = 3.0  # increments' standard deviations beyond the observed range, so that the ends are not felt
TIME_STEPS = 24
MOST_ITERATIONS = 12
CONVERGED = 0.1  # the chi-square that one more step would gain
NUDGE = 1e-5
FINE_STEP = 0.02  # of the relaxation time: Euler's error in the variance is then 1%
MOST_SUBSTEPS = 200
FAINTEST_CORRELATION = 0.1


def relaxation_per_step(equation: Equation) -> float:
    """``h <-F'>``, in a form that needs no derivative. For OU it is ``theta h``."""
    pull, noise = (
        np.sum(equation.counts * table**2) for table in (equation.drift_table, equation.diffusion_table)
    )
    return float(2 * equation.step * pull / noise)


def is_correctable(measured: Equation) -> bool:
    """A diffusion keeps a positive correlation over any step, and a faint one no longer tells its rate."""
    noise = 3 / np.sqrt(measured.counts.sum())
    return bool(1 + measured.step * measured.mean_slope > max(FAINTEST_CORRELATION, noise))


def correct(measured: Equation, moments: BinnedMoments) -> Equation:
    """Fit natural cubic splines for ``F`` and ``log b`` to the binned, unsmoothed moments."""
    from scipy.interpolate import CubicSpline

    step, states = measured.step, measured.states
    correlation = 1 + step * measured.mean_slope
    if not is_correctable(measured):
        raise InputError(
            f"The lag-1 correlation is only {correlation:.2f}, so the step is too long to tell the drift "
            "between values. Use a finer series, or leave out the correction.",
            "finite_time",
        )
    filled = moments.counts > 0
    count, first, second = moments.sums[filled, :3].T
    move, spread = step * measured.drift_table, np.sqrt(step) * measured.diffusion_table
    knots = place_knots(states, moments.counts, int(np.clip(count.sum() ** 0.2, 4, 14)))
    spline = CubicSpline(knots, np.eye(knots.size), bc_type="natural")
    nodes = np.linspace(states[0] - MARGIN * spread[0], states[-1] + MARGIN * spread[-1], NODES)
    inside = np.clip(nodes, states[0], states[-1])
    level, line = spline(inside), spline(inside) + (nodes - inside)[:, None] * spline(inside, 1)
    typical = float(np.sqrt(np.average(spread**2, weights=moments.counts)))
    at, centre, sigma = states[filled], move[filled], spread[filled]
    scatter = second - 2 * centre * first + count * centre**2

    def misfit(parameters: Doubles) -> Doubles:
        pull, log_scale = np.split(parameters, 2)
        scale = typical * np.exp(np.clip(level @ log_scale, -20, 20))
        m1, m2 = (np.interp(at, nodes, m) for m in step_moments(nodes, typical * line @ pull, scale**2))
        return np.concatenate(
            [
                (first - count * m1) / (sigma * np.sqrt(count)),
                (scatter - count * (m2 - 2 * centre * m1 + centre**2)) / (sigma**2 * np.sqrt(2 * count)),
            ]
        )

    # The first guess is OU's exact correction.
    gain = -np.log(correlation) / (1 - correlation) if correlation < 1 else 1.0
    guess = [
        gain * np.interp(knots, states, move) / typical,
        np.log(np.interp(knots, states, spread) / typical * np.sqrt(2 * gain / (1 + correlation))),
    ]
    pull, log_scale = np.split(_minimise(misfit, np.concatenate(guess), bends(knots)), 2)
    corrected = replace(
        measured,
        drift_table=typical * spline(states) @ pull / step,
        diffusion_table=typical * np.exp(spline(states) @ log_scale) / np.sqrt(step),
    )
    return replace(
        corrected, substeps=min(ceil(relaxation_per_step(corrected) / FINE_STEP), MOST_SUBSTEPS) or 1
    )


def _minimise(misfit: Callable[[Doubles], Doubles], parameters: Doubles, roughness: Doubles) -> Doubles:
    """Gauss-Newton. The two curves take turns, because each has a smoothness of its own."""
    for _ in range(MOST_ITERATIONS):
        left = misfit(parameters)
        jacobian = (
            np.array([left - misfit(parameters + nudge) for nudge in NUDGE * np.eye(parameters.size)]) / NUDGE
        )
        curvature, gradient, step = jacobian @ jacobian.T, jacobian @ left, np.zeros(parameters.size)
        dispersion = max(1.0, float(np.mean(left**2)))
        for own in 4 * [slice(parameters.size // 2), slice(parameters.size // 2, None)]:
            remaining = gradient - curvature @ step
            step[own] += smoothest_step(
                curvature[own, own], remaining[own], (parameters + step)[own], roughness, dispersion
            )[0]
        parameters = parameters + step / max(1, np.abs(step).max() / 2)
        if step @ curvature @ step < CONVERGED:
            break
    return parameters


@kernel()
def step_moments(nodes: Doubles, pull: Doubles, variance: Doubles) -> tuple[Doubles, Doubles]:
    """The mean and mean square of the increment from each node, for ``h F`` and ``h b^2`` there.

    Crank-Nicolson in time, and central differences, which are exact for OU, in space.
    """
    size, spacing, half = nodes.size, nodes[1] - nodes[0], 0.5 / TIME_STEPS
    lower = half * (variance / spacing - pull) / (2 * spacing)
    upper = half * (variance / spacing + pull) / (2 * spacing)
    lower[0], upper[0] = 0, half * max(pull[0], 0) / spacing
    lower[-1], upper[-1] = half * max(-pull[-1], 0) / spacing, 0
    pivots = 1 + lower + upper
    for i in range(1, size):
        pivots[i] -= lower[i] * upper[i - 1] / pivots[i - 1]
    centred = nodes - nodes[size // 2]
    powers, solved = np.stack((centred, centred**2)), np.empty(size)
    for power in powers:
        for _ in range(TIME_STEPS):
            solved[0] = power[0] / pivots[0]
            for i in range(1, size):
                solved[i] = (power[i] + lower[i] * solved[i - 1]) / pivots[i]
            for i in range(size - 2, -1, -1):
                solved[i] += upper[i] * solved[i + 1] / pivots[i]
            for i in range(size):
                power[i] = 2 * solved[i] - power[i]
    return powers[0] - centred, powers[1] - 2 * centred * powers[0] + centred**2
