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
    """The fields to read, and the names to return. ``total`` may be wanted without its two fluxes."""

    fields: list[LazyField]
    fluxes: list[str]
    wanted: list[str]


def read_variables(inventory: Inventory, options: OpenOptions, notes: Notes) -> Selection:
    fragments, unusable = _usable(inventory, options, notes)
    fluxes = find_fluxes(fragments, options, notes)
    groups, wanted = _chosen(fragments, fluxes, unusable, options, notes)
    limits.require_at_most(len(groups), limits.MAX_VARIABLES, "Variables", "Choose some.", "variables")
    on_grid = selection.keep_one_grid(groups, fluxes, bool(options.variables), notes)
    first, last = _period([each for name in on_grid for each in groups[name]], options)
    fluxes = {name: group for name, group in fluxes.items() if name in on_grid}
    rates = as_upward_rates(fluxes, options, first, last, notes)
    fields = [rates.get(name) or _as_stored(groups[name], first, last, notes) for name in on_grid]
    for field in fields:
        _refuse_diurnal_means(field, groups[field.name][0])
    if empty := [field.name for field in fields if not field.time]:
        notes.add(f"Left out, as they have no times in the period: {listed(empty)}.", "start")
    return Selection([field for field in fields if field.time], list(rates), wanted)


def _usable(
    inventory: Inventory, options: OpenOptions, notes: Notes
) -> tuple[list[Fragment], dict[str, str]]:
    """The fragments of the chosen member, level and region, and why each other variable cannot be read."""
    fragments = [each for each in inventory.fragments if each.time]
    unusable = dict(inventory.unusable)
    for fixed in (each for each in inventory.fragments if not each.time):
        unusable.setdefault(fixed.name, f"{fixed.name} in {fixed.source} has no time axis. Add one.")
    # Where every grid was refused, the series beside them are not what the user came for.
    if not fragments or (inventory.unusable and not options.variables and not any(f.grid for f in fragments)):
        nothing = "The files hold no numeric variable. Check that they are the right ones."
        raise InputError(next(iter(unusable.values()), nothing), "files")
    fragments = selection.select_member(fragments, options.member, notes)
    fragments = selection.name_by_level_and_kind(fragments, options.level, notes)
    return selection.select_region(fragments, options.region) if options.region else fragments, unusable


def _chosen(
    fragments: Sequence[Fragment],
    fluxes: dict[str, list[Fragment]],
    unusable: Mapping[str, str],
    options: OpenOptions,
    notes: Notes,
) -> tuple[dict[str, list[Fragment]], list[str]]:
    """The fragments to read under each name, and the names to deliver."""
    aliases = {each.name: flux for flux, parts in fluxes.items() for each in parts}
    derived = [*fluxes, "total"] if len(fluxes) == 2 else list(fluxes)
    others = selection.by_name(each for each in fragments if each.name not in (*aliases, *derived))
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
    times = [(each.source, each.time) for each in fragments if each.time]
    calendar, longest = common_calendar(times), max((time for _, time in times), key=len)
    first, last = dates.bounds(calendar.at(longest.ticks), options.start, options.end)
    if not any(((time.ticks >= first) & (time.ticks <= last)).any() for _, time in times):
        ends = calendar.at(np.sort([end(time.ticks) for _, time in times for end in (np.min, np.max)]))
        raise dates.empty_period(options.start, options.end, f"{ends.label(0)} to {ends.label(-1)}")
    return first, last


def _as_stored(fragments: Sequence[Fragment], first: float, last: float, notes: Notes) -> LazyField:
    sources = {
        "".join(filter(str.isalnum, str(each.attrs["units"]).lower())): each
        for each in fragments
        if each.attrs.get("units")
    }
    if len(sources) > 1:
        which = " and ".join(f"{each.attrs['units']} in {each.source}" for each in sources.values())
        raise InputError(f"{fragments[0].name} has different units: {which}. Convert one of them.", "files")
    stored = fragments[0].attrs
    if stored.get("GRIB_stepType") == "accum":
        notes.add(
            "Accumulations other than heat fluxes are kept as stored. Their period need not be the step."
        )
    keys = ("units", "long_name", "standard_name", "cell_methods", "synthetic")
    attrs = {key: str(stored[key]) for key in keys if stored.get(key, "unknown") != "unknown"}
    return replace(merge_in_time([each.decoded() for each in fragments], first, last), attrs=attrs)


def _refuse_diurnal_means(field: LazyField, fragment: Fragment) -> None:
    """Refuse ERA5's monthly means by hour of day, whose stamps look hourly."""
    time, stream = field.time, fragment.origin.stream
    if fragment.origin.centre != "ecmf" or not time.calendar or not time.spacing < DAY:
        return
    has_such_stamps = (
        stream is None and np.unique(time.months()).size > 2 and time.since_month_start().max() <= DAY
    )
    if stream in ("mnth", "edmm", "wamo") or has_such_stamps:
        raise InputError(
            f"{field.source} holds monthly means by hour of day: its stamps look hourly, but each is an "
            "average over a month, so it is not a time series. Download the hourly data or the plain "
            "monthly means.",
            "files",
        )
