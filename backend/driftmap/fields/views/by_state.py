"""Inside the model: the coefficients as functions of the state, beside the increments behind them."""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import cell_of
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, synthetic_mark
from driftmap.fields.binning import mixtures
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.catalogue import attrs_of, coefficients
from driftmap.fields.views.points import no_data_at
from driftmap.stats.reductions import ratio

SHOWN_RANGE = (1, 99)  # percentiles of the states, so that outliers do not squeeze the picture
SAMPLED_TIMES = 256
DENSITY_POINTS = 200
MOST_BARS = 60


def curves(
    result: FittedField, time: Any = None, lat: float | None = None, lon: float | None = None
) -> xr.Dataset:
    """``drift``, ``diffusion`` and the ``count`` of increments at each state's value ``x``, at one time."""
    index, shown = _step_at(result, time), result.by_state(lat, lon)
    x, known = shown.curves.positions(index), coefficients(result)
    row = {name: shown.curves.table.variables[name][index].values for name in (*ESTIMATED, "count")}
    x = x[: row["count"].size]
    used = np.flatnonzero(np.isfinite(x) & np.isfinite(row["drift"][: x.size]))
    variables = {name: ("x", row[name][used], attrs_of(known[name])) for name in ESTIMATED}
    variables["count"] = ("x", row["count"][used].astype(np.int32), _label("Increments in the window", "1"))
    coords = {"x": ("x", x[used], result.value_attrs)} | result.place_of(shown)
    return xr.Dataset(variables, coords, _about(result, index))


def increments(
    result: FittedField,
    time: Any = None,
    max_points: int = 4000,
    lat: float | None = None,
    lon: float | None = None,
) -> xr.Dataset:
    """The scatter behind ``curves``: a seeded sample of the increments in that time's window.

    ``rate`` is the increment over the step, whose mean is ``a``. ``spread`` is the size of its residual over
    the step's square root, whose root mean square is ``b``.
    """
    index, shown = _step_at(result, time), result.by_state(lat, lon)
    share = min(1.0, max_points / max(1, int(shown.curves.table.variables["count"][index].values.sum())))
    random = np.random.default_rng(0)
    pairs, cells, total = [np.empty((2, 0), np.float32)], [np.empty(0, np.int64)], 0
    for frames, valid in shown.frames(index):
        found = np.flatnonzero(valid)
        chosen = found[random.choice(found.size, int(np.ceil(found.size * share)), replace=False)]
        steps, places = np.divmod(chosen, frames.shape[1])
        pairs.append(frames[[steps, steps + 1], places])
        cells.append(places if shown.cell is None else np.full_like(places, shown.cell))
        total += found.size
    x, after = np.concatenate(pairs, axis=1)[:, :max_points]
    change = after - x
    step, known = float(result.table.attrs["step_size"]), coefficients(result)
    drift = result.evaluate("drift", [index], np.concatenate(cells)[:max_points], x[None])[0]
    centre = 0 if result.method.raw else drift * step
    variables = {
        "x": ("increment", x, result.value_attrs),
        "rate": ("increment", change / step, _label("Increment per unit of time", known["drift"].units)),
        "spread": (
            "increment",
            np.abs(change - centre) / step**0.5,
            _label("Size of the residual", known["diffusion"].units),
        ),
    }
    return xr.Dataset(variables, result.place_of(shown), _about(result, index) | {"total_points": total})


