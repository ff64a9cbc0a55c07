"""Make the built-in land mask and coastlines from Natural Earth, as the npm package world-atlas holds it.

npm pack world-atlas@2.0.2
python scripts/make_geography.py world-atlas-2.0.2.tgz
"""

import json
import sys
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.geography import CELLS_PER_DEGREE, COAST_UNITS_PER_DEGREE

OUTPUT = Path(__file__).parents[1] / "backend/driftmap/axes/data/natural_earth.npz"

Line = NDArray[np.float64]


def arcs(package: Path, scale: str) -> list[Line]:
    """A TopoJSON file's arcs in degrees. For land, they are its whole outline, each stretch once."""
    with tarfile.open(package) as tar:
        member = tar.extractfile(f"package/land-{scale}.json")
        assert member
        topology = json.load(member)
    transform = topology["transform"]
    return [np.cumsum(arc, axis=0) * transform["scale"] + transform["translate"] for arc in topology["arcs"]]


def land_bits(outline: list[Line]) -> NDArray[np.uint8]:
    """Walking south from the North Pole, which is sea, each crossing of the outline changes the surface."""
    rows, columns = 180 * CELLS_PER_DEGREE, 360 * CELLS_PER_DEGREE
    crossings = np.zeros((rows + 1, columns), np.uint8)
    for arc in outline:
        # In cells, with their centres at whole numbers.
        x = (np.unwrap(arc[:, 0], period=360) + 180) * CELLS_PER_DEGREE - 0.5
        y = (90 - arc[:, 1]) * CELLS_PER_DEGREE - 0.5
        edge = np.ceil(np.round(x, 6)).astype(int)
        for at in np.flatnonzero(np.diff(edge)):
            if max(arc[at : at + 2, 1]) > -89.9:
                crossed = np.arange(min(edge[at : at + 2]), max(edge[at : at + 2]))
                heights = y[at] + (crossed - x[at]) * (y[at + 1] - y[at]) / (x[at + 1] - x[at])
                crossings[np.ceil(heights).astype(int).clip(0, rows), crossed % columns] ^= 1
    return np.packbits(np.bitwise_xor.accumulate(crossings[:rows])[::-1], axis=1)


def coast(outline: list[Line]) -> Iterator[NDArray[Any]]:
    """The outline without the cuts that close it along the date line and around the South Pole."""
    for arc in outline:
        on_cut = (np.abs(arc[:, 0]) > 179.999) | (arc[:, 1] < -89.9)
        breaks = (on_cut[1:] & on_cut[:-1]) | (np.abs(np.diff(arc[:, 0])) > 180)
        for line in np.split(arc, np.flatnonzero(breaks) + 1):
            if len(line) > 1:
                yield np.round(line * COAST_UNITS_PER_DEGREE).astype(np.int32)


def main(package: Path) -> None:
    lines = list(coast(arcs(package, "50m")))
    np.savez_compressed(
        OUTPUT,
        land=land_bits(arcs(package, "10m")),
        coast_steps=np.diff(np.concatenate(lines), axis=0, prepend=0).T.astype(np.int32, order="C"),
        coast_lengths=np.array([len(line) for line in lines], np.int32),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
