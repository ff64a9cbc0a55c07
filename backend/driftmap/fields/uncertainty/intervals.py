"""Intervals for ``a`` and ``b`` by the block jackknife.

Neighbouring cells and days are correlated, so single increments cannot be resampled. A window is cut into
blocks that are nearly independent: runs of whole maps, and tiles of them if the window is short. The fit is
repeated without each block, and the spread of those fits gives a standard error and Student's interval.
"""

from math import ceil, isqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.runs import sample_values
from driftmap.fields.binning.states import count_edges, look_up, midpoints
from driftmap.fields.uncertainty.dependence import effective_size

if TYPE_CHECKING:
    from driftmap.fields.fitted import FittedField

BLOCKS = 20
ENOUGH_RUNS = 8  # with this many runs of whole maps, no map is cut
FEWEST_BLOCKS = 3
SAMPLES_PER_TILE = 5
# A long window measures b so closely that the smoothing over time and knots is about half its sampling error.
SMOOTHING_ALLOWANCE = 1.12
NODES_PER_SEGMENT = 4  # a line is surer between its knots than at them
ERRORS_PER_WINDOW = 6  # standard errors change slowly, so a whole record shares them between nearby steps


def nodes(result: "FittedField", rows: slice) -> Doubles:
    """The values at which some times' intervals are given, as ``(time, node)``; NaN pads the end."""
    edges = result.edges(rows).astype(float)
    if "knots" not in result.table:
        return np.broadcast_to(midpoints(edges.T).T, (rows.stop - rows.start, edges.shape[1] - 1))
    between = (
        edges[:, :-1, None] + np.diff(edges)[..., None] * np.arange(NODES_PER_SEGMENT) / NODES_PER_SEGMENT
    )
    between[..., 0] = edges[:, :-1]
    return np.hstack([between.reshape(len(edges), -1), edges[:, -1:]]).astype(np.float32).astype(float)


def standard_errors(result: "FittedField", index: int, at: Doubles) -> Doubles:
    """At one time's nodes: the error of ``a``, the error of ``log b``, and their degrees of freedom."""
    steps = result.window(index)
    errors = np.full((3, at.size), np.nan)
    used = count_edges(at)
    if used and steps.stop > steps.start:
        refit = _refit_lines if "knots" in result.table else _refit_states
        with np.errstate(all="ignore"):
            mean, variance, counts = refit(result, index, at[:used])
            errors[0, :used] = _jackknife(mean, counts) / result.record.step.size
            errors[1, :used] = _jackknife(np.log(variance) / 2, counts)
            blocks = counts.sum(axis=0) ** 2 / (counts**2).sum(axis=0)  # fewer, if a few hold most values
            if steps.stop - steps.start < ENOUGH_RUNS:
                steadied = _steadied(errors[1, :used], counts.sum(axis=0))
                errors[1, :used] = np.where(blocks > FEWEST_BLOCKS, steadied, errors[1, :used])
            elif "knots" in result.table:
                errors[1, :used] *= SMOOTHING_ALLOWANCE
        errors[2, :used] = np.maximum(blocks - 1, 1)
        errors[:, :used][:, (counts > 0).sum(axis=0) < FEWEST_BLOCKS] = np.nan
    return errors


def bounds(result: "FittedField", rows: slice, level: float) -> Arrays:
    """Some times' ``nodes``, the estimates there and the ends of their intervals, as ``(time, node)``."""
    from scipy.special import stdtrit

    at = nodes(result, rows)
    drift, diffusion = (
        result.apply(name, rows, at) if "knots" in result.table else result.table.variables[name][rows].values
        for name in ("drift", "diffusion")
    )
    drift_error, log_error, freedom = _shared_errors(result, rows, at)
    freedoms = np.geomspace(2 * BLOCKS, 1, 32)
    quantile = np.exp(np.interp(1 / freedom, 1 / freedoms, np.log(stdtrit(freedoms, (1 + level) / 2))))
    reach, factor = quantile * drift_error, np.exp(np.minimum(quantile * log_error, 20))
    found = {
        "nodes": at,
        "drift": drift,
        "drift_lower": drift - reach,
        "drift_upper": drift + reach,
        "diffusion": diffusion,
        "diffusion_lower": diffusion / factor,
        "diffusion_upper": diffusion * factor,
    }
    return {name: values.astype(np.float32) for name, values in found.items()}


