"""The result of a series job: every curve and score that is shown, and the fitted models themselves."""

from collections.abc import Iterable

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from driftmap.axes import dates
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.figures.words import and_joined
from driftmap.series import diagnostics
from driftmap.series.cross_validation import excess_surprise, fold_count
from driftmap.series.model import Model
from driftmap.series.options import ModelName
from driftmap.series.questions import UNSTABLE
from driftmap.series.recommend import Evidence, omissions, recommend
from driftmap.series.regular import RegularSeries
from driftmap.series.scores import BINS, EnsembleScore, observed_statistics
from driftmap.series.source import has_trend_or_cycle
from driftmap.series.stationary import DENSITY_POINTS, density_points

SAMPLES = IN_SAMPLE, HELD_OUT = "in_sample", "held_out"
BATCHES = "surprises"
SHARED_CURVES = ("pawula", "D1", "D2", "D3", "D4", "D5", "D6")
MOST_DIVERGED = 0.05  # of the members, in a model that may be recommended
NO_HOLD_OUT = (
    "Half of the series is too little to fit or to score {}, so there is no held-out evidence. "
    "In-sample scores reward overfitting: do not choose a model by them."
)
UNEVEN = (
    "The times are uneven. The hybrid takes each interval as it is; km, mz and emr need one step and are "
    "left out. The observed path, density and autocorrelation are of interpolated values."
)
TREND_OR_CYCLE = (
    "The series has a trend or seasonal cycle. No model holds a trend, and only the hybrid follows a season. "
    "Model its anomaly."
)
NONSTATIONARY = (
    "The series changes mostly over its whole length, so it may have a trend or be a random walk. These "
    "models assume a steady climate: remove the trend, or model the differences or log returns."
)

EnsembleScores = dict[tuple[str, ModelName, str], EnsembleScore]


def named(arrays: Arrays, *path: str) -> Arrays:
    """Arrays under one prefix, so that a recipe's flat state can hold many models."""
    return {".".join([*path, name]): values for name, values in arrays.items()}


def part(state: Arrays, *path: str) -> Arrays:
    prefix = ".".join([*path, ""])
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}


def comparison(
    data: xr.DataArray, series: RegularSeries, methods: list[ModelName], state: Arrays
) -> xr.Dataset:
    models = {method: Model.from_arrays(part(state, "model", IN_SAMPLE, method)) for method in methods}
    scores, matches = _scores(series, methods, state)
    pieces = [
        _with_mori_kernel(curves_of(models), models, series),
        _diagnostics(models, series, state),
        scores,
        _recommendation(models, series, state, scores, matches),
    ]
    result = xr.merge([*pieces, *map(Model.to_dataset, models.values())], combine_attrs="no_conflicts")
    notes = [result.attrs["notes"]]
    if has_trend_or_cycle(data):
        notes.append(TREND_OR_CYCLE)
    if series.samples:
        notes.append(UNEVEN)
    if _is_nonstationary(series):
        notes.append(NONSTATIONARY)
    if "time" in data.coords:
        result.attrs["period"] = dates.extent(data["time"])
    result = result.assign_coords(sample=list(SAMPLES))
    return result.assign_attrs(series.description(), notes="\n".join(filter(None, notes)))


def _is_nonstationary(series: RegularSeries) -> bool:
    """Whether most of the variance lies between the means of the series' tenths."""
    tenths = np.array_split(series.values[~np.isnan(series.values)], 10)
    return bool(np.var([tenth.mean() for tenth in tenths]) > 0.7 * series.statistics.std**2)


