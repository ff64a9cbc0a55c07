"""The period that an accumulated flux covers: as the file states it, or else as its product has it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from driftmap.axes.geography import land_mask
from driftmap.axes.timeline import DAY, HOUR, SECOND, month_starts
from driftmap.core.errors import InputError
from driftmap.core.labels import time_method
from driftmap.core.lazy import block_length, blocks
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.options import ONE_MONTH, RESTARTS, SECONDS, OpenOptions, parse_duration
from driftmap.readers.producers.fluxes import is_from_ecmwf
from driftmap.readers.producers.stamps import (
    changes_at_restarts,
    closing,
    daily_statistic,
    is_ensemble,
    restarting,
)

# No region's mean flux comes near this for days on end, and a day taken for an hour usually passes it.
IMPLAUSIBLE_FLUX = 900.0
LEAST_LATENT_FLUX = 10.0  # hourly sums that are mistaken for daily ones seldom reach it
WEAK_FLUX = {"latent": 6.0, "sensible": 2.5}  # in W m-2: few places have a smaller mean absolute flux
EACH_MONTH = "1MS"
ASK_FOR_PERIOD = (
    "Set accumulation to the period that each value covers, such as 1h, 3h, 24h or 1MS, or to "
    "since_midnight (ERA5-Land) or since_00_and_12 (ERA-Interim)."
)
_CDO_SUM = re.compile(r"\b(hour|day|mon|seas|year|run|tim|timsel)sum\b")


@dataclass(frozen=True)
class Accumulation:
    """Each value covers ``seconds``, or the time since the last ``restart``, or else its own bounds."""

    evidence: str
    seconds: float | None = None
    restart: str | None = None
    basis: Literal["chosen", "stated", "guess"] = "guess"

    @property
    def option(self) -> str | None:
        if self.seconds is None:
            return self.restart
        return f"{self.seconds / 3600:.0f}h" if self.seconds % 3600 == 0 else f"{self.seconds:.0f}s"

    def dated(self, fragment: Fragment) -> Fragment:
        """The fragment with these periods. ERA5 stamps the end of its hour, and its ensemble of its three."""
        if self.restart == EACH_MONTH:
            time = fragment.times
            edges = [month_starts(time.months() + later, time.calendar) for later in (0, 1)]
            return replace(fragment, time=replace(time, bounds=np.column_stack(edges)))
        if self.restart:
            return restarting(fragment, RESTARTS[self.restart] * HOUR)
        is_native = self.seconds == 3600 or (self.seconds == 10_800 and fragment.origin.stream != "oper")
        is_unstated = fragment.times.calendar and fragment.times.bounds is None
        is_overruled = self.basis == "chosen" and fragment.origin.is_grib and not is_unstated
        if self.seconds and (is_overruled or (is_native and is_unstated and is_from_ecmwf(fragment))):
            return closing(fragment, int(self.seconds) * SECOND)
        return fragment


class AccumulatedFluxes:
    """Evidence of the accumulation period in the times and values of all the files together."""

    def __init__(self, fluxes: Mapping[str, Sequence[Fragment]]) -> None:
        self.fragments = {flux: fragments for flux, fragments in fluxes.items() if fragments}

    @cached_property
    def fields(self) -> list[LazyField]:
        # Overlaps are compared later, in one unit: here each time is taken from the first file that has it.
        return [
            merge_in_time([each.decoded() for each in fragments], compare=False)
            for fragments in self.fragments.values()
        ]

    @cached_property
    def is_on_first_of_month(self) -> bool:
        time = self.fields[0].time
        return bool(time.calendar and not time.spacing < 27 * DAY and time.since_month_start().max() < DAY)

    @cached_property
    def magnitudes(self) -> dict[str, float]:
        """Each flux's mean absolute value at the record's start, in J m-2."""
        fields = zip(self.fragments, self.fields, strict=True)
        return {flux: mean_magnitude(field.head()) for flux, field in fields}

    @property
    def is_too_large_for_hours(self) -> bool:
        return max(self.magnitudes.values()) > IMPLAUSIBLE_FLUX * 3600

    @property
    def may_be_hours(self) -> bool:
        return self.magnitudes.get("latent", np.inf) < LEAST_LATENT_FLUX * 86_400

    @property
    def may_be_hours_or_days(self) -> bool:
        """Whether every flux is a strong one as an hour's sum, and a weak one as a day's."""
        could_be_days = (size > WEAK_FLUX[flux] * 86_400 for flux, size in self.magnitudes.items())
        return all(could_be_days) and not self.is_too_large_for_hours

    @cached_property
    def sizes_by_hour(self) -> dict[float, float]:
        """The mean absolute value at each hour up to 24, in the record's first days."""
        field = self.fields[0]
        if not (field.time.calendar and field.time.spacing < DAY):
            return {}
        count = min(len(field.time), max(16, min(48, block_length(field.shape))))
        sizes = np.array(
            [
                mean_magnitude(f)
                for part in blocks((count, *field.frame))
                for f in field.read(part.start, part.stop)
            ]
        )
        hour = ((field.time.ticks[:count] - 1) % DAY + 1) / HOUR
        means = {each: float(sizes[hour == each].mean()) for each in np.unique(hour).tolist()}
        return means if len(means) < count else {}

    def growth(self, after: int, until: int) -> float:
        """How values grow between two hours: 1 if in step with the time since the first, 0 if they fall."""
        hours = [hour for hour in self.sizes_by_hour if after < hour <= until]
        sizes = np.array([self.sizes_by_hour[hour] for hour in hours])
        if sizes.size < 2 or not sizes[0] or (sizes[1:] < 0.9 * sizes[:-1]).any():
            return 0.0
        return float((sizes[-1] / sizes[0] - 1) / ((hours[-1] - after) / (hours[0] - after) - 1))

    @cached_property
    def restarts_daily(self) -> bool | None:
        """Whether the values fall back just after each midnight. None if the hours to tell are absent."""
        if (sizes := changes_at_restarts(self.fields[0], DAY, HOUR)) is None:
            return None
        last_hour, fall, whole_day, first_hour = sizes
        return bool(fall > 3 * last_hour and first_hour < 0.4 * whole_day)


