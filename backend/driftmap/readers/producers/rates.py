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
from driftmap.readers.producers.fluxes import ATTRS, direction, flux_units


def as_upward_rates(
    fluxes: Mapping[str, Sequence[Fragment]], options: OpenOptions, first: float, last: float, notes: Notes
) -> dict[str, LazyField]:
    """Each flux in W m-2, positive upward, from one tick to another."""

    def is_accumulated(fragment: Fragment) -> bool:
        return flux_units(fragment) == "J" or (
            flux_units(fragment) is None and options.accumulation is not None
        )

    accumulated = AccumulatedFluxes(
        {flux: list(filter(is_accumulated, fragments)) for flux, fragments in fluxes.items()}
    )
    fields = {}
    for flux, fragments in fluxes.items():
        parts, sums = [], []
        for fragment in fragments:
            way, why = direction(fragment, options)
            sign = 1 if way == "up" else -1
            period = find_accumulation(fragment, accumulated, options) if is_accumulated(fragment) else None
            _note(flux, fragment, way, why, period, notes)
            if period and period.seconds is None:
                sums.append(fragment.decoded(sign))
            else:
                parts.append(fragment.decoded(sign / (period.seconds or 1) if period else sign))
        if sums:
            parts.append(_differenced(merge_in_time(sums, first - DAY, last)))
        synthetic = {"synthetic": "true"} if fragments[0].attrs.get("synthetic") == "true" else {}
        fields[flux] = replace(merge_in_time(parts, first, last), name=flux, attrs=ATTRS[flux] | synthetic)
    return fields


def _note(
    flux: str, fragment: Fragment, way: str, why: str, period: Accumulation | None, notes: Notes
) -> None:
    sign = "" if way == "up" else "-"
    if period is None:
        done = "unchanged" if way == "up" else "multiplied by -1"
        notes.add(f"{flux} is {fragment.name}, in W m-2, {way}ward ({why}): {done}.", "positive", way)
        if fragment.origin.get("periods_differ") and not fragment.origin.get("class"):
            notes.add(
                f"The values of {fragment.name} are means over periods of different lengths, as stored."
            )
        return
    if period.seconds is None:
        done = f"since 00 UTC, {way}ward: differenced within each day, and divided by the seconds between"
        done += ", negated" if sign else ""
    else:
        done = f"over {period.seconds / 3600:g} h, {way}ward: divided by {sign}{period.seconds:.0f}"
    notes.add(
        f"{flux} is {fragment.name}, in J m-2 {done} ({period.evidence}).", "accumulation", period.option
    )
    notes.add(
        f"The file's fluxes are positive {way}ward ({why}). The result is positive upward.", "positive", way
    )


def _differenced(sums: LazyField) -> LazyField:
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
