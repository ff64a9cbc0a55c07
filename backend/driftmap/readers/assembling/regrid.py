"""Fragments put on one regular grid. Each cell takes the value of the nearest, so nothing is smoothed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import Grid
from driftmap.axes.mesh import Mesh
from driftmap.axes.region import Region
from driftmap.axes.regridding import extent, like_spacing, nearest_cells, regular_grid
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.lazy import blocks
from driftmap.core.memo import Memo
from driftmap.readers.assembling.field import CACHED_VALUES, Fragment
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions, TargetGrid

KEPT_PLANS = 8


class _Plan(NamedTuple):
    """The box of stored cells to read, the flat position in it for each new cell, and those it lacks."""

    rows: slice
    columns: slice
    positions: NDArray[np.intp]
    outside: NDArray[np.intp]


def regridded(fragments: Sequence[Fragment], options: OpenOptions, notes: Notes) -> list[Fragment]:
    """Every mesh on a regular grid of like resolution or, with ``regrid``, every grid on the one chosen."""
    sources = _sources(fragments, regular_too=options.regrid is not None)
    if not sources:
        if options.regrid is not None:
            raise InputError("The data has no grid, so it cannot be regridded. Leave regrid out.", "regrid")
        return list(fragments)
    asked = [each for each in sources if each.name in (options.variables or ())]
    uses = Counter(sources[each] for each in asked or [f for f in sources if f.time] or sources)
    lead = max(uses, key=lambda source: uses[source] * prod(source.shape))
    target, plans = _target(lead, options, notes), Memo(KEPT_PLANS)

    def moved(fragment: Fragment) -> Fragment:
        source = sources.get(fragment)
        if source is None or (isinstance(source, Grid) and source.matches(target)):
            return fragment
        return replace(fragment, grid=target, mesh=None, load=partial(_load, fragment, source, target, plans))

    return list(map(moved, fragments))


def _sources(fragments: Sequence[Fragment], regular_too: bool) -> dict[Fragment, Grid | Mesh]:
    """What each fragment is to be regridded from. Files that store one grid alike share it."""
    alike: dict[tuple[bytes, ...], Grid] = {}
    sources: dict[Fragment, Grid | Mesh] = {each: each.mesh for each in fragments if each.mesh}
    for fragment in fragments if regular_too else ():
        if grid := fragment.grid:
            key = tuple(axis.tobytes() for axis in (grid.lat, grid.lon, grid.rows, grid.columns))
            sources[fragment] = alike.setdefault(key, grid)
    return sources


def _target(source: Grid | Mesh, options: OpenOptions, notes: Notes) -> Grid:
    chosen, region = options.regrid, Region.parse(options.region) if options.region else None
    covered = extent(source)
    if isinstance(chosen, TargetGrid):
        degrees, target = None, _grid_of(chosen)
        name = f"the grid of {chosen.name}" if chosen.name else "the grid that you gave"
    else:
        degrees = float(chosen) if chosen else like_spacing(source)
        target = regular_grid(degrees, covered)
        # With a region, two datasets get the same cells whatever each of them covers.
        if region and chosen and 0 not in target.shape and 0 not in target.within(region).shape:
            target = regular_grid(degrees, region)
        name = f"a regular grid of {degrees:g} degrees"
    if not all(inside.any() for inside in covered.holds(target.lat, target.lon)):
        cure = "Choose a finer spacing, or another grid or region."
        raise InputError(f"No cell of {name} lies where the data is ({source}). {cure}", "regrid")
    cells, cure = (
        prod((target.within(region) if region else target).shape),
        "Set a coarser regrid, or a region.",
    )
    limits.require_at_most(cells, limits.MAX_CELLS, f"Cells in {name}", cure, "regrid")
    before = source if isinstance(source, Mesh) else f"grid of {source}"
    notes.add(
        f"The {before} is put on {name}. Each cell takes the values of the nearest one, so nothing is "
        "smoothed and coasts and missing cells stay.",
        "regrid",
        degrees and f"{degrees:g}",
    )
    return target


def _grid_of(chosen: TargetGrid) -> Grid:
    lat, lon = np.unique(chosen.lat), np.array(chosen.lon)
    is_in_order = (np.diff(lon) > 0).all() and np.ptp(lon) < 360
    return Grid.at(lat, lon if is_in_order else Grid.from_file(lat, lon, "regrid").lon)


def _plan(source: Grid | Mesh, target: Grid) -> _Plan:
    rows, columns = (each.ravel() for each in nearest_cells(source, target))
    is_inside = rows >= 0
    spans = [
        slice(int(axis[is_inside].min()), int(axis[is_inside].max()) + 1) if is_inside.any() else slice(0, 1)
        for axis in (rows, columns)
    ]
    positions = (rows - spans[0].start) * (spans[1].stop - spans[1].start) + columns - spans[1].start
    return _Plan(spans[0], spans[1], positions * is_inside, np.flatnonzero(~is_inside))


def _load(
    fragment: Fragment,
    source: Grid | Mesh,
    target: Grid,
    plans: Memo,
    times: slice,
    rows: slice,
    columns: slice,
) -> NDArray[Any]:
    """Stored values on part of the new grid, as floats, so that NaN can mark what is outside."""
    part = Grid.at(target.lat[rows], target.lon[columns])
    plan = plans((source, rows.start, rows.stop, columns.start, columns.stop), partial(_plan, source, part))
    box = prod(span.stop - span.start for span in (plan.rows, plan.columns))
    dtype = np.result_type(np.float32, fragment.packing.stored_type)
    values = np.empty((times.stop - times.start, plan.positions.size), dtype)
    for block in blocks((len(values), box), CACHED_VALUES):
        stored = fragment.load(
            slice(times.start + block.start, times.start + block.stop), plan.rows, plan.columns
        )
        values[block] = stored.reshape(block.stop - block.start, box).take(plan.positions, axis=1)
    values[:, plan.outside] = np.nan
    return values.reshape(-1, *part.shape)
