"""The options of a system's tables and figures."""

from typing import Annotated, Literal

from pydantic import Field

from driftmap.core import limits
from driftmap.core.parameters import Seed
from driftmap.core.result import Query
from driftmap.fields.tables.queries import Box, Point, TypedTime
from driftmap.systems.system import LEADS, Leads

Name = Annotated[str, Field(max_length=limits.MAX_NAME_LENGTH)]


class Month(Query):
    month: int | None = Field(None, ge=1, le=12, description="A calendar month. Omitted, the annual mean")


class Ahead(Query):
    leads: Leads = LEADS


class OfVariable(Query):
    variable: Name | None = Field(None, description="One of the system's variables. The default is its first")


class Contributions(Box, Ahead, OfVariable):
    pass


class Skill(Contributions):
    without: tuple[Name, ...] = Field(
        (), max_length=limits.MAX_SYSTEM_VARIABLES, title="Without", description="Variables to switch off"
    )


class SkillFigure(Skill):
    measure: Literal["correlation", "rmse"] = "correlation"


class Terms(Query):
    all_terms: bool = Field(False, description="Also the terms that are within two standard errors of zero")


class Component(Query):
    component: Name | None = Field(None, description="A series, or a field's component such as sst_pc1")


class Optimal(Ahead, Month):
    pass


class Lags(Query):
    lags: int = Field(12, ge=2, le=100, description="The longest lag, in steps")


class Plane(Month):
    x: Name | None = Field(None, description="A component. The default is the first")
    y: Name | None = Field(None, description="Another")


class Pattern(Optimal, OfVariable):
    of: Literal["mode", "precursor", "initial", "evolved", "eof"] = Field(
        "mode",
        description="A mode at its peak or a quarter period before it, the optimal initial pattern or what "
        "it becomes, or a field's EOF",
    )
    number: int | None = Field(
        None,
        ge=1,
        description="Of the mode or EOF, or the optimal's lead. Omitted, the first, or the best lead",
    )


class FromDate(OfVariable):
    start: TypedTime | None = Field(
        None, description="The last date that the forecast sees. Omitted, the latest"
    )


class Fan(Box, Point, Ahead, FromDate):
    pass


class ForecastMap(FromDate):
    lead: Leads = Field(1, title="Lead", description="How many steps ahead")
    statistic: Literal["anomaly", "mean", "std"] = "anomaly"


class Simulation(Query):
    steps: int = Field(1200, ge=1, le=limits.MAX_SURROGATE_VALUES)
    members: int = Field(1, ge=1, le=limits.MAX_SURROGATE_MEMBERS)
    seed: Seed = 0


class Command(Skill):
    forecast_from: TypedTime | None = Field(
        None, title="Forecast from", description="Also print the forecast from this date."
    )
