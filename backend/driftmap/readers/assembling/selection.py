"""Which of the files' pieces make up the dataset, and under what names. Nothing is left out unsaid."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from driftmap.axes.grid import Grid, same_grid
from driftmap.axes.region import Region
from driftmap.axes.timeline import DAY, common_calendar, month_starts
from driftmap.core.errors import InputError
from driftmap.readers.assembling.field import Field, Piece
from driftmap.readers.assembling.merge import on_times
from driftmap.readers.assumptions import Notes, listed


def by_name(pieces: Iterable[Piece]) -> dict[str, list[Piece]]:
    groups = defaultdict(list)
    for piece in pieces:
        groups[piece.name].append(piece)
    return dict(groups)


def one_member(pieces: Sequence[Piece], member: int | None, notes: Notes) -> list[Piece]:
    members = sorted({piece.member for piece in pieces if piece.member is not None})
    if member is not None and member not in members:
        cure = f"Choose one of: {listed(members, 60)}." if members else "They hold no ensemble."
        raise InputError(f"The files have no member {member}. {cure}", "member")
    if len(members) < 2:
        return list(pieces)
    member = members[0] if member is None else member
    notes.add(f"Member {member} of the {len(members)} in the ensemble is read.", "member", member)
    return [piece for piece in pieces if piece.member in (None, member)]


def told_apart(pieces: Sequence[Piece], level: float | None, notes: Notes) -> list[Piece]:
    """Pieces of one name at several levels, or of several kinds, get names such as ``t_850``."""
    levels = sorted({piece.level for piece in pieces if piece.level is not None})
    if level is not None and not np.isclose(levels, level).any():
        cure = (
            f"Choose one of: {listed((f'{x:g}' for x in levels), 60)}." if levels else "They have no levels."
        )
        raise InputError(f"The files have no level {level:g}. {cure}", "level")
    named, split = [], []
    for name, group in by_name(pieces).items():
        if level is not None and len({piece.level for piece in group} - {None}) > 1:
            group = [
                piece for piece in group if piece.level is not None and np.isclose(piece.level, level)
            ] or group
        labels = [
            {**p.qualifiers, "level": f"{p.level:g}"} if p.level is not None else p.qualifiers for p in group
        ]
        names = [name] * len(group)
        for key in ("typeOfLevel", "level", "bottomLevel", "stepType", "marsType"):
            known = [at for at, label in enumerate(labels) if key in label]
            if len({(names[at], labels[at][key]) for at in known}) > len({names[at] for at in known}):
                names = [
                    f"{old}_{label[key]}" if key in label else old
                    for old, label in zip(names, labels, strict=True)
                ]
                split.append(name)
        named += [replace(piece, name=_legal(new)) for piece, new in zip(group, names, strict=True)]
    if split:
        notes.add(f"Each level or kind of {listed(split)} is a variable of its own.", "level")
    return named


def _legal(name: str) -> str:
    name = re.sub(r"[/\x00-\x1f]", "_", name).strip()[:200]
    return name if re.match(r"\w", name) and name not in ("time", "lat", "lon") else f"var_{name}"


def in_region(pieces: Sequence[Piece], region: str) -> list[Piece]:
    @cache
    def cut(grid: Grid | None) -> Grid | None:
        box = grid and grid.within(Region.parse(region))
        return box.with_usual_longitudes() if box and 0 not in box.shape else None

    inside = [replace(piece, grid=cut(piece.grid)) for piece in pieces if cut(piece.grid)]
    if not inside:
        grid = next((piece.grid for piece in pieces if piece.grid), None)
        cure = f"It covers {grid}." if grid else "It is a series, which has no grid."
        raise InputError(
            f"The data has no cell in the region {region} (south, north, west, east). {cure}", "region"
        )
    return inside


def wanted_names(
    asked: Sequence[str], known: Sequence[str], aliases: Mapping[str, str], unusable: Mapping[str, str]
) -> list[str]:
    """The variables asked for: by their own names, a flux's name in its file, or in another case."""
    spellings = {name.lower(): name for name in known} | dict(aliases) | {name: name for name in known}
    for name in asked:
        if name not in spellings and name.lower() not in spellings:
            unknown = f"The data has no variable {name!r}. Choose from: {listed(known, 60)}."
            raise InputError(unusable.get(name, unknown), "variables")
    return list(dict.fromkeys(spellings.get(name) or spellings[name.lower()] for name in asked))