def curves_of(models: dict[ModelName, Model]) -> xr.Dataset:
    """What is shown of the models themselves, with no series and no runs."""
    shared = list(models.values())[-1].curves()
    each = [model.curves(shared["x"].values) for model in models.values()]
    curves = xr.concat([curve.drop_vars(SHARED_CURVES) for curve in each], "model").assign(
        shared[list(SHARED_CURVES)]
    )
    first = next(iter(models.values()))
    labelled = first.labels.variable
    wells = _stack(model.stable_states() for model in models.values())
    kernels = _stack(model.kernel for model in models.values())
    return (
        curves.assign(
            description=("model", [model.describe() for model in models.values()]),
            stable=("model", np.array([model.stable for model in models.values()], np.int8)),
            memory=("model", [model.memory for model in models.values()]),
            levels=("model", [model.levels for model in models.values()]),
            stable_state=labelled(("model", "well"), wells, "stable state", 1),
            kernel=labelled(("model", "kernel_lag"), kernels, "memory kernel", 0, -2),
        )
        .assign_coords(
            model=list(models),
            kernel_lag=np.arange(kernels.shape[1]),
            state_group=labelled("state_group", diagnostics.state_groups(first), "state", 1),
        )
        .assign_attrs(bandwidth=first.moments.bandwidth)
    )


def _with_mori_kernel(
    curves: xr.Dataset, models: dict[ModelName, Model], series: RegularSeries
) -> xr.Dataset:
    first = next(iter(models.values()))
    markov = first.moments.equation(series.step, first.mean)
    mori = max((each.estimator.mori_kernel(series, markov, each.memory) for each in models.values()), key=len)
    (padded,) = _stack([mori], curves.sizes["kernel_lag"])
    return curves.assign(mori_kernel=series.labels.variable("kernel_lag", padded, "Mori kernel", 0, -2))


def _diagnostics(models: dict[ModelName, Model], series: RegularSeries, state: Arrays) -> xr.Dataset:
    shown = [part(state, "shown", method) for method in models]
    labelled = series.labels.variable
    places, x = np.array(diagnostics.path_places(series)), density_points(list(models.values())[-1])
    for own in shown:
        if "density" in own:
            own["density"] = np.interp(x, own["density_x"], own["density"], 0, 0)

    def stacked(name: str, dimension: str, title: str, power: int = 0, width: int = 1) -> xr.Variable:
        rows = _stack((own.get(name, []) for own in shown), width)
        return labelled(("model", dimension), rows, title, power)

    return xr.Dataset(
        {
            "observed_path": labelled("elapsed", series.values[places], "observed", 1),
            "path": stacked("path", "elapsed", "simulated", 1),
            "noise_acf": stacked("noise_acf", "residual_lag", "autocorrelation of the noise"),
            "residual_acf": stacked("residual_acf", "residual_lag", "autocorrelation of the innovations"),
            "residual_variance": stacked("residual_variance", "state_group", "variance of the innovations"),
            "residual_stride": ("model", [int(own["residual_stride"]) for own in shown]),
            "residual_kurtosis": ("model", [float(own["residual_kurtosis"]) for own in shown]),
            "density": stacked("density", "density_x", "stationary density", -1, DENSITY_POINTS),
            "density_by": ("model", [str(own.get("density_by", "none")) for own in shown]),
        },
        coords={
            "elapsed": labelled("elapsed", (places - places[0]) * series.step, "time elapsed", 0, 1),
            "residual_lag": 1 + np.arange(diagnostics.residual_lags(series)),
            "density_x": labelled("density_x", x, "state", 1),
        },
    )


