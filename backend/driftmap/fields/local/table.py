"""The local model as a dataset: a few numbers for each cell, and the shared curves."""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles
from driftmap.core.labels import label
from driftmap.core.tiles import on_grid
from driftmap.fields.local.design import LocalDesign
from driftmap.fields.local.shape import ANOMALY_KNOTS, SharedCurves


def as_table(
    data: xr.DataArray, design: LocalDesign, curves: SharedCurves, cells: Arrays, attrs: dict[str, Any]
) -> xr.Dataset:
    units, functions = attrs["variable_units"], design.functions

    def by_cell(values: Any, term: str | None, words: str, units: str, of: Any = ...) -> tuple[Any, ...]:
        dims = (term, *data.dims[1:]) if term else data.dims[1:]
        return dims, on_grid(data, cells["cell"][of], values), label(words, units)

    variables: dict[str, Any] = {}
    for name, term, words, own in (
        ("mean", "mean_term", "climatology", units),
        ("rate", "cycle_term", "share of an anomaly that decays in one step", "1"),
        ("noise", "noise_term", "logarithm of the noise of one step", "1"),
    ):
        variables[name] = by_cell(cells[name], term, f"Coefficients of the {words}", own)
        errors = np.sqrt(cells[f"{name}_variance"])
        variables[f"{name}_error"] = by_cell(errors, term, f"Standard errors of {name}", own)
    variables |= {
        "spread": by_cell(cells["spread"], "cycle_term", "Coefficients of the logarithm of the spread", "1"),
        "scale": by_cell(cells["scale"], None, "Unit of g, over the spread", "1"),
        "offset": by_cell(cells["offset"], None, "Constant part of one step's drift", units),
        "count": by_cell(cells["count"], None, "Increments", "1"),
        "set_aside": by_cell(cells["set_aside"], None, "Wild values that were set aside", "1"),
        "g": ("anomaly_knot", curves.g, label("Nonlinear part of the drift", "1")),
        "log_h": (
            "anomaly_knot",
            curves.log_h,
            label("Logarithm of the noise's factor for the anomaly", "1"),
        ),
        "log_k": ("value_knot", curves.log_k, label("Logarithm of the noise's factor for the value", "1")),
        "log_error": ((), curves.log_error, label("Typical standard error of log_h + log_k", "1")),
        "mean_transform": (("mean_term", "mean_regressor"), functions.mean_transform),
        "cycle_transform": (("cycle_term", "cycle_regressor"), functions.cycle_transform),
    }
    resting = np.isfinite(cells["bounds"][:, 0])
    if resting.any():
        mean, std = cells["at_bound"].swapaxes(0, 1)
        variables |= {
            "bound": by_cell(cells["bounds"], "side", "Range of the values at which the cell rests", units),
            "bound_mean": by_cell(mean, "season", "Mean increment from the bound", units, of=resting),
            "bound_std": by_cell(std, "season", "Its standard deviation", units, of=resting),
        }
    coords = {dim: data[dim].variable for dim in data.dims} | {
        "anomaly_knot": ("anomaly_knot", ANOMALY_KNOTS, label("Anomaly over its spread", "1")),
        "value_knot": ("value_knot", curves.value_knots, label(attrs["variable_long_name"], units)),
    }
    findings = {
        "cells": resting.size,
        "cells_with_bound": int(resting.sum()),
        "values_set_aside": int(cells["set_aside"].sum()),
        "nonlinear_drift": _found(curves.g),
        "state_dependent_noise": _found(np.append(curves.log_h, curves.log_k)),
    }
    return xr.Dataset(variables, coords, attrs | findings)


def _found(curve: Doubles) -> str:
    return "found" if np.abs(curve).max() > 1e-3 else "not found"
