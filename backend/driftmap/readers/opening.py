"""``driftmap.open``: find, list, choose, convert, merge, prepare."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import prod
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.errors import InputError
from driftmap.core.lazy import lazy_variable
from driftmap.readers import limits, selection
from driftmap.readers.accumulation import as_upward_rates
from driftmap.readers.assumptions import Notes, listed, record_all
from driftmap.readers.contents import list_contents
from driftmap.readers.field import Contents, Field, Frames, Piece
from driftmap.readers.files import Paths, find_sources
from driftmap.readers.fluxes import ATTRS, FLUXES, find_fluxes
from driftmap.readers.masks import hidden, land_to_hide
from driftmap.readers.merge import merged
from driftmap.readers.options import OpenOptions
from driftmap.readers.resample import resampled, wants_daily_means
from driftmap.readers.timeline import DAY, common_calendar
from driftmap.readers.transforms import transformed
from driftmap.readers.workspace import BlockCache, Workspace

# A result this small, from input this small, is read at once, and then no longer needs its files.
EAGER_VALUES = 2**24
SHARED_FLUX_BYTES = 128 * 2**20


def open(paths: Paths, mask: str = "auto", step: str | None = None, **options: Any) -> xr.Dataset:
    """Open NetCDF, GRIB, Zarr or tables, or folders and archives of them, as one analysis-ready dataset.

    Variables are float32 on ascending ``(time, lat, lon)`` or ``(time,)``, with NaN for missing values. Heat
    fluxes become ``latent``, ``sensible`` and ``total``, in W m-2, positive upward. ``mask="auto"`` hides
    land in them, and ``step="1D"`` makes daily means. ``readers.OpenOptions`` lists the other options, and
    ``readers.assumptions_of`` gives what was assumed. A large dataset is read from its files on request.
    """
    chosen = OpenOptions.parse(mask=mask, step=step, **options)
    workspace, notes = Workspace(), Notes()
    try:
        contents = list_contents(find_sources(paths, workspace, notes), chosen, workspace, notes)
        fields, wanted = _fields(contents, chosen, notes)
        workspace.variables_sharing_chunks = len(fields)
        stored = sum(prod(field.shape) for field in fields)
        fields = _prepared(fields, wanted, contents.pieces, chosen, notes)
        is_small = stored <= EAGER_VALUES or fields[0].grid is None
        dataset = record_all(_dataset(fields, is_small), notes)
    except BaseException:
        workspace.close()
        raise
    if is_small:
        workspace.close()
    else:
        dataset.set_close(workspace.close)
    return dataset


def _fields(contents: Contents, options: OpenOptions, notes: Notes) -> tuple[list[Field], list[str]]:
    """The merged variables to read, and the names to deliver, which may include ``total``."""
    pieces = [piece for piece in contents.pieces if piece.time]
    fixed = [piece.name for piece in contents.pieces if not piece.time]
    unusable = {name: f"{name} has no time axis. Add files in which it varies in time." for name in fixed}
    unusable |= contents.unusable
    if not pieces or (contents.unusable and not options.variables and not any(p.grid for p in pieces)):
        nothing = "The files hold no numeric variable. Check that they are the right ones."
        raise InputError(next(iter(contents.unusable.values() or unusable.values()), nothing), "files")
    pieces = selection.told_apart(selection.one_member(pieces, options.member, notes), options.level, notes)
    if options.region:
        pieces = selection.in_region(pieces, options.region)
    fluxes = find_fluxes(pieces, options, notes)
    aliases = {piece.name: flux for flux, parts in fluxes.items() for piece in parts}
    taken = {*aliases, *fluxes, *(["total"] if len(fluxes) == 2 else [])}
    groups = fluxes | selection.by_name(piece for piece in pieces if piece.name not in taken)
    wanted = [*fluxes, *(["total"] if len(fluxes) == 2 else []), *list(groups)[len(fluxes) :]]
    if options.variables:
        if question := next((note for note in notes if note.option == "positive"), None):
            if set(options.variables) & {*FLUXES, "total"} - set(wanted):
                raise InputError(question.text, "positive")
        wanted = selection.wanted_names(options.variables, wanted, aliases, unusable)
        needed = {*wanted, *(FLUXES if "total" in wanted and "total" not in groups else ())}
        groups = {name: group for name, group in groups.items() if name in needed}
    elif left := [reason for name, reason in unusable.items() if name not in taken and name not in groups]:
        more = f" Likewise left out: {listed(list(unusable)[1:])}." if len(left) > 1 else ""
        notes.add(f"Left out: {left[0]}{more}")
    limits.require_at_most(
        len(groups), limits.MAX_VARIABLES, "Variables", "Choose some of them.", "variables"
    )
    groups = {
        name: groups[name] for name in selection.on_one_grid(groups, fluxes, bool(options.variables), notes)
    }
    first, last = _period([piece for group in groups.values() for piece in group], options)
    rates = as_upward_rates(
        {name: groups[name] for name in fluxes if name in groups}, options, first, last, notes
    )
    fields = [rates.get(name) or _as_stored(group, first, last) for name, group in groups.items()]
    if sums := [
        name for name in groups if name not in rates and groups[name][0].attrs.get("GRIB_stepType") == "accum"
    ]:
        notes.add(f"Kept as stored, as accumulations whose period need not be the time step: {listed(sums)}.")
    for field in fields:
        _require_series(field, groups[field.name][0])
    if empty := [field.name for field in fields if not field.time]:
        notes.add(f"Left out, as they have no times in the period: {listed(empty)}.", "start")
    return [field for field in fields if field.time], wanted


def _period(pieces: Sequence[Piece], options: OpenOptions) -> tuple[float, float]:
    times = [(piece.source, piece.time) for piece in pieces if piece.time]
    time = common_calendar(times)
    time = time.at(np.array([min(t.ticks.min() for _, t in times), max(t.ticks.max() for _, t in times)]))
    first = time.bound(options.start, "start") if options.start else -np.inf
    last = time.bound(options.end, "end") if options.end else np.inf
    if not any(((t.ticks >= first) & (t.ticks <= last)).any() for _, t in times):
        raise InputError(
            f"The period from {options.start or 'the start'} to {options.end or 'the end'} is empty. The data "
            f"runs from {time.label(0)} to {time.label(1)}: choose a period within that.",
            "start" if options.start else "end",
        )
    return first, last


def _as_stored(pieces: Sequence[Piece], first: float, last: float) -> Field:
    sources = {
        "".join(filter(str.isalnum, str(piece.attrs["units"]).lower())): piece
        for piece in pieces
        if piece.attrs.get("units")
    }
    if len(sources) > 1:
        which = " and ".join(f"{piece.attrs['units']} in {piece.source}" for piece in sources.values())
        raise InputError(f"{pieces[0].name} has different units: {which}. Convert one of them.", "files")
    keys = ("units", "long_name", "standard_name", "synthetic")
    attrs = {key: str(value) for key in keys if (value := pieces[0].attrs.get(key, "unknown")) != "unknown"}
    return replace(merged([piece.decoded() for piece in pieces], first, last), attrs=attrs)


def _require_series(field: Field, piece: Piece) -> None:
    """Refuse ERA5's monthly means by hour of day, whose stamps look hourly."""
    time, stream = field.time, piece.origin.get("stream")
    if piece.origin.get("centre") != "ecmf" or not time.calendar or not time.spacing < DAY:
        return
    looks_so = stream is None and np.unique(time.months()).size > 2 and time.since_month_start().max() <= DAY
    if stream in ("mnth", "edmm", "wamo") or looks_so:
        raise InputError(
            f"{field.source} holds monthly means by hour of day: its stamps look hourly, but each is an average "
            "over a month, so it is not a time series. Download the hourly data or the plain monthly means.",
            "files",
        )


