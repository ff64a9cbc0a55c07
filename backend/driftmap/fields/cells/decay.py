"""The chart of one series' autocorrelation beside its fit."""

import json

import numpy as np

from driftmap.axes.clock import make_clock
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError
from driftmap.core.result import Query, Result
from driftmap.core.tiles import read_tile, tiles
from driftmap.fields.cells.averaging import lag_one_of_means
from driftmap.fields.cells.measuring import make_anomalies
from driftmap.fields.cells.method import LONGEST_GAP, Cells
from driftmap.figures.builders import INK, Figure, chart, colour, line
from driftmap.series.lags import autocorrelation
from driftmap.stats.climatology import make_basis

SHOWN_TIMES = 4  # relaxation times
FEWEST_LAGS, MOST_LAGS = 8, 5000


def has_decay(result: Result) -> bool:
    """A season's runs are too short to show it."""
    return bool(result.inputs) and result.inputs[0].ndim == 1 and result.table.attrs["season"] == "all"


def decay(result: Result, query: Query) -> Figure:
    """The autocorrelation of a series' anomalies, beside that of the fitted process."""
    if not has_decay(result):
        raise InputError("This chart is of a single series, fitted over the whole year.", "figure")
    data, table = result.inputs[0], result.table
    method = Cells.parse(**json.loads(table.attrs["parameters"]))
    clock, times = make_clock(data["time"], method.cycle), method.times(data)
    series = read_tile(data, tiles(data, times.size)[0], times)[1]
    make_anomalies(series, make_basis(clock, clock.steps[times], method.harmonics or 0).terms)
    slots = clock.slots(LONGEST_GAP)[times]
    spaced = np.full(slots[-1] - slots[0] + 1, np.nan)
    spaced[slots - slots[0]] = series[0]
    step = clock.step.size
    one, fast, slow = (float(table[f"{which}relaxation_time"]) / step for which in ("", "fast_", "slow_"))
    count = int(min(max(SHOWN_TIMES * np.fmax(one, slow), FEWEST_LAGS), MOST_LAGS, spaced.size // 2))
    lags = np.arange(count + 1)
    # The relaxation and the memory are the roots of the recursion.
    phi, memory, fitted = np.exp(-1 / one), float(table["memory"]), [1, np.sin(float(table["own_angle"]))]
    for _ in lags[2:]:
        fitted.append((phi + memory) * fitted[-1] - phi * memory * fitted[-2])
    traces = [
        line("Observed", lags * step, autocorrelation(spaced, count), INK),
        line("One time scale", lags * step, fitted, colour(0), dash="dash"),
    ]
    if np.isfinite(slow):
        share, means = float(table["slow_share"]), table.attrs["sampling"] == "means"
        both = (1 - share) * _correlation(lags, fast, means) + share * _correlation(lags, slow, means)
        traces.append(line("Two time scales", lags * step, both, colour(1), dash="dash"))
    return chart("How anomalies decay", traces, x=f"Lag ({clock.step.unit}s)", y="Autocorrelation")


def _correlation(lags: Indices, time: float, means: bool) -> Doubles:
    first = lag_one_of_means(np.array(1 / time)) if means else np.exp(-1 / time)
    return np.append(1, first * np.exp(-lags[:-1] / time))
