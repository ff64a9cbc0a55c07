"""The JSON of the routes that read a field result."""

from typing import Any

from pydantic import BaseModel, Field

from driftmap.api.encoders import MapView, Numbers, View
from driftmap.core.quantity import Scale
from driftmap.fields.views import Comparison, Line


class Coefficient(BaseModel):
    name: str
    label: str
    units: str
    scale: Scale


class Axes(BaseModel):
    lat: list[float] = Field(description="Empty if the data is one series")
    lon: list[float] = Field(description="Ascending, so it may pass 180")
    time: list[str] = Field(description="The last time has no estimate")
    calendar: str | None = Field(description="Null if the time axis holds numbers")
    step: str
    flux: str
    method: str
    parameters: dict[str, Any]
    dataset: str
    synthetic: bool
    has_truth: bool
    coefficients: list[Coefficient]


class Selected(BaseModel):
    coefficient: str
    when: str = Field(description="The time, or the times averaged, in words")
    index: int | None = Field(description="The position in `/axes` of a single time")
    samples: int = Field(description="How many steps went into the fullest cell")
    comparison: Comparison | None = None
    differing: dict[str, list[Any]] | None = Field(None, description="Each parameter's value in the two jobs")


class FieldMap(MapView, Selected):
    pass


class ZonalMean(View, Selected):
    lat: list[float]
    values: Numbers


class ColourLimits(BaseModel):
    low: float
    high: float
    scale: Scale


class PointErrors(BaseModel):
    drift: float | None
    diffusion: float | None


class FieldSeries(View):
    time: list[str]
    value: Numbers
    drift: Numbers
    diffusion: Numbers
    true_drift: Numbers | None = None
    true_diffusion: Numbers | None = None
    rmse: PointErrors | None = Field(None, description="Against the truth, over all the period's times")
    lat: float | None = Field(None, description="Of the cell, or of the box's centre")
    lon: float | None = None
    cells: int
    total_points: int = Field(description="The number of times before thinning")


class Hovmoller(View):
    time: list[str]
    lat: list[float] | None = None
    lon: list[float] | None = None
    values: list[Numbers] = Field(description="values[time][lat or lon]")
    steps_per_row: int


class DomainStatistics(View):
    time: list[str]
    maximum: Numbers
    minimum: Numbers
    mean: Numbers
    median: Numbers
    trends: dict[str, Line | None]
    total_points: int


class Existence(View):
    a_low: float | None
    a_up: float | None
    b_low: float | None
    b_up: float | None
    K1: float | None
    K2: float | None
    trim: float
    block: int
    separation: float
    time: list[str] = Field(description="The first time of each block")
    drift_lower: Numbers
    drift_upper: Numbers
    diffusion_lower: Numbers
    diffusion_upper: Numbers


class Accuracy(View):
    name: list[str]
    rmse: Numbers
    relative_rmse: Numbers


class Curves(View):
    when: str
    x: list[float]
    drift: Numbers
    diffusion: Numbers
    count: list[int]


class Increments(View):
    when: str
    x: list[float]
    rate: Numbers
    spread: Numbers
    total_points: int


class TimeByState(View):
    time: list[str]
    x: list[float]
    values: list[Numbers] = Field(description="values[time][x]")
    steps_per_row: int


class Transitions(View):
    when: str
    state: list[float]
    next_state: list[float]
    values: list[list[float]] = Field(description="values[state][next_state]")
    states_per_group: int


class CellMixture(View):
    when: str
    lat: float | None = None
    lon: float | None = None
    value: float
    state_low: float
    state_high: float
    count: int
    iterations: int
    converged: bool
    log_likelihood: float | None
    skewness: float | None
    kurtosis: float | None
    tail_probability: float | None
    weight: Numbers
    mean: Numbers
    sigma: Numbers
    bar: list[float] = Field(description="The centres of the histogram's bars")
    histogram: Numbers
    increment: list[float]
    density: list[Numbers] = Field(description="density[component][increment], times the component's weight")


class Coast(BaseModel):
    lon: Numbers = Field(description="Null between lines")
    lat: Numbers


class Geography(BaseModel):
    coast: Coast
    land: list[list[int]] = Field(
        description="land[lat][lon]. A null cell of a map is land if 1, else missing"
    )