def _prepared(
    fields: list[Field], wanted: list[str], pieces: Sequence[Piece], options: OpenOptions, notes: Notes
) -> list[Field]:
    """Resampled, masked, summed and transformed, on one time axis."""
    fluxes = {
        f.name: f
        for f in fields
        if f.name in FLUXES and f.attrs.get("long_name") == ATTRS[f.name]["long_name"]
    }
    asked = bool(options.variables)
    to_mask = {"auto": list(fluxes), "land": [field.name for field in fields], "none": []}[options.mask]
    land = (
        land_to_hide(next(f for f in fields if f.name in to_mask), pieces, options.mask, notes)
        if to_mask
        else None
    )
    if fluxes and options.mask == "none" and fields[0].grid:
        notes.add("Land is not hidden.", "mask", "none")
    step = None if options.step in ("auto", "native") else options.step
    if options.step == "auto" and any(wants_daily_means(flux.time) for flux in fluxes.values()):
        step = "1D"
        why = "On sub-daily fluxes the drift is mostly the daily cycle, so they are resampled to days"
        notes.add(f'{why}. The step "native" keeps every time.', "step", step)
    if step:
        finest = np.fmin.reduce([field.time.spacing for field in fields])
        # A variable that is far coarser than the rest, such as a yearly land mask, is left out below.
        fields = [
            resampled(field, step, options.how, notes)
            if asked
            or np.isnan(finest)
            or field.name in fluxes
            or field.time.spacing <= max(1.11 * finest, DAY)
            else field
            for field in fields
        ]
    fields = selection.on_one_axis(fields, fluxes, asked, notes)
    named = {f.name: hidden(f, land) if land is not None and f.name in to_mask else f for f in fields}
    if "total" in wanted and "total" not in named and all(flux in named for flux in FLUXES):
        named |= _with_total(named["latent"], named["sensible"], shared=bool(set(FLUXES) & set(wanted)))
    fields = [named[name] for name in wanted if name in named]
    if not fields:
        raise InputError(f"The period holds no {listed(wanted)}. Choose another.", "start")
    for transform in options.transform or []:
        fields = transformed(fields, transform, notes)
    cure = "Choose fewer variables, a region, a period or a longer step."
    limits.require_at_most(
        len(fields) * prod(fields[0].shape), limits.MAX_VALUES, "Values", cure, "variables"
    )
    return fields


