"""The effective sample size ``n / tau``, with ``tau = 1 + 2 sum(rho(k))`` the integrated autocorrelation.

``tau`` is the product of those along time, latitude and longitude. See Thiebaux and Zwiers (1984), *The
interpretation and estimation of effective sample size*, J. Climate Appl. Meteor. 23, 800-811.
Weather is correlated over hundreds of kilometres, so a map of 20,000 cells may hold a few dozen.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from driftmap.core.arrays import Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.record import FieldRecord

SAMPLES_FOR_OWN_FIT = 15
NEGLIGIBLE_CORRELATION = 0.05
LAGS = np.unique(np.round(1.3 ** np.arange(24))).astype(int)


@dataclass(frozen=True)
class EffectiveSize:
    """``cells`` and ``steps`` count the neighbours in space and in time that make one independent sample."""

    increments_per_step: float
    cells: float
    steps: float

    @property
    def block_steps(self) -> int:
        """The length at which blocks of steps are nearly independent: 1 for noise without memory."""
        return ceil(3 * self.steps - 2.5)

    def over(self, window: int) -> float:
        """The number of independent samples in a window."""
        return max(1, self.increments_per_step / self.cells) * max(1, window / self.steps)


def effective_size(record: FieldRecord) -> EffectiveSize:
    """From the integrated autocorrelation, along each axis, of residuals at a few stretches of the record.

    Each map is fitted alone, so that coefficients which change in time do not pass for correlation. But a fit
    to a map of a few weather systems takes in the weather too, so such maps are fitted together.
    """
    if "effective_size" not in record.cache:
        size = _measure(record, per_map=True) if record.increments_per_step >= SAMPLES_FOR_OWN_FIT else None
        if size is None or size.over(1) < SAMPLES_FOR_OWN_FIT:
            size = _measure(record, per_map=False)
        record.cache["effective_size"] = size
    return record.cache["effective_size"]


def _measure(record: FieldRecord, per_map: bool) -> EffectiveSize:
    residuals = [
        _residuals(record, steps, per_map).reshape(-1, *record.data.shape[1:]) for steps in record.stretches
    ]
    in_time, *in_space = (_integrated_correlation(residuals, axis) for axis in range(record.data.ndim))
    return EffectiveSize(record.increments_per_step, float(np.prod(in_space)), in_time)


def _residuals(record: FieldRecord, steps: slice, per_map: bool) -> Singles:
    """Standardised and clipped residuals of a quick fit, 0 where there is none."""
    frames, joined = record.increments(steps)
    group = np.arange(joined.size) * per_map
    count = int(group[-1]) + 1
    per_fit = record.increments_per_step * joined.size / count
    edges = lines.bin_edges(frames.reshape(-1)[:: 1 + frames.size // 2**13], 128)
    bins = lines.BinSums(edges, count)
    bins.add(frames, np.where(joined, group, -1))
    fitted = bins.fit_each(int(np.clip(per_fit // 100, 1, 12)))
    x = frames[:-1].reshape(count, -1)
    mean, spread = lines.evaluate(fitted, x)
    with np.errstate(all="ignore"):
        residuals = (frames[1:].reshape(x.shape) - x - mean) / spread
    residuals = residuals.reshape(joined.size, -1).clip(-4, 4)
    return np.where(np.isnan(residuals) | ~joined[:, None], np.float32(0), residuals)


def _integrated_correlation(residuals: list[Singles], axis: int) -> float:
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
