"""What users may set when a series is fitted and simulated."""

from typing import Annotated, Literal

from pydantic import Field

from driftmap.core import limits
from driftmap.core.parameters import Parameters, Seed

ModelName = Literal["km", "mz", "emr", "hybrid"]
Scheme = Literal["euler", "heun", "stratonovich"]
FOUND = "Omit it to have it found."

TimeStep = Annotated[
    float | None,
    Field(
        ge=1e-30,
        le=1e30,
        title="Time step",
        description="The time between values. Omit it to use the time axis.",
    ),
]
Bootstrap = Annotated[
    int,
    Field(
        ge=0,
        le=1000,
        title="Bootstrap resamples",
        description="Resamples for the 90% bands of drift and diffusion. 0 gives no bands.",
    ),
]
SchemeChoice = Annotated[
    Scheme,
    Field(
        title="Integration scheme",
        description="euler is Euler-Maruyama (Ito). heun runs the same model in Stratonovich form. "
        "stratonovich reads the fitted drift as a Stratonovich drift, which is another model.",
    ),
]


class FitOptions(Parameters):
    """What every model takes."""

    dt: TimeStep = None
    bandwidth: float | None = Field(
        None,
        gt=0,
        le=1e40,
        title="Bandwidth",
        description="The width of the smoothing kernel, in the series' units. Omit it for Silverman's rule.",
    )
    bootstrap: Bootstrap = 0
    seed: Seed = 0


class MeasurementOptions(Parameters):
    """What the hybrid finds in a series by itself, for those who know better."""

    observation_noise: float | None = Field(
        None,
        ge=0,
        le=1e40,
        title="Observation noise",
        description=f"The standard deviation of white noise on each value, or 0 for none. {FOUND}",
    )
    resolution: float | None = Field(
        None,
        ge=0,
        le=1e40,
        title="Resolution",
        description=f"The values are rounded to multiples of this, or 0 if they are not. {FOUND}",
    )
    filter_width: int | None = Field(
        None,
        ge=0,
        le=10_000,
        title="Filter width",
        description="The steps in a running mean that smoothed the series: 1 if each value is the mean "
        f"over its own step, or 0 for no filter. {FOUND}",
    )
    jumps: bool | None = Field(None, title="Jumps", description=f"Whether the process jumps. {FOUND}")
    set_aside: bool = Field(
        True, title="Set spikes aside", description="Leave out values that leap away and come straight back."
    )
    period: float | None = Field(
        None,
        ge=0,
        le=1e40,
        title="Period",
        description=f"That of an angle, such as 360, or 0 for none. {FOUND}",
    )
    bounds: bool = Field(
        True, title="Find bounds", description="Look for a lowest and a highest possible value."
    )
    lower_bound: float | None = Field(
        None, title="Lower bound", description=f"The lowest possible value. {FOUND}"
    )
    upper_bound: float | None = Field(
        None, title="Upper bound", description=f"The highest possible value. {FOUND}"
    )
    season: float | None = Field(
        None,
        ge=0,
        le=1e40,
        title="Length of the season",
        description="The cycle that the mean, drift and noise may follow, in the unit of time, "
        "or 0 for none. Omitted, it is a year if the times are dates.",
    )


class SimulateOptions(Parameters):
    steps: int = Field(
        1000, ge=1, le=limits.MAX_SIMULATED_VALUES, title="Steps", description="The length of each run."
    )
    members: int = Field(100, ge=1, le=limits.MAX_MEMBERS, title="Members", description="The number of runs.")
    seed: Seed = 0
    scheme: SchemeChoice = "euler"
    start: float | None = Field(
        None,
        title="Start",
        description="The first value of every run. Omit it to start in the stationary state.",
    )
    observed: bool = Field(
        True,
        title="As observed",
        description="Give runs the record's observation noise, rounding, filter and bounds. "
        "Otherwise they are the underlying process.",
    )