def mean_magnitude(frames: Frames) -> float:
    return float(np.nansum(np.abs(frames), dtype=np.float64) / max(1, np.isfinite(frames).sum()))


def find_accumulation(fragment: Fragment, fluxes: AccumulatedFluxes, options: OpenOptions) -> Accumulation:
    if options.accumulation in RESTARTS:
        if not fragment.times.calendar:
            problem = f"{fragment.source} has no dates, so no midnights. Give a period."
            raise InputError(problem, "accumulation")
        return Accumulation("as you chose", restart=options.accumulation, basis="chosen")
    if options.accumulation and (duration := parse_duration(options.accumulation)):
        if duration == ONE_MONTH:
            if not fragment.times.calendar or fluxes.fields[0].time.spacing < 27 * DAY:
                problem = f"The times of {fragment.source} are not months. Give a period such as 24h."
                raise InputError(problem, "accumulation")
            return Accumulation("as you chose", restart=EACH_MONTH, basis="chosen")
        return Accumulation("as you chose", duration[0] * SECONDS[duration[1]], basis="chosen")
    period = _stated_period(fragment) or (
        _ecmwf_period(fragment, fluxes) if is_from_ecmwf(fragment) else None
    )
    if period is None or (period.basis == "guess" and period.seconds == 3600):
        _require_original_step(fragment, fluxes)
    if period is None:
        problem = f"{fragment.name} in {fragment.source} is in J m-2, and the file does not show its period."
        raise InputError(f"{problem} {ASK_FOR_PERIOD}", "accumulation")
    return period


def _require_original_step(fragment: Fragment, fluxes: AccumulatedFluxes) -> None:
    """Sums and means keep a download's attributes, and either may have a flux's size."""
    time, origin = fluxes.fields[0].time, fragment.origin
    if not (time.calendar and is_from_ecmwf(fragment) and "long_name" in fragment.attrs):
        return
    is_off_the_hour = (time.ticks % HOUR).any()  # xarray's coarsen averages the stamps, and keeps their units
    if not (origin.is_retimed or is_off_the_hour) or daily_statistic(fragment):
        return
    if HOUR < time.spacing < DAY or (time.spacing == DAY and fluxes.may_be_hours_or_days):
        hours = f"{time.spacing / HOUR:g}"
        raise InputError(
            f"{fragment.name} in {fragment.source} seems to have been resampled to {hours} hours, and the "
            "file does not show how. Set accumulation to 1h if its values are means or a selection of "
            f"hourly ERA5, or to {hours}h if they are sums.",
            "accumulation",
        )


def _stated_period(fragment: Fragment) -> Accumulation | None:
    """The period by a GRIB header, or by the bounds of a sum."""
    lengths, method, origin = fragment.times.lengths, time_method(fragment.attrs), fragment.origin
    if fragment.times.bounds is None or method not in (None, "sum"):
        return None
    if _CDO_SUM.search(origin.history) and (lengths % DAY).any():
        return (
            None  # CDO's bounds are the first and last stamp that it summed, an hour short of their periods
        )
    if not (method or origin.is_grib) and is_from_ecmwf(fragment) and lengths.max() > 3 * HOUR:
        return None  # it may as well be a mean of hourly sums
    seconds = lengths[0] / SECOND if lengths.min() == lengths.max() > 0 else None
    return Accumulation("as the file states", seconds, basis="stated")


