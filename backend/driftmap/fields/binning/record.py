"""A variable over one period, read as increments a block at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.dates import elapsed, period
from driftmap.axes.step import Step, find_step
from driftmap.core.arrays import Indices, Singles
from driftmap.core.lazy import block_length
from driftmap.stats.screening import Screen

HELD_VALUES = 2**23
PROBED_VALUES = 2**19
PROBED_STRETCHES = 6
SAMPLED_FRAMES = 8
SAMPLED_VALUES = 2**15


@dataclass(frozen=True)
class FieldRecord:
    """Increment ``n`` runs from time ``n`` to ``n + 1``; it exists where ``step.joined[n]``."""

    data: xr.DataArray
    step: Step
    held: Singles | None = None
    held_from: int = 0
    cache: dict[str, Any] = field(default_factory=dict)
    """What has been measured on the record, so that nothing is measured twice."""

    @classmethod
    def of(cls, data: xr.DataArray, start: Any = None, end: Any = None) -> "FieldRecord":
        if start is not None or end is not None:
            data = data.isel(time=period(data["time"], start, end))
        return cls(data, find_step(data["time"]))

    @property
    def steps(self) -> int:
        return self.step.joined.size

    @cached_property
    def cells(self) -> int:
        return prod(self.data.shape[1:])

    def frames(self, start: int, stop: int) -> Singles:
        """Times ``start`` up to ``stop`` as ``(time, cell)``. An isolated wild value is missing."""
        if self.held is not None and self.held_from <= start and stop <= self.held_from + len(self.held):
            return self.held[start - self.held_from : stop - self.held_from]
        frames = self._read(start, stop)
        if not self._screen.suspects(frames):
            return frames
        before = min(start, 1)
        around = self._read(start - before, min(stop + 1, self.steps + 1))
        return self._screen.cleaned(around)[before : before + len(frames)]

    def _read(self, start: int, stop: int) -> Singles:
        values = self.data.variable[start:stop].values
        return np.ascontiguousarray(values, np.float32).reshape(stop - start, self.cells)

    @property
    def _screen(self) -> Screen:
        if "screen" not in self.cache:
            probed = [self._read(steps.start, steps.stop + 1).reshape(-1) for steps in self.stretches]
            self.cache["screen"] = Screen(np.concatenate(probed or [np.empty(0, np.float32)]))
        return self.cache["screen"]

    def in_memory(self, steps: slice) -> "FieldRecord":
        """This record with some increments loaded for repeated reading, if they are few enough."""
        if self.held is not None or (steps.stop - steps.start) * self.cells > HELD_VALUES:
            return self
        return replace(self, held=self.increments(steps)[0], held_from=steps.start)

    def blocks(self, steps: slice, longest: int | None = None) -> Iterator[slice]:
        """Some increments in blocks that fit in memory."""
        length = min(block_length(self.data.shape), longest or steps.stop + 1)
        return (slice(at, min(at + length, steps.stop)) for at in range(steps.start, steps.stop, length))

    def increments(self, steps: slice) -> tuple[Singles, NDArray[np.bool_]]:
        """The frames around some increments, one more than those, and which of the increments exist."""
        return self.frames(steps.start, steps.stop + 1), self.step.joined[steps]

    def sample(self, steps: slice) -> Singles:
        """A systematic sample of the starting values of some increments."""
        if self.held is not None:
            values = self.frames(steps.start, steps.stop).reshape(-1)
        else:
            times = np.unique(np.linspace(steps.start, steps.stop - 1, SAMPLED_FRAMES).astype(int))
            values = np.concatenate([self.frames(time, time + 1)[0] for time in times])
        stride = max(1, values.size // SAMPLED_VALUES)
        while np.gcd(stride, self.cells) > 1:  # or it would visit the same cells at every time
            stride += 1
        return values[::stride]

    def windows(self, window: int) -> tuple[Indices, Indices]:
        """For each increment, the first one that its window pools and the one after its last.

        Absent times use up a window as missing values do, so it never reaches across a long gap.
        """
        place = np.arange(self.steps)
        if not self.step.joined.all():
            intervals = np.diff(elapsed(self.data["time"])[0])
            lengths = np.maximum(1, np.rint(intervals / np.median(intervals[self.step.joined])))
            place = (np.cumsum(lengths) - lengths).astype(np.int64)
        return place.searchsorted(place - (window - 1) // 2), place.searchsorted(place + window // 2, "right")

    def window(self, index: int, window: int) -> slice:
        """The increments that one time's estimate pools. The last time has none."""
        if (key := f"windows of {window}") not in self.cache:
            self.cache[key] = self.windows(window)
        first, stop = self.cache[key]
        return slice(int(first[index]), int(stop[index])) if index < self.steps else slice(index, index)

    @cached_property
    def stretches(self) -> list[slice]:
        """A few stretches with increments, spread over the period, for choices that must be quick."""
        spread = [slice(0, self.steps)]
        if self.steps * self.cells > PROBED_VALUES:
            length = min(self.steps, max(2, PROBED_VALUES // PROBED_STRETCHES // self.cells))
            count = PROBED_STRETCHES if self.cells <= PROBED_VALUES // 4 else 2
            existing = np.flatnonzero(self.step.joined)
            starts = existing[((np.arange(count) + 0.5) / count * existing.size).astype(int)] - length // 2
            spread = [
                slice(at, at + length) for at in np.unique(starts.clip(0, self.steps - length)).tolist()
            ]
        first_with_data = ([steps] for steps in self.blocks(slice(0, self.steps)) if self.counts(steps).any())
        return [steps for steps in spread if self.counts(steps).any()] or next(first_with_data, [])

    def counts(self, steps: slice) -> Indices:
        """The number of valid increments at each of some steps."""
        valid, joined = np.isfinite(self._read(steps.start, steps.stop + 1)), self.step.joined[steps]
        return (valid[1:] & valid[:-1]).sum(axis=1, dtype=np.int32) * joined

    @cached_property
    def increments_per_step(self) -> float:
        """The usual number of valid increments at a step that has any; 0 if no step has."""
        counts = np.concatenate([self.counts(steps) for steps in self.stretches] or [np.zeros(1, int)])
        return float(counts.sum() / max(1, np.count_nonzero(counts)))
