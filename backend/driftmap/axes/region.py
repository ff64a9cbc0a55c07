"""A latitude-longitude box, and the rule for longitudes. It imports no NumPy, so ``--help`` stays quick."""

import re
from contextlib import suppress
from typing import Any, NamedTuple, Self

from driftmap.core.errors import InputError

NAMED_REGIONS = {"north-atlantic": "0,80,-90,0"}
WIDEST_CROSSING = 270  # degrees: no basin across the date line is wider


class Region(NamedTuple):
    """Degrees. The box runs eastward from ``west``, so it may cross Greenwich or the date line."""

    south: float
    north: float
    west: float
    east: float

    @classmethod
    def parse(cls, text: str) -> Self:
        """A region's name, or its four sides with commas."""
        sides = NAMED_REGIONS.get(re.sub(r"[ _]", "-", text.strip().lower()), text)
        with suppress(ValueError):
            south, north, west, east = map(float, sides.split(","))
            if -90 <= south <= north <= 90 and abs(west) <= 720 and abs(east) <= 720:
                return cls(south, north, west, east)
        cure = 'Give south, north, west and east in degrees, such as "20,60,-80,-10", or "north-atlantic"'
        raise InputError(cure, "region")

    @property
    def width(self) -> float:
        """Degrees of longitude, up to the whole circle."""
        return 360 if self.east - self.west >= 360 else (self.east - self.west) % 360

    def refuse_if_swapped(self, option: str = "region") -> None:
        """For data that is not global, where a box round most of the globe is seldom meant."""
        if self.west > self.east and self.width > WIDEST_CROSSING:
            raise InputError(
                f"Eastward from {self.west:g} to {self.east:g} is {self.width:g} degrees. Swap west and east "
                f"or, if you mean that, write the east as {self.west + self.width:g}.",
                option,
            )

    def holds(self, lat: Any, lon: Any, slack: float = 0) -> tuple[Any, Any]:
        """Which latitudes, and which longitudes, lie between its sides."""
        is_between = east_of(self.west - slack, lon) - self.west <= self.width + slack
        return (lat >= self.south - slack) & (lat <= self.north + slack), is_between


def east_of(west: float, lon: Any) -> Any:
    """The same longitudes, written within the 360 degrees that start at ``west``."""
    return lon - 360 * ((lon - west + 1e-7) // 360)  # rounding must not send ``west`` itself round the globe
