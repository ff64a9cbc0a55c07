"""The period that each value covers, where only its producer's conventions tell it."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.timeline import DAY, HOUR, Timeline, month_starts
from driftmap.core.errors import InputError
from driftmap.core.labels import time_method
from driftmap.readers.assembling.field import Fragment, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.assembling.periods import distinct_times, is_running
from driftmap.readers.producers.fluxes import flux_units, is_from_ecmwf, is_named_by_converter

NCEP_CYCLE = 6 * HOUR
_STEP_TYPES = {"accum": "sum", "avg": "mean", "max": "maximum", "min": "minimum"}
# The older downloads have no step type.
_ECMWF_SUMS = {
    "tp",
    "cp",
    "lsp",
    "sf",
    "csf",
    "lsf",
    "e",
    "es",
    "pev",
    "ro",
    "sro",
    "ssro",
    "smlt",
    "ewss",
    "nsss",
}
_ECMWF_MEANS = re.compile(r"(time-)?mean[ _].*(flux|rate|stress)|ms[ls]hf$|avg_", re.IGNORECASE)
_DAILY_STATISTIC = re.compile(r"daily[-_](?:reduce\(.*how=\W?)?(mean|sum|max|min)")


def method_of(fragment: Fragment) -> str | None:
    """How each value sums up its period, as a CF cell method, if the file or the variable's name tells."""
    attrs = fragment.attrs
    if stated := time_method(attrs):
        return stated
    step_type, description = attrs.get("GRIB_stepType"), str(attrs.get("long_name"))
    if step_type and step_type != "instant":
        return _STEP_TYPES.get(str(step_type))
    if is_from_ecmwf(fragment):
        is_energy = flux_units(fragment) == "J" and "integral" not in description
        if not step_type and (fragment.name.lower() in _ECMWF_SUMS or is_energy):
            return "sum"
        if _ECMWF_MEANS.match(fragment.name) or _ECMWF_MEANS.match(description):
            return "mean"
    return "mean" if is_named_by_converter(fragment) and "wgrib2" in fragment.origin.history else None


def daily_statistic(fragment: Fragment) -> str | None:
    """Which of the Climate Data Store's daily statistics this is: mean, sum, max or min."""
    found = _DAILY_STATISTIC.search(fragment.origin.history + fragment.source)
    return found[1] if found else None


def is_ensemble(fragment: Fragment) -> bool:
    origin, attrs = fragment.origin, fragment.attrs
    is_statistic = attrs.get("GRIB_dataType") in ("em", "es")
    has_members = origin.members > 1 or attrs.get("GRIB_totalNumber") == 10
    return origin.stream in ("enda", "edmm") or is_statistic or has_members


def with_stated_periods(fragments: Sequence[Fragment], stamps: str | None) -> list[Fragment]:
    """One variable's fragments, with the periods that the user or the files state, and no others."""
    time = distinct_times(fragments)
    if stamps and not time.calendar:
        raise InputError("These times are numbers, which are kept as they are. Leave stamps out.", "stamps")
    if stamps == "end" and not is_running(time):
        if len(time) < 2 or not time.since(_step_before(time, time.ticks)).is_seamless:
            raise InputError(
                "The times have no regular step to take for their period. Leave stamps out.", "stamps"
            )
        return [_since(each, _step_before(time, each.times.ticks)) for each in fragments]
    if stamps is None and _may_end_months(fragments[0], time):
        raise InputError(
            f"The monthly means of {fragments[0].name} in {fragments[0].source} are stamped from "
            '1 February to 1 January, and have no time bounds. Set stamps to "end" if the first is of '
            'January, as in CESM, or to "start" if it is of February.',
            "stamps",
        )
    if time.bounds is not None and (method_of(fragments[0]) == "point" or not time.lengths.any()):
        return [replace(each, time=each.times.at(each.times.ticks)) for each in fragments]
    return list(fragments)


