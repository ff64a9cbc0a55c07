"""How many independent samples the data holds, and the window that follows from it.

Weather is correlated over hundreds of kilometres, so a map of 20,000 cells may hold a few dozen.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from driftmap.fields import lines
from driftmap.fields.record import Floats, Record
from driftmap.fields.states import look_up

WANTED_SAMPLES = 2500
LONGEST_WINDOW = 61  # days or steps: two months blur the annual cycle by under 5%
CELLS_FOR_OWN_FIT = 30
CELLS_FOR_ONE_STEP = 200
NEGLIGIBLE_CORRELATION = 0.05
LAGS = np.unique(np.round(1.3 ** np.arange(24))).astype(int)


@dataclass(frozen=True)
class EffectiveSize:
    """``cells`` and ``steps`` count the neighbours in space and in time that make one independent sample."""

    increments_per_step: float
    cells: float
    steps: float

    def over(self, window: int) -> float:
        """The number of independent samples in a window."""
        return max(1, self.increments_per_step / self.cells) * max(1, window / self.steps)


def effective_size(record: Record) -> EffectiveSize:
    """From the integrated autocorrelation, along each axis, of residuals at a few stretches of the record."""
    if "effective_size" not in record.notes:
        shape = record.data.shape[1:]
        residuals = [_residuals(record, steps).reshape(-1, *shape) for steps in record.probe]
        in_time, *in_space = (_integrated_correlation(residuals, axis) for axis in range(record.data.ndim))
        record.notes["effective_size"] = EffectiveSize(
            record.increments_per_step, float(np.prod(in_space)), in_time
        )
    return record.notes["effective_size"]


def steady_window(record: Record, wanted: float = WANTED_SAMPLES) -> int:
    """One step for independent noise; else enough steps for ``wanted`` samples, short of blurring a season."""
    size = effective_size(record)
    if size.cells < 2 and size.increments_per_step >= CELLS_FOR_ONE_STEP * wanted / WANTED_SAMPLES:
        return 1
    season = LONGEST_WINDOW / min(1, record.step.size) if record.step.unit == "day" else LONGEST_WINDOW
    if record.step.unit == "month":
        season = 3
    longest = max(season, WANTED_SAMPLES / size.increments_per_step)
    return min(ceil(min(wanted / size.over(1) * size.steps, longest)), record.steps) | 1


def _residuals(record: Record, steps: slice) -> Floats:
    """Standardised and clipped residuals of a quick fit, 0 where there is none.

    A map is fitted alone if it can be, so that coefficients which change in time do not pass for correlation.
    """
    frames, joined = record.increments(steps)
    alone = record.increments_per_step >= CELLS_FOR_OWN_FIT
    group = np.arange(joined.size) * alone
    count = int(group[-1]) + 1
    per_fit = record.increments_per_step * joined.size / count
    edges = lines.bin_edges(frames.reshape(-1)[:: 1 + frames.size // 2**13], 128)
    sums, extremes = lines.empty_sums(count, edges)
    lines.add_to_bins(frames, np.where(joined, group, -1), edges, sums, extremes)
    levels, each = lines.tail_levels(int(np.clip(per_fit // 100, 1, 12)), 0.85), np.arange(count)
    fitted = lines.fit_windows(sums, extremes, each, each + 1, edges, levels, False)
    fitted[:, 2] **= 0.5
    knots, mean, spread, _ = np.ascontiguousarray(fitted.swapaxes(0, 1), np.float32)
    x = frames[:-1].reshape(count, -1)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        residuals = frames[1:].reshape(x.shape) - x - look_up(x, knots, mean, True, False)
        residuals /= look_up(x, knots, spread, True, True)
    residuals = residuals.reshape(joined.size, -1).clip(-4, 4)
    return np.where(np.isnan(residuals) | ~joined[:, None], np.float32(0), residuals)


def _integrated_correlation(residuals: list[Floats], axis: int) -> float:
    """The sum of the autocorrelation over lags of both signs, as far as it stays positive."""
    series = [np.moveaxis(block, axis, -1) for block in residuals]
    length = min(block.shape[-1] for block in series)
    rows = np.concatenate([block[..., :length].reshape(-1, length) for block in series])
    rows = np.ascontiguousarray(rows[:: 1 + rows.size // 2**17])
    power = np.vecdot(rows, rows).sum(dtype=float)
    lags, correlations = [0], [1.0]
    for lag in LAGS[length > LAGS] if power else []:
        # Dividing by the whole power, and not by the pairs, allows for the edges and coasts.
        correlation = np.vecdot(rows[:, lag:], rows[:, :-lag]).sum(dtype=float) / power
        if correlation < max(NEGLIGIBLE_CORRELATION, 2 / np.sqrt(rows.size)):
            break
        lags.append(lag)
        correlations.append(correlation)
    return float(2 * np.interp(np.arange(lags[-1] + 1), lags, correlations).sum() - 1)
