"""The period that an accumulated flux covers. Files seldom state it, so it is inferred."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from driftmap.axes.geography import land_mask
from driftmap.axes.timeline import DAY, HOUR
from driftmap.core.errors import InputError
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.options import SECONDS, SINCE_MIDNIGHT, OpenOptions, parse_duration
from driftmap.readers.producers.fluxes import is_from_ecmwf

# No region's mean flux comes near this for days on end, and a day taken for an hour usually passes it.
IMPLAUSIBLE_FLUX = 900.0
# With one value a day or fewer, a sum may have been made since. Past these sizes that is the likelier cause.
DOUBTFUL_FLUX = {"latent": 600.0, "sensible": 250.0}
LEAST_LATENT_FLUX = 10.0  # hourly sums that are mistaken for daily ones seldom reach it
_DAILY_STATISTIC = re.compile(r"daily[-_](?:reduce\(.*how=\W?)?(mean|sum|max|min)")


@dataclass(frozen=True)
class Accumulation:
    """The seconds that each value covers, or None for sums that start again each midnight."""

    seconds: float | None
    evidence: str

    @property
    def option(self) -> str:
        if self.seconds is None:
            return SINCE_MIDNIGHT
        return f"{self.seconds / 3600:.0f}h" if self.seconds % 3600 == 0 else f"{self.seconds:.0f}s"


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
        return {flux: _mean_magnitude(field.head()) for flux, field in fields}

    @property
    def is_too_large_for_hours(self) -> bool:
        return max(self.magnitudes.values()) > IMPLAUSIBLE_FLUX * 3600

    @property
    def may_be_days(self) -> bool:
        time = self.fields[0].time
        is_large = any(size > DOUBTFUL_FLUX[flux] * 3600 for flux, size in self.magnitudes.items())
        return is_large and not time.spacing < DAY

    @property
    def may_be_hours(self) -> bool:
        return self.magnitudes.get("latent", np.inf) < LEAST_LATENT_FLUX * 86_400

    @cached_property
    def grows_all_day(self) -> bool:
        """Whether the values rise from each hour to the next until midnight, on three or more hours a day."""
        field = self.fields[0]
        if not field.time.calendar:
            return False
        frames = field.head()
        hour = (field.time.ticks[: len(frames)] - 1) % DAY
        sizes = np.array([_mean_magnitude(frames[hour == each]) for each in np.unique(hour)])
        is_repeated = 3 <= sizes.size <= len(frames) / 2
        return bool(is_repeated and (np.diff(sizes) > 0).all() and sizes[-1] > 0.75 * sizes.size * sizes[0])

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


def _mean_magnitude(frames: Frames) -> float:
    return float(np.nansum(np.abs(frames), dtype=np.float64) / max(1, np.isfinite(frames).sum()))


def find_accumulation(fragment: Fragment, fluxes: AccumulatedFluxes, options: OpenOptions) -> Accumulation:
    if options.accumulation:
        size, unit = parse_duration(options.accumulation) or (0, "")
        if not unit and not (fragment.time and fragment.time.calendar):
            problem = f"{fragment.source} has no dates, so no midnights. Give a period."
            raise InputError(problem, "accumulation")
        return Accumulation(size * SECONDS[unit] if unit else None, "as you chose")
    period = _ecmwf_period(fragment, fluxes) if is_from_ecmwf(fragment) else None
    if period is None and fragment.origin.seconds and fragment.origin.mars_class in (None, "rr"):
        period = Accumulation(fragment.origin.seconds, "as the file states")
    if period is None:
        raise InputError(
            f"{fragment.name} in {fragment.source} is in J m-2, and the file does not show the period that "
            f"each value covers. Set accumulation to it, such as 1h, 3h or 24h, or to {SINCE_MIDNIGHT}.",
            "accumulation",
        )
    return period


def _ecmwf_period(fragment: Fragment, fluxes: AccumulatedFluxes) -> Accumulation | None:
    """The period by what the file says of its product, else by its times and values."""
    stream, product, members = fragment.origin.stream, fragment.origin.mars_class, fragment.origin.members
    step_type, history = fragment.attrs.get("GRIB_stepType"), fragment.origin.history
    if product not in (None, "ea", "l5") or members > 10 or re.search(r"\b(day|mon|run)sum\b", history):
        return None  # forecasts and ERA-Interim accumulate from the start of each run; CDO sums any times
    if stream in ("moda", "edmo") or (step_type == "avgad" and stream not in ("mnth", "edmm")):
        return Accumulation(86_400, "ERA5 monthly means")
    is_ensemble = stream in ("enda", "edmm") or fragment.attrs.get("GRIB_dataType") in ("em", "es")
    is_ensemble |= members > 1 or fragment.attrs.get("GRIB_totalNumber") == 10
    single = Accumulation(10_800, "the ERA5 ensemble") if is_ensemble else Accumulation(3600, "ERA5")
    if statistic := _DAILY_STATISTIC.search(history + fragment.source):
        # Only the request says whether a sum is of every hour.
        whole_day = Accumulation(86_400, "ERA5 daily sums, taken to be of every hour")
        return whole_day if statistic[1] == "sum" else replace(single, evidence=f"ERA5 daily {statistic[1]}")
    if stream is None and fluxes.is_on_first_of_month:
        is_monthly = fluxes.fields[0].time.spacing < 32 * DAY
        # ECMWF packs its files, or else names their step type. Others may be a user's own means of hours.
        is_doubtful = fluxes.may_be_hours and not (step_type or fragment.origin.is_integer)
        if (is_monthly and step_type != "accum" and not is_doubtful) or fluxes.is_too_large_for_hours:
            return Accumulation(86_400, "ERA5 monthly means, as the times are the first of each month")
        if is_monthly:
            return None
    if product == "l5":
        return Accumulation(None, "ERA5-Land")
    return single if product or is_ensemble else _period_by_values(fluxes, stream)


def _period_by_values(fluxes: AccumulatedFluxes, stream: str | None) -> Accumulation | None:
    """Tell ERA5, ERA5-Land and ERA-Interim apart by values and grid: their attributes are alike."""
    field = fluxes.fields[0]
    spacing = field.grid.spacing if field.grid else np.nan
    if fluxes.restarts_daily or (fluxes.restarts_daily is None and not stream and fluxes.grows_all_day):
        return Accumulation(None, "ERA5-Land, as the values start again each day")
    if fluxes.restarts_daily is None and field.grid and abs(spacing - 0.1) < 1e-3:
        # ERA5 can be ordered on this grid too, but then it has values at sea.
        sea = ~land_mask(field.grid.lat, field.grid.lon)
        has_sea = sea.any() and np.isfinite(field.head(1)[0][sea]).all()
        is_land = fluxes.is_too_large_for_hours or not has_sea
        return Accumulation(None, "ERA5-Land, as the grid is 0.1 degrees") if is_land else None
    if stream:
        return Accumulation(3600, "ERA5")
    may_be_interim = abs(spacing - 0.75) < 1e-3 and not field.time.spacing < 3 * HOUR
    is_doubtful = may_be_interim or fluxes.is_too_large_for_hours or fluxes.may_be_days
    return None if is_doubtful else Accumulation(3600, "taken to be hourly ERA5")
