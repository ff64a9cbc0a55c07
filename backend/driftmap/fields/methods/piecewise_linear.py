"""Linear regression splines through the increments, for ``a``, and their squared residuals, for ``b^2``."""

from functools import partial
from math import sqrt
from typing import Any, ClassVar, Literal

import numpy as np

from driftmap.core import citations, limits
from driftmap.core.analysis import Arrays, Stage
from driftmap.core.arrays import Doubles
from driftmap.core.labels import label
from driftmap.fields.binning import lines
from driftmap.fields.binning.batches import Batch, batches, window_shards
from driftmap.fields.binning.curves import NODES_PER_SEGMENT, Curves, LinearCurves
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import count_edges, pool_windows
from driftmap.fields.binning.table import fill_rows
from driftmap.fields.binning.window import longest_window, validated_window
from driftmap.fields.methods.pooled import PooledMethod
from driftmap.fields.methods.windowed import states_field
from driftmap.fields.uncertainty.effective_size import effective_size
from driftmap.fields.uncertainty.intervals import Replicates, block_sums

PAPER_SIZE_STATES = 20
BINS_PER_STATE = 16
REFIT_BINS = 256
# A long window measures b so closely that the smoothing over time and knots is about half its sampling error.
SMOOTHING_INFLATION = 1.12


class PiecewiseLinear(PooledMethod):
    """Pools all places, and fits continuous lines between K + 1 quantiles, so the estimates have no steps.
    It chooses a window that is long enough for weather's few independent samples."""

    title: ClassVar[str] = "Piecewise linear"
    procedure: ClassVar[str] = (
        "The drift a and diffusion b of dX = a dt + b dW were estimated from the increments of all cells "
        "together, in a moving window, as piecewise-linear functions of the value over K groups of values."
    )
    references: ClassVar[tuple[str, ...]] = (citations.FIELD_PAPER,)
    increments_per_state: ClassVar[int] = lines.FEWEST_PER_SEGMENT
    curves = LinearCurves
    optional_views = ("transitions",)

    method: Literal["piecewise_linear"] = "piecewise_linear"
    K: int | None = states_field(limits.MAX_PIECEWISE_LINEAR_STATES)

    def bytes_per_time(self, states: int) -> int:
        intervals = 20 * NODES_PER_SEGMENT * states if self.confidence else 0
        return 14 * (states + 1) + intervals

    def choose_window(self, record: FieldRecord) -> int:
        return longest_window(record)

    def refine_window(self, record: FieldRecord, window: int) -> int:
        states = self.K or max(1, self.choose_states(record, window))
        return validated_window(record, window, min(states, PAPER_SIZE_STATES))

    def choose_states(self, record: FieldRecord, window: int) -> int:
        # A state is a thin contour through a weather system, so on a fine grid one system fills several.
        contours = max(3, record.increments_per_step / 1500)
        increments = min(record.increments_per_step * window, contours * effective_size(record).over(window))
        return min(PAPER_SIZE_STATES, round(sqrt(increments) / 5))

    def states_that_fit(self, record: FieldRecord, window: int) -> int:
        return super().states_that_fit(record, 1)

    def estimation(self, record: FieldRecord) -> list[Stage]:
        states, window = self.sizes
        shards = window_shards(record, window, states)
        fit, combine = partial(self._fit, record), partial(fill_rows, record.steps + 1)
        return [Stage("Fitting the lines", shards, fit, combine)]

    def _fit(self, record: FieldRecord, state: Arrays, shard: slice) -> Arrays:
        fitted = np.concatenate(
            [self._fit_batch(record, each) for each in batches(record, self.sizes[1], shard)]
        )
        knots, mean, variance, count = fitted.swapaxes(0, 1)
        return {
            "knots": knots.astype(np.float32),
            "drift": (mean / record.step.size).astype(np.float32),
            "diffusion": np.sqrt(variance / record.step.size).astype(np.float32),
            "count": np.nan_to_num(count).round().astype(np.uint32),
        }

    def _fit_batch(self, record: FieldRecord, batch: Batch) -> Doubles:
        states, record = self.sizes[0], record.in_memory(batch.steps_read)
        bin_count = max(128, min(BINS_PER_STATE * states, 512), 2 * states)
        bins = lines.BinSums(lines.bin_edges(record.sample(batch.steps_read), bin_count), batch.group_count)
        for steps in record.blocks(batch.steps_read):
            bins.add(record.increments(steps)[0], batch.groups(steps))
        pooled = pool_windows(bins.sums, batch.first, batch.stop)
        return bins.fit(pooled, batch.first, batch.stop, states, self.raw)[batch.window_of_row]

    def own_variables(self, state: Arrays, units: str) -> dict[str, Any]:
        return {"knots": (("time", "state"), state["knots"], label("Values at which the lines join", units))}

    def refit(
        self, curves: Curves, record: FieldRecord, index: int, steps: slice, nodes: Doubles
    ) -> Replicates:
        knots, record = curves.positions(index), record.in_memory(steps)
        knots = knots[: count_edges(knots)]
        edges = np.union1d(lines.bin_edges(record.sample(steps), REFIT_BINS), knots.astype(np.float32))
        edges = np.append(edges, edges[-1])
        sums = block_sums(record, steps, edges)
        total = sums.sum(axis=0)
        fits = np.array([lines.fit_lines(total - block, edges, knots, self.raw) for block in sums])
        counts = (lines.fit_lines(total, edges, knots, self.raw)[2] - fits[:, 2]).round(3)
        hats = np.array([np.interp(nodes, knots, unit) for unit in np.eye(knots.size)])
        return Replicates(fits[:, 0] @ hats, fits[:, 1] @ hats, counts @ hats, SMOOTHING_INFLATION)
