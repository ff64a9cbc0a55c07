"""From what the files hold to the merged variables that were asked for, with heat fluxes converted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from driftmap.axes import dates
from driftmap.axes.timeline import DAY, common_calendar
from driftmap.core import limits
from driftmap.core.errors import InputError, listed
from driftmap.core.labels import time_method
from driftmap.readers.assembling import selection
from driftmap.readers.assembling.field import Fragment, Inventory, LazyField
from driftmap.readers.assembling.periods import Window, distinct_times, merge_by_period
from driftmap.readers.assembling.screening import screened
from driftmap.readers.assumptions import Notes
from driftmap.readers.options import OpenOptions
from driftmap.readers.preparing.stations import without_places
from driftmap.readers.producers.fluxes import FLUXES, find_fluxes, require_fluxes_for_options
from driftmap.readers.producers.rates import as_upward_rates
from driftmap.readers.producers.stamps import method_of, with_stated_periods, with_usual_periods


@dataclass(frozen=True)
class Selection:
    """The fields to read, and the names to return. ``total`` may be wanted without its two fluxes.

    A field that is to be resampled may have a stamp after the tick ``last``, to close its last period.
    """

    fields: list[LazyField]
    fluxes: list[str]
    wanted: list[str]
    last: float


def read_variables(inventory: Inventory, options: OpenOptions, notes: Notes) -> Selection:
    fragments, unusable = _usable(inventory, options, notes)
    fluxes = find_fluxes(fragments, options, notes)
    require_fluxes_for_options(fluxes, options)
    groups, wanted = _chosen(fragments, fluxes, unusable, options, notes)
    limits.require_at_most(len(groups), limits.MAX_VARIABLES, "Variables", "Choose some.", "variables")
    names = selection.keep_one_grid(groups, fluxes, bool(options.variables), notes)
    groups = {name: groups[name] for name in names}
    groups = {n: groups[n] for n in selection.keep_one_calendar(groups, bool(options.variables), notes)}
    window = _window([each for group in groups.values() for each in group], options)

    def prepared(parts: Sequence[Fragment], notes: Notes) -> list[Fragment]:
        return screened(with_stated_periods(parts, options.stamps), options.missing, notes)

    rates = {}
    if asked := [flux for flux in fluxes if flux in groups]:
        both = {flux: prepared(parts, notes if flux in asked else Notes()) for flux, parts in fluxes.items()}
        rates = as_upward_rates(both, asked, options, window, notes)
    fields = [
        rates.get(name) or _as_stored(prepared(parts, notes), window, notes) for name, parts in groups.items()
    ]
    for field in fields:
        _refuse_diurnal_means(field, groups[field.name][0])
    if not any(field.between(window.first, window.last).time for field in fields):
        ends = distinct_times([each for group in groups.values() for each in group])
        raise dates.empty_period(options.start, options.end, f"{ends.label(0)} to {ends.label(-1)}")
    if empty := [field.name for field in fields if not field.time]:
        notes.add(f"Left out, as they have no times in the period: {listed(empty)}.", "start")
    methods = {name: "mean" if name in rates else method_of(parts[0]) for name, parts in groups.items()}
    fields = [_with_cell_methods(field, methods[field.name]) for field in fields if field.time]
    return Selection(fields, list(rates), wanted, window.last)


def _usable(
    inventory: Inventory, options: OpenOptions, notes: Notes
) -> tuple[list[Fragment], dict[str, str]]:
    """The fragments of the chosen member, level and region, and why each other variable cannot be read."""
    fragments = [each for each in inventory.fragments if each.time]
    unusable = dict(inventory.unusable)
    for fixed in (each for each in inventory.fragments if not each.time):
        unusable.setdefault(fixed.name, f"{fixed.name} in {fixed.source} has no time axis. Add one.")
    # Where every grid was refused, the series beside them are not what the user came for.
    has_space = any(each.grid or each.places for each in fragments)
    if not fragments or (inventory.unusable and not options.variables and not has_space):
        nothing = "The files hold no numeric variable. Check that they are the right ones."
        raise InputError(next(iter(unusable.values()), nothing), "files")
    fragments = selection.select_member(fragments, options.member, notes)
    fragments = selection.name_by_level_and_kind(fragments, options.level, notes)
    if options.region:
        fragments = selection.select_region(fragments, options.region, notes)
    return fragments, unusable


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
    wanted = selection.resolve_names(without_places(options.variables, fragments), known, aliases, unusable)
    needed = {*wanted, *FLUXES} if "total" in wanted and "total" in derived else set(wanted)
    return {name: group for name, group in (fluxes | others).items() if name in needed}, wanted


def _window(fragments: Sequence[Fragment], options: OpenOptions) -> Window:
    times = [(each.source, each.times) for each in fragments]
    calendar, longest = common_calendar(times), max((time for _, time in times), key=len)
    first, last = dates.bounds(calendar.at(longest.ticks), options.start, options.end)
    return Window(first, last, options.step not in (None, "native"), options.stamps == "start")


def _as_stored(fragments: Sequence[Fragment], window: Window, notes: Notes) -> LazyField:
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
    parts = [each.decoded() for each in with_usual_periods(fragments)]
    method = "mean" if method_of(fragments[0]) == "mean" else None
    return replace(merge_by_period(parts, method, window, notes), attrs=attrs)


def _with_cell_methods(field: LazyField, method: str | None) -> LazyField:
    """Tell the estimators where each value sums up its whole step, and the file does not say so."""
    if not (method and field.time.is_seamless) or time_method(field.attrs):
        return field
    methods = f"{field.attrs.get('cell_methods', '')} time: {method}".strip()
    return replace(field, attrs={**field.attrs, "cell_methods": methods})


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
