"""Which of the files' fragments make up the dataset, and under what names. What is left out is noted."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from driftmap.axes.coordinates import DIMENSIONS
from driftmap.axes.grid import Grid, same_grid
from driftmap.axes.places import same_places
from driftmap.axes.region import Region
from driftmap.axes.timeline import DAY, MONTH_SPREAD, common_calendar, month_starts
from driftmap.core.errors import InputError, listed, no_such_variable
from driftmap.readers.assembling.field import Fragment, LazyField
from driftmap.readers.assembling.merge import reindex
from driftmap.readers.assumptions import Notes


def by_name(fragments: Iterable[Fragment]) -> dict[str, list[Fragment]]:
    groups = defaultdict(list)
    for fragment in fragments:
        groups[fragment.name].append(fragment)
    return dict(groups)


def select_member(fragments: Sequence[Fragment], member: int | None, notes: Notes) -> list[Fragment]:
    members = sorted({each.member for each in fragments if each.member is not None})
    if member is not None and member not in members:
        cure = f"Choose one of: {listed(members, 60)}." if members else "They hold no ensemble."
        raise InputError(f"The files have no member {member}. {cure}", "member")
    if len(members) < 2:
        return list(fragments)
    member = members[0] if member is None else member
    notes.add(f"Member {member} of the {len(members)} in the ensemble is read.", "member", member)
    return [each for each in fragments if each.member in (None, member)]


def name_by_level_and_kind(
    fragments: Sequence[Fragment], level: float | None, notes: Notes
) -> list[Fragment]:
    """Fragments of one name at several levels, or of several kinds, get names such as ``t_850``."""
    levels = sorted({each.level for each in fragments if each.level is not None})
    if level is not None and not np.isclose(levels, level).any():
        known = listed((f"{each:g}" for each in levels), 60)
        cure = f"Choose one of: {known}." if levels else "They have no levels."
        raise InputError(f"The files have no level {level:g}. {cure}", "level")
    named, split = [], []
    for name, group in by_name(fragments).items():
        if level is not None and len({each.level for each in group} - {None}) > 1:
            group = [
                each for each in group if each.level is not None and np.isclose(each.level, level)
            ] or group
        labels = [
            {**p.qualifiers, "level": f"{p.level:g}"} if p.level is not None else p.qualifiers for p in group
        ]
        names = [name] * len(group)
        for key in ("typeOfLevel", "level", "bottomLevel", "stepType", "marsType"):
            keyed = [at for at, label in enumerate(labels) if key in label]
            if len({(names[at], labels[at][key]) for at in keyed}) > len({names[at] for at in keyed}):
                names = [
                    f"{old}_{label[key]}" if key in label else old
                    for old, label in zip(names, labels, strict=True)
                ]
                split.append(name)
        named += [
            replace(fragment, name=_netcdf_name(new)) for fragment, new in zip(group, names, strict=True)
        ]
    if split:
        notes.add(f"Each level or kind of {listed(split)} is a variable of its own.", "level")
    return named


def _netcdf_name(name: str) -> str:
    name = re.sub(r"[/\x00-\x1f]", "_", name).strip()[:200]
    return name if re.match(r"\w", name) and name not in DIMENSIONS else f"var_{name}"


def select_region(fragments: Sequence[Fragment], region: str, notes: Notes) -> list[Fragment]:
    box = Region.parse(region)
    if box.west > box.east and box.width > 180:
        span = f"{box.width:g} degrees eastward from {box.west:g} to {box.east:g}"
        notes.add(
            f"The region runs {span}. For what lies between them, swap west and east.", "region", region
        )

    @cache
    def cut(grid: Grid | None) -> Grid | None:
        cells = grid and grid.within(box)
        return cells.with_usual_longitudes() if cells and 0 not in cells.shape else None

    inside = [replace(each, grid=cut(each.grid)) for each in fragments if cut(each.grid)]
    places = {each: each.within(box) for each in {f.places for f in fragments} if each}
    inside += [replace(f, places=places[f.places]) for f in fragments if f.places and places[f.places].names]
    if not inside:
        grid = next((each.grid for each in fragments if each.grid), None)
        no_grid = "None of its places lies there." if places else "It is a series, which has no grid."
        cure = f"It covers {grid}." if grid else no_grid
        raise InputError(
            f"The data has no cell in the region {region} (south, north, west, east). {cure}", "region"
        )
    return inside


def resolve_names(
    asked: Sequence[str], known: Sequence[str], aliases: Mapping[str, str], unusable: Mapping[str, str]
) -> list[str]:
    """The variables asked for: by their own names, a flux's name in its file, or in another case."""
    spellings = {name.lower(): name for name in known} | dict(aliases) | {name: name for name in known}
    for name in asked:
        if name not in spellings and name.lower() not in spellings:
            if name in unusable:
                raise InputError(unusable[name], "variables")
            raise no_such_variable(name, known, "variables")
    return list(dict.fromkeys(spellings.get(name) or spellings[name.lower()] for name in asked))


