"""Which seasonal cycle a record supports: its length, its harmonics, and whether it matters."""

from typing import Annotated

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.axes import dates
from driftmap.axes.clock import Clock, make_clock
from driftmap.axes.step import find_step, has_dates
from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.core.tiles import drop_sparse, read_sample
from driftmap.stats import autoregression as ar
from driftmap.stats.climatology import (
    HARMONICS,
    MONTHLY_HARMONICS,
    gram_schmidt,
    make_basis,
    mean_products,
    remove_terms,
)
from driftmap.stats.trend import COLLINEAR, SEPARABLE, Design

SHORT_STEPS = 4000
TERM_PENALTY = 3.5  # in log-likelihood times 2; a needless term gains 1 to 2
JUDGED_CELLS = 128
SEARCHED_CELLS = 32
SEARCHED_ROWS = 4
SEARCHED_STEPS = 2**17
FEWEST_CYCLES = 1.8
FALSE_ALARMS = 1e-4
# A line fits a random walk better than chi-square says. The anomalies may be one while their
# n (1 - lag-1 correlation) is under Dickey and Fuller's 1% value, and then the test asks for more.
UNIT_ROOT, UNIT_ROOT_ALLOWANCE = 29.5, 10
STAND_IN = 1.25  # records: harmonics of this length can follow a cycle that a record is too short to repeat

Harmonics = Annotated[
    int | None,
    Field(
        ge=0,
        le=limits.MAX_HARMONICS,
        title="Harmonics",
        description="How many waves describe each cell's seasonal cycle. 0 removes no seasonal cycle. "
        "Omitted, as many as the record supports.",
    ),
]
Cycle = Annotated[
    float | None,
    Field(
        ge=0,
        le=1e15,
        title="Length of the cycle",
        description="The seasonal cycle's length in the unit of time. Omitted, it is a year for dates, "
        "and is looked for in the data when times are plain numbers.",
    ),
]


def choose_cycle(
    data: xr.DataArray, times: NDArray[np.intp], joined: NDArray[np.bool_], cycle: float | None = None
) -> tuple[float | None, int]:
    """The cycle's length, as ``make_clock`` takes it, and the harmonics that these times support."""
    searched = cycle is None and not has_dates(data["time"])
    found = find_cycle(data, times) if searched else cycle
    guessed = searched and not found
    cycle = STAND_IN * float(dates.elapsed(data["time"][times])[0][-1]) if guessed else found
    if times.size > SHORT_STEPS:  # a long record gets the usual harmonics, untested
        return found, HARMONICS if found != 0 else 0
    harmonics = choose_harmonics(data, times, joined, make_clock(data["time"], cycle))
    return cycle if harmonics else found, harmonics


def series_anomaly(series: xr.DataArray, cycle: float | None = None) -> tuple[xr.DataArray, int]:
    """A series less the trend and cycles that a per-cell fit would take from it, and their count of terms."""
    centred = series - series.mean()  # the cycle is chosen in single precision
    step = find_step(series["time"])
    cycle, harmonics = choose_cycle(centred, np.arange(series.size), step.joined, cycle)
    design = Design(make_clock(series["time"], cycle, step), harmonics)
    values = centred.values.astype(float)

    def rows(times: slice) -> Doubles:
        return np.vstack([design.at(times), values[times]])[:, np.isfinite(values[times])]

    sums = mean_products(rows, series.size)
    gram, share = sums[:-1, :-1], sums[0, 0]
    # The line comes last, because it is left out where the cycles can stand for it.
    order, plain = [0, *range(2, len(gram)), 1], gram[1, 1] - gram[0, 1] ** 2 / (share or 1)
    least = np.append(np.full(len(gram) - 1, COLLINEAR * share), SEPARABLE * plain)
    transform = gram_schmidt(gram[np.ix_(order, order)], least)[0][:, np.argsort(order)]
    design.subtract(values[:, None], 0, transform.T @ transform @ sums[:-1, -1:])
    return series.copy(data=values.astype(np.promote_types(series.dtype, np.float32))), len(transform)


def climatology_effect(series: xr.DataArray, cycle: float | None = None) -> tuple[float, float]:
    """How much the trend and cycles of a series matter, and the chance of that much from red noise.

    The first is their share of the variance of the values or of the increments, whichever is larger.
    The second is the p-value of a likelihood-ratio test, with AR(2) anomalies.
    """
    from scipy.special import chdtrc

    anomaly, terms = series_anomaly(series, cycle)
    both = np.array([series.values - series.mean().item(), anomaly.values], np.float32)
    scale = ar.typical_size(both)
    sums = ar.lag_sums(both, scale, find_step(series["time"]).joined).whole()
    if not sums.dd[0] > 0:
        return 0.0, 1.0
    with_them, without = (np.array([sums.xx, sums.dd]) * scale**2).T
    deviance = _deviance(sums, scale)
    wanders = sums.n[1] * (1 - ar.burg(sums).lag_one[1]) < UNIT_ROOT
    chance = chdtrc(terms - 1, max(deviance[0] - deviance[1] - UNIT_ROOT_ALLOWANCE * wanders, 0))
    return float(1 - (without / with_them).min()), float(chance)


def choose_harmonics(
    data: xr.DataArray, times: NDArray[np.intp], joined: NDArray[np.bool_], clock: Clock
) -> int:
    """By penalised likelihood on a sample of cells. Needless ones would take a short record's slow noise."""
    if not clock.year:
        return 0
    sample = read_sample(data, times, JUDGED_CELLS, 3 * SEARCHED_ROWS)
    sample = drop_sparse(np.arange(len(sample)), sample, ar.FEWEST_INCREMENTS)[1]

    def cost(harmonics: int) -> float:
        terms, anomalies = make_basis(clock, clock.steps[times], harmonics).terms, sample.copy()
        remove_terms(anomalies, terms)
        scale = ar.typical_size(anomalies)
        sums = ar.lag_sums(anomalies, scale, joined).whole()
        return (_deviance(sums, scale) + TERM_PENALTY * len(terms))[sums.dd > 0].sum()

    most = MONTHLY_HARMONICS if clock.step.unit == "month" else HARMONICS
    return min(range(most + 1), key=cost)


def _deviance(sums: ar.Sums, scale: Doubles) -> Doubles:
    """``n log(noise variance)``: twice the negative log-likelihood of an AR(2) fit, less a constant."""
    return sums.n * np.log((sums.xx * ar.burg(sums).unexplained * scale**2).clip(1e-300))


def find_cycle(data: xr.DataArray, times: NDArray[np.intp]) -> float:
    """The length of a cycle on an axis of plain numbers, in its unit, or 0 if none stands out.

    A cycle is a line in the periodogram that rises above the red noise around it by more than chance allows.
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
