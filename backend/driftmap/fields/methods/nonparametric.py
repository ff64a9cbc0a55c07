"""The field paper's nonparametric estimator (its sections 3.1 and 3.2).

With midpoints ``x_i`` and transition probabilities ``p_ij``, ``a(x_i) = sum_j p_ij (x_j - x_i) / dt``,
and ``b^2 dt`` is the variance of the same jumps. They are summed directly, so the matrix is never formed.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from driftmap.core import citations
from driftmap.core.analysis import Arrays, Stage, split
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import kernel
from driftmap.core.labels import label
from driftmap.fields.binning.curves import Curves, StepCurves
from driftmap.fields.binning.quantiles import quantile_stages
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import (
    assign_states,
    float32_edges,
    kramers_moyal,
    look_up,
    midpoints,
    pool_windows,
    state_index,
)
from driftmap.fields.binning.table import fill_rows
from driftmap.fields.methods.pooled import PooledMethod
from driftmap.fields.uncertainty.intervals import Replicates, block_sums

PAPER_STATES = 1000
INCREMENTS_PER_DEFAULT_STATE = 10
STEP_BY_STATE_COST = 28  # in values, which keeps a shard's moments to 7 MB
POOLED_AT_ONCE = 2**16  # rows by states: the sums stay in cache


class Nonparametric(PooledMethod):
    """Rounds every value to one of K quantiles of the whole period, then takes the moments of the jumps
    between those states at each time. The field paper's first method."""

    title: ClassVar[str] = "Nonparametric"
    procedure: ClassVar[str] = (
        "The drift a and diffusion b of dX = a dt + b dW were estimated from the increments of all cells "
        "together, in a moving window, as the first two moments of the transitions between K states."
    )
    references: ClassVar[tuple[str, ...]] = (citations.FIELD_PAPER,)
    curves = StepCurves
    optional_views = ("transitions",)
    note_on_curves: ClassVar[str] = (
        "This method first rounds values to their state's midpoint, "
        "so wide outer states can stray from the dots."
    )

    method: Literal["nonparametric"] = "nonparametric"

    def most_states(self, record: FieldRecord, window: int | None = None) -> int:
        # The states come from the whole period, so one window need not fill them.
        return super().most_states(record, record.steps)

    def choose_states(self, record: FieldRecord, window: int) -> int:
        return min(PAPER_STATES, int(record.increments_per_step * window) // INCREMENTS_PER_DEFAULT_STATE)

    def estimation(self, record: FieldRecord) -> list[Stage]:
        states, _ = self.sizes

        def combine(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
            return fill_rows(record.steps + 1, state, self._pool(record, parts))

        shards = split(record.steps, max(record.cells, STEP_BY_STATE_COST * states))
        transitions = Stage("Summing the transitions", shards, partial(_step_moments, record), combine)
        return [*quantile_stages(record, states), transitions]

    def _pool(self, record: FieldRecord, parts: Iterable[Arrays]) -> Iterator[Arrays]:
        """Table rows, each as soon as its window has arrived. No step is read twice, whatever the window."""
        states, window = self.sizes
        first, stop = record.windows(window)
        length = max(POOLED_AT_ONCE // states, window)
        count_type = np.min_scalar_type(record.cells * min(window, record.steps))
        shards = (part["moments"] for part in parts)
        sums, held_from, done = None, 0, 0
        for moments in (each[at : at + length] for each in shards for at in range(0, len(each), length)):
            sums = _append_sums(moments[:0].astype(float) if sums is None else sums, moments)
            rows = slice(done, int(stop.searchsorted(held_from + len(sums), "right")))
            if rows.stop > done:
                pooled = pool_windows(sums, first[rows] - held_from, stop[rows] - held_from)
                drift, diffusion, count = _coefficients(pooled, record.step.size, self.raw)
                yield {"drift": drift, "diffusion": diffusion, "count": count.astype(count_type)}
            done = rows.stop
            if done < record.steps:
                sums, held_from = sums[first[done] - held_from :], first[done]

    def own_variables(self, state: Arrays, units: str) -> dict[str, Any]:
        return {"edges": ("edge", state["edges"], label("Edges of the states", units))}

    def refit(
        self, curves: Curves, record: FieldRecord, index: int, steps: slice, nodes: Doubles
    ) -> Replicates:
        edges = curves.edges([index])
        rounded = nodes.astype(np.float32)[None]

        def discretise(frames: Singles) -> Singles:
            return look_up(frames.reshape(1, -1), edges, rounded, False, False).reshape(frames.shape)

        return Replicates.of_states(block_sums(record, steps, edges[0], discretise), self.raw)


def _step_moments(record: FieldRecord, state: Arrays, steps: slice) -> Arrays:
    edges, values = float32_edges(state["edges"]), midpoints(state["edges"])
    blocks = record.blocks(steps, 4 * POOLED_AT_ONCE // values.size)
    return {"moments": np.concatenate([_moments(*record.increments(b), edges, values) for b in blocks])}


@kernel()
def _moments(frames: Singles, joined: NDArray[np.bool_], edges: Singles, values: Doubles) -> Singles:
    """For each step and state, the count, mean and summed squared deviation of the discretised increments.

    Unlike plain sums, these lose nothing that matters in float32, which halves what a shard hands over.
    """
    moments = np.zeros((joined.size, 3, values.size), np.float32)
    sums = np.empty((values.size, 3))
    index = state_index(edges, frames.size)
    now, following = np.empty(frames.shape[1], np.uint32), np.empty(frames.shape[1], np.uint32)
    assign_states(frames[0], index, following)
    for step in range(joined.size):
        now, following = following, now
        assign_states(frames[step + 1], index, following)
        if not joined[step]:
            continue
        sums.fill(0)
        for cell in range(now.size):
            if abs(frames[step + 1, cell] - frames[step, cell]) < np.inf:
                state = now[cell]
                increment = values[following[cell]] - values[state]
                sums[state, 0] += 1
                sums[state, 1] += increment
                sums[state, 2] += increment * increment
        for k in range(values.size):
            mean = sums[k, 1] / max(sums[k, 0], 1)
            moments[step, 0, k], moments[step, 1, k] = sums[k, 0], mean
            moments[step, 2, k] = sums[k, 2] - mean * sums[k, 1]
    return moments


@kernel()
def _append_sums(held: Doubles, moments: Singles) -> Doubles:
    sums = np.empty((len(held) + len(moments), 3, moments.shape[2]))
    target, source = sums.reshape(-1), held.reshape(-1)
    for i in range(source.size):
        target[i] = source[i]
    for step in range(len(moments)):
        row = sums[len(held) + step]
        for k in range(moments.shape[2]):
            count, mean = np.float64(moments[step, 0, k]), np.float64(moments[step, 1, k])
            row[0, k], row[1, k], row[2, k] = count, count * mean, moments[step, 2, k] + count * mean * mean
    return sums


@kernel()
def _coefficients(sums: Doubles, dt: float, raw: bool) -> tuple[Singles, Singles, NDArray[np.uint32]]:
    shape = len(sums), sums.shape[2]
    drift, diffusion = np.empty(shape, np.float32), np.empty(shape, np.float32)
    counts = np.empty(shape, np.uint32)
    for row in range(len(sums)):
        for k in range(sums.shape[2]):
            count = sums[row, 0, k]
            mean = sums[row, 1, k] / count
            variance = max(0.0, sums[row, 2, k] / count - mean * mean)
            drift[row, k], diffusion[row, k] = kramers_moyal(count, mean, variance, dt, raw)
            counts[row, k] = count
    return drift, diffusion, counts
