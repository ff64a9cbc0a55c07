"""Models as plain arrays and as NetCDF variables. Nothing is pickled."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from operator import attrgetter
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.errors import InputError
from driftmap.systems.axis import Axis, Record
from driftmap.systems.dynamics import Drift, Dynamics, Noise
from driftmap.systems.model import Model
from driftmap.systems.options import SystemOptions
from driftmap.systems.variables import Climate, Variable

FORMAT_VERSION = 1
SETTINGS = "system_settings"
# A stored name, with the attribute that it holds and its dimensions.
OF_MODEL = {
    "linear": ("dynamics.drift.linear", "wave row column"),
    "constant": ("dynamics.drift.constant", "row"),
    "quadratic": ("dynamics.drift.quadratic", "row pair"),
    "pairs": ("dynamics.drift.pairs", "pair side"),
    "reach": ("dynamics.drift.reach", "side column"),
    "feedback": ("dynamics.feedback", "row memory"),
    "noise_season": ("dynamics.noise.season", "row noise_wave"),
    "noise_state": ("dynamics.noise.state", "row noise_cause"),
    "innovations": ("dynamics.noise.covariance", "row column"),
    "noise_errors": ("dynamics.noise.errors", "row noise_term"),
    "states": ("record.states", "slot column"),
    "steps": ("record.steps", "slot"),
    "covariance": ("covariance", "row term other_term"),
    "refits": ("refits", "block row term"),
}
OF_VARIABLE = {
    "climatology": ("climate.curves", "term cell"),
    "patterns": ("patterns", "mode cell"),
    "latitudes": ("lat", "row"),
    "longitudes": ("lon", "column"),
    **{name: (name, "cell") for name in ("weights", "lag_one", "rest_spread", "rest_lag_one")},
}


def to_arrays(model: Model, prefix: str = "") -> Arrays:
    """Names begin with ``prefix``, so that one file can hold two models."""
    settings = {
        "format_version": FORMAT_VERSION,
        "axis": asdict(model.axis),
        "theta": model.dynamics.drift.theta,
        "options": model.options.model_dump(),
        "period": model.period,
        "synthetic": model.synthetic,
        "variables": [
            [each.name, each.long_name, each.units, each.climate.harmonics] for each in model.variables
        ],
    }
    arrays = {name: attrgetter(path)(model) for name, (path, _) in OF_MODEL.items()}
    for n, each in enumerate(model.variables):
        arrays |= {f"v{n}_{name}": attrgetter(path)(each) for name, (path, _) in OF_VARIABLE.items()}
    arrays[SETTINGS] = np.array(json.dumps(settings))
    return {prefix + name: values for name, values in arrays.items()}


def to_dataset(arrays: Arrays, prefix: str = "") -> xr.Dataset:
    """One model's arrays with named dimensions. Empty ones are left out."""
    settings = str(arrays[prefix + SETTINGS])
    tables = {prefix: OF_MODEL} | {
        f"{prefix}v{n}_": OF_VARIABLE for n in range(len(json.loads(settings)["variables"]))
    }
    variables = {
        start + name: ([start + dimension for dimension in dimensions.split()], arrays[start + name])
        for start, table in tables.items()
        for name, (_, dimensions) in table.items()
        if arrays[start + name].size
    }
    return xr.Dataset(variables, attrs={prefix + SETTINGS: settings})


def from_dataset(dataset: xr.Dataset, prefix: str = "") -> Model:
    if prefix + SETTINGS not in dataset.attrs:
        raise InputError("This holds no system. Make one with driftmap system, or with system.save().")
    try:
        settings = json.loads(dataset.attrs[prefix + SETTINGS])
        if settings["format_version"] > FORMAT_VERSION:
            raise InputError("A newer Driftmap saved this system. Upgrade Driftmap to open it.")
        model = _model(dataset, prefix, settings)
        if _is_whole(model):
            return model
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, ValueError):
        pass
    raise InputError("The saved system is damaged. Fit and save it again.")


def _read(dataset: xr.Dataset, start: str, table: Mapping[str, tuple[str, str]]) -> Arrays:
    def array(name: str, dimensions: str) -> Any:
        named = [start + dimension for dimension in dimensions.split()]
        if start + name in dataset:
            return np.array(dataset[start + name].transpose(*named).values, float, order="C")
        return np.full([dataset.sizes.get(dimension, 0) for dimension in named], np.nan)

    return {name: array(name, dimensions) for name, (_, dimensions) in table.items()}


def _model(dataset: xr.Dataset, prefix: str, settings: dict[str, Any]) -> Model:
    variables = []
    for n, (name, long_name, units, harmonics) in enumerate(settings["variables"]):
        own = _read(dataset, f"{prefix}v{n}_", OF_VARIABLE)
        grid, climate = (
            (own.pop("latitudes"), own.pop("longitudes")),
            Climate(own.pop("climatology"), harmonics),
        )
        variables.append(Variable(name, long_name, units, *grid, climate, **own))
    found = _read(dataset, prefix, OF_MODEL)
    pairs = np.nan_to_num(found["pairs"], nan=-1).astype(np.int64)
    drift = Drift(
        found["linear"], found["constant"], found["quadratic"], pairs, settings["theta"], found["reach"]
    )
    noise = Noise(found["noise_season"], found["noise_state"], found["innovations"], found["noise_errors"])
    return Model(
        tuple(variables),
        Dynamics(drift, found["feedback"], noise, Axis(**settings["axis"])),
        Record(found["states"], found["steps"]),
        found["covariance"],
        found["refits"],
        SystemOptions(**settings["options"]),
        tuple(settings["period"]),
        settings["synthetic"],
    )


def _is_whole(model: Model) -> bool:
    """The kernel does not check its indices, so what it relies on is checked here."""
    size, dynamics = len(model.names), model.dynamics
    drift, noise = dynamics.drift, dynamics.noise
    numbers = (
        drift.linear,
        drift.constant,
        drift.quadratic,
        drift.reach,
        dynamics.feedback,
        noise.season,
        noise.state,
    )
    terms = len(drift.linear) * size + len(drift.pairs) + bool(len(drift.pairs))
    return bool(
        all(
            np.isfinite(each).all()
            for each in (*numbers, noise.covariance, *(v.patterns for v in model.variables))
        )
        and drift.linear.shape[1:] == (size, size)
        and len(drift.linear) % 2 == noise.season.shape[1] % 2 == 1
        and drift.reach.shape == (2, size)
        and ((drift.pairs >= 0) & (drift.pairs < size)).all()
        and dynamics.feedback.shape[1] == size * max(dynamics.levels + 1, 1)
        and noise.state.shape[1] == 2 * size
        and model.refits.shape[-1] == terms
    )
