"""The options that the maps and series of every gridded result share."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from driftmap.axes.dates import Season
from driftmap.core import limits
from driftmap.core.parameters import TypedDate
from driftmap.core.quantity import Scale
from driftmap.core.result import OfQuantities, Peer, Query, Word

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-720, le=720)]
TypedTime = Annotated[TypedDate, Field(min_length=1, examples=["2013-10-05"])]
Thinning = Annotated[
    int | None,
    Field(
        ge=20, le=limits.MAX_POINTS, description="Keep at most this many times, and the extremes among them"
    ),
]
MostRows = Annotated[
    int, Field(ge=1, le=limits.MAX_PICTURE_ROWS, description="Past this many times, runs are averaged")
]


class Period(Query):
    start: TypedTime | None = Field(None, description="The period's first date")
    end: TypedTime | None = Field(None, description="Its last date, included")


class Box(Query):
    south: Latitude | None = None
    north: Latitude | None = None
    west: Longitude | None = Field(None, description="The box runs eastward from here, so it may cross 180")
    east: Longitude | None = None


class Subset(Box, Period):
    @property
    def has_box(self) -> bool:
        return any(side is not None for side in self.part(Box).values())


class Point(Query):
    lat: Latitude | None = Field(None, description="With `lon`, a point: its nearest cell is used")
    lon: Longitude | None = Field(None, description="From -180 to 180, or from 0 to 360")


class Named(OfQuantities):
    quantity: Word | None = Field(None, description="One that the result lists. The default is its first")


class Coefficient(Query):
    quantity: Literal["drift", "diffusion"] = "drift"


class Minus(Query):
    minus: Peer | None = Field(None, description="A job on the same grid, to subtract")
    absolute: bool = Field(False, description="Give the size of the difference")
    ratio: bool = Field(False, description="Divide by the job in `minus`, and do not subtract it")

    @property
    def scale(self) -> Scale:
        """The colours for the two jobs' difference or ratio."""
        return "sequential" if self.absolute or self.ratio else "diverging"

    @model_validator(mode="after")
    def _is_one_contrast(self) -> Self:
        if self.ratio and (self.absolute or not self.minus):
            raise ValueError("A ratio needs the job to divide by in minus, and takes no absolute")
        return self


class Moment(Query):
    time: TypedTime | None = Field(None, description="One time. The default is the first")


class LocateQuery(Moment):
    day_of_year: str | None = Field(None, max_length=10, description="In place of `time`, such as 02-15")


class When(Moment):
    index: int | None = Field(
        None, ge=0, le=2**31, description="One time's map, by its position on the time axis"
    )
    day_of_year: str | None = Field(
        None,
        max_length=10,
        examples=["02-15"],
        description="The average year: this day's mean over the years",
    )
    month: int | None = Field(None, ge=1, le=12, description="This month's mean over the years")
    season: Season | None = Field(None, description="This season's mean over the years")
    statistic: Literal["mean", "trend"] | None = Field(None, description="Over the whole period")

    @property
    def part_of_year(self) -> dict[str, Any]:
        """The day, month or season that is averaged, if one is."""
        return self.model_dump(include={"day_of_year", "month", "season"}, exclude_none=True)

    @property
    def kind_of_map(self) -> str:
        return next(iter(self.part_of_year), self.statistic or "frame")

    @model_validator(mode="after")
    def _is_one_choice(self) -> Self:
        given = [name for name in When.model_fields if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"The options {' and '.join(given)} each choose the map. Give only one")
        return self


class MapQuery(Subset, Minus, When, Named):
    pass


class LimitsQuery(Subset, Minus, Named):
    kind: Literal["frame", "day_of_year", "month", "season", "mean", "trend"] = Field(
        "frame", description="The kind of map that the limits are for"
    )


class PointQuery(Subset, When, Point, OfQuantities):
    pass


class ExportQuery(Subset, OfQuantities):
    pass


class SeriesQuery(Subset, Point, OfQuantities):
    max_points: Thinning = None


class HovmollerQuery(Subset, Minus, Named):
    along: Literal["lat", "lon"] = "lat"
    max_points: MostRows = 1000


class DomainQuery(Subset, Named):
    max_points: Thinning = None
