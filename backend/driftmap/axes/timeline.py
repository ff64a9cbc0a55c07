"""A time axis as integer ticks, so that merging and resampling are the same in every calendar."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import cftime
import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.errors import InputError

SECOND = 10**6
HOUR = 3600 * SECOND
DAY = 24 * HOUR
GREGORIAN = "proleptic_gregorian"
EPOCH = "microseconds since 1970-01-01"
MONTH_SPREAD = 0.11  # 31 days against 28: spacings that differ by less are the same step
_NANOSECOND_RANGE = 9.2e15


@dataclass(frozen=True, eq=False)
class Timeline:
    """``ticks`` are microseconds since 1970 in ``calendar``, or the axis's own numbers if that is None.

    ``bounds``, on ``(time, 2)``, are the ticks at which the period that each value covers opens and closes.
    """

    ticks: NDArray[Any]
    calendar: str | None = GREGORIAN
    attrs: Mapping[str, Any] = field(default_factory=dict)
    bounds: NDArray[np.int64] | None = None

    @classmethod
    def of(cls, time: xr.DataArray) -> "Timeline":
        values = time.values
        if values.dtype.kind == "M":
            return cls(values.astype("datetime64[us]").view(np.int64))
        if values.dtype.kind == "O":
            return cls(np.asarray(cftime.date2num(values, EPOCH), np.int64), values[0].calendar)
        return cls(values, None, time.attrs)

    def __len__(self) -> int:
        return self.ticks.size

    def at(self, ticks: NDArray[Any]) -> "Timeline":
        """Other times in the same calendar."""
        return replace(self, ticks=ticks, bounds=None)

    def select(self, index: slice | NDArray[Any]) -> "Timeline":
        """Some of these times, with their bounds."""
        bounds = None if self.bounds is None else self.bounds[index]
        return replace(self, ticks=self.ticks[index], bounds=bounds)

    def since(self, opens: NDArray[np.int64]) -> "Timeline":
        """These times as the ends of periods that open at other ticks."""
        return replace(self, bounds=np.column_stack([opens, self.ticks]))

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The ticks that each value covers: 0 for an instant, and where it is not known."""
        return np.zeros(len(self), np.int64) if self.bounds is None else self.bounds[:, 1] - self.bounds[:, 0]

    @cached_property
    def is_seamless(self) -> bool:
        """Whether the periods follow one another for a whole day, and so are no sample of some hours."""
        if self.bounds is None or len(self) < 2:
            return False
        opens, closes = self.bounds.T
        firsts = np.flatnonzero(np.append(True, opens[1:] != closes[:-1]))
        lasts = np.append(firsts[1:], len(self)) - 1
        return firsts.size == 1 or bool(((closes[lasts] - opens[firsts] >= DAY) & (lasts > firsts)).any())

    def coordinate(self) -> xr.DataArray:
        values = self.ticks
        if self.calendar == GREGORIAN and np.abs(values).max(initial=0) < _NANOSECOND_RANGE:
            values = values.astype("datetime64[us]").astype("datetime64[ns]")
        elif self.calendar:
            values = cftime.num2date(values, EPOCH, self.calendar)
        return xr.DataArray(values, dims="time", attrs=dict(self.attrs))

    def label(self, index: int) -> str:
        """One time as ISO 8601 text, without a time of day if that is midnight, or as its number."""
        tick = self.ticks[index]
        if not self.calendar:
            return f"{tick:.12g}"
        return cftime.num2date(tick, EPOCH, self.calendar).isoformat().removesuffix("T00:00:00")

    @cached_property
    def spacing(self) -> float:
        """The typical interval in ticks, or NaN for a single time."""
        intervals = np.diff(self.ticks[:100_000])
        return float(np.quantile(intervals, 0.5, method="lower")) if intervals.size else np.nan

    @property
    def is_monthly(self) -> bool:
        return 27 * DAY < self.spacing < 32 * DAY

    def months(self) -> NDArray[np.int64]:
        """``12 * year + month - 1`` for each time."""
        if self.calendar == GREGORIAN:
            return self.ticks.astype("datetime64[us]").astype("datetime64[M]").view(np.int64) + 12 * 1970
        days, inverse = np.unique(self.ticks // DAY, return_inverse=True)
        dates = self.at(days * DAY).coordinate().values
        return np.array([12 * date.year + date.month - 1 for date in dates], np.int64)[inverse]

    def since_month_start(self) -> NDArray[np.int64]:
        return self.ticks - month_starts(self.months(), self.calendar)


def month_starts(months: NDArray[Any], calendar: str | None) -> NDArray[np.int64]:
    """The ticks at which months begin, each given as ``12 * year + month - 1``."""
    if calendar == GREGORIAN:
        return (months - 12 * 1970).astype("datetime64[M]").astype("datetime64[us]").view(np.int64)
    unique, inverse = np.unique(months, return_inverse=True)
    dates = [cftime.datetime(month // 12, month % 12 + 1, 1, calendar=calendar) for month in unique.tolist()]
    return np.asarray(cftime.date2num(dates, EPOCH, calendar), np.int64)[inverse]


def ticks_of_digits(dates: NDArray[Any], calendar: str = GREGORIAN) -> NDArray[np.int64]:
    """The ticks of dates written as the number YYYYMMDD."""
    months = dates // 10_000 * 12 + dates // 100 % 100 - 1
    return month_starts(months, calendar) + (dates % 100 - 1) * DAY


def joined(named: Sequence[tuple[str, Timeline]]) -> Timeline:
    """The files' times one after another, with their bounds, in no order."""
    times = [time for _, time in named]
    whole = common_calendar(named).at(np.concatenate([time.ticks for time in times]))
    if all(time.bounds is None for time in times):
        return whole
    bounds = [np.column_stack([t.ticks, t.ticks]) if t.bounds is None else t.bounds for t in times]
    return replace(whole, bounds=np.concatenate(bounds))


def common_calendar(named: Sequence[tuple[str, Timeline]]) -> Timeline:
    """A timeline in the calendar that the files share. Files in different calendars are refused."""

    def kind(time: Timeline) -> str:
        if time.calendar is None:
            return f"times that are plain numbers ({time.attrs.get('units') or 'no unit'})"
        return f"the {'standard' if time.calendar == GREGORIAN else time.calendar} calendar"

    kinds = {kind(time): name for name, time in named}
    if len(kinds) > 1:
        which = ", and ".join(f"{name} has {kind}" for kind, name in kinds.items())
        raise InputError(f"The files' times cannot be joined: {which}. Open them separately.", "files")
    return next((time for _, time in named if time.calendar == "standard"), named[0][1])