def time_by_state(
    result: FittedField,
    coefficient: str = "drift",
    max_points: int = 1000,
    states: int = 120,
    lat: float | None = None,
    lon: float | None = None,
) -> xr.DataArray:
    """A coefficient on ``(time, x)``, with ``x`` evenly spaced. It is missing beyond each time's own values.

    Past ``max_points`` times, consecutive steps are averaged together.
    """
    known = coefficients(result)
    if coefficient not in ESTIMATED:
        raise InputError(f"This picture shows drift or diffusion, not {coefficient!r}.", "coefficient")
    length, shown = result.time.size - 1, result.by_state(lat, lon)
    sampled = np.unique(np.linspace(0, length - 1, SAMPLED_TIMES).astype(int))
    positions = np.concatenate([shown.curves.positions(index) for index in sampled])
    low, high = np.nanpercentile(positions if np.isfinite(positions).any() else [0], SHOWN_RANGE)
    x = np.unique(np.linspace(low, high, states))
    merged = -(-length // max(1, max_points))
    rows_at_once = merged * max(1, 2**20 // (merged * max(x.size, shown.curves.table.sizes["state"])))
    parts = []
    for start in range(0, length, rows_at_once):
        rows = slice(start, min(start + rows_at_once, length))
        values = shown.curves.at(coefficient, rows, np.tile(x, (rows.stop - start, 1)))
        bounds = shown.curves.edges(rows)
        inside = (
            (x >= bounds[:, :1]) & (x <= np.fmax.reduce(bounds, axis=1, keepdims=True)) & np.isfinite(values)
        )
        firsts = np.arange(0, len(values), merged)
        totals = np.add.reduceat(np.where(inside, values, 0), firsts, dtype=float)
        parts.append(ratio(totals, np.add.reduceat(inside, firsts, dtype=float)))
    coords = {
        "time": result.time.variable[:length:merged],
        "x": ("x", x, result.value_attrs),
    } | result.place_of(shown)
    attrs = attrs_of(known[coefficient]) | synthetic_mark(result.table) | {"steps_per_row": merged}
    return xr.DataArray(np.concatenate(parts), coords, ("time", "x"), coefficient, attrs)


def transitions(
    result: FittedField,
    time: Any = None,
    max_states: int | None = None,
    lat: float | None = None,
    lon: float | None = None,
) -> xr.DataArray:
    """The share of each state's increments that end in each state, over one time's window.

    Past ``max_states``, neighbouring states are merged, and each group is labelled by its mean value.
    """
    index = _step_at(result, time)
    matrix = result.transition_matrix(index, max_states, lat, lon)
    return matrix.astype(np.float32).assign_attrs(_about(result, index))


def cell_mixture(
    result: FittedField, time: Any = None, lat: float | None = None, lon: float | None = None
) -> xr.Dataset:
    """The mixture of the state that a cell is in at one time, and the histogram that it was fitted to."""
    result.require("mixtures")
    index = _step_at(result, time)
    point = result.data[(index, *cell_of(result.data, lat, lon))].compute()
    if not np.isfinite(point.values):
        raise no_data_at(point, f"at {dates.label(result.time, index)}")
    state = int(result.model.states([index], point.values.reshape(1))[0])
    fit = {
        name: result.table.variables[name][index, state].values.item()
        for name in ("count", "iterations", "converged", "log_likelihood")
    }
    if not fit["count"]:
        raise result.no_increment(index)
    parts = []
    for frames, valid in result.by_state().frames(index):
        x, after = frames[:-1][valid], frames[1:][valid]
        parts.append((after - x)[result.model.states([index], x[None])[0] == state])
    sample = np.concatenate(parts)
    weight, mean, sigma = mixtures.components(result.table, (index, state))
    heights, edges = np.histogram(
        sample.astype(float), int(np.clip(2 * sample.size**0.5, 5, MOST_BARS)), density=True
    )
    grid = np.linspace(1.1 * edges[0] - 0.1 * edges[-1], 1.1 * edges[-1] - 0.1 * edges[0], DENSITY_POINTS)
    units = result.table.attrs["variable_units"]
    per_unit = compound_units(units, -1, "", 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        densities = mixtures.weighted_densities(grid, weight, mean, sigma)
    variables = {
        "histogram": ("bar", heights, _label("Density of the increments", per_unit)),
        "density": (("component", "increment"), densities, _label("Weighted density", per_unit)),
        "weight": ("component", weight, _label("Weight", "1")),
        "mean": ("component", mean, _label("Mean increment", units)),
        "sigma": ("component", sigma, _label("Standard deviation", units)),
    }
    coords = {
        "bar": ("bar", (edges[:-1] + edges[1:]) / 2, _label("Increment", units)),
        "increment": ("increment", grid, _label("Increment", units)),
    }
    low, high = result.model.edges([index])[0, state : state + 2].tolist()
    shape = {
        name: float(mixtures.shape_by_state(result.table, name, (index, state))) for name in mixtures.SHAPES
    }
    attrs = (
        _about(result, index) | fit | shape | {"value": point.item(), "state_low": low, "state_high": high}
    )
    place = {name: coordinate for name, coordinate in point.coords.items() if name != "time"}
    return xr.Dataset(variables, coords | place, attrs | {"converged": bool(fit["converged"])})


def _step_at(result: FittedField, time: Any) -> int:
    index = 0 if time is None else dates.locate(result.time, time)
    if index == result.time.size - 1:
        raise InputError(
            "No increment follows the last time, so it has no estimate. Choose an earlier one.", "time"
        )
    return index


def _label(long_name: str, units: str) -> dict[str, Any]:
    return {"long_name": long_name, "units": units}


def _about(result: FittedField, index: int) -> dict[str, Any]:
    return synthetic_mark(result.table) | {"when": dates.label(result.time, index)}