def _ecmwf_period(fragment: Fragment, fluxes: AccumulatedFluxes) -> Accumulation | None:
    """The period by what the file says of its product, else by its times and values."""
    stream, product, members = fragment.origin.stream, fragment.origin.mars_class, fragment.origin.members
    step_type, history = fragment.attrs.get("GRIB_stepType"), fragment.origin.history
    if product == "ei" and stream == "oper":
        return Accumulation("ERA-Interim", restart="since_00_and_12")
    is_summed = time_method(fragment.attrs) == "sum" and not fluxes.fields[0].time.spacing <= HOUR
    if product not in (None, "ea", "l5") or members > 10 or is_summed or _CDO_SUM.search(history):
        return None  # forecasts accumulate from the start of each run, and a sum may be of any hours
    if stream in ("moda", "edmo") or (step_type == "avgad" and stream not in ("mnth", "edmm")):
        return Accumulation("ERA5 monthly means", 86_400)
    single = (
        Accumulation("the ERA5 ensemble", 10_800) if is_ensemble(fragment) else Accumulation("ERA5", 3600)
    )
    if statistic := daily_statistic(fragment):
        # Only the request says whether a sum is of every hour.
        whole_day = Accumulation("ERA5 daily sums, taken to be of every hour", 86_400)
        return whole_day if statistic == "sum" else replace(single, evidence=f"ERA5 daily {statistic}")
    if stream is None and fluxes.is_on_first_of_month:
        is_monthly = fluxes.fields[0].time.is_monthly
        # ECMWF packs its files, or else names their step type. Others may be a user's own means of hours.
        is_doubtful = fluxes.may_be_hours and not (step_type or fragment.is_integer)
        if (is_monthly and step_type != "accum" and not is_doubtful) or fluxes.is_too_large_for_hours:
            return Accumulation("ERA5 monthly means, as the times are the first of each month", 86_400)
        if is_monthly:
            return None
    if product == "l5":
        return Accumulation("ERA5-Land", restart="since_midnight")
    return single if product or is_ensemble(fragment) else _period_by_values(fragment, fluxes)


def _period_by_values(fragment: Fragment, fluxes: AccumulatedFluxes) -> Accumulation | None:
    """Tell ERA5, ERA5-Land and ERA-Interim apart by values and grid: their attributes are alike."""
    field, stream, spacing = fluxes.fields[0], fragment.origin.stream, fragment.origin.spacing
    lacks_hours = fluxes.restarts_daily is None
    if fluxes.restarts_daily or (lacks_hours and not stream and _grows_all_day(fluxes)):
        return Accumulation("ERA5-Land, as the values start again each day", restart="since_midnight")
    if lacks_hours and abs(spacing - 0.1) < 1e-3:
        # ERA5 can be ordered on this grid too, but then it has values at sea.
        is_land = fluxes.is_too_large_for_hours or not _may_hold_sea(field)
        return (
            Accumulation("ERA5-Land, as the grid is 0.1 degrees", restart="since_midnight")
            if is_land
            else None
        )
    if stream:
        return Accumulation("ERA5", 3600)
    if not field.time.spacing < 3 * HOUR:
        least, most = sorted([fluxes.growth(0, 12), fluxes.growth(12, 24)])
        if least > 0.6 and most < 1.6:
            return Accumulation(
                "ERA-Interim, as the values start again twice a day", restart="since_00_and_12"
            )
        is_from_web_api = re.search(
            "interim|webmars|mars-atls", fragment.origin.history + fragment.source, re.I
        )
        is_one_step = set(fluxes.sizes_by_hour) == {3, 15}
        if abs(spacing - 0.75) < 1e-3 or is_from_web_api or is_one_step or (least and most > 0.6):
            return None
    return Accumulation("taken to be hourly ERA5", 3600)


def _may_hold_sea(field: LazyField) -> bool:
    if field.grid is None:
        return True
    sea = ~land_mask(field.grid.lat, field.grid.lon)
    return bool(sea.any() and np.isfinite(field.head(1)[0][sea]).all())


def _grows_all_day(fluxes: AccumulatedFluxes) -> bool:
    sizes = np.array(list(fluxes.sizes_by_hour.values()))
    return bool(sizes.size >= 3 and (np.diff(sizes) > 0).all() and sizes[-1] > 0.75 * sizes.size * sizes[0])
