"""A time axis counted in steps, with the lengths of its seasonal and daily cycles."""

from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.step import Step, find_step, has_dates
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.tiles import drop_sparse, read_sample
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import fit_terms, make_basis, subtract_terms

HARMONICS = 4
SHORT_STEPS = 4000
TERM_PENALTY = 3.5  # in log-likelihood times 2; a needless term gains 1 to 2
JUDGED_CELLS = 128
SEARCHED_CELLS = 32
SEARCHED_ROWS = 4
SEARCHED_STEPS = 2**17
FEWEST_CYCLES = 1.8
FALSE_ALARMS = 1e-4


@dataclass(frozen=True)
class Clock:
    """``steps`` counts from the first time. ``year`` and ``day`` are in steps, or None for no such cycle."""

    step: Step
    steps: Doubles
    year: float | None
    day: float | None

    def terms(self, times: NDArray[np.intp], harmonics: int) -> Singles:
        """The terms of a climatology that is fitted to these times."""
        steps = self.steps[times]
        return make_basis(
            steps, steps.size, trend=True, year=self.year, day=self.day, harmonics=harmonics
        ).terms


def make_clock(time: xr.DataArray, cycle: float | None) -> Clock:
    """``cycle`` is the seasonal cycle's length in the step's unit: None for a year of dates, 0 for none."""
    step = find_step(time)
    steps, year, day = dates.elapsed(time)[0] / step.size, None, None
    if has_dates(time):
        days = dates.days_per_year(dates.calendar(time))
        per_year = {"day": days, "month": 12, "year": 1}[step.unit]
        steps, year = steps * per_year, per_year / step.size
        if step.unit != "day":
            steps = steps.round()
        elif step.size < 1:
            day = 1 / step.size
    return Clock(step, steps, year if cycle is None else cycle / step.size or None, day)


def choose_harmonics(
    data: xr.DataArray, times: NDArray[np.intp], joined: NDArray[np.bool_], clock: Clock, *, guessed: bool
) -> int:
    """How many harmonics a record supports. Needless ones would take a short record's slow variations.

    A long record can spare them all, unless the cycle's length is only ``guessed``.
    """
    if times.size > SHORT_STEPS or not clock.year:
        return HARMONICS if clock.year and not guessed else 0
    sample = read_sample(data, times, JUDGED_CELLS, 3 * SEARCHED_ROWS)
    sample = drop_sparse(np.arange(len(sample)), sample, ar.FEWEST_INCREMENTS)[1]

    def cost(harmonics: int) -> float:
        terms, anomalies = clock.terms(times, harmonics), sample.copy()
        subtract_terms(anomalies, terms, fit_terms(anomalies, terms))
        scale = ar.typical_size(anomalies)
        sums = ar.lag_sums(anomalies, scale, joined).whole()
        varying = sums.dd > 0
        noise = (sums.xx * ar.correlations(sums).unexplained * scale**2).clip(1e-300)
        return sums.n[varying] @ np.log(noise[varying]) + TERM_PENALTY * len(terms) * varying.sum()

    return min(range(HARMONICS + 1), key=cost)


def stand_in_cycle(time: xr.DataArray) -> float:
    """A length whose harmonics can follow a cycle that a record is too short to show twice."""
    return 1.25 * float(dates.elapsed(time)[0][-1])


def find_cycle(data: xr.DataArray, times: NDArray[np.intp]) -> float:
    """The length of a cycle on an axis of plain numbers, in its unit, or 0 if none stands out.

    A cycle is a line in the spectrum that rises above the red noise around it by more than chance allows.
    """
    clock = make_clock(data["time"][times], 0)
    slots = clock.steps.round().astype(np.intp)
    times, slots = times[slots < SEARCHED_STEPS], slots[slots < SEARCHED_STEPS]
    length = slots[-1] + 1
    series = read_sample(data, times, SEARCHED_CELLS, SEARCHED_ROWS).astype(float)
    valid = np.isfinite(series)
    series = np.where(valid, series, 0)
    series = np.where(valid, series - series.sum(1, keepdims=True) / valid.sum(1, keepdims=True).clip(1), 0)
    series = series[series.any(axis=1)]
    if length < 32 or not len(series):
        return 0.0
    filled = np.zeros((len(series), length))
    filled[:, slots] = series / series.std(axis=1, keepdims=True)
    line = np.linspace(-1, 1, length)
    filled -= np.outer(filled @ line / (line @ line), line)
    peak = _strongest_line(np.abs(np.fft.rfft(filled)) ** 2)
    return 0.0 if peak is None else float(f"{length / _refine(filled, peak) * clock.step.size:.6g}")


def _strongest_line(spectra: Doubles) -> int | None:
    from scipy.ndimage import median_filter
    from scipy.special import gammainccinv

    power = spectra.mean(axis=0)[1:]
    # Red noise only falls with frequency, so the bins below a line bound it as well as those around it do.
    around = median_filter(power, 31, mode="mirror")
    below = np.append(power[0], median_filter(power, 7, mode="nearest", origin=3)[:-1])
    ratio = power / np.maximum(np.maximum(around, below), 1e-12 * power.max())
    # Cells that share their noise count as one: the spectrum's scatter tells how many are independent.
    scatter = np.median(np.abs(np.diff(np.log(power + 1e-300)))) / 0.954
    independent = np.clip(1 / max(scatter, 1e-3) ** 2, 1, len(spectra))
    chance = 2 * gammainccinv(independent, FALSE_ALARMS / power.size) / independent
    lines = np.flatnonzero((ratio > chance) & (np.arange(1, power.size + 1) >= FEWEST_CYCLES))
    if not lines.size:
        return None
    strongest = int(lines[power[lines].argmax()])
    return int(power[strongest : strongest + 3].argmax()) + strongest + 1


def _refine(series: Doubles, peak: int) -> float:
    """The number of cycles in the record at which a few harmonics fit best."""
    from scipy.optimize import minimize_scalar

    length = series.shape[1]
    position = np.arange(length) / length

    def unexplained(cycles: float, harmonics: int) -> float:
        orders = np.arange(1, min(harmonics, max(1, length // (3 * peak))) + 1)
        angles = 2 * np.pi * cycles * np.outer(orders, position)
        functions = np.array([np.ones(length), position, *np.cos(angles), *np.sin(angles)])
        sums = functions @ series.T
        return -float((np.linalg.lstsq(functions @ functions.T, sums)[0] * sums).sum())

    cycles = float(peak)
    for harmonics, reach in ((1, 0.7), (3, 0.15)):
        bounds = (cycles - reach, cycles + reach)
        cycles = minimize_scalar(unexplained, bounds=bounds, args=(harmonics,), options={"xatol": 2e-4}).x
    return float(cycles)
