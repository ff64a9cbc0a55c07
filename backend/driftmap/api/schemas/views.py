"""The JSON of the routes that read a result."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from driftmap.api.encoders import MapView, Numbers, View
from driftmap.api.schemas import series
from driftmap.core.quantity import Scale
from driftmap.fields.views import Comparison, Line


class Coefficient(BaseModel):
    name: str
    label: str
    units: str
    scale: Scale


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
    quantities: list[QuantityDescription]
    options: dict[str, OptionDescription] = Field(description="What the quantities take, by name")
    tables: list[ViewDescription]
    figures: list[ViewDescription]


class Figure(BaseModel):
    """A chart in Plotly's JSON. Its text is plain, not markup, and its colours may be the theme's tokens."""

    data: list[dict[str, Any]]
    layout: dict[str, Any] = Field(
        description="`title.text` is the caption; `meta` has `note` and `synthetic`"
    )


class Selected(BaseModel):
    coefficient: str | None = Field(None, description="The quantity, under the kind's own word for it")
    quantity: str | None = None
    statistic: str | None = None
    when: str = Field(description="The time, or the times averaged, in words")
    index: int | None = Field(description="The position on the time axis of a single time")
    samples: int | None = Field(None, description="How many steps went into the fullest cell")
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


class Located(BaseModel):
    index: int = Field(description="The position on the time axis")
    time: str


class PointErrors(BaseModel):
    drift: float | None
    diffusion: float | None


class FieldSeries(View):
    """An array for each quantity. Those named here are a field job's."""

    model_config = ConfigDict(extra="allow")

    time: list[str] | list[float]
    value: Numbers | None = None
    drift: Numbers | None = None
    diffusion: Numbers | None = None
    true_drift: Numbers | None = None
    true_diffusion: Numbers | None = None
    rmse: PointErrors | None = Field(None, description="Against the truth, over all the period's times")
    lat: float | None = Field(None, description="Of the cell, or of the box's centre")
    lon: float | None = None
    cells: int | None = None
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


class Intervals(View):
    x: list[float] = Field(description="The variable's value")
    drift: Numbers
    drift_lower: Numbers
    drift_upper: Numbers
    diffusion: Numbers
    diffusion_lower: Numbers
    diffusion_upper: Numbers
    level: float
    when: str
    window: int
    increments_per_window: int
    effective_sample_size: int


class Stippling(BaseModel):
    lat: list[float] = Field(description="With `lon`, significant cells, thinned to suit a map")
    lon: list[float]
    share: float | None = Field(description="Of the cells tested; null if this map cannot be tested")
    note: str = Field(description="What the dots mean, or why there are none")


class PhasePlane(View):
    """Each array but `x` and `y` is indexed [y][x]."""

    x: list[float]
    y: list[float]
    share: list[list[float]] = Field(description="The part of the window's values nearest to each point")
    drift_x: list[Numbers]
    drift_y: list[Numbers]
    diffusion_x: list[Numbers]
    diffusion_y: list[Numbers]
    noise_correlation: list[Numbers]
    noise_covariance: list[Numbers]
    noise_direction: list[Numbers]
    when: str
    time_unit: str


class Fan(View):
    """The forecast's arrays are null up to the start, and ``observed`` is null where the data ends."""

    lat: float | None = None
    lon: float | None = None
    start: str
    lead: list[int]
    time: list[str] | list[float]
    observed: Numbers
    climatology: Numbers
    mean: Numbers
    anomaly: Numbers
    std: Numbers
    q05: Numbers
    q25: Numbers
    q50: Numbers
    q75: Numbers
    q95: Numbers
    probability: Numbers | None = None


class Verification(View):
    """Scores are ``[model][lead]`` or ``[model][lead][bin]``, and null where there were no cases."""

    model: list[str]
    lead: list[int]
    verified_from: str
    verified_to: str
    sampled_cells: int
    cases: list[int]
    crps: list[Numbers]
    skill: list[Numbers]
    coverage: list[Numbers]
    brier: list[Numbers]
    rank_share: list[list[Numbers]]
    event_forecast: list[list[Numbers]]
    event_observed: list[list[Numbers]]
    event_cases: list[list[Numbers]]


class CellValues(View):
    lat: float
    lon: float
    values: dict[str, float | None] = Field(description="Each quantity by its name")


class Coast(BaseModel):
    lon: Numbers = Field(description="Null between lines")
    lat: Numbers


class Geography(BaseModel):
    coast: Coast
    land: list[list[int]] = Field(
        description="land[lat][lon]. A null cell of a map is land if 1, else missing"
    )


# The documented answer of each table, by its name.
ANSWERS: dict[str, type[BaseModel]] = {
    "map": FieldMap,
    "zonal": ZonalMean,
    "point": CellValues,
    "limits": ColourLimits,
    "locate": Located,
    "series": FieldSeries,
    "hovmoller": Hovmoller,
    "domain": DomainStatistics,
    "significance": Stippling,
    "intervals": Intervals,
    "existence": Existence,
    "accuracy": Accuracy,
    "curves": Curves,
    "increments": Increments,
    "states": TimeByState,
    "transitions": Transitions,
    "components": CellMixture,
    "phase-plane": PhasePlane,
    "fan": Fan,
    "verification": Verification,
    "comparison": series.SeriesComparison,
    "scores": series.SeriesScores,
    "surrogates": series.Surrogates,
    "passage": series.Passages,
    "moving-mixture": series.MixtureThroughTime,
}
