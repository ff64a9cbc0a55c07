"""The query parameters of the routes that read a field result."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from driftmap.api.encoders import Format
from driftmap.axes.dates import Season

Latitude = Annotated[float, Field(ge=-90, le=90)]
Longitude = Annotated[float, Field(ge=-720, le=720)]
TypedTime = Annotated[str, Field(min_length=1, max_length=40, examples=["2013-10-05"])]
Word = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
MOST_POINTS = 1_000_000
Thinning = Annotated[
    int | None,
    Field(ge=20, le=MOST_POINTS, description="Keep at most this many times, and the extremes among them"),
]
MostRows = Annotated[int, Field(ge=1, le=20_000, description="Past this many times, runs are averaged")]


class ViewQuery(BaseModel):
    """Frozen, so that a query can be the key of a cached view."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def part(self, *models: type[BaseModel]) -> dict[str, Any]:
        """This query's values for the fields of some of its bases."""
        return {name: getattr(self, name) for model in models for name in model.model_fields}


class Encoded(ViewQuery):
    format: Format = Field("json", description="binary: the JSON without `values`, then those as float32")


class Period(ViewQuery):
    start: TypedTime | None = Field(None, description="The period's first date")
    end: TypedTime | None = Field(None, description="Its last date, included")


class Box(ViewQuery):
    south: Latitude | None = None
    north: Latitude | None = None
    west: Longitude | None = Field(None, description="The box runs eastward from here, so it may cross 180")
    east: Longitude | None = None


class Subset(Box, Period):
    pass


class Point(ViewQuery):
    lat: Latitude | None = Field(None, description="With `lon`, a point: its nearest cell is used")
    lon: Longitude | None = Field(None, description="From -180 to 180, or from 0 to 360")


class Quantity(ViewQuery):
    coefficient: Word = Field("drift", description="drift, diffusion, value, or another that `/axes` lists")
    threshold: float | None = Field(
        None, gt=0, le=1e30, description="For tail_probability: the size of increment to pass"
    )


class Minus(ViewQuery):
    minus: Word | None = Field(None, description="A job on the same grid, to subtract")
    absolute: bool = Field(False, description="Give the size of the difference")


class When(ViewQuery):
    time: TypedTime | None = Field(None, description="One time's map. The default is the first time")
    index: int | None = Field(None, ge=0, le=2**31, description="One time's map, by its position in `/axes`")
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

    @model_validator(mode="after")
    def _is_one_choice(self) -> Self:
        given = [name for name in When.model_fields if getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"{' and '.join(given)} each choose the map. Give only one of them")
        return self


class MapQuery(Encoded, Subset, Minus, When, Quantity):
    pass


class LimitsQuery(Subset, Minus, Quantity):
    kind: Literal["frame", "day_of_year", "month", "season", "mean", "trend"] = Field(
        "frame", description="The kind of map that the limits are for"
    )


class SeriesQuery(Encoded, Subset, Point):
    max_points: Thinning = None


class HovmollerQuery(Encoded, Subset, Minus, Quantity):
    along: Literal["lat", "lon"] = "lat"
    max_points: MostRows = 1000


class DomainQuery(Encoded, Subset, Quantity):
    max_points: Thinning = None


class ExistenceQuery(Encoded):
    trim: float = Field(0.03, ge=0, lt=0.5, description="The share of values left out on each side")
    block: int = Field(1000, ge=1, le=2**31, description="How many steps give each pair of quantiles")
    separation: float = Field(0.1, ge=1e-30, le=1e30, description="The least distance between two states")


class TimeQuery(Encoded):
    time: TypedTime | None = Field(None, description="The default is the first time")


class IncrementsQuery(TimeQuery):
    max_points: int = Field(4000, ge=1, le=MOST_POINTS, description="The size of the sample")


class StatesQuery(Encoded):
    coefficient: Literal["drift", "diffusion"] = "drift"
    max_points: MostRows = 1000


class TransitionsQuery(TimeQuery):
    max_states: int = Field(1000, ge=1, le=2000, description="Past this many states, neighbours are merged")


class MixtureQuery(Point, TimeQuery):
    pass