def _scores(
    series: RegularSeries, methods: list[ModelName], state: Arrays
) -> tuple[xr.Dataset, EnsembleScores]:
    sizes = {"sample": len(SAMPLES), "model": len(methods), "bin": BINS, "lag": series.longest_lag + 1}
    layout: dict[str, tuple[str, ...]] = {"bin_centre": ("sample", "bin"), "diverged": ("sample", "model")}
    for name, axis in (("pdf", "bin"), ("acf", "lag")):
        layout[f"observed_{name}"] = ("sample", axis)
        layout |= {f"{name}{end}": ("sample", "model", axis) for end in ("", "_lower", "_upper")}
        layout |= {f"{name}{end}": ("sample", "model") for end in ("_error", "_spread")}
    tables = {name: np.full([sizes[axis] for axis in axes], np.nan) for name, axes in layout.items()}
    matches: EnsembleScores = {}
    for row, sample in enumerate(SAMPLES):
        if f"target.{sample}" not in state:
            continue
        scored = series if sample == IN_SAMPLE else series.halves()[1]
        edges = np.linspace(scored.statistics.low, scored.statistics.high, BINS + 1)
        tables["bin_centre"][row] = (
            (edges[1:] + edges[:-1]) / 2 - scored.statistics.mean
        ) / scored.statistics.std
        for name, observed in observed_statistics(scored).items():
            tables[f"observed_{name}"][row, : observed.size] = observed
            for column, method in enumerate(methods):
                if members := part(state, "members", sample, method):
                    match = matches[sample, method, name] = EnsembleScore.of(
                        members[name][~members["diverged"]], observed
                    )
                    for end, curve in (("", match.mean), ("_lower", match.low), ("_upper", match.high)):
                        tables[name + end][row, column, : curve.size] = curve
                    tables[f"{name}_error"][row, column] = match.error
                    tables[f"{name}_spread"][row, column] = match.spread
                    tables["diverged"][row, column] = members["diverged"].sum()
    lag = series.labels.variable("lag", np.arange(sizes["lag"]) * series.step, "lag", 0, 1)
    return xr.Dataset({name: (layout[name], table) for name, table in tables.items()}, {"lag": lag}), matches


def _recommendation(
    models: dict[ModelName, Model],
    series: RegularSeries,
    state: Arrays,
    scores: xr.Dataset,
    matches: EnsembleScores,
) -> xr.Dataset:
    unstable = [method for method, model in models.items() if not model.stable]
    notes = [UNSTABLE.format(and_joined(unstable))] if unstable else []
    if unhalved := [method for method in models if not part(state, "model", HELD_OUT, method)]:
        notes.append(NO_HOLD_OUT.format(and_joined(unhalved)))
    members = len(state[f"members.{IN_SAMPLE}.{next(iter(models))}.diverged"])
    surprise, error = excess_surprise(state.get(BATCHES, np.empty((0, 1))))
    evidence, usable = {}, []
    for column, (method, model) in enumerate(models.items()):
        diverged = int(scores["diverged"].values[0, column])
        if model.stable and diverged:
            notes.append(f"{diverged} of {members} runs of {method} diverged. Its scores leave them out.")
        if model.stable and diverged <= MOST_DIVERGED * members:
            usable.append(method)
        faults = state[f"shown.{method}.faults"].tolist() + [
            f"misses the {title}"
            for name, title in (("pdf", "density"), ("acf", "autocorrelation"))
            if matches[IN_SAMPLE, method, name].is_rejected
        ]
        lacks = omissions(model, models.get("hybrid", model))
        evidence[method] = Evidence(model, surprise[column], error[column], lacks, faults)
    labelled = series.labels.variable
    verdict = xr.Dataset(
        {
            "surprise": labelled(
                "model", surprise, "cross-validated surprise over the best model's, in nats a step"
            ),
            "surprise_error": labelled("model", error, "standard error of the surprise"),
            "failed_checks": ("model", ["; ".join(own.failures) for own in evidence.values()]),
        }
    )
    if BATCHES in state and usable and not unhalved:
        chosen, sentence = recommend(
            {method: evidence[method] for method in usable}, fold_count(series.values.size)
        )
        verdict.attrs = {"recommended": chosen, "recommendation": sentence}
    elif BATCHES in state:
        verdict.attrs["recommendation"] = (
            "No model can be recommended: none has a stable fit with a held-out score."
        )
    return verdict.assign_attrs(notes="\n".join(notes))


def _stack(rows: Iterable[ArrayLike], width: int = 1) -> Doubles:
    """Rows of any length as one table, filled up with NaN."""
    held = [np.asarray(row, dtype=float) for row in rows]
    width = max(width, *(row.size for row in held))
    return np.array([np.pad(row, (0, width - row.size), constant_values=np.nan) for row in held])
