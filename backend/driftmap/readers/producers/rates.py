"""Heat fluxes in W m-2, positive upward."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from driftmap.axes.timeline import DAY, SECOND
from driftmap.readers.assembling.field import Field, Frames, Piece
from driftmap.readers.assembling.merge import merged
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.producers.accumulation import Period, Record, period_of
from driftmap.readers.producers.fluxes import ATTRS, direction, flux_units


def as_upward_rates(
    fluxes: Mapping[str, Sequence[Piece]], options: OpenOptions, first: float, last: float, notes: Notes
) -> dict[str, Field]:
    """Each flux in W m-2, positive upward, from one tick to another."""

    def is_accumulated(piece: Piece) -> bool:
        return flux_units(piece) == "J" or (flux_units(piece) is None and options.accumulation is not None)

    record = Record({flux: list(filter(is_accumulated, pieces)) for flux, pieces in fluxes.items()})
    fields = {}
    for flux, pieces in fluxes.items():
        parts, sums = [], []
        for piece in pieces:
            way, why = direction(piece, options)
            sign = 1 if way == "up" else -1
            period = period_of(piece, record, options) if is_accumulated(piece) else None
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
        done = f"since 00 UTC, {way}ward: differenced within each day, and divided by the seconds between"
        done += ", negated" if sign else ""
    else:
        done = f"over {period.seconds / 3600:g} h, {way}ward: divided by {sign}{period.seconds:.0f}"
    notes.add(f"{flux} is {piece.name}, in J m-2 {done} ({period.evidence}).", "accumulation", period.option)
    notes.add(
        f"The file's fluxes are positive {way}ward ({why}). The result is positive upward.", "positive", way
    )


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