def with_usual_periods(fragments: Sequence[Fragment]) -> list[Fragment]:
    """One variable's fragments. Those that came from GRIB are stamped at the end of their periods."""
    unstated = [f for f in fragments if f.times.calendar and f.times.bounds is None and _ends_periods(f)]
    if not unstated:
        return list(fragments)
    time, lead = distinct_times(unstated), unstated[0]
    if is_from_ecmwf(lead) and "wgrib2" not in lead.origin.history:
        length = DAY if _is_land_at_midnight(lead, time) else (3 if is_ensemble(lead) else 1) * HOUR
    elif time.spacing <= NCEP_CYCLE:
        length = int(time.spacing)
    else:
        return list(fragments)
    if method_of(lead) == "mean" and not is_from_ecmwf(lead) and _are_running_means(unstated, length):
        dated = {each: restarting(each, NCEP_CYCLE) for each in unstated}
    else:
        dated = {each: closing(each, length) for each in unstated}
    return [dated.get(each, each) for each in fragments]


def closing(fragment: Fragment, length: int) -> Fragment:
    """Each stamp ends a period of so many ticks."""
    return _since(fragment, fragment.times.ticks - length)


def restarting(fragment: Fragment, cycle: int) -> Fragment:
    """Each stamp ends a period that opened with its cycle. Cycles open at midnight."""
    return _since(fragment, (fragment.times.ticks - 1) // cycle * cycle)


def changes_at_restarts(field: LazyField, cycle: int, step: int) -> NDArray[np.float64] | None:
    """Summed sizes at a few ends of cycles: the changes before and after, the value and the next value."""
    ticks = field.time.ticks
    ends = 1 + np.flatnonzero((ticks[1:-1] % cycle == 0) & (ticks[2:] - ticks[:-2] == 2 * step))
    sizes = np.zeros(4)
    for at in ends[: 3 * DAY // cycle].tolist():
        before, whole, after = field.read(at - 1, at + 2).astype(np.float64)
        sizes += [np.nansum(np.abs(part)) for part in (whole - before, after - whole, whole, after)]
    return sizes if sizes[2] else None


def _may_end_months(fragment: Fragment, time: Timeline) -> bool:
    """Whether these look like CESM's whole years. Saving one variable from xarray drops their bounds."""
    if time.calendar != "noleap" or time.bounds is not None or time_method(fragment.attrs) != "mean":
        return False
    is_on_the_first = time.is_monthly and not time.since_month_start().any()
    return is_on_the_first and (time.months()[[0, -1]] % 12).tolist() == [1, 0]


def _since(fragment: Fragment, opens: NDArray[np.int64]) -> Fragment:
    return replace(fragment, time=fragment.times.since(opens))


def _step_before(time: Timeline, ticks: NDArray[np.int64]) -> NDArray[np.int64]:
    if time.spacing < 27 * DAY:
        return ticks - int(time.spacing)
    return month_starts(time.at(ticks - 1).months() + 1 - round(time.spacing / (30.4 * DAY)), time.calendar)


def _ends_periods(fragment: Fragment) -> bool:
    origin = fragment.origin
    is_from_grib = is_from_ecmwf(fragment) or "GRIB_stepType" in fragment.attrs or "wgrib2" in origin.history
    is_reduced = origin.is_monthly or daily_statistic(fragment)
    return is_from_grib and not is_reduced and method_of(fragment) not in (None, "point")


def _is_land_at_midnight(fragment: Fragment, time: Timeline) -> bool:
    """Whether these are ERA5-Land's sums of whole days, which are stamped 00 UTC of the day after."""
    origin = fragment.origin
    is_land = origin.mars_class == "l5" or (origin.mars_class is None and abs(origin.spacing - 0.1) < 1e-3)
    is_daily = time.spacing == DAY and not (time.ticks % DAY).any()
    return is_land and is_daily and method_of(fragment) == "sum" and not time_method(fragment.attrs)


def _are_running_means(fragments: Sequence[Fragment], step: int) -> bool:
    """A mean of n values moves 1/n as far as they do, and jumps when the next forecast starts it again."""
    if step >= NCEP_CYCLE:
        return False
    field = merge_in_time([each.decoded() for each in fragments], compare=False)
    sizes = changes_at_restarts(field, NCEP_CYCLE, step)
    return sizes is not None and bool(sizes[1] > (1 + NCEP_CYCLE / step / 3) * sizes[0])
