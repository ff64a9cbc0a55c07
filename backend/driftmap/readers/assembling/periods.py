"""A value belongs to the period that it covers, wherever in that period its file stamps it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from driftmap.axes.timeline import DAY, SECOND, Timeline, joined
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.assumptions import Notes


@dataclass(frozen=True)
class Window:
    """The ticks to keep. ``is_resampled`` also keeps the stamp that closes the window's last period."""

    first: float = -np.inf
    last: float = np.inf
    is_resampled: bool = False
    keeps_stamps: bool = False


def distinct_times(parts: Sequence[Fragment] | Sequence[LazyField]) -> Timeline:
    """The times of one variable in all its files, ascending and each once."""
    time = joined([(part.source, part.time) for part in parts if part.time is not None])
    is_in_order = (time.ticks[1:] > time.ticks[:-1]).all()
    return time if is_in_order else time.select(np.unique(time.ticks, return_index=True)[1])


def is_running(time: Timeline) -> bool:
    """Whether neighbouring periods open together, as 0-1 h, 0-2 h and 0-3 h of a forecast do."""
    return time.bounds is not None and bool((np.diff(time.bounds[time.lengths > 0, 0]) == 0).any())


def merge_by_period(
    parts: Sequence[LazyField], method: str | None, window: Window, notes: Notes, compare: bool = True
) -> LazyField:
    """One variable from its parts, with each value on a period of its own.

    With the ``method`` "mean", running means are undone. With "sum", sums become rates per second.
    """
    if all(part.time.bounds is None for part in parts):
        return merge_in_time(parts, window.first, window.last, compare)
    parts = _without_initial_states(parts)
    time, name = distinct_times(parts), parts[0].name
    if method == "sum" or (method == "mean" and is_running(time)):
        reach = time.lengths.max()
        running = merge_in_time(parts, window.first - reach, window.last + reach, compare)
        parts = [_differenced(running, method == "sum")]
        time = parts[0].time
        if method == "mean":
            notes.add(f"Running means of {name} are undone: each value is the mean since the time before it.")
    if window.keeps_stamps:
        parts = [replace(part, time=part.time.at(part.time.ticks)) for part in parts]
    elif not is_running(time) and any(_is_stamped_late(part.time) for part in parts):
        parts = [_stamped_at_opening(part) if _is_stamped_late(part.time) else part for part in parts]
        late = "Values stamped at the midnight that ends their day, month or year are put at its start."
        notes.add(late, "stamps", "end")
    has_closing_stamp = window.is_resampled and closes_periods(distinct_times(parts))
    return merge_in_time(parts, window.first, window.last + has_closing_stamp, compare)


def closes_periods(time: Timeline) -> bool:
    """Whether each stamp ends a period that began at the stamp before, as in hourly ERA5."""
    return time.bounds is not None and time.is_seamless and np.array_equal(time.bounds[:, 1], time.ticks)


def _without_initial_states(parts: Sequence[LazyField]) -> list[LazyField]:
    """CESM and CFSR open each run with a mean over no time at all."""
    if not any(part.time.lengths.any() for part in parts):
        return list(parts)
    kept = [part if part.time.bounds is None else part.only(part.time.lengths > 0) for part in parts]
    return [part for part in kept if part.time]


def _is_stamped_late(time: Timeline) -> bool:
    if time.bounds is None or not time:
        return False
    is_at_close = (time.bounds[:, 1] == time.ticks) & (time.ticks % DAY == 0)
    return bool((is_at_close & (time.lengths > 0.9 * DAY)).all())


def _stamped_at_opening(field: LazyField) -> LazyField:
    # An ocean model's first period opens one of its own steps after midnight.
    opens = field.time.ticks - np.round(field.time.lengths / DAY).astype(np.int64) * DAY
    return replace(field, time=replace(field.time.since(opens), ticks=opens))


def _differenced(field: LazyField, is_sum: bool) -> LazyField:
    """Means since the value before, from sums or means since the opening of each period."""
    if field.time.bounds is None or not field.time:
        return field
    opens, closes = field.time.bounds.T
    continues = np.append(False, opens[1:] == opens[:-1])
    begins = np.where(continues, np.roll(closes, 1), opens)
    elapsed = closes - begins
    per_second = SECOND / elapsed
    if continues.any():
        # After a gap, or at the first midnight, a difference is a mean over a longer time than the others.
        lengths, counts = np.unique(elapsed, return_counts=True)
        usual = lengths[counts.argmax()]
        per_second[elapsed != usual], begins = np.nan, np.maximum(begins, closes - usual)
    seconds = np.ones(elapsed.size) if is_sum else field.time.lengths / SECOND
    weights, rates = (each.astype(field.dtype)[:, None, None] for each in (seconds, per_second))

    def read(start: int, stop: int) -> Frames:
        lead = int(continues[start])
        frames = field.read(start - lead, stop)
        if not is_sum:
            frames *= weights[start - lead : stop]
        later = 1 + np.flatnonzero(continues[start - lead + 1 : stop])
        frames[later] -= frames[later - 1]
        return frames[lead:] * rates[start:stop]

    time = replace(field.time, bounds=np.column_stack([begins, closes]))
    resolution = 2 * field.resolution * np.nanmax(seconds * per_second)
    return replace(field, time=time, read=read, resolution=resolution)
