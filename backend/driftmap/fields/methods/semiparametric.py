"""The field paper's semiparametric estimator (its section 3.3).

A state's increments have the density ``sum(w N(m, s^2))``, with mean ``a dt`` and variance ``b^2 dt``.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.core import citations, limits
from driftmap.core.analysis import Arrays, Inputs, Stage, split
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.errors import InputError, LimitError
from driftmap.core.kernel import kernel
from driftmap.core.labels import label
from driftmap.fields.binning import mixtures
from driftmap.fields.binning.curves import Curves, Rows, StepCurves
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import assign_states, kramers_moyal, round_up, state_index
from driftmap.fields.binning.table import blank, fill_rows
from driftmap.fields.methods.base import Description
from driftmap.fields.methods.pooled import PooledMethod
from driftmap.fields.uncertainty.intervals import Replicates, block_sums
from driftmap.stats.mixture import MAX_ITERATIONS, TOLERANCE, fit_sample, workspace

PAPER_STATES = 100
INCREMENTS_PER_DEFAULT_STATE = 100
CACHED_VALUES = 2**16  # of pairs, which are fitted while still in the cache

# The rows that ``_fit_states`` writes; the mixtures' weights, means and sigmas follow them.
DRIFT, DIFFUSION, COUNT, LIKELIHOOD, ITERATIONS, CONVERGED, MIXTURE = range(7)


def _tail_label(table: xr.Dataset, threshold: float | None = None) -> str | None:
    if threshold is None:
        return None
    if not threshold > 0:
        raise InputError("The threshold is the size of an increment. Give one above zero.", "threshold")
    size = f"{threshold:g} {table.attrs['variable_units']}".strip()
    return f"Probability of an increment larger in size than {size}"


class Semiparametric(PooledMethod):
    """Sorts each time's values into K quantile states and fits a normal mixture to the increments of each,
    which also gives their skew and tails. The field paper's second method."""

    title: ClassVar[str] = "Semiparametric"
    procedure: ClassVar[str] = (
        "The drift a and diffusion b of dX = a dt + b dW were estimated from the increments of all cells "
        "together, in a moving window, as the moments of a normal mixture that was fitted by the EM "
        "algorithm to each of K groups of values."
    )
    references: ClassVar[tuple[str, ...]] = (citations.FIELD_PAPER,)
    curves = StepCurves
    optional_views = ("transitions", "mixtures")
    quantities: ClassVar[Mapping[str, Description]] = {
        "skewness": Description(
            "Skewness of the increments",
            "diverging",
            "Above zero, large rises are more common than large falls.",
        ),
        "kurtosis": Description(
            "Excess kurtosis of the increments",
            "diverging",
            "Above zero, extreme changes are more common than in a normal distribution.",
        ),
        "tail_probability": Description(
            f"Probability of an increment over {mixtures.TAIL_SIGMAS} standard deviations from its mean",
            "sequential",
            "The chance of a large change in one step.",
            options=("threshold",),
            label_for=_tail_label,
        ),
    }

    method: Literal["semiparametric"] = "semiparametric"
    components: int = Field(
        3,
        ge=1,
        le=limits.MAX_MIXTURE_COMPONENTS,
        title="Components",
        description="How many normal distributions make up each mixture. They shape the skew and tails "
        "of the increments, and do not change the drift or the diffusion.",
    )

    def check_sizes(self, record: FieldRecord) -> None:
        per_step = limits.MAX_SEMIPARAMETRIC_FITTED_VALUES // record.steps
        longest = max(1, min(limits.MAX_SEMIPARAMETRIC_WINDOW_VALUES, per_step) // record.cells)
        if min(self.window or 1, record.steps) > longest:
            raise LimitError(
                f"The semiparametric method refits every window in full, so here it can pool at most "
                f"{longest} steps. Choose a shorter window, a smaller region or the piecewise_linear method.",
                "window",
            )
        super().check_sizes(record)

    def states_that_fit(self, record: FieldRecord, window: int) -> int:
        return max(1, super().states_that_fit(record, 1) // (2 + self.components))

    def bytes_per_time(self, states: int) -> int:
        return super().bytes_per_time(states) + (10 + 12 * self.components) * states

    def choose_states(self, record: FieldRecord, window: int) -> int:
        increments = int(record.increments_per_step * window)
        return min(PAPER_STATES, max(increments // INCREMENTS_PER_DEFAULT_STATE, min(5, increments // 40)))

    def estimation(self, record: FieldRecord) -> list[Stage]:
        work = record.cells * min(self.sizes[1], record.steps)
        fit, combine = partial(self._fit, record), partial(fill_rows, record.steps + 1)
        return [Stage("Fitting the mixtures", split(record.steps, work), fit, combine)]

    def _fit(self, record: FieldRecord, state: Arrays, shard: slice) -> Arrays:
        states, window = self.sizes
        edges = blank((shard.stop - shard.start, states + 1))
        table = blank((len(edges), MIXTURE + 3 * self.components, states))
        before = None
        for row, (x, d, steps) in enumerate(_windows(record, window, shard)):
            if steps == before:
                edges[row], table[row] = edges[row - 1], table[row - 1]
            elif x.size:
                ordered = np.sort(x)  # NumPy's vector sort is 20 times Numba's
                _quantile_edges(ordered, edges[row])
                _fit_states(x, d, ordered, edges[row], record.step.size, self.raw, table[row])
            before = steps
        weight, mean, sigma = table[:, MIXTURE:].reshape(len(edges), 3, -1, states).transpose(1, 0, 3, 2)
        return {
            "edges": edges,
            "drift": table[:, DRIFT],
            "diffusion": table[:, DIFFUSION],
            "count": np.nan_to_num(table[:, COUNT]).astype(np.uint32),
            "log_likelihood": table[:, LIKELIHOOD],
            "iterations": np.nan_to_num(table[:, ITERATIONS]).astype(np.uint8),
            "converged": (table[:, CONVERGED] == 1).astype(np.uint8),
            "weight": weight,
            "mean": mean,
            "sigma": sigma,
        }

    def own_variables(self, state: Arrays, units: str) -> dict[str, Any]:
        by_state, by_component = ("time", "state"), ("time", "state", "component")
        described = {
            "edges": (("time", "edge"), "Edges of the states", units),
            "weight": (by_component, "Weight of the component", "1"),
            "mean": (by_component, "Mean increment of the component", units),
            "sigma": (by_component, "Standard deviation of the component", units),
            "log_likelihood": (by_state, "Mean log-likelihood of the mixture", "1"),
            "iterations": (by_state, "EM iterations", "1"),
            "converged": (by_state, "Whether EM converged", "1"),
        }
        return {name: (dims, state[name], label(*words)) for name, (dims, *words) in described.items()}

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        share = np.count_nonzero(state["converged"]) / np.count_nonzero(state["count"])
        return super().finalize(inputs, state).assign_attrs(converged_share=share)

    def evaluate(
        self,
        model: Curves,
        name: str,
        rows: Rows,
        cells: Indices,
        values: NDArray[np.floating],
        **options: Any,
    ) -> Singles:
        if name not in self.quantities:
            return model.at(name, rows, values)
        return model.look_up(mixtures.shape_by_state(model.table, name, rows, **options), rows, values)

    def refit(
        self, curves: Curves, record: FieldRecord, index: int, steps: slice, nodes: Doubles
    ) -> Replicates:
        edges = curves.edges([index])[0, : nodes.size + 1].copy()
        return Replicates.of_states(block_sums(record, steps, edges), self.raw)


def _windows(record: FieldRecord, window: int, shard: slice) -> Iterator[tuple[Singles, Singles, slice]]:
    """For each time, the valid starting values and increments in its window, and that window's steps."""
    first, stop = record.windows(window)
    for block in record.blocks(shard):
        held = record.in_memory(slice(first[block.start], stop[block.stop - 1]))
        for rows in record.blocks(block, window + CACHED_VALUES // record.cells):
            read = slice(first[rows.start], stop[rows.stop - 1])
            values, increments, offsets = _valid_pairs(*held.increments(read))
            for low, high in zip(first[rows].tolist(), stop[rows].tolist(), strict=True):
                pairs = slice(offsets[low - read.start], offsets[high - read.start])
                yield values[pairs], increments[pairs], slice(low, high)


@kernel()
def _valid_pairs(frames: Singles, joined: NDArray[np.bool_]) -> tuple[Singles, Singles, Indices]:
    """The starting values and increments that exist, and where each step's begin."""
    size = joined.size * frames.shape[1]
    values, increments = np.empty(size, np.float32), np.empty(size, np.float32)
    offsets = np.zeros(joined.size + 1, np.int64)
    found = np.uint64(0)
    for step in range(joined.size):
        for cell in range(frames.shape[1] if joined[step] else 0):
            increment = frames[step + 1, cell] - frames[step, cell]
            values[found], increments[found] = frames[step, cell], increment
            found += np.uint64(abs(increment) < np.float32(np.inf))
        offsets[step + 1] = found
    return values, increments, offsets


@kernel()
def _quantile_edges(ordered: Singles, edges: Singles) -> None:
    """NumPy's default quantiles, with tied ones merged. A constant sample gets two equal edges."""
    states, kept = edges.size - 1, 0
    for k in range(states + 1):
        rank, remainder = divmod((ordered.size - 1) * k, states)
        below, above = np.float64(ordered[rank]), np.float64(ordered[rank + (remainder > 0)])
        edge = round_up(below + (above - below) * remainder / states)
        if kept == 0 or edge > edges[kept - 1] or (k == states and kept == 1):
            edges[kept] = edge
            kept += 1


@kernel()
def _fit_states(
    values: Singles, increments: Singles, ordered: Singles, edges: Singles, dt: float, raw: bool, out: Singles
) -> None:
    states, index = np.empty(values.size, np.uint32), state_index(edges, values.size)
    assign_states(values, index, states)
    filled, counts = np.zeros(index[0].size + 1, np.uint32), np.empty(index[0].size + 1, np.int64)
    longest = 0
    for k in range(counts.size):
        end = np.searchsorted(ordered, edges[k + 1]) if k + 1 < counts.size else values.size
        filled[k] = filled[k - 1] + counts[k - 1] if k else 0
        counts[k] = end - filled[k]
        longest = max(longest, counts[k])
    grouped = np.empty(values.size, np.float32)
    for i in range(values.size):
        state = states[i]
        place = filled[state]
        grouped[place], filled[state] = increments[i], place + np.uint32(1)

    components = (len(out) - MIXTURE) // 3
    fitted, work = np.empty((3, components)), workspace(longest, components)
    for k in range(counts.size):
        if counts[k]:
            sample = grouped[filled[k] - counts[k] : filled[k]]
            mean, variance, likelihood, iterations, converged = fit_sample(
                sample, fitted, np.bool_(False), TOLERANCE, np.int64(MAX_ITERATIONS), 0.0, work
            )
            out[DRIFT, k], out[DIFFUSION, k] = kramers_moyal(np.float64(counts[k]), mean, variance, dt, raw)
            out[COUNT, k], out[LIKELIHOOD, k] = counts[k], likelihood
            out[ITERATIONS, k], out[CONVERGED, k] = iterations, converged
            for part in range(3):
                for c in range(components):
                    out[MIXTURE + part * components + c, k] = fitted[part, c]
