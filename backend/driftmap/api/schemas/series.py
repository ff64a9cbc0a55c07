"""The JSON of the results of one series."""

from typing import Literal

from pydantic import BaseModel, Field

from driftmap.api.encoders import Numbers, View
from driftmap.series.options import ModelName

ByModel = list[Numbers]
BySample = list[Numbers]


class SeriesView(View):
    variable: str
    variable_long_name: str
    variable_units: str
    step: str = Field(description="The time step in words")
    step_size: float
    time_unit: str
    increments: int
    anomaly: Literal["true", "false"]
    lat: float | None = None
    lon: float | None = None


class SeriesScores(View):
    """Mean squared errors on [sample][model]. A spread is the 95th percentile of the members' own errors."""

    sample: list[Literal["in_sample", "held_out"]]
    model: list[ModelName]
    pdf_error: BySample
    acf_error: BySample
    pdf_spread: BySample
    acf_spread: BySample
    diverged: BySample


class SeriesComparison(SeriesView, SeriesScores):
    """Every curve and score of a series job. Arrays run over sample, then model, then their own axis."""

    recommended: ModelName | None = None
    recommendation: str | None = None
    notes: list[str]
    members: int
    period: str | None = None
    description: list[str]
    surprise: Numbers = Field(description="Held-out -log likelihood a step, over the best model's")
    surprise_error: Numbers
    elapsed: list[float]
    observed_path: Numbers
    path: ByModel
    bin_centre: BySample = Field(description="In standard deviations from the observed mean")
    observed_pdf: BySample
    pdf: list[ByModel]
    pdf_lower: list[ByModel]
    pdf_upper: list[ByModel]
    lag: list[float]
    observed_acf: BySample
    acf: list[ByModel]
    acf_lower: list[ByModel]
    acf_upper: list[ByModel]
    x: list[float]
    drift: ByModel
    drift_lower: ByModel | None = None
    drift_upper: ByModel | None = None
    diffusion: ByModel
    diffusion_lower: ByModel | None = None
    diffusion_upper: ByModel | None = None
    true_drift: Numbers | None = None
    true_diffusion: Numbers | None = None
    potential: ByModel
    stable_state: ByModel
    pawula: Numbers
    kernel_lag: list[int]
    kernel: ByModel
    mori_kernel: Numbers
    residual_lag: list[int]
    noise_acf: ByModel
    residual_acf: ByModel
    state_group: list[float]
    residual_variance: ByModel
    residual_kurtosis: Numbers
    density_x: list[float]
    density: ByModel
    density_by: list[Literal["fokker-planck", "simulation", "none"]]


class PassageTime(BaseModel):
    model: ModelName
    by: Literal["fokker-planck", "simulation"]
    mean: float | None = Field(description="Null if no run arrived")
    standard_error: float | None
    members: int
    unfinished: int


class Passages(BaseModel):
    start: float
    target: float
    time_unit: str
    followed_for: float = Field(description="How long a simulated run is followed at most")
    times: list[PassageTime]


class Surrogates(View):
    elapsed: list[float]
    surrogate: list[list[float]] = Field(description="surrogate[member][step]")
    diverged: list[int]


class MixtureThroughTime(SeriesView):
    window: int
    time: list[str] | list[float]
    component: list[int]
    value: Numbers
    drift: Numbers
    diffusion: Numbers
    weight: list[Numbers] = Field(description="weight[time][component], from the narrowest component")
    mean: list[Numbers]
    sigma: list[Numbers]


class BuiltInProcess(BaseModel):
    name: str
    title: str
    description: str