def on_one_grid(
    groups: dict[str, list[Piece]], fluxes: Iterable[str], asked: bool, notes: Notes
) -> list[str]:
    """The variables on the grid of the fluxes, or else on the grid that holds the most data."""
    kinds: list[list[str]] = []
    for name, (piece, *_) in groups.items():
        alike = next((kind for kind in kinds if same_grid(groups[kind[0]][0].grid, piece.grid)), None)
        if alike is None:
            kinds.append(alike := [])
        alike.append(name)

    def weight(names: list[str]) -> tuple[bool, int]:
        grid = groups[names[0]][0].grid
        return bool(set(names) & set(fluxes)), len(names) * (grid.lat.size * grid.lon.size if grid else 0)

    kept = max(kinds, key=weight)
    _leave_out([name for name in groups if name not in kept], kept, "on another grid", asked, notes)
    return kept


def on_one_axis(fields: list[Field], fluxes: Iterable[str], asked: bool, notes: Notes) -> list[Field]:
    """The fields that share the step of the fluxes, or else of the longest, on the union of their times."""
    calendar = common_calendar([(field.source, field.time) for field in fields])
    lead = max(fields, key=lambda field: (field.name in fluxes, len(field.time)))

    def has_same_times(field: Field) -> bool:
        return np.array_equal(field.time.ticks, lead.time.ticks)

    if all(map(has_same_times, fields)):
        return fields

    def has_same_step(spacing: float) -> bool:
        return abs(spacing - lead.time.spacing) <= 0.11 * lead.time.spacing

    def interleaves(field: Field) -> bool:
        return not has_same_step(calendar.at(np.union1d(field.time.ticks, lead.time.ticks)).spacing)

    kept = [f for f in fields if has_same_times(f) or has_same_step(f.time.spacing) or not lead.time.calendar]
    if lead.time.calendar and any(interleaves(field) for field in kept if not has_same_times(field)):
        # ERA5 stamps monthly means of accumulations at 06:00, and those of other variables at 00:00.
        is_monthly = 27 * DAY < lead.time.spacing < 32 * DAY
        if is_monthly or lead.time.spacing == DAY:
            unit = "month" if is_monthly else "day"
            kept = [_stamped_at_start(field, is_monthly) for field in kept]
            notes.add(f"The variables' stamps differ, so all are put at the start of the {unit}.")
        else:
            kept = [field for field in kept if has_same_times(field) or not interleaves(field)]
    names = [field.name for field in kept]
    _leave_out(
        [field.name for field in fields if field.name not in names], names, "at other times", asked, notes
    )
    time = calendar.at(np.unique(np.concatenate([field.time.ticks for field in kept])))
    return [on_times(field, time) for field in kept]


def _stamped_at_start(field: Field, is_monthly: bool) -> Field:
    time = field.time
    ticks = month_starts(time.months(), time.calendar) if is_monthly else time.ticks // DAY * DAY
    if not np.diff(ticks).all():
        raise InputError(f"The times of {field.name} do not fit the other variables'. Set a step.", "step")
    return replace(field, time=time.at(ticks))


def _leave_out(others: list[str], kept: list[str], how: str, asked: bool, notes: Notes) -> None:
    if others and asked:
        raise InputError(f"{listed(others)}: {how} than {listed(kept)}. Open them separately.", "variables")
    if others:
        notes.add(
            f"Left out, as they are {how}: {listed(others)}. Set variables to them alone to open them.",
            "variables",
        )
