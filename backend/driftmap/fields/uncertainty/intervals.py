"""Confidence intervals for ``a`` and ``b`` by the delete-a-block jackknife.

Neighbouring cells and days are correlated, so single increments cannot be resampled. The method repeats its
fit without each of ``n`` nearly independent blocks of a window. From those estimates ``t_i``,

    se^2 = (n - 1) / n * sum((t_i - mean(t))^2)

gives Student's interval for ``a`` and for ``log b``. See Efron and Tibshirani (1993), *An Introduction to the
Bootstrap*, chapter 11, and for blocks of dependent data Kuensch (1989), Annals of Statistics 17, 1217-1241.
"""

from collections.abc import Callable
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.fields.binning import lines
from driftmap.fields.binning.curves import Curves
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import count_edges
from driftmap.fields.uncertainty.effective_size import effective_size

BLOCKS = 20
ENOUGH_SPANS = 8  # with this many, no map is cut
SAMPLES_PER_TILE = 5
FEWEST_BLOCKS = 3
ERRORS_PER_WINDOW = 6  # standard errors change slowly, so a whole record shares them between nearby steps


class Replicates(NamedTuple):
    """Jackknife replicates on ``(block, node)``: a fit without each block."""

    mean: Doubles
    variance: Doubles
    """With ``mean``, of an increment over one step."""
    counts: Doubles
    """The increments of the block that was left out."""
    inflation: float = 1.0
    """A factor on the error of ``log b`` in long windows, where a bias of the method's starts to matter."""

    @classmethod
    def of_states(cls, sums: Doubles, raw: bool) -> "Replicates":
        """For sample moments within each state, from ``block_sums`` whose bins are the states."""
        rest = sums.sum(axis=0) - sums
        count, mean = rest[..., lines.N], rest[..., lines.D] / rest[..., lines.N]
        square = rest[..., lines.DD] / count
        return cls(mean, square if raw else (square - mean**2) * count / (count - 1), sums[..., lines.N])


Refit = Callable[[Curves, FieldRecord, int, slice, Doubles], Replicates]


def confidence_intervals(
    curves: Curves, record: FieldRecord, refit: Refit, rows: slice, level: float
) -> Arrays:
    """Some times' ``nodes``, the estimates there and the ends of their intervals, as ``(time, node)``."""
    from scipy.special import stdtrit

    nodes, drift, diffusion = curves.nodes(rows)
    errors = np.full((3, *nodes.shape), np.nan)
    spacing = max(1, int(curves.table.attrs["window"]) // ERRORS_PER_WINDOW)
    for start in range(0, len(nodes), spacing):
        nearby = slice(start, min(start + spacing, len(nodes)))
        middle = (nearby.start + nearby.stop) // 2
        measured = _standard_errors(curves, record, refit, rows.start + middle, nodes[middle])
        known = np.isfinite(measured).all(axis=0)
        if known.any():
            errors[:, nearby] = [
                np.interp(nodes[nearby], nodes[middle, known], row[known]) for row in measured
            ]
        errors[:, middle] = measured
    drift_error, log_error, freedom = errors
    freedoms = np.geomspace(2 * BLOCKS, 1, 32)
    quantile = np.exp(np.interp(1 / freedom, 1 / freedoms, np.log(stdtrit(freedoms, (1 + level) / 2))))
    half_width, factor = quantile * drift_error, np.exp(np.minimum(quantile * log_error, 20))
    found = {
        "nodes": nodes,
        "drift": drift,
        "drift_lower": drift - half_width,
        "drift_upper": drift + half_width,
        "diffusion": diffusion,
        "diffusion_lower": diffusion / factor,
        "diffusion_upper": diffusion * factor,
    }
    return {name: values.astype(np.float32) for name, values in found.items()}


def block_sums(
    record: FieldRecord, steps: slice, edges: Singles, transform: Callable[[Singles], Singles] | None = None
) -> Doubles:
    """The ``BinSums.sums`` of each block that holds increments, after any ``transform`` of the values.

    A block is a span of whole maps that is longer than the residuals' memory. If the window holds few such
    spans, the maps are also cut into tiles.
    """
    size, length = effective_size(record), steps.stop - steps.start
    spans = int(np.clip(length // size.block_steps, 1, BLOCKS))
    wanted = 1 if spans >= ENOUGH_SPANS else min(ceil(BLOCKS / spans), int(size.over(1) // SAMPLES_PER_TILE))
    bins = lines.BinSums(edges, spans * max(1, wanted))
    tiles: list[slice | NDArray[np.intp]] = []
    for block in record.blocks(steps):
        frames, joined = record.increments(block)
        tiles = tiles or _tiles(record, frames, wanted)
        if transform:
            frames = transform(frames)
        span = (np.arange(block.start, block.stop) - steps.start) * spans // length
        for number, cells in enumerate(tiles):
            bins.add(np.ascontiguousarray(frames[:, cells]), np.where(joined, number * spans + span, -1))
    return bins.sums[bins.sums[..., lines.N].any(axis=1)]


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


def _standard_errors(
    curves: Curves, record: FieldRecord, refit: Refit, index: int, nodes: Doubles
) -> Doubles:
    """At one time's nodes: the error of ``a``, the error of ``log b``, and their degrees of freedom."""
    steps = record.window(index, int(curves.table.attrs["window"]))
    errors = np.full((3, nodes.size), np.nan)
    used = count_edges(nodes)
    if used and steps.stop > steps.start:
        with np.errstate(all="ignore"):
            mean, variance, counts, inflation = refit(curves, record, index, steps, nodes[:used])
            drift_error = _jackknife(mean, counts) / record.step.size
            log_error = _jackknife(np.log(variance) / 2, counts)
            blocks = counts.sum(axis=0) ** 2 / (counts**2).sum(axis=0)  # Kish's effective number
            if steps.stop - steps.start < ENOUGH_SPANS:
                raised = _raised_towards_pooled(log_error, counts.sum(axis=0))
                log_error = np.where(blocks > FEWEST_BLOCKS, raised, log_error)
            else:
                log_error *= inflation
        enough = (counts > 0).sum(axis=0) >= FEWEST_BLOCKS
        errors[:, :used] = np.where(enough, [drift_error, log_error, np.maximum(blocks - 1, 1)], np.nan)
    return errors


def _jackknife(replicates: Doubles, counts: Doubles) -> Doubles:
    """The standard error of each column, from the fits that leave out a block with values there."""
    present = (counts > 0) & np.isfinite(replicates)
    blocks = present.sum(axis=0)
    deviations = replicates - replicates.sum(axis=0, where=present) / blocks
    return np.sqrt((blocks - 1) / blocks * (deviations**2).sum(axis=0, where=present))


def _raised_towards_pooled(errors: Doubles, counts: Doubles) -> Doubles:
    """``se^2`` becomes at least ``(se^2 + v / n) / 2``, with ``v`` the count-weighted mean of ``n se^2``.

    A small sample that missed the tails underrates both ``b`` and its error.
    """
    known = np.isfinite(errors)
    pooled = (errors**2 * counts**2).sum(where=known) / counts.sum(where=known) / counts
    return np.sqrt(np.maximum(errors**2, (errors**2 + pooled) / 2))
