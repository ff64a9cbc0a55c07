"""Heat fluxes as upward rates. An accumulation's period is seldom in its file, so it is worked out."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from driftmap.core.errors import InputError
from driftmap.readers.assumptions import Notes
from driftmap.readers.field import Field, Frames, Piece
from driftmap.readers.fluxes import ATTRS, direction, flux_units, is_from_ecmwf
from driftmap.readers.merge import merged
from driftmap.readers.options import SECONDS, SINCE_MIDNIGHT, OpenOptions, parse_duration
from driftmap.readers.timeline import DAY, HOUR, SECOND

# No region's mean flux comes near this for days on end, and a day taken for an hour usually passes it.
IMPLAUSIBLE_FLUX = 900.0


@dataclass(frozen=True)
class Period:
    """The seconds that each value covers, or None for sums that start again each midnight."""

    seconds: float | None
    evidence: str

    @property
    def option(self) -> str:
        if self.seconds is None:
            return SINCE_MIDNIGHT
        return f"{self.seconds / 3600:.0f}h" if self.seconds % 3600 == 0 else f"{self.seconds:.0f}s"


def as_upward_rates(
    fluxes: Mapping[str, Sequence[Piece]], options: OpenOptions, first: float, last: float, notes: Notes
) -> dict[str, Field]:
    """Each flux in W m-2, positive upward, from one tick to another."""

    def is_accumulated(piece: Piece) -> bool:
        return flux_units(piece) == "J" or (flux_units(piece) is None and options.accumulation is not None)

    record = _Record([[piece for piece in pieces if is_accumulated(piece)] for pieces in fluxes.values()])
    fields = {}
    for flux, pieces in fluxes.items():
        parts, sums = [], []
        for piece in pieces:
            way, why = direction(piece, options)
            sign = 1 if way == "up" else -1
            period = _period(piece, record, options) if is_accumulated(piece) else None
            _note(flux, piece, way, why, period, notes)
            if period and period.seconds is None:
                sums.append(piece.decoded(sign))
            else:
                parts.append(piece.decoded(sign / (period.seconds or 1) if period else sign))
        if sums:
            parts.append(_differenced(merged(sums, first - DAY, last)))
        synthetic = {"synthetic": "true"} if pieces[0].attrs.get("synthetic") == "true" else {}
        fields[flux] = replace(merged(parts, first, last), name=flux, attrs=ATTRS[flux] | synthetic)
    return fields


def _note(flux: str, piece: Piece, way: str, why: str, period: Period | None, notes: Notes) -> None:
    sign = "" if way == "up" else "-"
    if period is None:
        done = "unchanged" if way == "up" else "multiplied by -1"
        notes.add(f"{flux} is {piece.name}, in W m-2, {way}ward ({why}): {done}.", "positive", way)
        if piece.origin.get("periods_differ") and not piece.origin.get("class"):
            notes.add(f"The values of {piece.name} are means over periods of different lengths, as stored.")
        return
    if period.seconds is None:
        done = f"since 00 UTC, {way}ward: differenced within each day and divided by {sign and 'minus '}the seconds between"
    else:
        done = f"over {period.seconds / 3600:g} h, {way}ward: divided by {sign}{period.seconds:.0f}"
    notes.add(f"{flux} is {piece.name}, in J m-2 {done} ({period.evidence}).", "accumulation", period.option)
    notes.add(
        f"The file's fluxes are positive {way}ward ({why}). The result is positive upward.", "positive", way
    )


class _Record:
    """What the times and values of all the accumulated pieces show, where no one file can."""

    def __init__(self, fluxes: Sequence[Sequence[Piece]]) -> None:
        self.fluxes = [pieces for pieces in fluxes if pieces]

    @cached_property
    def fields(self) -> list[Field]:
        # Overlaps are compared later, in one unit: here each time is taken from the first file that has it.
        return [merged([piece.decoded() for piece in pieces], compare=False) for pieces in self.fluxes]

    @cached_property
    def on_first_days(self) -> bool:
        time = self.fields[0].time
        return bool(time.calendar and not time.spacing < 27 * DAY and time.since_month_start().max() < DAY)

    @cached_property
    def magnitude(self) -> float:
        """The mean size of the larger flux, in J m-2."""
        sizes = [np.abs(field.head()) for field in self.fields]
        return max(
            float(np.nansum(size, dtype=np.float64) / max(1, np.isfinite(size).sum())) for size in sizes
        )

    @cached_property
    def restarts_daily(self) -> bool | None:
        """Whether the values fall back just after each midnight. None if the hours to tell are absent."""
        field = self.fields[0]
        ticks = field.time.ticks
        midnights = 1 + np.flatnonzero((ticks[1:-1] % DAY == 0) & (ticks[2:] - ticks[:-2] == 2 * HOUR))[:3]
        if not midnights.size:
            return None
        sizes = np.zeros(4)
        for at in midnights.tolist():
            before, whole, after = field.read(at - 1, at + 2).astype(np.float64)
            sizes += [np.nansum(np.abs(part)) for part in (whole - before, after - whole, whole, after)]
        last_hour, fall, whole_day, first_hour = sizes
        return bool(fall > 3 * last_hour and first_hour < 0.4 * whole_day) if whole_day else None


def _period(piece: Piece, record: _Record, options: OpenOptions) -> Period:
    if options.accumulation:
        size, unit = parse_duration(options.accumulation) or (0, "")
        if not unit and not (piece.time and piece.time.calendar):
            raise InputError(f"{piece.source} has no dates, so no midnights. Give a period.", "accumulation")
        return Period(size * SECONDS[unit] if unit else None, "as you chose")
    period = _ecmwf_period(piece, record) if is_from_ecmwf(piece) else None
    if period is None and piece.origin.get("seconds") and piece.origin.get("class") in (None, "rr"):
        period = Period(piece.origin["seconds"], "as the file states")
    if period is None:
        raise InputError(
            f"{piece.name} in {piece.source} is in J m-2, and the file does not show how long a time each value "
            f"covers. Set accumulation to that period, such as 1h, 3h or 24h, or to {SINCE_MIDNIGHT}.",
            "accumulation",
        )
    return period


def _ecmwf_period(piece: Piece, record: _Record) -> Period | None:
    stream, product = piece.origin.get("stream"), piece.origin.get("class")
    step_type = piece.attrs.get("GRIB_stepType")
    spacing = piece.grid.spacing if piece.grid else np.nan
    if product not in (None, "ea", "l5", "e5"):
        return None  # forecasts and ERA-Interim accumulate from the start of each run
    if stream in ("moda", "edmo") or (step_type == "avgad" and stream not in ("mnth", "edmm")):
        return Period(86_400, "ERA5 monthly means")
    is_ensemble = stream in ("enda", "edmm") or piece.attrs.get("GRIB_dataType") in ("em", "es")
    is_ensemble |= piece.origin.get("members", 1) > 1 or piece.attrs.get("GRIB_totalNumber") == 10
    if piece.origin.get("members", 1) > 10:
        return None
    hour = Period(10_800, "the ERA5 ensemble") if is_ensemble else Period(3600, "ERA5")
    history = piece.origin.get("history", "")
    if statistic := re.search(
        r"daily_(?:reduce\(.*how=\W?)?(mean|sum|max|min)", history + piece.source.replace("-", "_")
    ):
        if statistic[1] != "sum":
            return replace(hour, evidence=f"ERA5 daily {statistic[1]}")
        # A sum of every third or sixth hour covers less than a day, and only the request said which it is.
        return None if re.search(r"\b[36][-_ ]?h", history) else Period(86_400, "ERA5 daily sums of 24 hours")
    if re.search(r"\b(day|mon|year|tim|run)sum\b", history):
        return None
    if stream is None and record.on_first_days:
        is_monthly = record.fields[0].time.spacing < 32 * DAY
        if (is_monthly and step_type != "accum") or record.magnitude > IMPLAUSIBLE_FLUX * 3600:
            return Period(86_400, "ERA5 monthly means, as the times are the first of each month")
        if is_monthly:
            return None
    if product == "l5":
        return Period(None, "ERA5-Land")
    if product is None and not is_ensemble:
        if record.restarts_daily:
            return Period(None, "ERA5-Land, as the values start again each day")
        if record.restarts_daily is None and abs(spacing - 0.1) < 1e-3:
            return Period(None, "ERA5-Land, as the grid is 0.1 degrees")
        is_interim = (
            stream is None and abs(spacing - 0.75) < 1e-3 and not record.fields[0].time.spacing < 3 * HOUR
        )
        if is_interim or (stream is None and record.magnitude > IMPLAUSIBLE_FLUX * 3600):
            return None
    return hour if stream or is_ensemble else Period(3600, "taken to be the hourly ERA5 reanalysis")


def _differenced(sums: Field) -> Field:
    """Rates from sums since the last midnight. The sum stamped at midnight is the whole day before."""
    ticks = sums.time.ticks
    if not ticks.size:
        return sums
    midnight = (ticks - 1) // DAY * DAY
    continues = np.concatenate([[False], midnight[1:] == midnight[:-1]])
    elapsed = ticks - np.where(continues, np.roll(ticks, 1), midnight)
    lengths, counts = np.unique(elapsed, return_counts=True)
    # After a gap, or at the first midnight, the difference is a mean over a longer time than the others.
    per_second = np.where(elapsed == lengths[counts.argmax()], SECOND / elapsed, np.nan).astype(np.float32)

    def read(start: int, stop: int) -> Frames:
        lead = int(continues[start])
        frames = sums.read(start - lead, stop)
        later = 1 + np.flatnonzero(continues[start - lead + 1 : stop])
        frames[later] -= frames[later - 1]
        return frames[lead:] * per_second[start:stop, None, None]

    return replace(sums, read=read, resolution=2 * sums.resolution * SECOND / lengths[counts.argmax()])
