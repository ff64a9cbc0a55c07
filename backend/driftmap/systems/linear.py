"""The linear operator in continuous time, ``L = log(I + A) / dt``, and what is read from it."""

from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.labels import compound_units, label
from driftmap.core.threads import one_blas_thread
from driftmap.systems.axis import PARTS_OF_YEAR, month_centres, seasonal_waves
from driftmap.systems.model import Model

SHORTEST_MEMORY = 1e-3  # a mode that keeps less over one step has no rate that the step can show
ERROR_DRAWS = 400
SD = "standard deviations"


class Operator:
    """Arrays are for standardised variables, per unit of time, unless a name or label says otherwise."""

    def __init__(self, model: Model) -> None:
        self.model, self.drift, self.axis = model, model.dynamics.drift, model.axis
        self.size, self.rate = model.dynamics.size, compound_units("", 0, model.axis.unit, -1)
        self.waves = seasonal_waves(
            month_centres() if self.drift.harmonics else np.zeros(1), self.drift.harmonics
        )
        changes = np.tensordot(self.waves, self.drift.linear, 1)
        self.multipliers, self.vectors = np.linalg.eig(np.eye(self.size) + changes)
        per_step = changes if self.drift.is_euler else logarithm(self.multipliers, self.vectors)
        self.by_month = per_step / self.axis.size
        self.to_own_units = model.scales[:, None] / model.scales

    @property
    def aliased(self) -> bool:
        """Whether a mode changes sign at every step, which no process in continuous time does."""
        return bool(((self.multipliers.imag == 0) & (self.multipliers.real < SHORTEST_MEMORY)).any())

    @cached_property
    @one_blas_thread()
    def draws(self) -> Doubles:
        """Errors ``(draw, month, effect, cause)``: the regression's, through the logarithm's derivative."""
        count, noise = self.drift.linear.size // self.size, self.model.dynamics.noise.covariance
        spread = np.sqrt(np.diag(noise))
        normals = np.random.default_rng(0).multivariate_normal(
            np.zeros(self.size), noise / np.outer(spread, spread), (ERROR_DRAWS, count), method="eigh"
        )
        variances, turns = np.linalg.eigh(self.model.covariance[:, :count, :count])
        roots = turns * np.sqrt(variances.clip(0))[:, None] @ turns.mT
        errors = (roots @ (normals / normals.std(axis=0)).T).reshape(self.size, -1, self.size, ERROR_DRAWS)
        found = []
        for waves, values, vectors in zip(self.waves, _lasting(self.multipliers), self.vectors, strict=True):
            gaps, inverse = values[:, None] - values, np.linalg.inv(vectors)
            apart = np.abs(gaps) > 1e-9
            slopes = np.where(apart, np.log(values)[:, None] - np.log(values), 1) / np.where(
                apart, gaps, values
            )
            change = np.einsum("w,ewcd->dec", waves, errors)
            if not self.drift.is_euler:
                change = (vectors @ (slopes * (inverse @ change @ vectors)) @ inverse).real
            found.append(change)
        return np.stack(found, axis=1) / self.axis.size

    def at(self, month: int | None, values: Doubles | None = None) -> Doubles:
        """The operator, or ``values`` that end in its axes, in one month or as the annual mean."""
        values = self.by_month if values is None else values
        require_month(month)
        return values.mean(axis=-3) if month is None else values[..., (month - 1) % values.shape[-3], :, :]

    def matrix(self, values: Doubles, long_name: str, units: str) -> xr.DataArray:
        return xr.DataArray(
            values, {"effect": self.model.names, "cause": self.model.names}, attrs=label(long_name, units)
        )

    def links(self, month: int | None) -> xr.Dataset:
        values, own = self.at(month), "in the effect's units over the cause's"
        errors = self.at(month, self.draws).std(axis=0)
        arrays = {
            "operator": self.matrix(values * self.to_own_units, f"Operator, {own}", self.rate),
            "standard_error": self.matrix(errors * self.to_own_units, f"Standard error, {own}", self.rate),
            "standardised": self.matrix(values, "Operator of the standardised variables", self.rate),
        }
        return xr.Dataset(arrays, attrs={"when": self.when(month)})

    def when(self, month: int | None) -> str:
        if not self.drift.harmonics:
            return "at any time"
        return "annual mean" if month is None else f"in {month_names(self.model)[month - 1]}"

    def noise_covariance(self) -> Doubles:
        """``Q``, such that ``integral of exp(L s) Q exp(L' s) ds`` over a step is the noise's covariance."""
        if self.drift.is_euler:
            return self.model.dynamics.noise.covariance / self.axis.size
        rates, vectors = np.linalg.eig(self.at(None) * self.axis.size)
        inverse, sums = np.linalg.inv(vectors), rates[:, None] + rates.conj() + 1e-12
        in_modes = inverse @ self.model.dynamics.noise.covariance @ inverse.conj().T * sums / np.expm1(sums)
        return (vectors @ in_modes @ vectors.conj().T).real / self.axis.size

    def modes(self) -> xr.Dataset:
        rates, vectors = np.linalg.eig(self.at(None))
        order = [n for n in np.argsort(-rates.real, kind="stable") if rates[n].imag >= 0]
        rates, vectors = rates[order], vectors.T[order] + 0j
        # Each pattern is turned to the phase at which it is largest.
        vectors *= np.exp(-0.5j * np.angle((vectors**2) @ self.norm))[:, None]
        vectors /= np.sqrt(vectors.real**2 @ self.norm)[:, None] * _signs(vectors.real * self.norm)[:, None]
        with np.errstate(divide="ignore"):
            period, decay = np.where(rates.imag > 0, 2 * np.pi / rates.imag, np.nan), -1 / rates.real
        arrays = {
            "period": ("mode", period, label("Period", self.axis.unit)),
            "decay_time": ("mode", decay, label("Decay time, negative for growth", self.axis.unit)),
            "pattern": (("mode", "component"), vectors.real, label(f"Pattern at its peak, in {SD}", "1")),
            "precursor": (
                ("mode", "component"),
                vectors.imag,
                label(f"A quarter period before, in {SD}", "1"),
            ),
        }
        return xr.Dataset(arrays, {"mode": np.arange(1, rates.size + 1), "component": self.model.names})

    def growth_rates(self) -> xr.Dataset:
        months = np.arange(PARTS_OF_YEAR) % len(self.by_month)
        own, errors = (
            np.diagonal(each, axis1=1, axis2=2)[months] for each in (self.by_month, self.draws.std(axis=0))
        )
        leading = np.linalg.eigvals(self.by_month).real.max(axis=1)[months]
        arrays = {
            "growth_rate": (("month", "component"), own, label("Growth rate", self.rate)),
            "standard_error": (("month", "component"), errors, label("Standard error", self.rate)),
            "leading_mode": ("month", leading, label("Growth rate of the least damped mode", self.rate)),
        }
        return xr.Dataset(arrays, {"month": np.arange(1, PARTS_OF_YEAR + 1), "component": self.model.names})

    @cached_property
    def norm(self) -> Doubles:
        """Weights under which each variable has variance 1, and a field's is its area mean."""
        return np.concatenate([each.variances / each.variances.sum() for each in self.model.variables])

    def optimal_growth(self, leads: int, month: int | None) -> xr.Dataset:
        require_month(month)
        if month is None or not self.drift.harmonics:
            changes = np.broadcast_to(self.drift.linear[0], (leads, self.size, self.size))
        else:
            steps = month_centres()[month - 1] * (self.axis.year or 0) + np.arange(leads)
            changes = np.tensordot(self.axis.waves(steps, self.drift.harmonics), self.drift.linear, 1)
        root, propagator, found = np.sqrt(self.norm), np.eye(self.size), []
        for change in changes:
            propagator = propagator + change @ propagator
            found.append(propagator)
        _, gains, turns = np.linalg.svd(np.nan_to_num(root[:, None] * np.array(found) / root))
        initial = turns[:, 0] / root
        evolved = np.matvec(found, initial)
        signs, along = _signs(evolved * self.norm)[:, None], ("lead", "component")
        arrays = {
            "growth": ("lead", gains[:, 0] ** 2, label("Largest growth of variance", "1")),
            "initial": (along, initial * signs, label(f"Optimal initial pattern, in {SD}", "1")),
            "evolved": (along, evolved * signs, label(f"What it becomes, in {SD}", "1")),
        }
        coords = {"lead": leads_coordinate(leads), "component": self.model.names}
        return xr.Dataset(arrays, coords, {"when": self.when(month)})


