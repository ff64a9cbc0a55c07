"""From what the files hold to the merged variables that were asked for, with heat fluxes converted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from driftmap.axes import dates
from driftmap.axes.timeline import DAY, common_calendar
from driftmap.core import limits
from driftmap.core.errors import InputError, listed
from driftmap.readers.assembling import selection
from driftmap.readers.assembling.field import Fragment, Inventory, LazyField
from driftmap.readers.assembling.merge import merge_in_time
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.producers.fluxes import FLUXES, find_fluxes
from driftmap.readers.producers.rates import as_upward_rates


@dataclass(frozen=True)
class Selection:
    """``wanted`` names what to deliver. It may hold ``total``, and lack the fluxes read only to add it up."""

    fields: list[LazyField]
    fluxes: list[str]
    wanted: list[str]


def read_variables(inventory: Inventory, options: OpenOptions, notes: Notes) -> Selection:
    fragments, unusable = _usable(inventory, options, notes)
    fluxes = find_fluxes(fragments, options, notes)
    groups, wanted = _chosen(fragments, fluxes, unusable, options, notes)
    limits.require_at_most(len(groups), limits.MAX_VARIABLES, "Variables", "Choose some.", "variables")
    on_grid = selection.keep_one_grid(groups, fluxes, bool(options.variables), notes)
    first, last = _period([fragment for name in on_grid for fragment in groups[name]], options)
    fluxes = {name: group for name, group in fluxes.items() if name in on_grid}
    rates = as_upward_rates(fluxes, options, first, last, notes)
    fields = [rates.get(name) or _as_stored(groups[name], first, last, notes) for name in on_grid]
    for field in fields:
        _require_series(field, groups[field.name][0])
    if empty := [field.name for field in fields if not field.time]:
        notes.add(f"Left out, as they have no times in the period: {listed(empty)}.", "start")
    return Selection([field for field in fields if field.time], list(rates), wanted)


def _usable(
    inventory: Inventory, options: OpenOptions, notes: Notes
) -> tuple[list[Fragment], dict[str, str]]:
    """The fragments of the chosen member, level and region, and why each other variable cannot be read."""
    fragments = [fragment for fragment in inventory.fragments if fragment.time]
    unusable = dict(inventory.unusable)
    for fragment in inventory.fragments:
        if not fragment.time:
            unusable.setdefault(
                fragment.name, f"{fragment.name} in {fragment.source} has no time axis. Add one."
            )
    is_all_refused = (
        inventory.unusable and not options.variables and not any(fragment.grid for fragment in fragments)
    )
    if not fragments or is_all_refused:
        nothing = "The files hold no numeric variable. Check that they are the right ones."
        raise InputError(next(iter(unusable.values()), nothing), "files")
    fragments = selection.name_by_level_and_kind(
        selection.select_member(fragments, options.member, notes), options.level, notes
    )
    return selection.select_region(fragments, options.region) if options.region else fragments, unusable


def _chosen(
    fragments: Sequence[Fragment],
    fluxes: dict[str, list[Fragment]],
    unusable: Mapping[str, str],
    options: OpenOptions,
    notes: Notes,
) -> tuple[dict[str, list[Fragment]], list[str]]:
    """The fragments to read under each name, and the names to deliver."""
    aliases = {fragment.name: flux for flux, parts in fluxes.items() for fragment in parts}
    derived = [*fluxes, "total"] if len(fluxes) == 2 else list(fluxes)
    others = selection.by_name(
        fragment for fragment in fragments if fragment.name not in (*aliases, *derived)
    )
    known = [*derived, *others]
    if not options.variables:
        if left := [name for name in unusable if name not in known and name not in aliases]:
            notes.add(
                f"Left out, as their axes do not fit: {listed(left)}. Set variables to one to see why.",
                "variables",
            )
        return fluxes | others, known
    question = next((note for note in notes if note.option == "positive"), None)
    if question and set(options.variables) & {*FLUXES, "total"} - set(known):
        raise InputError(question.text, "positive")
    wanted = selection.resolve_names(options.variables, known, aliases, unusable)
    needed = {*wanted, *FLUXES} if "total" in wanted and "total" in derived else set(wanted)
    return {name: group for name, group in (fluxes | others).items() if name in needed}, wanted


def _period(fragments: Sequence[Fragment], options: OpenOptions) -> tuple[float, float]:
    times = [(fragment.source, fragment.time) for fragment in fragments if fragment.time]
    calendar, longest = common_calendar(times), max((time for _, time in times), key=len)
    first, last = dates.bounds(calendar.at(longest.ticks), options.start, options.end)
    if not any(((time.ticks >= first) & (time.ticks <= last)).any() for _, time in times):
        ends = calendar.at(np.sort([end(time.ticks) for _, time in times for end in (np.min, np.max)]))
        raise dates.empty_period(options.start, options.end, f"{ends.label(0)} to {ends.label(-1)}")
    return first, last


def _as_stored(fragments: Sequence[Fragment], first: float, last: float, notes: Notes) -> LazyField:
    sources = {
        "".join(filter(str.isalnum, str(fragment.attrs["units"]).lower())): fragment
        for fragment in fragments
        if fragment.attrs.get("units")
    }
    if len(sources) > 1:
        which = " and ".join(
            f"{fragment.attrs['units']} in {fragment.source}" for fragment in sources.values()
        )
        raise InputError(f"{fragments[0].name} has different units: {which}. Convert one of them.", "files")
    if fragments[0].attrs.get("GRIB_stepType") == "accum":
        notes.add(
            "Accumulations other than heat fluxes are kept as stored. Their period need not be the step."
        )
    keys = ("units", "long_name", "standard_name", "synthetic")
    attrs = {
        key: str(value) for key in keys if (value := fragments[0].attrs.get(key, "unknown")) != "unknown"
    }
    return replace(merge_in_time([fragment.decoded() for fragment in fragments], first, last), attrs=attrs)


def _require_series(field: LazyField, fragment: Fragment) -> None:
    """Refuse ERA5's monthly means by hour of day, whose stamps look hourly."""
    time, stream = field.time, fragment.origin.get("stream")
    if fragment.origin.get("centre") != "ecmf" or not time.calendar or not time.spacing < DAY:
        return
    looks_so = stream is None and np.unique(time.months()).size > 2 and time.since_month_start().max() <= DAY
    if stream in ("mnth", "edmm", "wamo") or looks_so:
        raise InputError(
            f"{field.source} holds monthly means by hour of day: its stamps look hourly, but each is an "
            "average over a month, so it is not a time series. Download the hourly data or the plain "
            "monthly means.",
            "files",
        )
