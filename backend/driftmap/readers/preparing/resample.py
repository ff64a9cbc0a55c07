"""Means, or last values, over days, weeks, months or any longer step."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.dates import step_ticks
from driftmap.axes.step import find_step
from driftmap.axes.timeline import DAY, MONTH_SPREAD, SECOND, Timeline, month_starts
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.core.labels import time_method
from driftmap.core.lazy import block_length
from driftmap.readers.assembling.field import CACHED_VALUES, Frames, LazyField
from driftmap.readers.assembling.periods import closes_periods
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import SECONDS, parse_duration

FEWEST_TO_SPARE_ONE = 4  # values in a step
_FIRST_MONDAY = 4 * DAY
_ADJECTIVES = {"hour": "hourly", "day": "daily", "week": "weekly", "month": "monthly", "year": "yearly"}


def wants_daily_means(time: Timeline) -> bool:
    """Whether the times are closer than a day and fill at least two days."""
    if not (time.calendar and time.spacing < DAY):
        return False
    counts = np.unique(time.ticks // DAY, return_counts=True)[1]
    return bool((counts >= DAY // time.spacing).sum() >= 2 or (counts > 1).sum() >= 3)


def resample(field: LazyField, step: str, how: str, notes: Notes) -> LazyField:
    """One value per step that holds data, stamped at the step's start."""
    size, unit = parse_duration(step) or (1, "day")
    field, dated = _by_period(field, size, unit, notes)
    starts, stops = _steps(dated, size, unit)
    edges = np.flatnonzero(np.concatenate([[True], starts[1:] != starts[:-1], [True]]))
    counts = np.diff(edges)
    time = field.time.at(starts[edges[:-1]])
    name = f"{size:g}-{unit or field.time.attrs.get('units') or 'step'}"
    name = _ADJECTIVES.get(unit, name) if size == 1 else name
    lengths = (stops - starts)[edges[:-1]]
    if field.time.spacing > (1 + MONTH_SPREAD) * lengths.max() and counts.max() == 1:
        raise InputError(
            f"The times of {field.name} are further apart than {name} steps. Choose a longer step.", "step"
        )
    needed = np.ones(counts.size, np.int64)
    if how == "last":
        notes.add(f"The last value of each {name} step is kept, stamped at the step's start.", "step", step)
    else:
        needed, rule = _values_needed(field.time, lengths, counts)
        if dated is not field.time and closes_periods(field.time):
            # A download of whole days ends at 23:00, one stamp short of its last day.
            is_open = field.time.ticks[edges[1:] - 1] < stops[edges[:-1]]
            lacks_close = is_open & (counts == needed - 1) & (needed >= FEWEST_TO_SPARE_ONE)
            needed = needed - lacks_close
            rule += ", unless it lacks only the value that closes it" if lacks_close.any() else ""
        if not (counts >= needed).any():
            cure = 'Choose a longer period, a shorter step, or how="last".'
            raise InputError(f"No {name} step of {field.name} is complete. {cure}", "step")
        short = np.count_nonzero(counts < needed)
        lost = f" ({short:,} of {counts.size:,})" if short else ""
        notes.add(f"{name.capitalize()} means {rule}{lost}.", "step", step)
        if own := _sparser_times(field):
            own_counts = np.diff(own.ticks.searchsorted([*time.ticks, stops[-1]]))
            needed, _ = _values_needed(own, lengths, own_counts)
            notes.add(
                f"{field.name} is given less often than the rows, so its steps need fewer values.", "step"
            )
    target = np.repeat(np.arange(counts.size), counts)
    cells = field.frame[0] * field.frame[1]
    at_once = block_length(field.shape, CACHED_VALUES)

    def read(start: int, stop: int) -> Frames:
        frames = field.empty(stop - start)
        flat = frames.reshape(-1, cells)
        sums, found = np.zeros(cells), np.zeros(cells, np.int32)
        for begin in range(edges[start], edges[stop], at_once):
            end = min(begin + at_once, int(edges[stop]))
            values = field.read(begin, end).reshape(-1, cells)
            _reduce(values, begin, target, edges, needed, how == "last", sums, found, flat, start)
        return frames

    attrs = dict(field.attrs)
    if how == "last":  # a mean over a shorter step is no mean over this one
        attrs |= {"cell_methods": "time: point"} if counts.max() > 1 else {}
    elif counts.max() > 1 and time_method(attrs) != "mean":
        attrs["cell_methods"] = f"{attrs.get('cell_methods', '')} time: mean".strip()
    return replace(field, attrs=attrs, time=time, read=read)


