"""Heat fluxes in W m-2, positive upward."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from driftmap.axes.timeline import DAY, SECOND
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.producers.accumulation import AccumulatedFluxes, Accumulation, find_accumulation
from driftmap.readers.producers.fluxes import direction, flux_attrs, flux_units


def as_upward_rates(
    fluxes: Mapping[str, Sequence[Fragment]], options: OpenOptions, first: float, last: float, notes: Notes
) -> dict[str, LazyField]:
    """Each flux in W m-2, positive upward, from one tick to another."""

    def is_accumulated(fragment: Fragment) -> bool:
        return (flux_units(fragment) or ("J" if options.accumulation else "W")) == "J"

    accumulated = AccumulatedFluxes({flux: list(filter(is_accumulated, fluxes[flux])) for flux in fluxes})
    fields = {}
    for flux, fragments in fluxes.items():
        parts, sums = [], []
        for fragment in fragments:
            way, why = direction(fragment, options)
            sign = 1 if way == "up" else -1
            period = find_accumulation(fragment, accumulated, options) if is_accumulated(fragment) else None
            _note_conversion(flux, fragment, way, why, period, notes)
            if period and period.seconds is None:
                sums.append(fragment.decoded(sign))
            else:
                parts.append(fragment.decoded(sign / (period.seconds or 1) if period else sign))
        if sums:
            parts.append(_deaccumulate(merge_in_time(sums, first - DAY, last)))
        attrs = flux_attrs(flux, fragments[0].attrs)
        fields[flux] = replace(merge_in_time(parts, first, last), name=flux, attrs=attrs)
    return fields


def _note_conversion(
    flux: str, fragment: Fragment, way: str, why: str, period: Accumulation | None, notes: Notes
) -> None:
    name, origin, sign = fragment.name, fragment.origin, "" if way == "up" else "-"
    if period is None:
        done = "unchanged" if way == "up" else "multiplied by -1"
        notes.add(f"{flux} is {name}, in W m-2, {way}ward ({why}): {done}.", "positive", way)
        if origin.periods_differ and not origin.mars_class:
            notes.add(f"The values of {name} are means over periods of different lengths, as stored.")
        return
    if period.seconds is None:
        done = f"since 00 UTC, {way}ward: differenced within each day, and divided by the seconds between"
        done += ", negated" if sign else ""
    else:
        done = f"over {period.seconds / 3600:g} h, {way}ward: divided by {sign}{period.seconds:.0f}"
    notes.add(f"{flux} is {name}, in J m-2 {done} ({period.evidence}).", "accumulation", period.option)
    notes.add(
        f"The file's fluxes are positive {way}ward ({why}). The result is positive upward.", "positive", way
    )


def _deaccumulate(sums: LazyField) -> LazyField:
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
