"""Models as plain arrays and as NetCDF files. Nothing is pickled."""

import json
import os
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.files import written_aside
from driftmap.core.netcdf import NETCDF_LOCK
from driftmap.core.parameters import choose
from driftmap.series.equation import Equation, Jumps
from driftmap.series.models import ESTIMATORS
from driftmap.series.moments import HIGHEST_ORDER, BinnedMoments
from driftmap.series.observation import Filter, Observation
from driftmap.series.options import ModelName
from driftmap.series.record import RECORD, RECORD_TIME, record_in, with_record
from driftmap.series.regular import SeriesLabels
from driftmap.series.season import Season

FORMAT_VERSION = 2
DIMENSIONS = {
    "states": ("state",),
    "drift_table": ("state",),
    "diffusion_table": ("state",),
    "sums": ("state", "power"),
    "bands": ("limit", "band_state"),
    "kernel": ("kernel_lag",),
    "noise_memory": ("noise_lag",),
    "noise_feedback": ("feedback_lag",),
    "filter_weights": ("filter_lag",),
    "set_aside": ("spike",),
}
NUMBERS = ("step", "mean", "noise_offset", "innovation_scale", "substeps", "finite_time")
PROVENANCE = (
    *("parameters", "driftmap_version", "input_files", "input_checksum", "assumptions"),
    *("anomaly", "months", "lat", "lon"),
)
OBSERVATION_NUMBERS = ("noise", "resolution", "origin", "lowest_angle", "bounds", "censored")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StoredModel(Equation):
    """All that is saved of a fit: its equation, and where that came from."""

    method: ModelName
    labels: SeriesLabels
    moments: BinnedMoments
    finite_time: bool = False
    bands: Doubles = field(default_factory=lambda: np.empty((4, 0)))
    observation: Observation = field(default_factory=Observation)
    record: xr.DataArray | None = None
    """The values that were fitted, if they are at hand."""
    attrs: dict[str, Any] = field(default_factory=dict)
    """How it was made and from which files, in the attributes that other results have."""

    def to_arrays(self) -> Arrays:
        seen = self.observation
        settings = {name: getattr(self, name) for name in (*NUMBERS, "jumps", "period", "season")} | {
            "format_version": FORMAT_VERSION,
            "method": self.method,
            "bandwidth": self.moments.bandwidth,
            "labels": self.labels._asdict(),
            "observation": {name: getattr(seen, name) for name in OBSERVATION_NUMBERS},
            "filter": seen.filter and {"shape": seen.filter.shape, "noise": seen.filter.noise},
        }
        weights = seen.filter.weights if seen.filter else np.empty(0)
        arrays = {"sums": self.moments.sums, "filter_weights": weights, "set_aside": seen.set_aside}
        arrays |= {name: getattr(self, name) for name in DIMENSIONS if name not in arrays}
        return arrays | {"settings": np.array(json.dumps(settings))}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        settings = json.loads(str(arrays["settings"]))
        if settings["format_version"] > FORMAT_VERSION:
            raise InputError("A newer Driftmap saved this model. Upgrade Driftmap to open it.")
        tables: dict[str, Any] = {
            name: np.array(arrays[name], dtype=float, order="C") for name in DIMENSIONS if name in arrays
        }
        moments = BinnedMoments(tables["states"], tables.pop("sums"), settings["bandwidth"])
        jumps, season = settings.get("jumps"), settings.get("season")
        return cls(
            observation=_observation(settings, tables.pop("filter_weights", ()), tables.pop("set_aside", ())),
            jumps=jumps and Jumps(*jumps),
            period=settings.get("period"),
            season=season and Season(season[0], *map(tuple, season[1:])),
            method=settings["method"],
            labels=SeriesLabels(**settings["labels"]),
            moments=moments,
            counts=moments.counts,
            **tables,
            **{name: settings[name] for name in NUMBERS},
        )

    def to_dataset(self) -> xr.Dataset:
        """Names begin with the method, so that one file can hold every model. Empty arrays are left out."""
        arrays, method = self.to_arrays(), self.method
        variables = {
            f"{method}_{name}": ([f"{method}_{dimension}" for dimension in dimensions], arrays[name])
            for name, dimensions in DIMENSIONS.items()
            if arrays[name].size
        }
        settings = {f"{method}_settings": str(arrays["settings"])}
        return with_record(
            xr.Dataset(variables, attrs=self.attrs | self.labels.mark() | settings), self.record
        )

    @classmethod
    def from_dataset(cls, dataset: xr.Dataset, method: str | None = None) -> Self:
        """One model of a saved file or of a comparison."""
        method = chosen_model(dataset, method)
        names = [name for name in DIMENSIONS if f"{method}_{name}" in dataset]
        arrays = {name: dataset[f"{method}_{name}"].values for name in names}
        try:
            model = cls.from_arrays(arrays | {"settings": np.array(dataset.attrs[f"{method}_settings"])})
            whole = _is_whole(model)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            whole = False
        if not whole:
            raise InputError(f"The saved {method} model is damaged. Fit and save it again.")
        attrs = {name: dataset.attrs[name] for name in PROVENANCE if name in dataset.attrs}
        return replace(model, record=record_in(dataset), attrs=attrs)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a NetCDF file that ``driftmap.series.load`` reads."""
        with written_aside(path) as temporary, NETCDF_LOCK:
            self.to_dataset().to_netcdf(temporary, engine="netcdf4")


def models_in(dataset: xr.Dataset) -> list[ModelName]:
    return [method for method in ESTIMATORS if f"{method}_settings" in dataset.attrs]


def without_models(result: xr.Dataset) -> xr.Dataset:
    stored = {f"{method}_{name}" for method in ESTIMATORS for name in (*DIMENSIONS, "settings")}
    stored |= {RECORD, RECORD_TIME}
    attrs = {name: value for name, value in result.attrs.items() if name not in stored}
    return result.drop_vars(stored, errors="ignore").drop_attrs(deep=False).assign_attrs(attrs)


def chosen_model(dataset: xr.Dataset, method: str | None = None) -> ModelName:
    """The model that a user named. By default the recommended one, or else the most general."""
    held = models_in(dataset)
    if not held:
        raise InputError("This holds no series model. Make one with driftmap fit, or with model.save().")
    name = method or dataset.attrs.get("recommended") or held[-1]
    return choose({each: each for each in held}, name, "model", "model")


def read(path: str | os.PathLike[str]) -> xr.Dataset:
    try:
        with NETCDF_LOCK:
            return xr.load_dataset(path, engine="netcdf4", decode_timedelta=False)
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Check the path.") from None
    except OSError:
        raise InputError(f"{path} is not a saved model. Make one with a fitted model's save().") from None


def _observation(settings: dict[str, Any], weights: Doubles, set_aside: Doubles) -> Observation:
    """A file of format 1 has none of these settings."""
    numbers, filtered = settings.get("observation", {}), settings.get("filter")
    return Observation(
        **numbers | {"bounds": tuple(numbers.get("bounds", (None, None)))},
        filter=filtered and Filter(weights=np.array(weights), **filtered),
        set_aside=np.array(set_aside, np.intp),
    )


def _is_whole(model: StoredModel) -> bool:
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
        and (not model.season or model.season.length > 0)
        and (not model.observation.filter or model.observation.filter.weights.size > 0)
        and model.method in ESTIMATORS
    )
