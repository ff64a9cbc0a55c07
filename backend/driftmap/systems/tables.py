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
from driftmap.systems.variables import Variable

FAN_MEMBERS, MAP_MEMBERS = 1000, 200
SEEN_PER_LEAD = 2
PATTERNS = {
    "mode": "Mode {}",
    "precursor": "Mode {}, a quarter period before its peak",
    "initial": "Optimal initial pattern for lead {}",
    "evolved": "The optimal pattern at lead {}",
    "eof": "EOF {}",
}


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
    usual = 1
    if query.of in ("mode", "precursor"):
        options = system.modes()["pattern" if query.of == "mode" else "precursor"]
    elif query.of == "eof":
        units = np.eye(len(model.names))[model.columns[variable.name]]
        options = xr.DataArray(units, {"component": model.names}, ("eof", "component"))
    else:
        optimal = system.optimal_growth(query.leads, query.month)
        options, usual = optimal[query.of], int(optimal["growth"].values.argmax()) + 1
    number = query.number or usual
    if number > len(options):
        raise InputError(f"Choose a number from 1 to {len(options)}.", "number")
    found = options[number - 1].reset_coords(drop=True).assign_attrs(label("Standard deviations", "1"))
    found = system.expand(found)[variable.name] if variable.is_field else found
    return found.rename("pattern").assign_attrs(title=PATTERNS[query.of].format(number), **system.model.mark)


def fan(system: System, query: queries.Fan) -> xr.Dataset:
    """A variable's recent values, its forecast from a date, and what then happened. A field gives the cell
    at a point, or else its mean over a box or the grid."""
    model, variable = system.model, system.model.variable(query.variable)
    target, place = _target(variable, query)
    runs = system.runs_from(None, query.start, query.leads, FAN_MEMBERS)
    data, row = runs.inputs[variable.name], int(runs.rows[0])
    offsets = (model.axis.steps(data["time"]) - runs.steps[0]).round().astype(int)
    rows = np.flatnonzero((offsets >= -SEEN_PER_LEAD * query.leads) & (offsets <= query.leads))
    seen = slice(rows[0], row + 1)
    leads = np.append(offsets[seen], np.arange(1, query.leads + 1))
    observed = np.full(leads.size, np.nan)
    observed[leads.searchsorted(offsets[rows])] = target.mean(target.observed(model, data, rows))
    members = np.full((leads.size, FAN_MEMBERS), np.nan)
    for lead in np.arange(query.leads)[:, None]:  # one at a time, to bound the memory
        values = runs.anomalies(variable, np.zeros(1, int), lead, np.arange(FAN_MEMBERS), target.cells)
        members[lead - query.leads] = target.mean(values[0])
    anomalies = {"observed": observed, "climatology": 0, "mean": members.mean(axis=1)}
    anomalies |= {f"q{100 * level:02.0f}": np.quantile(members, level, axis=1) for level in LEVELS}
    climate = target.mean(variable.climate.at(model.axis, runs.steps[0] + leads, target.cells))
    about = {"long_name": variable.long_name, "units": variable.units}
    arrays = {name: ("lead", climate + values, about) for name, values in anomalies.items()}
    time = np.append(data["time"].values[seen], model.axis.ahead(data["time"][: row + 1], query.leads))
    attrs = runs.origin | {"variable": variable.name} | model.mark
    return xr.Dataset(arrays, {"lead": leads, "time": ("lead", time)} | place, attrs)


def _target(variable: Variable, query: queries.Fan) -> tuple[Target, dict[str, float]]:
    """The cells whose mean a fan shows, and the place if that is one cell."""
    if not variable.is_field or (query.lat is None and query.lon is None):
        return Target(variable, query.part(Box)), {}
    cells = variable.cells()
    lat, lon = (float(cells[cell_of(cells, query.lat, query.lon)][name]) for name in ("lat", "lon"))
    return Target(variable, {"south": lat, "north": lat, "west": lon, "east": lon}), {"lat": lat, "lon": lon}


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
        label(f"{words[query.statistic]} of {variable.title}", variable.units)
        | {"when": when}
        | ensemble.attrs
    )
    return found.drop_attrs(deep=False).rename(query.statistic).assign_attrs(attrs)