def _by_period(field: LazyField, size: float, unit: str, notes: Notes) -> tuple[LazyField, Timeline]:
    """The field, and the times to group it by: the middles of periods that fill the time, else the stamps."""
    time = field.time
    if time.bounds is None or not time.is_seamless:
        return field, time
    middles = time.bounds[:, 0] + time.lengths // 2
    starts, stops = _steps(time.at(middles), size, unit)
    is_moved = (time.ticks < starts) | (time.ticks >= stops)
    if not is_moved.any() or (stops - starts <= time.lengths).any() or (np.diff(middles) <= 0).any():
        return field, time
    text = (
        "Values are grouped by the periods that they cover: one that ends at midnight is in the day before."
    )
    notes.add(text, "stamps", "end")
    # The first stamp of a download closes a step that was not asked for.
    is_alone = np.append(True, starts[1:] != starts[:-1]) & (time.ticks == stops)
    keep = ~is_alone | is_alone.all()
    return field.only(keep), time.at(middles[keep])


def _sparser_times(field: LazyField) -> Timeline | None:
    """The times of a column that is measured less often than its table's rows, such as a buoy's waves."""
    if field.grid or field.places:
        return None
    rows = np.flatnonzero(np.isfinite(field.read(0, len(field.time))))
    return field.time.at(field.time.ticks[rows]) if rows.size > 2 and np.diff(rows).min() > 1 else None


def _steps(time: Timeline, size: float, unit: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The start and the end of the step that each time falls in."""
    if bool(unit) != bool(time.calendar):
        form = "1D, 1W or 1MS" if time.calendar else "a number, since these times are numbers and not dates"
        raise InputError(f"Give the step as {form}.", "step")
    if not unit:
        starts = np.floor(time.ticks / size + 1e-9) * size
        return starts, starts + size
    if unit in SECONDS:
        length = int(size) * SECONDS[unit] * SECOND
        origin = time.ticks[0] // DAY * DAY if unit != "week" and DAY % length else _FIRST_MONDAY
        starts = time.ticks - (time.ticks - origin) % length
        return starts, starts + length
    length = int(size) * (12 if unit == "year" else 1)
    months = time.months() // length * length
    return month_starts(months, time.calendar), month_starts(months + length, time.calendar)


def _values_needed(
    time: Timeline, lengths: NDArray[Any], counts: NDArray[Any]
) -> tuple[NDArray[np.int64], str]:
    """How many values make each step complete, and that rule in words."""
    try:
        native = find_step(time.coordinate())
    except InputError:
        rule = "of whatever values each step holds, as the times are irregular"
        return np.ones(counts.size, np.int64), rule
    exact = lengths / step_ticks(native, time.calendar)
    is_calendar = time.calendar and native.unit != "day"
    needed = np.maximum(1, np.round(exact) if is_calendar else np.floor(exact + 0.01)).astype(np.int64)
    if counts.size >= 3 and np.mean(counts[1:-1] >= needed[1:-1]) == 0:
        # Trading days, or the same few hours of every day.
        usual = int(np.ceil(0.75 * np.median(counts)))
        rule = f"of the times present, as no step has them all; one with under {usual} values is missing"
        return np.full(counts.size, usual), rule
    return needed, f"of values {native.label} apart; an incomplete step is missing"


@kernel(interpreted=200_000)
def _reduce(
    values: Frames,
    begin: int,
    target: NDArray[np.intp],
    edges: NDArray[np.intp],
    needed: NDArray[np.int64],
    keep_last: bool,
    sums: NDArray[np.float64],
    found: NDArray[np.int32],
    frames: Frames,
    first_step: int,
) -> None:
    """Add frames to the running step, and write each step that they finish."""
    for row in range(values.shape[0]):
        frame = values[row]
        if keep_last:
            for cell in range(frame.size):
                if frame[cell] == frame[cell]:
                    sums[cell], found[cell] = frame[cell], 1
        else:
            for cell in range(frame.size):
                valid = frame[cell] == frame[cell]
                sums[cell] += frame[cell] if valid else np.float32(0)
                found[cell] += np.int32(valid)
        step = target[begin + row]
        if begin + row + 1 == edges[step + 1]:
            result, enough = frames[step - first_step], needed[step]
            for cell in range(frame.size):
                result[cell] = sums[cell] / found[cell] if found[cell] >= enough else np.nan
            sums[:] = 0
            found[:] = 0
