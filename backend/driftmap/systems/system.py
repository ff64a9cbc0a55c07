"""A fitted system, as its users read it and run it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import xarray as xr
from pydantic import Field

from driftmap.axes import dates
from driftmap.core import limits
from driftmap.core.analysis import Inputs
from driftmap.core.errors import InputError, listed
from driftmap.core.labels import compound_units, label
from driftmap.core.parameters import Parameters, Seed
from driftmap.fields.tables.queries import Box
from driftmap.stats.terms import Formula
from driftmap.systems import equation, skill
from driftmap.systems.axis import Record
from driftmap.systems.forecasting import Rows, Runs, forecast_runs, free_runs
from driftmap.systems.linear import Operator, leads_coordinate
from driftmap.systems.method import fit_check, needs_check
from driftmap.systems.model import Data, Model
from driftmap.systems.tau_test import tau_test

LEADS = 18
Leads = Annotated[
    int, Field(ge=1, le=limits.MAX_SYSTEM_LEADS, title="Leads", description="The longest lead, in steps")
]


class _Sizes(Parameters):
    leads: Leads = LEADS
    lags: int = Field(2, ge=2, le=limits.MAX_SYSTEM_LEADS)
    steps: int = Field(1, ge=1)
    members: int | None = Field(None, ge=1, le=limits.MAX_MEMBERS)
    seed: Seed = 0


class System:
    """``dx = L(season) x dt + N(x) dt + B(season, x) dW`` for the anomalies ``x`` of several variables.

    A *component* of ``x`` is a series, or one principal component of a field. ``inputs`` are the data that it
    was given, which stand in wherever ``data`` is omitted.
    """

    def __init__(self, model: Model, inputs: Inputs = (), check: Model | None = None) -> None:
        self.model, self.inputs, self._check = model, inputs, check

    def operator(self, month: int | None = None) -> xr.DataArray:
        """The linear operator ``L`` on ``(effect, cause)``.

        An entry is in the effect's unit, per unit of the cause and per unit of time.

        Args:
            month: From 1 to 12. The annual mean if omitted.
        """
        values = self._linear.at(month) * self._linear.to_own_units
        return self._marked(self._linear.matrix(values, "Operator", self._linear.rate).rename("operator"))

    def links(self, month: int | None = None) -> xr.Dataset:
        """Who drives whom: the operator with its standard errors, and for standardised variables."""
        return self._marked(self._linear.links(month))

    def noise_covariance(self) -> xr.DataArray:
        """``B B'`` per unit of time, at the noise's mean size."""
        values = self._linear.noise_covariance() * np.outer(self.model.scales, self.model.scales)
        coords = {"component": self.model.names, "other": self.model.names}
        attrs = label(
            "Noise covariance, in the product of the two units",
            compound_units("", 0, self.model.axis.unit, -1),
        )
        return self._marked(xr.DataArray(values, coords, name="noise_covariance", attrs=attrs))

    def equation(self, all_terms: bool = False) -> Formula:
        """The equations with standard errors, as ``text`` and ``latex``. ``all_terms`` adds weak terms."""
        return equation.equation(self._linear, all_terms)

    def modes(self) -> xr.Dataset:
        """The annual mean operator's eigenmodes, or principal oscillation patterns, slowest first."""
        return self._marked(self._linear.modes())

    def growth_rates(self) -> xr.Dataset:
        """Each component's own growth rate by calendar month, which is the operator's diagonal."""
        return self._marked(self._linear.growth_rates())

    def optimal_growth(self, leads: int = LEADS, month: int | None = None) -> xr.Dataset:
        """For each lead, the initial pattern whose variance grows most, and what it becomes."""
        return self._marked(self._linear.optimal_growth(_Sizes.parse(leads=leads).leads, month))

    def tau_test(self, lags: int = 12) -> xr.Dataset:
        """Whether a constant operator, fitted at one step, also explains the correlations at longer lags.

        This is the tau test of Penland and Sardeshmukh (1995), at up to ``lags`` steps.
        """
        return self._marked(tau_test(self.model, _Sizes.parse(lags=lags).lags))

    def phase_plane(self, x: str | None = None, y: str | None = None, month: int | None = None) -> xr.Dataset:
        """The drift and the noise on a mesh of two components' anomalies, with any others at zero."""
        return self._marked(equation.phase_plane(self._linear, x, y, month))

    def expand(self, pattern: xr.DataArray) -> xr.Dataset:
        """Standardised values on ``component`` as each variable's anomaly: a number, or a field's map."""
        found = {}
        for each in self.model.variables:
            cells, own = each.cells(), pattern.sel(component=each.names).drop_vars("component")
            maps = np.where(each.weights > 0, each.patterns, np.nan).reshape(-1, *cells.shape)
            basis = xr.DataArray(maps, cells.coords, ("component", *cells.dims))
            found[each.name] = xr.dot(own, basis, dim="component").assign_attrs(
                label(each.long_name, each.units)
            )
        return self._marked(xr.Dataset(found))

    def simulate(
        self, steps: int = 1200, members: int = 100, seed: int = 0, anomalies: bool = False
    ) -> xr.Dataset:
        """Synthetic runs on ``(member, time)``, for the times that follow the training period.

        Args:
            steps: The length of each run.
            members: How many runs.
            seed: The same seed gives the same runs.
            anomalies: Leave out the climatology.
        """
        asked = _Sizes.parse(steps=steps, members=members or 0, seed=seed)
        runs = free_runs(self.model, asked.steps, asked.members or 1, asked.seed)
        coords = {"time": self.model.axis.after(self.model.axis.last, asked.steps).variable}
        return runs.to_dataset({"member": 2, "time": 1}, coords, anomalies).assign_attrs(synthetic="true")

    def hindcast(
        self,
        data: Data | None = None,
        leads: int = LEADS,
        members: int | None = None,
        seed: int = 0,
        anomalies: bool = False,
    ) -> xr.Dataset:
        """Each variable's mean forecast on ``(start, lead)`` from every time, or an ensemble of ``members``.

        ``held_out`` marks the starts that the fit did not see. A start that lacks a variable gives NaN.

        The arguments are as for ``forecast``.
        """
        asked = _Sizes.parse(leads=leads, members=members, seed=seed)
        inputs, observed = self._observed(self.model, data)
        time = inputs[0]["time"]
        runs = forecast_runs(
            self.model, inputs, observed, np.arange(time.size), asked.leads, asked.members, asked.seed
        )
        coords = {
            "start": ("start", time.values, time.attrs),
            "lead": leads_coordinate(asked.leads),
            "held_out": ("start", self.model.axis.unseen(runs.steps)),
        }
        return runs.to_dataset(
            {"start": 0, "lead": 1} | ({"member": 2} if members else {}), coords, anomalies
        )

    def forecast(
        self,
        data: Data | None = None,
        start: Any = None,
        leads: int = LEADS,
        members: int = 500,
        seed: int = 0,
        anomalies: bool = False,
    ) -> xr.Dataset:
        """A calibrated ensemble forecast on ``(member, lead)``, in each variable's units.

        Args:
            data: A record with the same variables, step and grid. What was fitted if omitted.
            start: The date to start from. The last at which every variable has a value if omitted.
            leads: The longest lead, in steps.
            members: The size of the ensemble.
            seed: The same seed gives the same ensemble.
            anomalies: Leave out the climatology.
        """
        runs = self.runs_from(data, start, leads, members, seed)
        time, row = next(iter(runs.inputs.values()))["time"], int(runs.rows[0])
        ahead = self.model.axis.ahead(time[: row + 1], runs.paths.shape[1])
        coords = {"lead": leads_coordinate(ahead.size), "time": ("lead", ahead)}
        return runs.to_dataset({"member": 2, "lead": 1}, coords, anomalies).assign_attrs(runs.origin)

    def runs_from(self, data: Data | None, start: Any, leads: int, members: int, seed: int = 0) -> Runs:
        """The scores behind ``forecast``."""
        asked = _Sizes.parse(leads=leads, members=members or 0, seed=seed)
        inputs, (record, slots) = self._observed(self.model, data)
        time, complete = inputs[0]["time"], record.complete[slots]
        row = (
            time.size - 1 - int(complete[::-1].argmax())
            if start is None
            else dates.locate(time, start, "start")
        )
        if not complete[row]:
            state = record.states[slots[row]]
            lacking = listed(
                name for name, own in self.model.columns.items() if not np.isfinite(state[own]).all()
            )
            earlier = np.flatnonzero(complete[:row])
            example = f", such as {dates.label(time, int(earlier[-1]))}" if earlier.size else ""
            problem = f"There is no value of {lacking} at {dates.label(time, row)}."
            raise InputError(f"{problem} Choose another start{example}.", "start")
        return forecast_runs(
            self.model, inputs, (record, slots), np.array([row]), asked.leads, asked.members, asked.seed
        )

    def skill(
        self,
        data: Data | None = None,
        leads: int = LEADS,
        variable: str | None = None,
        without: str | Sequence[str] = (),
        **box: float | None,
    ) -> xr.Dataset:
        """RMSE, correlation and coverage by lead and start month, on the times that the fit did not see.

        Args:
            data: The record to score on. If it is omitted and the fit saw all of its own, a second fit to the
                first two thirds is scored.
            leads: The longest lead, in steps.
            variable: The one to score. All if omitted.
            without: Variables to leave out, in a new fit.
            **box: ``south``, ``north``, ``west`` and ``east``, to score a field's mean over a box and not its
                cells.
        """
        model, box = self._scored(data), dict(Box.parse(**box))
        inputs, observed = self._observed(model, data)
        if without:
            model, inputs, observed = _without(
                model, inputs, observed, [without] if isinstance(without, str) else without
            )
        variables = model.variables if variable is None else [model.variable(variable)]
        return self._marked(
            skill.score(model, inputs, observed, _Sizes.parse(leads=leads).leads, variables, box)
        )

    def contributions(
        self, data: Data | None = None, leads: int = LEADS, variable: str | None = None, **box: float | None
    ) -> xr.DataArray:
        """What each other variable adds: the share by which one's RMSE rises when it is switched off."""
        model, leads = self._scored(data), _Sizes.parse(leads=leads).leads
        box = dict(Box.parse(**box))
        target, whole = model.variable(variable), (model, *self._observed(model, data))
        others = [each.name for each in model.variables if each is not target]
        if not others:
            raise InputError("This system has one variable, so none can be switched off.", "variable")
        fits = (whole, *(_without(*whole, [name]) for name in others))
        errors = np.array(
            [skill.score(*fit, leads, [target], box, False)["rmse"].values[0, 0] for fit in fits]
        )
        coords = {"without": others, "lead": leads_coordinate(leads)}
        attrs = label(f"Rise in the RMSE of {target.name}", "1")
        return self._marked(xr.DataArray(errors[1:] / errors[0] - 1, coords, name="rise", attrs=attrs))

    @cached_property
    def _linear(self) -> Operator:
        return Operator(self.model)

    @cached_property
    def _observations(self) -> dict[int, tuple[Record, Rows]]:
        """The scores of ``inputs`` under each model, which cost a pass over a field."""
        return {}

    def _scored(self, data: Data | None) -> Model:
        if data is not None or not needs_check(self._own_inputs(), self.model.options):
            return self.model
        self._check = self._check or fit_check(self.inputs, self.model.options)
        return self._check

    def _own_inputs(self) -> Inputs:
        if not self.inputs:
            raise InputError("A saved system holds no data. Give the data too.", "data")
        return self.inputs

    def _observed(self, model: Model, data: Data | None) -> tuple[Inputs, tuple[Record, Rows]]:
        if data is not None:
            inputs = model.inputs_from(data)
            return inputs, model.observe(inputs)
        if id(model) not in self._observations:
            self._observations[id(model)] = model.observe(self._own_inputs())
        return self.inputs, self._observations[id(model)]

    def _marked(self, table: Any) -> Any:
        return table.assign_attrs(self.model.mark)


def _without(
    model: Model, inputs: Inputs, observed: tuple[Record, Rows], names: Sequence[str]
) -> tuple[Model, Inputs, tuple[Record, Rows]]:
    """A fit with some variables off, and its data. Its starts stay those at which all have values."""
    fewer, (record, slots) = model.without(names), observed
    states = np.hstack([record.states[:, model.columns[name]] for name in fewer.columns])
    kept = tuple(
        data for data, each in zip(inputs, model.variables, strict=True) if each.name in fewer.columns
    )
    return fewer, kept, (Record(np.where(record.complete[:, None], states, np.nan), record.steps), slots)
