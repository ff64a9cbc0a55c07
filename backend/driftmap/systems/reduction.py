"""From training data to variables: climatologies, and the area-weighted EOFs of fields in bounded memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import starmap
from math import ceil

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.linalg import eigh, qr, svd

from driftmap.axes.clock import Clock
from driftmap.axes.grid import area_weights
from driftmap.axes.step import scattered
from driftmap.core.arrays import Doubles, Floats, Singles
from driftmap.core.errors import InputError
from driftmap.core.tiles import spaced
from driftmap.stats.climatology import usual_harmonics
from driftmap.stats.cycle import choose_harmonics
from driftmap.stats.reductions import in_shards, read_blocks
from driftmap.stats.trend import Design, fit_field
from driftmap.systems.axis import Axis
from driftmap.systems.options import SystemOptions
from driftmap.systems.variables import Climate, Variable, fill_gaps

SAMPLE_VALUES, FEWEST_FRAMES = 2**22, 64
SPARE_MODES = 20
MEASURED_VALUES, FEWEST_RUNS, RUN = 2**26, 16, 32  # each cell's AR(1) is measured on runs of times
NEGLIGIBLE = 1e-5  # of a spread, beside the one that it came from: this much is rounding
LEAST_PRESENT = 0.5


def fit_climate(
    data: xr.DataArray, clock: Clock, axis: Axis, steps: Doubles, options: SystemOptions, present: float = 0
) -> Climate:
    """With the harmonics that the record supports. A cell needs the share ``present`` of the most values."""
    harmonics = options.harmonics
    if harmonics is None:
        every = np.arange(steps.size)
        harmonics = usual_harmonics(clock) and choose_harmonics(data, every, clock.step.joined, clock)
    fit = fit_field(data, Design(axis.clock(steps), harmonics))
    curves = fit.coefficients.copy()
    if not options.trend:
        curves[0], curves[1] = curves[0] + curves[1] * fit.centre, 0
    least = present * fit.count.max()
    return Climate(np.where(fit.count > least, curves, np.nan), harmonics)


def reduce_series(
    inputs: Sequence[xr.DataArray], clock: Clock, axis: Axis, steps: Doubles, options: SystemOptions
) -> Iterator[tuple[Variable, Doubles]]:
    """Each series as a variable, with its scores. They share their number of harmonics."""
    values = np.column_stack([data.values for data in inputs]).astype(float)
    values[np.isinf(values)] = np.nan
    for data, column in zip(inputs, values.T, strict=True):
        if np.isnan(column).all():
            raise _empty(data)
    means = np.nanmean(values, axis=0)  # the fit is in single precision
    climate = fit_climate(xr.DataArray((values - means)[:, None]), clock, axis, steps, options)
    climate.curves[0] += means
    anomalies = values - climate.at(axis, steps)
    spreads, raw = np.sqrt(np.nanmean(anomalies**2, axis=0)), np.nanstd(values, axis=0)
    lag_one = _moments([anomalies], clock.step.joined)[1]
    for n, data in enumerate(inputs):
        if not (spreads[n] > NEGLIGIBLE * raw[n] and np.nanmax(values[:, n]) > np.nanmin(values[:, n])):
            raise _constant(data)
        own = Climate(climate.curves[:, [n]], climate.harmonics)
        variable = _variable(data, own, np.ones(1), spreads[None, [n]])
        yield replace(variable, lag_one=lag_one[[n]]), anomalies[:, [n]] / spreads[n]


def reduce_field(
    data: xr.DataArray, clock: Clock, axis: Axis, steps: Doubles, options: SystemOptions, modes: int
) -> tuple[Variable, Doubles]:
    """A field with at most ``modes`` EOFs, and their scores. ``truncate`` completes it.

    The SVD of a sample of maps is exact if that is all of them. Otherwise it starts two passes of
    subspace iteration, which end in Nystrom's approximation of the covariance (Halko, Martinsson and Tropp
    2011, SIAM Review 53, 217).
    """
    climate = fit_climate(data, clock, axis, steps, options, LEAST_PRESENT)
    weights = area_weights(data).repeat(data.shape[2]) * np.isfinite(climate.curves[0])
    if not weights.any():
        raise _empty(data)
    weights /= weights.sum()
    root = np.sqrt(weights).astype(np.float32)[:, None]

    def covariance_times(vectors: Singles) -> Singles:
        weighted = root * vectors

        def of_block(rows: NDArray[np.intp], frames: Singles) -> Singles:
            fill_gaps(anomalies := climate.remove(axis, steps[rows], frames))
            return (anomalies @ weighted).T @ anomalies

        return (
            root
            * np.transpose(sum(in_shards(data, lambda blocks: sum(starmap(of_block, blocks)))))
            / steps.size
        )

    sample = np.unique(scattered(steps.size, max(SAMPLE_VALUES // weights.size, FEWEST_FRAMES)))
    fill_gaps(maps := climate.anomalies(axis, data, steps, sample))
    basis, singular, _ = svd(root * maps.T / sample.size**0.5, full_matrices=False, overwrite_a=True)
    if sample.size < steps.size and singular[0] > 0:
        basis = qr(covariance_times(basis[:, : modes + SPARE_MODES]), mode="economic")[0]
        image = covariance_times(basis).astype(float)
        variances, turn = eigh(basis.T @ image)
        kept = variances > (100 * NEGLIGIBLE) ** 2 * variances[-1]
        basis, singular, _ = svd(image @ (turn[:, kept] / np.sqrt(variances[kept])), full_matrices=False)
    floor = NEGLIGIBLE * max(100 * singular[0], 0.1 * np.nanmax(np.abs(climate.curves[0])))
    if not (count := min(modes, int((singular > floor).sum()))):
        raise _constant(data)
    basis = basis[:, :count] * np.sign(basis[np.abs(basis).argmax(axis=0), np.arange(basis.shape[1])][:count])
    patterns = (basis * singular[:count] / np.where(root > 0, root, np.inf)).T
    variable = _variable(data, climate, weights, patterns.astype(float))
    return variable, variable.scores(axis, data, steps)


def truncate(
    variable: Variable, scores: Doubles, data: xr.DataArray, clock: Clock, axis: Axis, steps: Doubles
) -> Variable:
    """A field with only the modes that ``scores`` holds, and with each cell's AR(1) of what they leave."""
    patterns = variable.patterns[: scores.shape[1]]

    runs = spaced(ceil(steps.size / RUN), max(MEASURED_VALUES // (RUN * variable.weights.size), FEWEST_RUNS))
    rows = (RUN * runs[:, None] + np.arange(RUN)).ravel()
    rows, narrow = rows[rows < steps.size], patterns.astype(np.float32)

    def whole_and_rest() -> Iterator[Floats]:
        for some, frames in read_blocks(data, rows):
            anomalies = variable.climate.remove(axis, steps[some], frames)
            yield np.hstack([anomalies, anomalies - scores[some].astype(np.float32) @ narrow])

    joined = clock.step.joined[rows[:-1]] & (np.diff(rows) == 1)
    spread, lag_one = np.reshape(_moments(whole_and_rest(), joined), (2, 2, -1))
    return replace(
        variable, patterns=patterns, lag_one=lag_one[0], rest_spread=spread[1], rest_lag_one=lag_one[1]
    )


def _moments(blocks: Iterable[Floats], joined: NDArray[np.bool_]) -> tuple[Doubles, Doubles]:
    """Each column's root mean square and lag-1 correlation, from consecutive blocks of its rows."""
    totals, done, before, follows = np.zeros((4, 1)), 0, None, np.append(False, joined)
    for block in blocks:
        lagged = np.vstack([block[:1] if before is None else before, block[:-1]]) * block
        lagged[~follows[done : done + len(block)]] = np.nan
        totals = totals + np.array([*_sum_and_count(block**2), *_sum_and_count(lagged)])
        done, before = done + len(block), block[-1:]
    variance, covariance = totals[::2] / totals[1::2].clip(1)
    return np.sqrt(variance), (covariance / variance.clip(1e-300)).clip(-1, 1)


def _sum_and_count(values: Floats) -> tuple[Floats, Floats]:
    seen = fill_gaps(values)
    return values.sum(axis=0), seen.sum(axis=0, dtype=np.float32)


def _variable(data: xr.DataArray, climate: Climate, weights: Doubles, patterns: Doubles) -> Variable:
    lat, lon = (data[name].values.astype(float) if data.ndim > 1 else np.empty(0) for name in ("lat", "lon"))
    name, nothing = str(data.name), np.zeros(weights.size)
    labels = name, str(data.attrs.get("long_name") or name), str(data.attrs.get("units", ""))
    return Variable(*labels, lat, lon, climate, weights, patterns, nothing, nothing, nothing)


def _empty(data: xr.DataArray) -> InputError:
    return InputError(f"{data.name} has no values in the training period. Leave it out.", "variables")


def _constant(data: xr.DataArray) -> InputError:
    return InputError(
        f"{data.name} is constant, or only repeats its seasonal cycle, so it has no dynamics. Leave it out.",
        "variables",
    )
