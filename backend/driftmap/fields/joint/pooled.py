"""The joint fit that pools all places, as a recipe."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import sqrt
from typing import Any, ClassVar, Literal

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays, Inputs, Stage
from driftmap.core.arrays import Singles
from driftmap.core.labels import label
from driftmap.fields.binning.batches import Batch, batches, window_shards
from driftmap.fields.binning.lines import knot_levels
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.binning.states import pool_windows
from driftmap.fields.binning.table import fill_rows
from driftmap.fields.binning.window import longest_window, validated_window
from driftmap.fields.joint import planes
from driftmap.fields.joint.base import JointFit, describe_partner, never_together
from driftmap.fields.joint.correlation import BINS, fit_correlation, period_of_step, tile_of_cell
from driftmap.fields.joint.pooled_model import PooledModel
from driftmap.fields.methods.base import coefficient_attrs
from driftmap.fields.methods.windowed import WindowedMethod
from driftmap.fields.uncertainty.effective_size import effective_size

Pair = tuple[FieldRecord, FieldRecord]

WANTED_SAMPLES = 10_000
MOST_DEFAULT_STATES = 10
INCREMENTS_PER_DEFAULT_STATE = 200
RESIDUAL_SUMS = ("by_period", "by_state", "by_cell", "period_states", "tile_states")


class PooledJoint(JointFit, WindowedMethod):
    """Drift and noise as functions of the time and of both values, from the increments in a window."""

    increments_per_state: ClassVar[int] = 4

    fit: Literal["pooled"] = "pooled"

    @classmethod
    def read(cls, table: xr.Dataset) -> PooledModel:
        return PooledModel(table)

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        super().check(inputs[::-1])

    def most_states(self, record: FieldRecord, window: int | None = None) -> int:
        return int(sqrt(super().most_states(record, window)))

    def states_that_fit(self, record: FieldRecord, window: int) -> int:
        return max(1, int(sqrt(super().states_that_fit(record, 1) / 2)) - 1)

    def bytes_per_time(self, states: int) -> int:
        return 20 * (states + 1) ** 2 + 8 * (states + 1)

    def choose_window(self, record: FieldRecord) -> int:
        return longest_window(record, WANTED_SAMPLES, one_step=False)

    def refine_window(self, record: FieldRecord, window: int) -> int:
        return validated_window(record, window, 6)

    def choose_states(self, record: FieldRecord, window: int) -> int:
        increments = min(record.increments_per_step * window, 8 * effective_size(record).over(window))
        return min(MOST_DEFAULT_STATES, round(sqrt(increments / INCREMENTS_PER_DEFAULT_STATE)))

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        states, window = self.sizes
        pair = self.record(inputs), self.record(inputs[::-1])
        shards = window_shards(pair[0], window, 4 * states**2)
        return [
            Stage("Sampling the values", [None], partial(_choose_bins, pair)),
            Stage("Fitting both variables", shards, partial(self._fit, pair), partial(_combine, pair[0])),
        ]

    def _fit(self, pair: Pair, state: Arrays, shard: slice) -> Arrays:
        record = pair[0]
        periods, tiles = period_of_step(record.steps), tile_of_cell(record.data.shape[1:])
        halves = np.where(record.step.joined, np.arange(record.steps) // state["memory"][0] % 2, -1)
        sums = (
            np.zeros((2, periods[-1] + 1, 6)),
            np.zeros((2, BINS * BINS, 6)),
            np.zeros((2, record.cells, 6), np.float32),
            np.zeros((periods[-1] + 1, BINS * BINS), np.float32),
            np.zeros((tiles[-1] + 1, BINS * BINS), np.float32),
        )
        all_knots, tables, start = [], [], shard.start
        for batch in batches(record, self.sizes[1], shard):
            held = record.in_memory(batch.steps_read), pair[1].in_memory(batch.steps_read)
            knots, table = self._fit_batch(held, batch)
            for steps in record.blocks(slice(start, start + len(table))):
                x, y = (each.increments(steps)[0] for each in held)
                rows = slice(steps.start - start, steps.stop - start)
                fitted = planes.interpolate(x[:-1], y[:-1], knots[rows], table[rows, : planes.COUNT].copy())
                planes.add_residuals(x, y, fitted, halves[steps], periods[steps], tiles, state["bins"], sums)
            all_knots.append(knots)
            tables.append(table)
            start += len(table)
        rows_of_table = {"knots": np.concatenate(all_knots), "table": np.concatenate(tables)}
        return rows_of_table | dict(zip(RESIDUAL_SUMS, sums, strict=True))

    def _fit_batch(self, pair: Pair, batch: Batch) -> tuple[Singles, Singles]:
        states, _ = self.sizes
        edges = np.array([_quantiles(record.sample(batch.steps_read), states) for record in pair])
        sums = np.zeros((batch.group_count, states, states, planes.SUMS))
        extremes = np.array([[np.inf, -np.inf]] * 2, np.float32)
        for steps in pair[0].blocks(batch.steps_read):
            x, y = (record.increments(steps)[0] for record in pair)
            planes.add_to_states(x, y, batch.groups(steps), edges, sums, extremes)
        knots = edges.copy()
        for own, (lowest, highest) in zip(knots, extremes, strict=True):
            last = np.isfinite(own).sum() - 1
            own[0], own[last] = min(own[0], lowest), max(own[last], highest)
        pooled = pool_windows(sums, batch.first, batch.stop)
        table = planes.fit_planes(pooled, edges, knots)[batch.window_of_row]
        return np.tile(knots, (len(table), 1, 1)), table

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        record, table, bins = self.record(inputs), state["table"], state["bins"]
        if np.isnan(table[:, planes.COUNT]).all():
            raise never_together()
        of_period, of_state, of_place = fit_correlation(state, record.data.shape[1:])
        of_time = np.append(of_period[period_of_step(record.steps)], np.nan)
        attrs, mesh, dt = self.describe(record), ("time", "knot_x", "knot_y"), record.step.size
        attrs |= describe_partner(inputs[1])
        count = np.nan_to_num(table[:, planes.COUNT]).astype(np.uint32)
        variables: dict[str, Any] = {"count": (mesh, count, label("Increments around the knot", "1"))}
        for name, dims, effect, words in (
            ("in_time", "time", of_time, "Noise correlation of the time"),
            ("by_state", ("bin_x", "bin_y"), of_state, "What the state adds"),
            ("by_place", record.data.dims[1:], of_place, "What the place adds"),
        ):
            variables[f"correlation_{name}"] = (dims, effect.astype("f4"), label(words, "1"))
        for n, (axis, role) in enumerate((("x", "variable"), ("y", "partner"))):
            name, units = attrs[f"{role}_long_name"], attrs[f"{role}_units"]
            own = attrs | {"variable_long_name": name, "variable_units": units}
            a, b = table[:, planes.MEAN_X + n] / dt, np.sqrt(table[:, planes.VARIANCE_X + n] / dt)
            variables |= {
                f"knots_{axis}": (("time", f"knot_{axis}"), state["knots"][:, n], label(name, units)),
                f"edges_{axis}": (f"edge_{axis}", bins[n], label(name, units)),
                f"drift_{axis}": (mesh, a, coefficient_attrs(own, "drift")),
                f"diffusion_{axis}": (mesh, b, coefficient_attrs(own, "diffusion")),
            }
        return xr.Dataset(variables, {name: record.data[name].variable for name in record.data.dims}, attrs)


def _quantiles(sample: Singles, states: int) -> Singles:
    """``states + 1`` edges that lean towards the tails. Tied ones merge, and NaN pads the end."""
    valid = np.sort(sample[np.isfinite(sample)])
    edges = np.unique(valid[(knot_levels(states) * (valid.size - 1)).astype(int)]) if valid.size else [0]
    edges = np.resize(np.array(edges, np.float32), max(2, len(edges)))
    return np.pad(edges, (0, states + 1 - edges.size), constant_values=np.nan)


def _choose_bins(pair: Pair, state: Arrays, _: None) -> Arrays:
    """Bins for the whole record, and the length of the blocks that go to its two halves in turn."""
    samples = (np.concatenate([record.sample(steps) for steps in record.stretches]) for record in pair)
    return {
        "bins": np.array([_quantiles(sample, BINS) for sample in samples]),
        "memory": np.array([effective_size(pair[0]).block_steps]),
    }


def _combine(record: FieldRecord, state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    totals: Arrays = {}

    def rows() -> Iterator[Arrays]:
        for part in parts:
            totals.update({name: totals.get(name, np.float64(0)) + part[name] for name in RESIDUAL_SUMS})
            yield {name: part[name] for name in ("knots", "table")}

    return fill_rows(record.steps + 1, state, rows()) | totals
