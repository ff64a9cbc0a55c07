"""One variable from many files, in any order. Overlaps must agree."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import same_grid
from driftmap.axes.places import same_places
from driftmap.axes.timeline import Timeline, joined
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.lazy import blocks
from driftmap.readers.assembling.field import Frames, LazyField

# Two copies of a GRIB field packed to 16 bits differ by up to this share of its range.
REPACKING = 1e-4


def merge_in_time(
    parts: Sequence[LazyField], first: float = -np.inf, last: float = np.inf, compare: bool = True
) -> LazyField:
    """The parts' times from one tick to another, ascending and each once."""
    lead = replace(parts[0], dtype=np.result_type(*{part.dtype for part in parts}).type)
    parts = [lead, *parts[1:]]
    for part in parts:
        if not same_grid(lead.grid, part.grid):
            raise InputError(
                f"{lead.name} is on different grids in {lead.source} ({lead.grid or 'none'}) and "
                f"{part.source} ({part.grid or 'none'}). Put them on one with regrid, choose a region that "
                "both cover at one resolution, or open them separately.",
                "region",
            )
        if not same_places(lead.places, part.places):
            problem = f"{lead.name} is at different places in {lead.source} and {part.source}."
            raise InputError(f"{problem} Open them separately.", "files")
    count = sum(len(part.time) for part in parts)
    limits.require_at_most(count, limits.MAX_TIMES, f"Times of {lead.name}", "Open fewer files.")
    if len(parts) == 1 and np.all(lead.time.ticks[1:] > lead.time.ticks[:-1]):
        return lead.between(first, last)
    time = joined([(part.source, part.time) for part in parts])
    ticks = time.ticks
    owner = np.repeat(np.arange(len(parts)), [len(part.time) for part in parts])
    place = np.concatenate([np.arange(len(part.time)) for part in parts])
    order = np.argsort(ticks, kind="stable")
    order = order[(ticks[order] >= first) & (ticks[order] <= last)]
    ticks, owner, place = ticks[order], owner[order], place[order]
    is_new = np.concatenate([[True], ticks[1:] != ticks[:-1]])[: ticks.size]
    if compare:
        _check_overlaps(parts, time.at(ticks), owner, place, is_new)
    owner, place = owner[is_new], place[is_new]

    def read(start: int, stop: int) -> Frames:
        return _gather(parts, owner[start:stop], place[start:stop])

    resolution = max(part.resolution for part in parts)
    return replace(lead, time=time.select(order[is_new]), read=read, resolution=resolution)


def reindex(field: LazyField, time: Timeline) -> LazyField:
    """A field on an axis that includes its own times, missing at the others."""
    if len(time) == len(field.time):
        return replace(field, time=time)
    positions = np.searchsorted(time.ticks, field.time.ticks)

    def read(start: int, stop: int) -> Frames:
        frames = np.full((stop - start, *field.frame), np.nan, field.dtype)
        begin, end = np.searchsorted(positions, [start, stop]).tolist()
        if end > begin:
            frames[positions[begin:end] - start] = field.read(begin, end)
        return frames

    return replace(field, time=time, read=read)


def _gather(parts: Sequence[LazyField], owner: NDArray[np.intp], place: NDArray[np.intp]) -> Frames:
    owners = np.unique(owner)
    if owners.size == 1:
        return parts[owners[0]].take(place).astype(parts[0].dtype, copy=False)
    frames = parts[0].empty(owner.size)
    for index in owners:
        frames[owner == index] = parts[index].take(place[owner == index])
    return frames


def _check_overlaps(
    parts: Sequence[LazyField],
    time: Timeline,
    owner: NDArray[np.intp],
    place: NDArray[np.intp],
    is_new: NDArray[np.bool_],
) -> None:
    """Compare each repeat with the first frame of its time. It replaces that frame if that one is empty."""
    entries = np.arange(owner.size)
    kept = np.maximum.accumulate(np.where(is_new, entries, 0))
    resolution = np.array([part.resolution for part in parts])
    for turn in range(1, int((entries - kept).max(initial=0)) + 1):
        repeats = np.flatnonzero(entries - kept == turn)
        for block in blocks((repeats.size, *parts[0].frame)):
            new, old = repeats[block], kept[repeats[block]]
            ours, theirs = (_gather(parts, owner[at], place[at]).reshape(at.size, -1) for at in (old, new))
            high, low = np.fmax.reduce(ours, axis=1), np.fmin.reduce(ours, axis=1)
            rounding = 8 * np.finfo(ours.dtype).eps * abs(high)
            allowed = resolution[owner[old]] + resolution[owner[new]] + REPACKING * (high - low) + rounding
            differ = (np.abs(ours - theirs) > allowed[:, None]) | (np.isnan(ours) != np.isnan(theirs))
            is_empty = np.isnan(high)
            conflicts = differ.any(axis=1) & ~is_empty & ~np.isnan(theirs).all(axis=1)
            if conflicts.any():
                at = int(conflicts.argmax())
                one, other = parts[owner[old[at]]], parts[owner[new[at]]]
                who = f"{one.source} and {other.source} give" if one is not other else f"{one.source} gives"
                raise InputError(
                    f"{who} different values of {one.name} at {time.label(new[at])}. "
                    "Leave one of them out, or choose a period without the overlap.",
                    "files",
                )
            owner[old[is_empty]], place[old[is_empty]] = owner[new[is_empty]], place[new[is_empty]]
