"""From standardised anomalies to dynamics: each part is forced, or kept as far as held-out blocks support."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError, listed
from driftmap.systems.axis import Axis, Record
from driftmap.systems.dynamics import Dynamics
from driftmap.systems.main_level import MainLevel, Steps, add_quadratic, fit_linear
from driftmap.systems.options import SystemOptions
from driftmap.systems.regression import Sums, blocks_of, group_penalties, own_and_others
from driftmap.systems.residuals import ROWS_PER_TERM, fit_levels, fit_noise

FEWEST_STEPS = 30
MOST_HARMONICS, FEWEST_YEARS = 2, 3
COLLINEAR = 1e-5  # the variance of a combination of standardised variables: rounding leaves this much
MODE_COUNTS = (1, 2, 3, 4, 6, 8, 10, 13, 16, 20)
MODE_LEADS = 12
MODE_TOLERANCE = 1e-3  # of the error: fewer modes win a tie


def steps_needed(variables: int) -> int:
    return max(FEWEST_STEPS, (ROWS_PER_TERM + 1) * variables)


def require_enough_steps(found: int, variables: int) -> None:
    if found < steps_needed(variables):
        raise InputError(
            f"Too few times: the fit needs {steps_needed(variables)} steps at which all of its {variables} "
            f"series or modes have values, and there are {found}. Use a longer record, or fewer variables.",
            "variables",
        )


def fit_dynamics(
    record: Record, axis: Axis, names: Sequence[str], options: SystemOptions
) -> tuple[Dynamics, MainLevel]:
    """The dynamics, and the regression behind its drift."""
    rows = record.pairs()
    require_enough_steps(rows.size, len(names))
    states, increments = record.states[rows], record.states[rows + 1] - record.states[rows]
    _require_independent(states, names)
    waves = axis.waves(record.steps, _most_harmonics(axis, rows.size, len(names), options))
    weights = None
    if waves.shape[1] > 1:
        plain = increments - states @ np.linalg.lstsq(states, increments)[0]
        noise, sizes = fit_noise(plain, states, waves[rows], options.seasonal, False, options.shrink)
        weights = sizes**-2 if noise.harmonics else None
    steps = Steps(states, increments, waves[rows], weights)

    def completed(main: MainLevel, levels: int | None) -> tuple[Dynamics, MainLevel]:
        residuals = main.drift.residuals(record, axis)
        feedback, left = fit_levels(record.states, residuals, levels, options.shrink)
        known = np.isfinite(left[:, 0])
        asked = options.seasonal, options.state_noise, options.shrink
        noise = fit_noise(left[known], record.states[known], waves[known], *asked)[0]
        # Fitting took this share of the residuals' variance.
        root = np.sqrt(1 - main.posterior.determined.sum(axis=1) / rows.size)
        noise = replace(noise, covariance=noise.covariance / np.outer(root, root))
        return Dynamics(main.drift, feedback, noise, axis), main

    linear = main = fit_linear(steps, int(bool(options.seasonal)), options.shrink)
    if options.quadratic is not False:
        main = add_quadratic(steps, linear, bool(options.quadratic), options.shrink)
    fullest = completed(main, options.levels)
    if not fullest[0].is_stable(record):  # then a part that was not forced may go
        for simpler in [main] if options.quadratic or main is linear else [main, linear]:
            if (found := completed(simpler, options.levels or 0))[0].is_stable(record):
                return found
    return fullest


def choose_modes(record: Record, ranks: Indices, variances: Doubles, most: int) -> int:
    """The number of each field's EOFs with which a linear model forecasts all of them best, held out.

    ``ranks`` numbers each variable within its field from 0, and ``variances`` weighs its squared error.

    """
    rows = record.pairs()
    states = np.pad(record.states, ((0, MODE_LEADS), (0, 0)), constant_values=np.nan)

    def error(modes: int) -> float:
        kept = np.flatnonzero(ranks < modes)
        now = states[rows][:, kept]
        sums = Sums.of(now, states[rows + 1][:, kept] - now)
        changes, total = sums.without_each_block(group_penalties(sums, own_and_others(kept.size, [0]))), 0.0
        for block, change in zip(blocks_of(rows.size), changes, strict=True):
            forecast = states[rows[block]] * (ranks < modes)
            for lead in range(1, MODE_LEADS + 1):
                forecast[:, kept] += forecast[:, kept] @ change.T
                total += np.nansum((forecast - states[rows[block] + lead]) ** 2 @ variances)
        return total

    errors = {modes: error(modes) for modes in sorted({min(count, most) for count in MODE_COUNTS})}
    return next(
        modes for modes, found in errors.items() if found <= (1 + MODE_TOLERANCE) * min(errors.values())
    )


def _most_harmonics(axis: Axis, rows: int, size: int, options: SystemOptions) -> int:
    """Those that the step resolves, and that the record has enough years and rows for."""
    year = axis.year or 0
    room = (rows // (size if options.shrink else ROWS_PER_TERM * size) - 1) // 2
    most = (
        min(MOST_HARMONICS, int((year - 0.01) // 2), room)
        if axis.last - axis.first + 1 >= FEWEST_YEARS * year - 1
        else 0
    )
    if options.seasonal and most < 1:
        raise InputError(
            f"A seasonal model needs {FEWEST_YEARS} cycles, at least 3 steps in each, and "
            f"{3 * ROWS_PER_TERM * size} steps in all. If times are plain numbers, give the cycle's length.",
            "seasonal",
        )
    return 0 if options.seasonal is False else max(most, 0)


def _require_independent(states: Doubles, names: Sequence[str]) -> None:
    variances, combinations = np.linalg.eigh(states.T @ states / len(states))
    if variances[0] < COLLINEAR:
        involved = [name for name, part in zip(names, combinations[:, 0], strict=True) if abs(part) > 1e-3]
        raise InputError(
            f"These variables are collinear, so their effects cannot be told apart: {listed(involved)}. "
            "Leave one of them out.",
            "variables",
        )