def keep_one_grid(
    groups: dict[str, list[Fragment]], fluxes: Iterable[str], asked: bool, notes: Notes
) -> list[str]:
    """The variables on the grid of the fluxes, or else on the grid that holds the most data."""
    by_grid: list[list[str]] = []
    for name, (fragment, *_) in groups.items():
        alike = next((names for names in by_grid if _same_space(groups[names[0]][0], fragment)), None)
        if alike is None:
            by_grid.append(alike := [])
        alike.append(name)

    def weight(names: list[str]) -> tuple[bool, int]:
        grid, places = groups[names[0]][0].grid, groups[names[0]][0].places
        cells = grid.lat.size * grid.lon.size if grid else len(places.names) if places else 0
        return bool(set(names) & set(fluxes)), len(names) * cells

    kept = max(by_grid, key=weight)
    _leave_out(list(groups), kept, "on another grid", asked, notes)
    return kept


def _same_space(one: Fragment, other: Fragment) -> bool:
    return same_grid(one.grid, other.grid) and same_places(one.places, other.places)


def keep_one_calendar(groups: dict[str, list[Fragment]], asked: bool, notes: Notes) -> list[str]:
    """Where files have an axis of dates and one of numbers, the variables on the one with more values."""
    by_kind = defaultdict(list)
    for name, parts in groups.items():
        by_kind[bool(parts[0].times.calendar)].append(name)
    sources = [{each.source for name in names for each in groups[name]} for names in by_kind.values()]
    if not set.intersection(*sources):
        return list(groups)  # different files: ``common_calendar`` names them
    kept = max(by_kind.values(), key=lambda names: sum(len(f.times) for n in names for f in groups[n]))
    _leave_out(list(groups), kept, "at other times", asked, notes)
    return kept


def align_times(fields: list[LazyField], fluxes: Iterable[str], asked: bool, notes: Notes) -> list[LazyField]:
    """The fields that share the step of the fluxes, or else that of most values, on their joint times."""
    calendar = common_calendar([(field.source, field.time) for field in fields])
    sizes = Counter(len(field.time) for field in fields)

    def weight(field: LazyField) -> tuple[bool, int]:
        return field.name in fluxes, len(field.time) * sizes[len(field.time)]

    lead = max(fields, key=weight)

    def has_same_times(field: LazyField) -> bool:
        return np.array_equal(field.time.ticks, lead.time.ticks)

    if all(map(has_same_times, fields)):
        return fields

    def has_same_step(spacing: float) -> bool:
        return abs(spacing - lead.time.spacing) <= MONTH_SPREAD * lead.time.spacing

    def interleaves(field: LazyField) -> bool:
        return not has_same_step(calendar.at(np.union1d(field.time.ticks, lead.time.ticks)).spacing)

    kept = [f for f in fields if has_same_times(f) or has_same_step(f.time.spacing) or not lead.time.calendar]
    if lead.time.calendar and any(interleaves(field) for field in kept if not has_same_times(field)):
        # ERA5 stamps monthly means of accumulations at 06:00, and those of other variables at 00:00.
        is_monthly = lead.time.is_monthly
        if is_monthly or lead.time.spacing == DAY:
            unit = "month" if is_monthly else "day"
            kept = [_stamped_at_start(field, is_monthly) for field in kept]
            notes.add(f"The variables' stamps differ, so all are put at the start of the {unit}.")
        else:
            kept = [field for field in kept if has_same_times(field) or not interleaves(field)]
    names = [field.name for field in kept]
    _leave_out([field.name for field in fields], names, "at other times", asked, notes)
    time = calendar.at(np.unique(np.concatenate([field.time.ticks for field in kept])))
    return [reindex(field, time) for field in kept]


def _stamped_at_start(field: LazyField, is_monthly: bool) -> LazyField:
    time = field.time
    ticks = month_starts(time.months(), time.calendar) if is_monthly else time.ticks // DAY * DAY
    if not np.diff(ticks).all():
        raise InputError(f"The times of {field.name} do not fit the other variables'. Set a step.", "step")
    return replace(field, time=time.at(ticks))


def _leave_out(names: list[str], kept: list[str], how: str, asked: bool, notes: Notes) -> None:
    others = [name for name in names if name not in kept]
    if others and asked:
        raise InputError(f"{listed(others)}: {how} than {listed(kept)}. Open them separately.", "variables")
    if others:
        notes.add(
            f"Left out, as they are {how}: {listed(others)}. Set variables to them alone to open them.",
            "variables",
        )
