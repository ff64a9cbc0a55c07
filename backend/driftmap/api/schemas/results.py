"""The JSON that describes a result, and that of its figures."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from driftmap.core.quantity import Scale


class QuantityDescription(BaseModel):
    name: str
    label: str
    units: str
    scale: Scale | None = Field(description="Null if it follows the values' signs; `/limits` gives it")
    meaning: str
    options: list[str] = Field(description="The query parameters that it takes, such as `threshold`")
    low: float | None = Field(
        None, description="For a map with no time axis: the 5th percentile of its cells"
    )
    median: float | None = None
    high: float | None = Field(None, description="The 95th percentile")


class OptionDescription(BaseModel):
    label: str
    type: str = Field(description="As in JSON Schema")
    units: str
    suggested: float | None = Field(description="A first value to try")


class ViewDescription(BaseModel):
    name: str
    path: str = Field(description="Under `/jobs/{id}`")
    description: str
    formats: list[str]
    streamed: bool = Field(description="If so, the path ends in the format, as in `/export.nc`")
    canvas: bool = Field(description="A figure that the dashboard draws on its canvas map instead")
    needs_point: bool = Field(description="Whether, on a grid, it shows nothing without a place")
    options: list[str] = Field(description="The query parameters that it takes")


class ResultDescription(BaseModel):
    """Each kind of result adds its own findings to these."""

    model_config = ConfigDict(extra="allow")

    kind: str
    title: str
    path: str = Field(description="Where this kind's routes are, under `/jobs/{id}`")
    spelling: dict[str, str] = Field(
        description="This kind's own names for query parameters, such as `quantity`"
    )
    lat: list[float] = Field(description="Empty if the data is one series")
    lon: list[float] = Field(description="Ascending, so it may pass 180")
    time: list[str] = Field(description="Empty if the maps hold for the whole period")
    calendar: str | None = Field(description="Null if the time axis holds numbers")
    step: str | None
    flux: str
    method: str
    parameters: dict[str, Any]
    dataset: str
    synthetic: bool
    summary: dict[str, str] = Field(description="The main findings and settings in words, by their labels")
    methods_paragraph: str = Field(description="For a paper: the data, assumptions, method and references")
    quantities: list[QuantityDescription]
    options: dict[str, OptionDescription] = Field(description="What the quantities take, by name")
    tables: list[ViewDescription]
    figures: list[ViewDescription]


class PlotlyFigure(BaseModel):
    """A chart in Plotly's JSON. Its text is plain, not markup, and its colours may be the theme's tokens."""

    data: list[dict[str, Any]]
    layout: dict[str, Any] = Field(
        description="`title.text` is the caption; `meta` has `note` and `synthetic`"
    )