def logarithm(values: NDArray[Any], vectors: NDArray[Any]) -> Doubles:
    """The real matrix logarithm, from eigenvalues and eigenvectors. A negative one counts by its size."""
    return (vectors * np.log(_lasting(values))[..., None, :] @ np.linalg.inv(vectors)).real


def leads_coordinate(leads: int) -> xr.Variable:
    return xr.Variable("lead", np.arange(1, leads + 1, dtype=np.int32), {"long_name": "Steps ahead"})


def month_names(model: Model) -> list[str]:
    """Or those of the twelfths of a cycle that is not the year."""
    return (
        list(dates.MONTHS)
        if model.axis.calendar and model.options.cycle is None
        else [f"part {n + 1}" for n in range(PARTS_OF_YEAR)]
    )


def require_month(month: int | None) -> None:
    if month is not None and not (isinstance(month, int | np.integer) and 1 <= month <= PARTS_OF_YEAR):
        raise InputError(f"{month!r} is not a month. Give a number from 1 to 12.", "month")


def _lasting(values: NDArray[Any]) -> NDArray[np.complex128]:
    return np.where(values.imag == 0, np.abs(values).clip(SHORTEST_MEMORY), values) + 0j


def _signs(patterns: Doubles) -> Doubles:
    """Those that make each pattern's largest entry positive."""
    return np.where(patterns.max(axis=1) >= -patterns.min(axis=1), 1.0, -1.0)
