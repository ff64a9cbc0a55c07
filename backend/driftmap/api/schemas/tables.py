"""The JSON of each table of a result, as the API's schema documents it."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from driftmap.axes.dates import Season
from driftmap.core.quantity import Scale
from driftmap.fields.views import Comparison, Line
from driftmap.series.options import ModelName

Number = float | None
Times = list[str] | list[float]

# The axes whose coordinates come with a table, unless the table says otherwise.
COORDINATES: dict[str, Any] = {
    **dict.fromkeys(["lat", "lon", "x", "y", "state", "next_state", "state_group", "density_x"], list[float]),
    **dict.fromkeys(["elapsed", "lag", "bar", "increment"], list[float]),
    **dict.fromkeys(["lead", "month", "mode", "kernel_lag", "residual_lag"], list[int]),
    **dict.fromkeys(["time", "name", "component", "effect", "cause", "variable", "without"], list[str]),
    "sample": list[Literal["in_sample", "held_out"]],
    "model": list[ModelName],
}


class LabelledArrays(BaseModel):
    units: dict[str, str] = Field(description="The unit of each array, by its name")
    labels: dict[str, str] = Field(description="Each array's name in words")
    synthetic: bool


def table(
    title: str, /, *arrays: str, base: Any = LabelledArrays, doc: str | None = None, **other: Any
) -> Any:
    """The model of an answer. ``"a b? c! [y][x]"`` declares three arrays of numbers over ``y`` and ``x``.

    A missing number is null. ``b`` may be absent, and ``c`` has no nulls. ``other`` types the other fields.
    """
    fields: dict[str, Any] = {}
    for group in arrays:
        axes = re.findall(r"\[(\w+)\]", group)
        fields |= {axis: COORDINATES[axis] for axis in axes if axis in COORDINATES}
        indexed = f"Indexed [{']['.join(axes)}]" if axes else None
        for name, mark in re.findall(r"(\w+)([?!]?)", group.partition("[")[0]):
            array: Any = float if mark == "!" else Number
            for _ in axes:
                array = list[array]
            array, default = (array | None, None) if mark == "?" else (array, ...)
            fields[name] = (array, Field(default, description=indexed))
    return create_model(title, __base__=base, __doc__=doc, **fields | other)


class Selected(LabelledArrays):
    coefficient: str | None = Field(None, description="The quantity, under the kind's own word for it")
    quantity: str | None = None
    statistic: str | None = None
    when: str = Field(description="The time, or the times averaged, in words")
    index: int | None = Field(description="The position on the time axis of a single time")
    samples: int | None = Field(None, description="How many steps went into the fullest cell")
    comparison: Comparison | None = None
    differing: dict[str, list[Any]] | None = Field(None, description="Each parameter's value in the two jobs")


class AtPoint(LabelledArrays):
    lat: float | None = Field(None, description="Of the cell, or of the box's centre")
    lon: float | None = None


class AnyQuantities(AtPoint):
    model_config = ConfigDict(extra="allow")


class OfSeries(AtPoint):
    variable: str
    variable_long_name: str
    variable_units: str
    step: str = Field(description="The time step in words")
    step_size: float
    time_unit: str
    increments: int
    anomaly: Literal["true", "false"]


class Stippling(BaseModel):
    lat: list[float] = Field(description="With `lon`, significant cells, thinned to suit a map")
    lon: list[float]
    share: float | None = Field(description="Of the cells tested; null if this map cannot be tested")
    note: str = Field(description="What the dots mean, or why there are none")


class RecordedPassages(BaseModel):
    passages: int
    mean: Number = Field(description="Null if there was none")
    lower: float
    upper: Number


class PassageTime(BaseModel):
    model: ModelName
    start: float
    target: float
    by: Literal["fokker-planck", "simulation"]
    mean: Number = Field(description="Null if no run arrived")
    standard_error: Number = Field(description="From the fitted curves' uncertainty, and from the runs")
    lower: Number = Field(description="With `upper`, the 90% interval")
    upper: Number
    members: int
    unfinished: int
    as_recorded: bool = Field(description="Whether runs were seen at the record's steps and with its noise")
    extrapolated: bool
    record: RecordedPassages | None


class Passages(BaseModel):
    start: float
    target: float
    time_unit: str
    followed_for: float = Field(description="How long a simulated run is followed at most")
    times: list[PassageTime]
    back: list[PassageTime] = Field(description="The same from `target` to `start`")


class EquationTerm(BaseModel):
    of: str = Field(description="The left-hand side")
    term: str
    coefficient: float
    standard_error: Number


class Equations(BaseModel):
    text: str
    latex: str
    terms: list[EquationTerm]
    notes: list[str]


class SeriesEquation(Equations):
    model: ModelName


class OfSurrogates(LabelledArrays):
    model: ModelName
    members: int
    seed: int


class OfExtremes(OfSurrogates):
    side: Literal["above", "below"]
    source: list[Literal["observed", "modelled", "lower", "upper"]] = Field(
        description="`lower` and `upper` hold 90% of the surrogate records"
    )


SeriesScores = table(
    "SeriesScores",
    "pdf_error acf_error pdf_spread acf_spread diverged [sample][model]",
    doc="Mean squared errors. A spread is the 95th percentile of the members' own errors.",
)
Unthinned = Annotated[int, Field(description="The number of points before thinning")]

ANSWERS: dict[str, type[BaseModel]] = {
    "map": table("FieldMap", "values [lat][lon]", base=Selected),
    "zonal": table("ZonalMean", "values [lat]", base=Selected),
    "point": table(
        "CellValues", doc="Each quantity by its name.", lat=float, lon=float, values=dict[str, Number]
    ),
    "limits": create_model("ColourLimits", low=float, high=float, scale=Scale),
    "locate": create_model("Located", __doc__="A position on the time axis.", index=int, time=str),
    "series": table(
        "FieldSeries",
        "value? drift? diffusion? true_drift? true_diffusion? [time]",
        base=AnyQuantities,
        doc="An array for each quantity; those named here are a field job's. `rmse` is against the truth.",
        time=Times,
        rmse=(create_model("PointErrors", drift=Number, diffusion=Number) | None, None),
        cells=(int | None, None),
        total_points=Unthinned,
    ),
    "hovmoller": table(
        "Hovmoller",
        "values [time][lat_or_lon]",
        lat=(list[float] | None, None),
        lon=(list[float] | None, None),
        steps_per_row=int,
    ),
    "domain": table(
        "DomainStatistics",
        "maximum minimum mean median [time]",
        trends=dict[str, Line | None],
        total_points=Unthinned,
    ),
    "significance": Stippling,
    "margins": table("Margins", "low! high!", "values [lat][lon]", base=Selected),
    "intervals": table(
        "Intervals",
        "drift drift_lower drift_upper diffusion diffusion_lower diffusion_upper [x]",
        level=float,
        when=str,
        window=int,
        increments_per_window=int,
        effective_sample_size=int,
    ),
    "check": table(
        "Check",
        "explained_in_sample spread unit_share",
        "explained log_likelihood held_out_spread [model]",
        doc="`check` is the scores in a sentence, and `held_out` the period that was scored. The arrays "
        "that end in `by_cell` and `by_season` also have the axes [lat][lon], on a grid.",
        model=list[Literal["fit", "seasonal_ar1", "zero_drift"]],
        season=(list[Season] | None, None),
        check=str,
        held_out=str,
        held_out_increments=int,
        cells=int,
        values_set_aside=int,
        unseen_seasons=Literal[0, 1],
        judged=Literal["cells", "cells and seasons"],
        **dict.fromkeys(["lat", "lon"], (list[float] | None, None)),
        **dict.fromkeys(["explained_by_cell", "log_likelihood_by_cell"], (Any, None)),
        **dict.fromkeys(["spread_by_cell", "spread_by_season"], (Any, None)),
    ),
    "check-map": table("CheckMap", "low! high!", "values [lat][lon]", when=str),
    "existence": table(
        "Existence",
        "a_low a_up b_low b_up K1 K2",
        "drift_lower drift_upper diffusion_lower diffusion_upper [time]",
        doc="`time` is the first time of each block.",
        trim=float,
        block=int,
        separation=float,
    ),
    "accuracy": table("Accuracy", "rmse relative_rmse [name]"),
    "curves": table("CoefficientCurves", "drift diffusion [x]", count=list[int], when=str),
    "increments": table("Increments", "rate spread [x]", when=str, total_points=Unthinned),
    "states": table("TimeByState", "values [time][x]", steps_per_row=int),
    "transitions": table("Transitions", "values! [state][next_state]", when=str, states_per_group=int),
    "components": table(
        "CellMixture",
        "value! state_low! state_high! log_likelihood skewness kurtosis tail_probability",
        "weight mean sigma [normal]",
        "histogram [bar]",
        "density [normal][increment]",
        base=AtPoint,
        doc="`bar` holds the centres of the histogram's bars. Each density is times its component's weight.",
        when=str,
        count=int,
        iterations=int,
        converged=bool,
    ),
    "phase-plane": table(
        "PhasePlane",
        "share! drift_x drift_y diffusion_x diffusion_y [y][x]",
        "noise_correlation noise_covariance noise_direction [y][x]",
        doc="`share` is the part of the window's values nearest to each point.",
        when=str,
        time_unit=str,
    ),
    "fan": table(
        "Fan",
        "observed climatology mean anomaly std q05 q25 q50 q75 q95 probability? [lead]",
        base=AtPoint,
        doc="The forecast's arrays are null up to the start, and `observed` is null where the data ends.",
        start=str,
        time=Times,
    ),
    "verification": table(
        "Verification",
        "crps skill coverage brier [model][lead]",
        "rank_share [model][lead][rank]",
        "event_forecast event_observed event_cases [model][lead][bin]",
        doc="A score is null where there were no cases.",
        model=list[str],
        cases=list[int],
        verified_from=str,
        verified_to=str,
        sampled_cells=int,
    ),
    "start-months": table(
        "StartMonths",
        "correlation rmse crps coverage [model][month][lead]",
        model=list[str],
        cases=list[list[int]],
        verified_from=str,
        verified_to=str,
    ),
    "scores": SeriesScores,
    "comparison": table(
        "SeriesComparison",
        "surprise surprise_error residual_kurtosis [model]",
        "observed_path [elapsed]",
        "path [model][elapsed]",
        "bin_centre observed_pdf [sample][bin]",
        "pdf pdf_lower pdf_upper [sample][model][bin]",
        "observed_acf [sample][lag]",
        "acf acf_lower acf_upper [sample][model][lag]",
        "drift drift_lower? drift_upper? diffusion diffusion_lower? diffusion_upper? potential [model][x]",
        "pawula true_drift? true_diffusion? [x]",
        "stable_state [model][well]",
        "kernel [model][kernel_lag]",
        "mori_kernel [kernel_lag]",
        "noise_acf residual_acf [model][residual_lag]",
        "residual_variance [model][state_group]",
        "density [model][density_x]",
        base=(OfSeries, SeriesScores),
        doc="Every curve and score of a series job. `surprise` is the cross-validated -log likelihood "
        "a step, over the best model's. `bin_centre` is in standard deviations from the observed mean.",
        recommended=(ModelName | None, None),
        recommendation=(str | None, None),
        period=(str | None, None),
        notes=list[str],
        members=int,
        description=list[str],
        failed_checks=(list[str] | None, None),
        density_by=list[Literal["fokker-planck", "simulation", "none"]],
    ),
    "surrogates": table("Surrogates", "surrogate! [member][elapsed]", diverged=list[int]),
    "passage": Passages,
    "equations": Equations,
    "links": table("SystemLinks", "operator standard_error standardised [effect][cause]", when=str),
    "modes": table("SystemModes", "period decay_time [mode]", "pattern precursor [mode][component]"),
    "growth-rates": table(
        "GrowthRates", "growth_rate standard_error [month][component]", "leading_mode [month]"
    ),
    "optimal-growth": table("OptimalGrowth", "growth [lead]", "initial evolved [lead][component]", when=str),
    "tau-test": table(
        "TauTest",
        "misfit limit operator_norm [lag]",
        "observed predicted [lag][component]",
        verdict=Literal["passed", "failed"],
    ),
    "skill": table(
        "SystemSkill",
        "rmse correlation [model][variable][lead]",
        "rmse_by_month? correlation_by_month? [model][variable][month][lead]",
        "coverage [variable][lead]",
        doc="Data without seasons has no scores by month.",
        model=list[str],
        month=(list[int] | None, None),
        trained=str,
        scored=str,
        starts=int,
    ),
    "contributions": table("Contributions", "values [without][lead]"),
    "equation": SeriesEquation,
    "threshold-events": table(
        "ThresholdEvents",
        "count rate share mean_duration longest_duration mean_peak extreme_peak [source]",
        "duration! peak! [time]",
        base=OfExtremes,
        doc="`time` is the start of each of the record's events.",
        time=Times,
        threshold=float,
        shortest=int,
    ),
    "return-levels": table(
        "ReturnLevels", "level [source][period]", base=OfExtremes, period=list[float], extrapolated=list[int]
    ),
    "early-warning": table(
        "EarlyWarning",
        "rate noise variance autocorrelation [time]",
        "rate_error noise_error variance_error autocorrelation_error [time]",
        "change change_error kendall_tau p_value [indicator]",
        base=OfSurrogates,
        doc="`time` is the end of each window.",
        time=Times,
        indicator=list[Literal["rate", "noise", "variance", "autocorrelation"]],
        window=float,
        verdict=str,
        notes=str,
    ),
    "moving-mixture": table(
        "MixtureThroughTime",
        "value drift diffusion [time]",
        "weight mean sigma [time][component]",
        base=OfSeries,
        doc="Components run from the narrowest.",
        time=Times,
        component=list[int],
        window=int,
    ),
}
