"""What a user can ask of ``driftmap.open``. The command line and the dashboard's controls follow from it."""

import re
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, Tag, field_validator

from driftmap.axes.region import Region
from driftmap.core import limits
from driftmap.core.parameters import Parameters, TypedDate
from driftmap.readers.tables.options import TableOptions, Text

Transform = Literal["log", "log_return", "anomaly", "detrend"]

RESTARTS = {"since_midnight": 24, "since_00_and_12": 12}  # the hours after which a running sum starts again

_NUMBER = re.compile(r"\s*[-+]?(\d{1,4}(\.\d*)?|\.\d+)\s*")
_UNITS = {
    "second": "s sec second",
    "minute": "min minute",
    "hour": "h hr hour hourly",
    "day": "d day daily",
    "week": "w week weekly",
    "month": "m ms me month monthly",
    "year": "y ys ye a year yearly annual",
    "": "",
}
SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}
ONE_MONTH = (1, "month")


def parse_duration(text: str) -> tuple[float, str] | None:
    """A text such as "6h", "1D" or "monthly" as a size and a unit. A plain number has the unit ""."""
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)?\s*([a-z]*)", text.strip().lower())
    if match and any(match.groups()) and (size := float(match[1] or 1)) > 0:
        for unit, spellings in _UNITS.items():
            if match[2] in (*spellings.split(), unit, unit and f"{unit}s"):
                return (size, unit) if not unit or (size.is_integer() and size <= 100_000) else None
    return None


class TargetGrid(Parameters):
    """The centres of a regular grid's cells, in degrees."""

    name: Text | None = None
    lat: list[Annotated[float, Field(ge=-90.01, le=90.01)]] = Field(
        min_length=1, max_length=limits.MAX_AXIS_CELLS
    )
    lon: list[Annotated[float, Field(ge=-1080, le=1080)]] = Field(
        min_length=1, max_length=limits.MAX_AXIS_CELLS
    )


def names_a_dataset(regrid: Any) -> bool:
    return isinstance(regrid, str) and not _NUMBER.fullmatch(regrid)


def _form_of_regrid(value: Any) -> str:
    if isinstance(value, dict | TargetGrid):
        return "grid"
    return "dataset" if names_a_dataset(value) or isinstance(value, bool) else "degrees"


# A dataset is named by its id on a server and by its path elsewhere. Whoever knows which puts in its grid.
Regrid = Annotated[
    Annotated[float, Field(ge=0.001, le=90), Tag("degrees")]
    | Annotated[Text, Tag("dataset")]
    | Annotated[TargetGrid, Tag("grid")],
    Discriminator(_form_of_regrid),
]


class _GridOptions(Parameters):
    variables: list[Text] | None = Field(
        None,
        min_length=1,
        max_length=limits.MAX_VARIABLES,
        title="Variables",
        description="The variables to keep, such as latent, sensible or total. All if omitted.",
    )
    region: Text | None = Field(
        None,
        title="Region",
        description='South, north, west and east in degrees, such as "20,60,-80,-10", or "north-atlantic". '
        "It may cross Greenwich or the date line.",
    )
    regrid: Regrid | None = Field(
        None,
        title="Regrid",
        description="A spacing in degrees, or another dataset whose grid to take (its file, or its id on a "
        "server). Each cell gets the values of the nearest one."
        " If omitted, only a grid that is not regular is regridded.",
    )
    start: TypedDate | None = Field(
        None, title="From", description="The first time to keep, such as 1979 or 1979-06-01."
    )
    end: TypedDate | None = Field(
        None, title="Until", description="The last time to keep. A year, month or day is kept whole."
    )
    mask: Literal["auto", "none", "land"] = Field(
        "auto",
        title="Land mask",
        description="Hide land in heat fluxes (auto), in every variable (land), or nowhere (none).",
    )
    step: Text | None = Field(
        None,
        title="Time step",
        description='Resample to 1D (daily), 1W (weekly), 1MS (monthly), 6h and so on. "auto" makes daily '
        'means of sub-daily heat fluxes; "native" keeps the times as they are.',
    )
    how: Literal["mean", "last"] = Field(
        "mean",
        title="Resample by",
        description="The mean of each step, which is missing if the step is incomplete, or its last value.",
    )
    transform: list[Transform] | None = Field(
        None,
        max_length=4,
        title="Transforms",
        description="Applied in order after resampling: the logarithm, the log return, the anomaly from "
        "the seasonal cycle, or removal of a linear trend.",
    )
    positive: Literal["up", "down"] | None = Field(
        None,
        title="Sign of the fluxes in the file",
        description="The direction in which the file's heat fluxes are positive. The result is upward.",
    )
    accumulation: Text | None = Field(
        None,
        title="Accumulation period",
        description="The time that each heat flux in J m-2 covers: 1h (ERA5), 3h (its ensemble), 24h (its "
        "monthly means), 1MS (sums of months), since_midnight (ERA5-Land) or since_00_and_12 (ERA-Interim).",
    )
    stamps: Literal["start", "end"] | None = Field(
        None,
        title="Time stamps",
        description="Whether each time is the end of the period that its value covers, so that midnight "
        "belongs to the day before, or its start. If omitted, the file's bounds or its producer decide.",
    )
    latent: Text | None = Field(
        None, title="Latent heat flux", description="The file's variable that holds the latent heat flux."
    )
    sensible: Text | None = Field(
        None, title="Sensible heat flux", description="The file's variable that holds the sensible heat flux."
    )
    member: int | None = Field(
        None,
        ge=0,
        le=1_000_000,
        title="Ensemble member",
        description="The number of the member to read. The first if omitted.",
    )
    level: float | None = Field(
        None,
        ge=-1e9,
        le=1e9,
        title="Level",
        description="The pressure, height or depth to read. Each level becomes a variable if omitted.",
    )

    @field_validator("variables", "transform", mode="before")
    @classmethod
    def _one_name_is_a_list(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value or None

    @field_validator("region", "step", "accumulation", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return ",".join(map(str, value))
        is_scalar = isinstance(value, int | float) or hasattr(value, "dtype")
        return str(value) if is_scalar else value

    @field_validator("region")
    @classmethod
    def _is_a_region(cls, value: str | None) -> str | None:
        if value:
            Region.parse(value)
        return value

    @field_validator("step")
    @classmethod
    def _is_a_step(cls, value: str | None) -> str | None:
        if value and value not in ("auto", "native") and not parse_duration(value):
            raise ValueError("Give a step such as 6h, 1D, 1W or 1MS, or auto or native")
        return value

    @field_validator("accumulation")
    @classmethod
    def _is_a_period(cls, value: str | None) -> str | None:
        if value and value not in RESTARTS:
            duration = parse_duration(value) or (0, "")
            if duration[1] not in SECONDS and duration != ONE_MONTH:
                raise ValueError("Give a period such as 1h, 24h or 1MS, or since_midnight or since_00_and_12")
        return value


class OpenOptions(TableOptions, _GridOptions):
    """How to read and prepare files. Whatever is omitted is found from them."""