def _with_total(latent: Field, sensible: Field, shared: bool) -> dict[str, Field]:
    """The fluxes and their sum. Whoever reads a block of all three reads the files once."""
    recent = BlockCache(SHARED_FLUX_BYTES if shared else 0)

    def block(field: Field, start: int, stop: int) -> Frames:
        size = 4 * (stop - start) * prod(field.frame)
        return recent.get((field.name, start, stop), size, partial(field.read, start, stop))

    def copied(field: Field) -> Field:
        return replace(field, read=lambda start, stop: block(field, start, stop).copy())

    def read(start: int, stop: int) -> Frames:
        return block(latent, start, stop) + block(sensible, start, stop)

    attrs = {key: value for key, value in latent.attrs.items() if key == "synthetic"} | ATTRS["total"]
    total = replace(latent, name="total", attrs=attrs, read=read)
    return {"latent": copied(latent), "sensible": copied(sensible), "total": total}


def _dataset(fields: Sequence[Field], at_once: bool) -> xr.Dataset:
    grid = fields[0].grid
    coordinates = {"time": fields[0].time.coordinate().variable}
    if grid:
        coordinates["lat"] = xr.Variable(
            "lat", grid.lat, {"units": "degrees_north", "standard_name": "latitude"}
        )
        coordinates["lon"] = xr.Variable(
            "lon", grid.lon, {"units": "degrees_east", "standard_name": "longitude"}
        )

    def variable(field: Field) -> xr.Variable:
        if not at_once:
            return lazy_variable(list(coordinates), field.shape, field.read, attrs=dict(field.attrs))
        values = field.read(0, len(field.time))
        return xr.Variable(list(coordinates), values if grid else values.ravel(), dict(field.attrs))

    is_synthetic = any(field.attrs.get("synthetic") == "true" for field in fields)
    variables = {field.name: variable(field) for field in fields}
    return xr.Dataset(variables, coordinates, {"synthetic": "true"} if is_synthetic else {})
