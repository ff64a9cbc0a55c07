"""Models as plain arrays and as NetCDF files. Nothing is pickled."""

import json
import os
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.series.model import Model
from driftmap.series.models.km import HIGHEST_ORDER, Moments
from driftmap.series.options import OPTIONS, Method
from driftmap.series.record import Labels

FORMAT_VERSION = 1
DIMENSIONS = {
    "states": ("state",),
    "drift_table": ("state",),
    "diffusion_table": ("state",),
    "sums": ("state", "power"),
    "bands": ("limit", "band_state"),
    "kernel": ("kernel_lag",),
    "noise_memory": ("noise_lag",),
    "noise_feedback": ("feedback_lag",),
}
NUMBERS = ("step", "mean", "noise_offset", "innovation_scale", "substeps", "finite_time")


def to_arrays(model: Model) -> Arrays:
    settings = {name: getattr(model, name) for name in NUMBERS} | {
        "format_version": FORMAT_VERSION,
        "method": model.method,
        "bandwidth": model.moments.bandwidth,
        "labels": model.labels._asdict(),
    }
    arrays = {name: getattr(model.moments if name == "sums" else model, name) for name in DIMENSIONS}
    return arrays | {"settings": np.array(json.dumps(settings))}


def from_arrays(arrays: Arrays) -> Model:
    settings = json.loads(str(arrays["settings"]))
    if settings["format_version"] > FORMAT_VERSION:
        raise InputError("A newer Driftmap saved this model. Upgrade Driftmap to open it.")
    tables: dict[str, Any] = {
        name: np.array(arrays[name], dtype=float, order="C") for name in DIMENSIONS if name in arrays
    }
    moments = Moments(tables["states"], tables.pop("sums"), settings["bandwidth"])
    return Model(
        method=settings["method"],
        labels=Labels(**settings["labels"]),
        moments=moments,
        counts=moments.counts,
        **tables,
        **{name: settings[name] for name in NUMBERS},
    )


def to_dataset(model: Model) -> xr.Dataset:
    """Names begin with the method, so that one file can hold all four. Empty arrays are left out."""
    arrays, method = to_arrays(model), model.method
    variables = {
        f"{method}_{name}": ([f"{method}_{dimension}" for dimension in dimensions], arrays[name])
        for name, dimensions in DIMENSIONS.items()
        if arrays[name].size
    }
    marks = {"synthetic": "true"} if model.labels.synthetic else {}
    return xr.Dataset(variables, attrs=marks | {f"{method}_settings": str(arrays["settings"])})


def models_in(dataset: xr.Dataset) -> list[Method]:
    return [method for method in OPTIONS if f"{method}_settings" in dataset.attrs]


def without_models(result: xr.Dataset) -> xr.Dataset:
    stored = {f"{method}_{name}" for method in OPTIONS for name in (*DIMENSIONS, "settings")}
    attrs = {name: value for name, value in result.attrs.items() if name not in stored}
    return result.drop_vars(stored, errors="ignore").drop_attrs(deep=False).assign_attrs(attrs)


def from_dataset(dataset: xr.Dataset, method: str | None = None) -> Model:
    """One model of a saved file or of a comparison: by default the recommended one."""
    held = models_in(dataset)
    if not held:
        raise InputError("This holds no series model. Make one with driftmap fit, or with model.save().")
    method = method or dataset.attrs.get("recommended") or held[-1]
    if method not in held:
        raise InputError(f"There is no model {method!r} here. Choose one of: {', '.join(held)}.", "model")
    arrays = {
        name: dataset[f"{method}_{name}"].values for name in DIMENSIONS if f"{method}_{name}" in dataset
    }
    try:
        model = from_arrays(arrays | {"settings": np.array(dataset.attrs[f"{method}_settings"])})
        whole = _is_whole(model)
    except InputError:
        raise
    except (KeyError, TypeError, ValueError):
        whole = False
    if not whole:
        raise InputError(f"The saved {method} model is damaged. Fit and save it again.")
    return model


def save(model: Model, path: str | os.PathLike[str]) -> None:
    with written_aside(path) as temporary, NETCDF_LOCK:
        to_dataset(model).to_netcdf(temporary, engine="netcdf4")


def load(source: str | os.PathLike[str] | xr.Dataset, method: str | None = None) -> Model:
    """Read a saved model, or take one from a comparison or its file: by default the recommended one."""
    if isinstance(source, xr.Dataset):
        return from_dataset(source, method)
    try:
        with NETCDF_LOCK:
            dataset = xr.load_dataset(source, engine="netcdf4", decode_timedelta=False)
    except FileNotFoundError:
        raise InputError(f"There is no file {source}. Check the path.") from None
    except OSError:
        raise InputError(
            f"{source} is not a saved model. Make one with driftmap fit, or with model.save()."
        ) from None
    return from_dataset(dataset, method)


def _is_whole(model: Model) -> bool:
    """The kernels do not check their indices, so what they rely on is checked here."""
    size = model.states.size
    tables = (model.states, model.drift_table, model.diffusion_table)
    lists = (model.kernel, model.noise_memory, model.noise_feedback)
    return bool(
        size >= 2
        and all(table.shape == (size,) for table in tables)
        and all(array.ndim == 1 and np.isfinite(array).all() for array in (*tables, *lists))
        and model.moments.sums.shape == (size, HIGHEST_ORDER + 1)
        and model.noise_feedback.size in (0, model.noise_memory.size)
        and model.states[-1] > model.states[0]
        and model.diffusion_table.min() > 0
        and model.step > 0
        and model.substeps >= 1
    )
