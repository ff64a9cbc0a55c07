"""The result of a series job: every curve and score that is shown, and the fitted models themselves."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from driftmap.axes import dates
from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.labels import synthetic_mark
from driftmap.series import diagnostics, storage
from driftmap.series.model import UNSTABLE, Model
from driftmap.series.models.km import fit_km
from driftmap.series.models.mz import mori_kernel
from driftmap.series.options import Method
from driftmap.series.recommend import Evidence, listed, recommend, surprises
from driftmap.series.record import RegularSeries
from driftmap.series.scores import BINS, Match, observed_statistics
from driftmap.series.source import is_seasonal
from driftmap.series.stationary import DENSITY_POINTS, density_points

SAMPLES = IN_SAMPLE, HELD_OUT = "in_sample", "held_out"
SHARED_CURVES = ("pawula", "D1", "D2", "D3", "D4", "D5", "D6")
MOST_DIVERGED = 0.05  # of the members, in a model that may be recommended
NO_HOLD_OUT = (
    "Half of the series is too little to fit or to score {}, so there is no held-out evidence. "
    "In-sample scores reward overfitting: do not choose a model by them."
)
UNCONFIRMED_MEMORY = (
    "The whole series shows some memory, but what its first half tells of that does not help on the second. "
    "The memory is weak, or it changes with time."
)
WANDERING = (
    "The series changes mostly over its whole length, so it may have a trend or be a random walk. These "
    "models assume a steady climate: remove the trend, or model the differences or log returns."
)

Matches = dict[tuple[str, Method, str], Match]


def named(arrays: Arrays, *path: str) -> Arrays:
    """Arrays under one prefix, so that a recipe's flat state can hold many models."""
    return {".".join([*path, name]): values for name, values in arrays.items()}


def part(state: Arrays, *path: str) -> Arrays:
    prefix = ".".join([*path, ""])
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}


def report(series: xr.DataArray, record: RegularSeries, methods: list[Method], state: Arrays) -> xr.Dataset:
    models = {method: storage.from_arrays(part(state, "model", IN_SAMPLE, method)) for method in methods}
    scores, matches = _scores(record, methods, state)
    pieces = [
        _curves(models, record),
        _shown(models, record, state),
        scores,
        _verdict(models, record, state, scores, matches),
    ]
    result = xr.merge([*pieces, *map(storage.to_dataset, models.values())], combine_attrs="no_conflicts")
    notes = [result.attrs["notes"]]
    if is_seasonal(series):
        notes.append("The series has a seasonal cycle, which none of these models holds. Model its anomaly.")
    if _wanders(record):
        notes.append(WANDERING)
    if "time" in series.coords:
        result.attrs["period"] = dates.extent(series["time"])
    result = result.assign_coords(model=methods, sample=list(SAMPLES))
    return result.assign_attrs(record.description(), notes="\n".join(filter(None, notes)))


def score_table(result: xr.Dataset) -> xr.Dataset:
    """Only the scores, on (sample, model)."""
    scores = result[["pdf_error", "acf_error", "pdf_spread", "acf_spread", "diverged"]]
    return scores.drop_attrs(deep=False).assign_attrs(synthetic_mark(result))


def _wanders(record: RegularSeries) -> bool:
    """Whether most of the variance lies between the tenths of the record."""
    tenths = np.array_split(record.values[~np.isnan(record.values)], 10)
    return bool(np.var([tenth.mean() for tenth in tenths]) > 0.7 * record.summary.std**2)


def _curves(models: dict[Method, Model], record: RegularSeries) -> xr.Dataset:
    each = [model.curves() for model in models.values()]
    curves = xr.concat([curve.drop_vars(SHARED_CURVES) for curve in each], "model").assign(
        each[0][list(SHARED_CURVES)]
    )
    unit, first = record.labels.unit, next(iter(models.values()))
    wells = _stack(model.stable_states() for model in models.values())
    kernels = _stack(model.kernel for model in models.values())
    mori = np.empty(0)
    if "mz" in models:
        mori = mori_kernel(record, fit_km(first.moments, record.step, first.mean), models["mz"].memory)
    return (
        curves.assign(
            description=("model", [model.describe() for model in models.values()]),
            stable=("model", np.array([model.stable for model in models.values()], np.int8)),
            memory=("model", [model.memory for model in models.values()]),
            levels=("model", [model.levels for model in models.values()]),
            stable_state=_variable(("model", "well"), wells, "stable state", unit(1, 0)),
            kernel=_variable(("model", "kernel_lag"), kernels, "memory kernel", unit(0, -2)),
            mori_kernel=_variable(
                "kernel_lag", _stack([mori], kernels.shape[1])[0], "Mori kernel", unit(0, -2)
            ),
        )
        .assign_coords(kernel_lag=np.arange(kernels.shape[1]))
        .assign_attrs(bandwidth=first.moments.bandwidth)
    )


def _shown(models: dict[Method, Model], record: RegularSeries, state: Arrays) -> xr.Dataset:
    shown = [part(state, "shown", method) for method in models]
    unit, first = record.labels.unit, next(iter(models.values()))
    places = np.array(diagnostics.path_places(record))

    def stacked(name: str, dimension: str, title: str, units: str = "1", width: int = 1) -> xr.Variable:
        return _variable(
            ("model", dimension), _stack((own.get(name, []) for own in shown), width), title, units
        )

    return xr.Dataset(
        {
            "observed_path": _variable("elapsed", record.values[places], "observed", unit(1, 0)),
            "path": stacked("path", "elapsed", "simulated", unit(1, 0)),
            "noise_acf": stacked("noise_acf", "residual_lag", "autocorrelation of the noise"),
            "residual_acf": stacked("residual_acf", "residual_lag", "autocorrelation of the innovations"),
            "residual_variance": stacked("residual_variance", "state_group", "variance of the innovations"),
            "residual_kurtosis": ("model", [float(own["residual_kurtosis"]) for own in shown]),
            "density": stacked("density", "density_x", "stationary density", unit(-1, 0), DENSITY_POINTS),
            "density_by": ("model", [str(own.get("density_by", "none")) for own in shown]),
        },
        coords={
            "elapsed": _variable("elapsed", (places - places[0]) * record.step, "time elapsed", unit(0, 1)),
            "residual_lag": 1 + np.arange(diagnostics.residual_lags(record)),
            "state_group": _variable("state_group", diagnostics.state_groups(first), "state", unit(1, 0)),
            "density_x": _variable("density_x", density_points(first), "state", unit(1, 0)),
        },
    )