def _shared_errors(result: "FittedField", rows: slice, at: Doubles) -> Doubles:
    """``standard_errors`` for each time, measured at the middle of a few."""
    spacing = max(1, int(result.table.attrs["window"]) // ERRORS_PER_WINDOW)
    errors = np.full((3, *at.shape), np.nan)
    for start in range(0, len(at), spacing):
        nearby = slice(start, min(start + spacing, len(at)))
        middle = (nearby.start + nearby.stop) // 2
        measured = standard_errors(result, rows.start + middle, at[middle])
        known = np.isfinite(measured).all(axis=0)
        if known.any():
            errors[:, nearby] = [np.interp(at[nearby], at[middle, known], row[known]) for row in measured]
        errors[:, middle] = measured
    return errors


def _jackknife(refits: Doubles, counts: Doubles) -> Doubles:
    """The standard error of each column, from the fits that leave out a block with values there."""
    present = (counts > 0) & np.isfinite(refits)
    blocks = present.sum(axis=0)
    deviations = refits - refits.sum(axis=0, where=present) / blocks
    return np.sqrt((blocks - 1) / blocks * (deviations**2).sum(axis=0, where=present))


def _steadied(errors: Doubles, counts: Doubles) -> Doubles:
    """Errors of ``log b`` that are no smaller than halfway to what the other nodes suggest.

    A small sample that missed the tails underrates both ``b`` and its error.
    """
    known = np.isfinite(errors)
    usual = (errors**2 * counts**2).sum(where=known) / counts.sum(where=known) / counts
    return np.sqrt(np.maximum(errors**2, (errors**2 + usual) / 2))


def _refit_lines(result: "FittedField", index: int, at: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The mean increment and its variance without each block, and the blocks' counts, at the nodes."""
    steps, knots = result.window(index), result.positions(index)
    knots, record = knots[: count_edges(knots)], result.record.holding(steps.start, steps.stop)
    edges = np.union1d(lines.bin_edges(sample_values(record, steps), 256), knots.astype(np.float32))
    edges = np.append(edges, edges[-1])
    sums = _block_sums(record, steps, edges, None)
    total, raw = sums.sum(axis=0), result.table.attrs["moment"] == "raw"
    refits = np.array([lines.fit_lines(total - block, edges, knots, raw) for block in sums])
    refits[:, 2] = (lines.fit_lines(total, edges, knots, raw)[2] - refits[:, 2]).round(3)
    hats = np.array([np.interp(at, knots, unit) for unit in np.eye(knots.size)])
    return refits[:, 0] @ hats, refits[:, 1] @ hats, refits[:, 2] @ hats


def _refit_states(result: "FittedField", index: int, at: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """The same for a method that is constant within each state."""
    edges = result.edges([index])[0, : at.size + 1].copy()
    discrete = result.table.attrs["method"] == "nonparametric"
    sums = _block_sums(result.record, result.window(index), edges, midpoints(edges) if discrete else None)
    rest = sums.sum(axis=0) - sums
    count, mean = rest[..., lines.N], rest[..., lines.D] / rest[..., lines.N]
    variance = rest[..., lines.DD] / count
    if result.table.attrs["moment"] != "raw":
        variance = (variance - mean**2) * count / (count - 1)
    return mean, variance, sums[..., lines.N]


def _block_sums(record: FieldRecord, steps: slice, edges: Singles, rounded_to: Doubles | None) -> Doubles:
    """Sums by block and bin. Values are first replaced by their bin's ``rounded_to``, if that is given."""
    size, length = effective_size(record), steps.stop - steps.start
    runs = int(np.clip(length // size.block_steps, 1, BLOCKS))
    wanted = 1 if runs >= ENOUGH_RUNS else min(ceil(BLOCKS / runs), int(size.over(1) // SAMPLES_PER_TILE))
    sums, extremes = lines.empty_sums(runs * max(1, wanted), edges)
    tiles: list[slice | NDArray[np.intp]] = []
    for block in record.blocks(steps.start, steps.stop):
        frames, joined = record.increments(block)
        tiles = tiles or _tiles(record, frames, wanted)
        if rounded_to is not None:
            values = rounded_to.astype(np.float32)[None]
            frames = look_up(frames.reshape(1, -1), edges[None], values, False, False).reshape(frames.shape)
        run = (np.arange(block.start, block.stop) - steps.start) * runs // length
        for number, cells in enumerate(tiles):
            groups = np.where(joined, number * runs + run, -1)
            lines.add_to_bins(np.ascontiguousarray(frames[:, cells]), groups, edges, sums, extremes)
    return sums[sums[..., lines.N].any(axis=1)]


def _tiles(record: FieldRecord, frames: Singles, wanted: int) -> list[slice | NDArray[np.intp]]:
    """At most ``wanted`` compact sets of cells, with about as many valid ones in each."""
    if wanted < 2:
        return [slice(None)]
    valid, (rows, columns) = np.isfinite(frames).sum(axis=0) > 0, record.data.shape[1:]
    bands = int(np.clip(isqrt(wanted * rows // columns), 1, wanted))

    def cut(cells: NDArray[np.intp], parts: int) -> list[NDArray[np.intp]]:
        seen = np.cumsum(valid[cells])
        return np.split(cells, seen.searchsorted(np.arange(1, parts) * seen[-1:].sum() / parts))

    by_column = (
        band[np.argsort(band % columns, kind="stable")] for band in cut(np.arange(valid.size), bands)
    )
    return [tile for band in by_column for tile in cut(band, wanted // bands)]
