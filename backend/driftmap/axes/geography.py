"""The built-in land mask and coastlines, from Natural Earth. ``scripts/make_geography.py`` makes the data."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

CELLS_PER_DEGREE = 20
COAST_UNITS_PER_DEGREE = 100
SAMPLES_PER_SIDE = 5
COAST_DETAIL = 700  # points across a box


@cache
def _data(name: str) -> NDArray[Any]:
    with (
        (files("driftmap.axes") / "data" / "natural_earth.npz").open("rb") as file,
        np.load(file) as arrays,
    ):
        return arrays[name]


def land_mask(lat: ArrayLike, lon: ArrayLike) -> NDArray[np.bool_]:
    """True on ``(lat, lon)`` where at least half of the cell is land. Lakes count as land."""
    bits = _data("land")
    rows = ((_samples(lat) + 90) * CELLS_PER_DEGREE).astype(int).clip(0, bits.shape[0] - 1)
    columns = np.floor((_samples(lon) + 180) * CELLS_PER_DEGREE).astype(int) % (360 * CELLS_PER_DEGREE)
    land = np.zeros((rows.shape[1], columns.shape[1]), np.uint8)
    for row in rows:
        bands = np.unpackbits(bits[row], axis=1)
        for column in columns:
            land += bands[:, column]
    return land > SAMPLES_PER_SIDE**2 // 2


def _samples(axis: ArrayLike) -> NDArray[np.float64]:
    """Evenly spread points across each cell, on ``(sample, cell)``."""
    centres = np.atleast_1d(np.asarray(axis, np.float64))
    width = np.median(np.abs(np.diff(centres))) if centres.size > 1 else 0.25
    offsets = (np.arange(SAMPLES_PER_SIDE) + 0.5) / SAMPLES_PER_SIDE - 0.5
    return centres + width * offsets[:, None]


@cache
def _coast() -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """Every point as longitude and latitude, and the number of the line that it is on."""
    points = np.cumsum(_data("coast_steps"), axis=1).T / COAST_UNITS_PER_DEGREE
    lengths = _data("coast_lengths")
    return points, np.repeat(np.arange(lengths.size), lengths)


def coastlines(south: float, north: float, west: float, east: float) -> list[NDArray[np.float64]]:
    """Lines of ``(lon, lat)`` in the box's own longitudes, with the detail that a screen can show."""
    points, line = _coast()
    grain = max(north - south, east - west, 1e-3) / COAST_DETAIL
    lines = []
    for turn in range(int((west + 180) // 360), int((east + 180) // 360) + 1):
        shifted = points + np.array([360 * turn, 0])
        same_line = line[1:] == line[:-1]
        low, high = np.minimum(shifted[1:], shifted[:-1]), np.maximum(shifted[1:], shifted[:-1])
        segments = np.flatnonzero(same_line & (high >= (west, south)).all(1) & (low <= (east, north)).all(1))
        for run in np.split(segments, np.flatnonzero(np.diff(segments) > 1) + 1) if segments.size else []:
            path = shifted[run[0] : run[-1] + 2]
            moved = np.diff(np.floor(path / grain), axis=0).any(axis=1)
            moved[-1] = True
            if np.ptp(path, axis=0).max() > 2 * grain:
                lines.append(path[np.concatenate([[True], moved])].round(2))
    return lines
