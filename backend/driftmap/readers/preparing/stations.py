"""A variable at several stations as a series for each."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from driftmap.core import limits
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assumptions import Notes


def without_places(asked: Iterable[str], fragments: Sequence[Fragment]) -> list[str]:
    """The variables behind names such as tas_Halifax."""
    known = {each.name for each in fragments}
    endings = {
        f"_{name.lower()}" for places in {f.places for f in fragments} if places for name in places.names
    }

    def stem(name: str) -> str:
        ending = max((end for end in endings if name.lower().endswith(end)), key=len, default="")
        return name if name in known or not ending else name[: -len(ending)]

    return list(map(stem, asked))


def split_by_place(fields: Sequence[LazyField], asked: Sequence[str] | None, notes: Notes) -> list[LazyField]:
    """The series at every place, or at those that were asked for by name."""
    if not (places := fields[0].places):
        return list(fields)
    named, series = {name.lower() for name in asked or ()}, []
    for field in fields:
        whole = cache(partial(field.read, 0, len(field.time)))
        names = [f"{field.name}_{place}" for place in places.names]
        chosen = [at for at, name in enumerate(names) if name.lower() in named and field.name not in named]
        for at in chosen or range(len(names)):
            attrs = {
                **field.attrs,
                "long_name": f"{field.attrs.get('long_name', field.name)}, {places.names[at]}",
            }
            position = {"latitude": places.lat[at], "longitude": places.lon[at]}
            attrs |= {key: round(float(value), 5) for key, value in position.items() if np.isfinite(value)}
            series.append(
                replace(field, name=names[at], attrs=attrs, places=None, read=partial(_column, whole, at))
            )
    cure = "Choose some with variables, or the places with region."
    limits.require_at_most(len(series), limits.MAX_VARIABLES, "Series", cure, "variables")
    notes.add(f"Each variable is a series for each place, such as {series[0].name}.", "variables")
    return series


def _column(whole: Callable[[], Frames], place: int, start: int, stop: int) -> Frames:
    return whole()[start:stop, :, place : place + 1].copy()
