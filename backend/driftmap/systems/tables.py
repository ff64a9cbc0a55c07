"""A system's tables, as its routes give them."""

from typing import Any

import numpy as np
import xarray as xr

from driftmap.axes import dates
from driftmap.axes.grid import cell_of
from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.core.lazy import blocks
from driftmap.fields.forecast.statistics import LEVELS
from driftmap.fields.tables.queries import Box
from driftmap.systems import queries
from driftmap.systems.skill import Target
from driftmap.systems.system import System

FAN_MEMBERS, MAP_MEMBERS = 1000, 200
SEEN_PER_LEAD = 2


def equation(system: System, query: queries.Terms) -> dict[str, Any]:
    """The equations with standard errors: as text, as LaTeX, and term by term."""
    return system.equation(query.all_terms).to_dict()


def skill(system: System, query: queries.Skill) -> xr.Dataset:
    """Held-out RMSE, correlation and coverage by lead and start month, beside persistence and AR(1). A box
    scores a field's mean over it."""
    return system.skill(**query.part(queries.Skill))


def contributions(system: System, query: queries.Contributions) -> xr.DataArray:
    """The share by which one variable's held-out RMSE rises when each other one is switched off."""
    return system.contributions(**query.part(queries.Contributions))


def hindcast(system: System, query: queries.Ahead) -> xr.Dataset:
    """Each series' mean forecast from every time. `held_out` marks the starts that the fit did not see."""
    values = system.inputs[0].shape[0] * query.leads * len(system.inputs)
    limits.require_at_most(
        values, limits.MAX_SURROGATE_VALUES, "Values in the hindcast", "Choose fewer leads.", "leads"
    )
    return system.hindcast(leads=query.leads)


def simulation(system: System, query: queries.Simulation) -> xr.Dataset:
    """Synthetic runs, for the times that follow the training period."""
    values = query.steps * query.members * sum(each.weights.size for each in system.model.variables)
    limits.require_at_most(
        values, limits.MAX_SURROGATE_VALUES, "Simulated values", "Choose fewer steps or members.", "steps"
    )
    return system.simulate(**query.part(queries.Simulation))


def pattern(system: System, query: queries.Pattern) -> xr.DataArray:
    """A mode, an optimal pattern or an EOF: a field's map in its units, or all the components in standard
    deviations."""
    model, variable = system.model, system.model.variable(query.variable)
    if query.of in ("mode", "precursor"):
        options, words = system.modes()["pattern" if query.of == "mode" else "precursor"], "Mode {}"
        words, usual = words + (", a quarter period before its peak" if query.of == "precursor" else ""), 1
    elif query.of == "eof":
        options = xr.DataArray(
            np.eye(len(model.names))[model.columns[variable.name]], dims=("mode", "component")
        )
        options, words, usual = options.assign_coords(component=model.names), "EOF {}", 1
    else:
        optimal = system.optimal_growth(query.leads, query.month)
        options, usual = optimal[query.of], int(optimal["growth"].values.argmax()) + 1
        words = (
            "Optimal initial pattern for lead {}"
            if query.of == "initial"
            else "The optimal pattern at lead {}"
        )
    number = query.number or usual
    if number > len(options):
        raise InputError(f"Choose a number from 1 to {len(options)}.", "number")
    found = options[number - 1].reset_coords(drop=True).assign_attrs(label("Standard deviations", "1"))
    found = system.expand(found)[variable.name] if variable.is_field else found
    return found.rename("pattern").assign_attrs(title=words.format(number), **system.model.mark)


def fan(system: System, query: queries.Fan) -> xr.Dataset:
    """A variable's recent values, its forecast from a date, and what then happened. A field gives the cell
    at a point, or else its mean over a box or the grid."""
    model, variable = system.model, system.model.variable(query.variable)
    runs = system.runs_from(None, query.start, query.leads, FAN_MEMBERS)
    data, row, place, box = runs.inputs[variable.name], int(runs.rows[0]), {}, query.part(Box)
    if variable.is_field and (query.lat is not None or query.lon is not None):
        cell = variable.cells()[cell_of(data, query.lat, query.lon)]
        place = {name: float(cell[name]) for name in ("lat", "lon")}
        box = {"south": place["lat"], "north": place["lat"], "west": place["lon"], "east": place["lon"]}
    target = Target(variable, box | {"south": -90 if box["south"] is None else box["south"]})
    offsets = (model.axis.steps(data["time"]) - runs.steps[0]).round().astype(int)
    rows = np.flatnonzero((offsets >= -SEEN_PER_LEAD * query.leads) & (offsets <= query.leads))
    leads = np.append(offsets[rows[0] : row + 1], np.arange(1, query.leads + 1))
    climate = target.mean(variable.climate.at(model.axis, runs.steps[0] + leads, target.cells))
    columns = {
        name: np.full(leads.size, np.nan)
        for name in ("observed", "mean", *(f"q{100 * q:02.0f}" for q in LEVELS))
    }
    columns["observed"][leads.searchsorted(offsets[rows])] = target.mean(target.observed(model, data, rows))
    every = np.zeros(1, int), np.arange(query.leads), np.arange(FAN_MEMBERS)
    members = np.concatenate(
        [
            target.mean(runs.anomalies(variable, every[0], lead, every[2], target.cells))[0]
            for lead in every[1][:, None]
        ]
    )
    for name, values in zip(
        list(columns)[1:], [members.mean(axis=1), *np.quantile(members, LEVELS, axis=1)], strict=True
    ):
        columns[name][leads > 0] = values
    arrays = {
        name: ("lead", values + climate, {"long_name": name, "units": variable.units})
        for name, values in (columns | {"climatology": 0}).items()
    }
    time = np.concatenate(
        [data["time"].values[rows[0] : row + 1], model.axis.ahead(data["time"][: row + 1], query.leads)]
    )
    attrs = runs.origin | {"variable": variable.name} | system.model.mark
    return xr.Dataset(arrays, {"lead": leads, "time": ("lead", time)} | place, attrs)


def forecast_map(system: System, query: queries.ForecastMap) -> xr.DataArray:
    """A field's forecast from a date at one lead: its anomaly, its mean or its standard deviation."""
    variable = system.model.variable(query.variable)
    if not variable.is_field:
        raise InputError(f"{variable.name} is a series, so it has no map. Ask for its forecast.", "variable")
    ensemble = system.forecast(
        None, query.start, query.lead, MAP_MEMBERS, anomalies=query.statistic != "mean"
    )
    members = ensemble[variable.name].isel(lead=-1)
    rows = [members[:, block].compute() for block in blocks((*members.shape[1:], MAP_MEMBERS))]
    found = xr.concat(
        [(each.std if query.statistic == "std" else each.mean)("member") for each in rows], "lat"
    )
    words = {"anomaly": "Forecast anomaly", "mean": "Forecast mean", "std": "Forecast standard deviation"}
    when = f"{dates.label(ensemble['time'], query.lead - 1)}, from {ensemble.attrs['start']}"
    attrs = (
        label(f"{words[query.statistic]} of {variable.name}", variable.units)
        | {"when": when}
        | ensemble.attrs
    )
    return found.drop_attrs(deep=False).rename(query.statistic).assign_attrs(attrs)
