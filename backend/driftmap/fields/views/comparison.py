"""Two results beside each other, and a result beside the truth."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.grid import Grid, area_weights, is_grid, same_grid
from driftmap.core.arrays import Singles
from driftmap.core.errors import InputError
from driftmap.core.kernel import VECTOR_MATH, kernel
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import Key, derive
from driftmap.core.result import Result
from driftmap.fields.fitted import FittedField
from driftmap.fields.lineage import lineage_of, with_lineage
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.catalogue import Truth, coefficients
from driftmap.stats.reductions import Rows, per_block, ratio


@dataclass(frozen=True)
class Comparison:
    """Area-weighted scores over the cells that are valid in both maps. ``bias`` is first minus second."""

    rmse: float | None
    bias: float | None
    correlation: float | None
    cells: int


def require_comparable(first: xr.DataArray, second: xr.DataArray) -> None:
    """Refuse different grids and different units."""
    if is_grid(first) != is_grid(second) or (is_grid(first) and not same_grid(first, second)):
        grids = [Grid.of(each) if is_grid(each) else "no grid" for each in (first, second)]
        raise InputError(
            f"The two results are on different grids: {grids[0]}, and {grids[1]}. "
            "Put one dataset on the other's grid with regrid, and fit it again.",
            "minus",
        )
    units = [each.attrs.get("units") or "no unit" for each in (first, second)]
    if units[0] != units[1]:
        raise InputError(
            f"The two results are in different units: {units[0]}, and {units[1]}. "
            "Compare results for the same kind of variable and step.",
            "minus",
        )


def difference(first: xr.DataArray, second: xr.DataArray, absolute: bool = False) -> xr.DataArray:
    """``first - second`` of two maps, or lazily of two fields at the times that they share."""
    if absolute:
        return _contrast(first, second, lambda a, b: np.abs(a - b), "absolute difference", "minus")
    return _contrast(first, second, np.subtract, "difference", "minus")


def quotient(first: xr.DataArray, second: xr.DataArray) -> xr.DataArray:
    """``first / second``, like ``difference``. It is missing where ``second`` is not positive."""
    return _contrast(first, second, ratio, "ratio", "over").assign_attrs(units="1")


def _contrast(
    first: xr.DataArray, second: xr.DataArray, combine: Callable[..., NDArray[Any]], words: str, link: str
) -> xr.DataArray:
    require_comparable(first, second)
    attrs = first.attrs | {"long_name": f"{first.attrs.get('long_name', first.name)}, {words}"}
    if first.attrs.get("when") != second.attrs.get("when"):
        attrs["when"] = f"{first.attrs.get('when')} {link} {second.attrs.get('when')}"
    attrs |= synthetic_mark(second)
    if "time" in first.dims:
        first, second = shared_times(first, second)
    second = second.transpose(*first.dims)

    def compute(key: Key) -> NDArray[Any]:
        return combine(first.variable[key].values, second.variable[key].values)

    lazy = derive(first, compute, f"{first.name}_{words.replace(' ', '_')}", attrs)
    if "time" not in first.dims:
        return lazy.compute()
    sides = (first, second) if combine is np.subtract else ()
    return with_lineage(lazy, *sides) if lineage_of(first) or lineage_of(second) else lazy


def shared_times(first: xr.DataArray, second: xr.DataArray) -> tuple[xr.DataArray, xr.DataArray]:
    """Both, cut to the times that they have in common."""
    if first.indexes["time"].equals(second.indexes["time"]):
        return first, second
    calendars = [dates.calendar(each["time"]) for each in (first, second)]
    found = (
        second.indexes["time"].get_indexer(first.indexes["time"])
        if calendars[0] == calendars[1]
        else np.array([-1])
    )
    if not (found >= 0).any():
        periods = ", and ".join(dates.extent(each["time"]) for each in (first, second))
        raise InputError(
            f"The two results share no time: {periods}. Compare their average years or means.", "minus"
        )
    return first.isel(time=np.flatnonzero(found >= 0)), second.isel(time=found[found >= 0])


def compare(first: xr.DataArray, second: xr.DataArray) -> Comparison:
    """The area-weighted RMSE, bias and pattern correlation of two maps. A constant map has no correlation."""
    require_comparable(first, second)
    x, y = (each.transpose("lat", "lon").values for each in (first, second))
    valid = np.isfinite(x) & np.isfinite(y)
    if not valid.any():
        return Comparison(None, None, None, 0)
    weights = np.repeat(area_weights(first), valid.sum(axis=1))
    weights /= weights.sum()
    x, y = x[valid].astype(float), y[valid].astype(float)

    def mean(values: NDArray[Any]) -> float:
        return float(np.einsum("i,i", weights, values))

    dx, dy = x - mean(x), y - mean(y)
    varies = np.ptp(x) > 0 and np.ptp(y) > 0
    correlation = (
        float(np.clip(mean(dx * dy) / np.sqrt(mean(dx * dx) * mean(dy * dy)), -1, 1)) if varies else None
    )
    return Comparison(mean((x - y) ** 2) ** 0.5, mean(x - y), correlation, x.size)


def differing(first: FittedField | Result, second: FittedField | Result) -> dict[str, tuple[Any, Any]]:
    """The parameters that are not the same in two results, each with its two values."""

    def settings(result: FittedField | Result) -> dict[str, Any]:
        table, attrs = result.table, result.table.attrs
        chosen = {
            name: value
            for name, value in json.loads(attrs["parameters"]).items()
            if name not in ("start", "end")
        }
        return chosen | {
            "flux": attrs.get("variable"),
            "step": attrs.get("step"),
            "period": dates.extent(table["time"])
            if "time" in table.coords
            else " to ".join(attrs.get(end, "") for end in ("first_time", "last_time")),
        }

    one, other = settings(first), settings(second)
    return {
        name: (one.get(name), other.get(name)) for name in one | other if one.get(name) != other.get(name)
    }


def accuracy(result: FittedField, truth: Truth) -> xr.Dataset:
    """Each coefficient's RMSE over every cell and time of synthetic data, plain and over the truth's RMS."""
    if "true_drift" not in coefficients(result, truth):
        raise InputError(
            "The true coefficients of this variable are not known. Choose synthetic data.", "job"
        )

    cells = result.cell_numbers.values

    def squares(rows: Rows, values: Singles) -> NDArray[np.float64]:
        true: Any = truth(result.data[rows].copy(deep=False, data=values))
        pairs = ((result.evaluate(name, rows, cells, values), true[name].values) for name in ESTIMATED)
        return np.array([[_sum_squares(estimate.ravel(), known.ravel()) for estimate, known in pairs]])

    count, error, size = per_block(result.data, squares).sum(axis=0).T
    rmse, relative = np.sqrt(ratio(error, count)), np.sqrt(ratio(error, size))
    return xr.Dataset(
        {
            "rmse": ("coefficient", rmse, {"long_name": "RMSE, in the coefficient's units"}),
            "relative_rmse": ("coefficient", relative, {"long_name": "Relative RMSE", "units": "1"}),
        },
        {"name": ("coefficient", list(ESTIMATED))},
        {"synthetic": "true"},
    )


@kernel(fastmath=VECTOR_MATH)
def _sum_squares(estimate: Singles, truth: Singles) -> tuple[float, float, float]:
    """The number of valid pairs, their squared errors and their squared truths."""
    count = errors = truths = 0.0
    for i in range(estimate.size):
        error, size = np.float64(estimate[i] - truth[i]), np.float64(truth[i])
        valid = error == error
        count += 1.0 if valid else 0.0
        errors += error * error if valid else 0.0
        truths += size * size if valid else 0.0
    return count, errors, truths
