"""The stations of a file that holds a series for each."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import TOLERANCE
from driftmap.axes.region import Region
from driftmap.core.arrays import Doubles


@dataclass(frozen=True, eq=False)
class Places:
    """Distinct names, with the column that each has in the file. A position that is not given is NaN."""

    names: tuple[str, ...]
    lat: Doubles
    lon: Doubles
    columns: NDArray[np.intp]

    def within(self, region: Region) -> Self:
        """The places that lie in a region. There may be none."""
        region.refuse_if_swapped()
        is_inside = np.logical_and(*region.holds(self.lat, self.lon, TOLERANCE))
        names = tuple(name for name, inside in zip(self.names, is_inside, strict=True) if inside)
        return type(self)(names, self.lat[is_inside], self.lon[is_inside], self.columns[is_inside])


def same_places(first: Places | None, second: Places | None) -> bool:
    return (first and first.names) == (second and second.names)