def _scores(record: RegularSeries, methods: list[Method], state: Arrays) -> tuple[xr.Dataset, Matches]:
    sizes = {"sample": len(SAMPLES), "model": len(methods), "bin": BINS, "lag": record.longest_lag + 1}
    layout: dict[str, tuple[str, ...]] = {"bin_centre": ("sample", "bin"), "diverged": ("sample", "model")}
    for name, axis in (("pdf", "bin"), ("acf", "lag")):
        layout[f"observed_{name}"] = ("sample", axis)
        layout |= {f"{name}{end}": ("sample", "model", axis) for end in ("", "_lower", "_upper")}
        layout |= {f"{name}{end}": ("sample", "model") for end in ("_error", "_spread")}
    tables = {name: np.full([sizes[axis] for axis in axes], np.nan) for name, axes in layout.items()}
    matches: Matches = {}
    for row, sample in enumerate(SAMPLES):
        if f"target.{sample}" not in state:
            continue
        scored = record if sample == IN_SAMPLE else record.halves()[1]
        edges = np.linspace(scored.summary.low, scored.summary.high, BINS + 1)
        tables["bin_centre"][row] = ((edges[1:] + edges[:-1]) / 2 - scored.summary.mean) / scored.summary.std
        for name, observed in observed_statistics(scored).items():
            tables[f"observed_{name}"][row, : observed.size] = observed
            for column, method in enumerate(methods):
                if members := part(state, "members", sample, method):
                    match = matches[sample, method, name] = Match.of(
                        members[name][~members["diverged"]], observed
                    )
                    for end, curve in (("", match.mean), ("_lower", match.low), ("_upper", match.high)):
                        tables[name + end][row, column, : curve.size] = curve
                    tables[f"{name}_error"][row, column] = match.error
                    tables[f"{name}_spread"][row, column] = match.spread
                    tables["diverged"][row, column] = members["diverged"].sum()
    lag = _variable("lag", np.arange(sizes["lag"]) * record.step, "lag", record.labels.unit(0, 1))
    return xr.Dataset({name: (layout[name], table) for name, table in tables.items()}, {"lag": lag}), matches


def _verdict(
    models: dict[Method, Model], record: RegularSeries, state: Arrays, scores: xr.Dataset, matches: Matches
) -> xr.Dataset:
    unstable = [method for method, model in models.items() if not model.stable]
    notes = [UNSTABLE.format(listed(unstable))] if unstable else []
    halves = {method: part(state, "model", HELD_OUT, method) for method in models}
    fitted = {method: storage.from_arrays(arrays) for method, arrays in halves.items() if arrays}
    if len(fitted) < len(models):
        notes.append(NO_HOLD_OUT.format(listed([method for method in models if method not in fitted])))
    members = len(state[f"members.{IN_SAMPLE}.{next(iter(models))}.diverged"])
    for (method, model), counts in zip(models.items(), scores["diverged"].values.T, strict=True):
        worst = int(np.nanmax(counts))
        if model.stable and worst:
            notes.append(f"{worst} of {members} runs of {method} diverged. Its scores leave them out.")
        if not model.stable or worst > MOST_DIVERGED * members:
            fitted.pop(method, None)
    found = surprises(fitted, record, record.halves()[0].values.size) if len(models) > 1 and fitted else {}
    surprise, error = np.array([found.get(method, (np.nan, np.nan)) for method in models]).T
    verdict = xr.Dataset(
        {
            "surprise": _variable(
                "model", surprise, "held-out surprise over the best model's, in nats a step"
            ),
            "surprise_error": _variable("model", error, "standard error of the surprise"),
        },
        attrs={"notes": "\n".join(notes)},
    )
    if found:
        evidence = {
            m: Evidence(
                *found[m], matches[HELD_OUT, m, "pdf"], matches[HELD_OUT, m, "acf"], fitted[m].depth > 0
            )
            for m in found
        }
        chosen, reason = recommend(evidence)
        sentence = f"Use {chosen} ({models[chosen].describe()}): {reason}"
        verdict.attrs |= {"recommended": chosen, "recommendation": sentence}
        if chosen == "km" and models["hybrid"].depth:
            verdict.attrs["notes"] = "\n".join([*notes, UNCONFIRMED_MEMORY])
    elif len(models) > 1:
        verdict.attrs["recommendation"] = (
            "No model can be recommended: none has a stable fit with a held-out score."
        )
    return verdict


def _stack(rows: Iterable[ArrayLike], width: int = 1) -> Doubles:
    """Rows of any length as one table, filled up with NaN."""
    held = [np.asarray(row, dtype=float) for row in rows]
    width = max(width, *(row.size for row in held))
    return np.array([np.pad(row, (0, width - row.size), constant_values=np.nan) for row in held])


def _variable(dimensions: Any, values: ArrayLike, title: str, units: str = "1") -> xr.Variable:
    return xr.Variable(dimensions, values, {"long_name": title, "units": units})
