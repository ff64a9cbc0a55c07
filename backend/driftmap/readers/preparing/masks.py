"""Hiding land."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.geography import land_mask
from driftmap.axes.grid import Grid
from driftmap.readers.assembling.field import Fragment, Frames, LazyField
from driftmap.readers.assumptions import Notes

ICE_SHEET_LATITUDE = 59
_LAND = {"lsm", "land_sea_mask", "land", "sftlf", "frland", "land_binary_mask", "land_area_fraction"}
_SEA_TEMPERATURE = {"sst", "sea_surface_temperature"}


def land_to_hide(
    sample: LazyField, fragments: Sequence[Fragment], mask: str, notes: Notes
) -> NDArray[np.bool_] | None:
    """The land cells of a field's grid, or None if hiding them would leave nothing."""
    if sample.grid is None:
        return None
    if mask == "none":
        notes.add("Land is not hidden.", "mask", mask)
        return None
    land, by = _land(sample.grid, fragments)
    valid = np.isfinite(np.fmax.reduce(sample.head(2)))
    # ERA5-Land has values in a fringe of coastal cells that any other mask calls sea.
    is_land_only = land.any() and not land.all() and valid[~land].mean() < 0.5 < valid[land].mean()
    if land.all() or is_land_only:
        notes.add(f"The data has no sea (by {by}), so its land is kept.", "mask", mask)
        return None
    where = "the heat fluxes" if mask == "auto" else "every variable"
    notes.add(f"Land is hidden in {where} by {by}: {land.sum():,} of {land.size:,} cells.", "mask", mask)
    return land if land.any() else None


def hide_cells(field: LazyField, land: NDArray[np.bool_]) -> LazyField:
    keep = np.where(land, np.float32(np.nan), np.float32(1))

    def read(start: int, stop: int) -> Frames:
        frames = field.read(start, stop)
        frames *= keep
        return frames

    return replace(field, read=read)


def _land(grid: Grid, fragments: Sequence[Fragment]) -> tuple[NDArray[np.bool_], str]:
    def first_map(names: set[str]) -> tuple[Fragment, Frames] | None:
        for fragment in fragments:
            is_named = fragment.name.lower() in names or str(fragment.attrs.get("standard_name")) in names
            if is_named and fragment.grid and (cells := fragment.grid.at_cells_of(grid)):
                frames = replace(fragment, grid=cells).decoded().head(2)
                filled = frames[np.isfinite(frames).any(axis=(1, 2))]
                if filled.size or names is _SEA_TEMPERATURE:
                    # A cell that is missing in either map stays missing.
                    return fragment, (filled if filled.size else frames).min(axis=0)
        return None

    if found := first_map(_LAND):
        fragment, fraction = found
        if fragment.name.lower() == "frland":  # MERRA-2's land is without its ice sheets
            if ice := first_map({"frlandice"}):
                return fraction + ice[1] >= 0.5, f"the file's {fragment.name} and {ice[0].name}"
            polar = land_mask(grid.lat, grid.lon) & (np.abs(grid.lat) > ICE_SHEET_LATITUDE)[:, None]
            return (fraction >= 0.5) | polar, f"the file's {fragment.name}, with the built-in ice sheets"
        is_percent = fragment.attrs.get("units") in ("%", "percent")
        # GFS marks sea ice with 2.
        land = fraction >= 50 if is_percent else (fraction >= 0.5) & (fraction < 1.5)
        return land, f"the file's {fragment.name}"
    built_in = land_mask(grid.lat, grid.lon)
    if found := first_map(_SEA_TEMPERATURE):
        fragment, temperature = found
        is_filled_over_land = np.isfinite(temperature).all() and built_in.mean() > 0.1
        if not is_filled_over_land:
            return np.isnan(temperature), f"the cells where {fragment.name} is missing"
    return built_in, "the built-in Natural Earth mask"
