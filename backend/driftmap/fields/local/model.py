"""A fitted local model, evaluated at any steps, cells and values."""

from functools import cached_property
from statistics import NormalDist

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes.clock import Clock, make_clock
from driftmap.core.arrays import Doubles, Indices, Singles
from driftmap.core.memo import Memo
from driftmap.fields.local.design import BOUND_SEASONS, TimeFunctions
from driftmap.fields.local.evaluating import (
    ANOMALY,
    DRIFT,
    LARGEST_LOGARITHM,
    NOISE,
    Cells,
    Terms,
    evaluate,
    product,
)
from driftmap.fields.local.shape import SharedCurves

FASTEST_DECAY = 0.01  # of an anomaly is left after one step; less means only that the step is too long


class LocalModel:
    def __init__(self, table: xr.Dataset, cycle: float | None, harmonics: int) -> None:
        self.table, self._cycle, self._harmonics = table, cycle, harmonics
        self._loaded = Memo(len(table.variables))

    @cached_property
    def clock(self) -> Clock:
        return make_clock(self.table["time"], self._cycle)

    @cached_property
    def functions(self) -> TimeFunctions:
        table = self.table
        slow = table.sizes["noise_term"] - table.sizes["cycle_term"]
        transforms = (table["mean_transform"].values, table["cycle_transform"].values)
        return TimeFunctions(self.clock, self._harmonics, *transforms, slow)

    @cached_property
    def curves(self) -> SharedCurves:
        return SharedCurves(
            *(self.table[name].values for name in ("g", "log_h", "log_k", "value_knot", "log_error"))
        )

    def steps_of(self, time: xr.DataArray) -> Doubles:
        """Other times, as steps of the record's clock."""
        from_start = xr.concat([self.table["time"][:1], time], "time")
        return make_clock(from_start, self._cycle, self.clock.step).steps[1:]

    def coefficients(self, name: str) -> Singles:
        """A variable of the table, with the cells along its last axis."""

        def load() -> Singles:
            variable = self.table.variables[name]
            terms = [size for dim, size in variable.sizes.items() if dim not in ("lat", "lon")]
            return np.array(variable.values, np.float32).reshape(*terms, -1)

        return self._loaded(name, load)

    def at(self, steps: Doubles, cells: Indices, values: NDArray[np.floating]) -> "Evaluation":
        """``steps`` of the clock go with the first axis of ``values``, and ``cells`` with the others."""
        return Evaluation(self, steps, cells, values)


class Evaluation:
    """The model's parts on ``(time, cell)``, per step. ``drift`` and ``diffusion`` are per unit of time.

    Only the small terms of time are cached: in Python 3.11 all threads queue for a ``cached_property``.
    """

    def __init__(
        self, model: LocalModel, steps: Doubles, cells: Indices, values: NDArray[np.floating]
    ) -> None:
        self.model, self.steps, self.shape = model, steps, values.shape
        self.x = np.ascontiguousarray(values, np.float32).reshape(len(values), cells.size)
        flat = cells.reshape(-1)
        consecutive = flat.size and flat[-1] - flat[0] == flat.size - 1 and (np.diff(flat) == 1).all()
        self.cells = slice(flat[0], flat[-1] + 1) if consecutive else flat

    def quantity(self, name: str, level: float | None = None, raw: bool = False) -> Singles:
        """A quantity in the data's units. ``level`` is that of the intervals' ends."""
        dt = np.float32(self.model.clock.step.size)
        coefficient, _, end = name.partition("_")
        reach = np.float32(
            {"lower": -1, "upper": 1}.get(end, 0) * NormalDist().inv_cdf((1 + (level or 0)) / 2)
        )
        with np.errstate(over="ignore", invalid="ignore"):
            if coefficient == "drift":
                found = self.drift + reach / dt * self.drift_error if reach else self.drift
            elif coefficient == "diffusion":
                found = self.diffusion * np.exp(reach * self.log_noise_error) if reach else self.diffusion
                found = np.hypot(found, self.drift * np.sqrt(dt)) if raw else found
            elif name == "relaxation_rate":
                found = self._where_valid(-np.log(np.maximum(1 - self.rate, FASTEST_DECAY)) / dt)
            elif name in ("seasonal_march", "relaxation"):
                march = self._unless_resting(self.march, np.float32(0)) / dt
                found = self._where_valid(march) if name == "seasonal_march" else self.drift - march
            else:
                found = self._where_valid(getattr(self, name))
        return found.reshape(self.shape)

    @property
    def climatology(self) -> Singles:
        return combine(self._mean_terms, self._of("mean"))

    @property
    def anomaly(self) -> Singles:
        return self._at_values(ANOMALY, 1)

    @property
    def spread(self) -> Singles:
        return exponential(combine(self._cycle_terms, self._of("spread")))

    @property
    def rate(self) -> Singles:
        return combine(self._cycle_terms, self._of("rate"))

    @property
    def march(self) -> Singles:
        return combine(self._mean_changes, self._of("mean"))

    @property
    def drift(self) -> Singles:
        per_time = 1 / self.model.clock.step.size
        return self._unless_resting(self._at_values(DRIFT, per_time), "bound_mean", per_time)

    @property
    def diffusion(self) -> Singles:
        per_time = self.model.clock.step.size**-0.5
        return self._unless_resting(self._at_values(NOISE, per_time), "bound_std", per_time)

    @property
    def drift_error(self) -> Singles:
        """The standard error, with the coefficients' errors taken as independent."""
        terms, changes, variance = self._mean_terms, self._mean_changes, self._of("mean_error") ** 2
        rate = self.rate
        of_mean = changes**2 @ variance + rate * (
            2 * (terms * changes) @ variance + rate * (terms**2 @ variance)
        )
        of_rate = self.anomaly**2 * (self._cycle_terms**2 @ self._of("rate_error") ** 2)
        return self._unless_resting(np.sqrt(of_mean.clip(0) + of_rate), np.float32(0))

    @property
    def log_noise_error(self) -> Singles:
        return np.sqrt(
            self._noise_terms**2 @ self._of("noise_error") ** 2 + np.float32(self.model.curves.log_error**2)
        )

    @cached_property
    def _mean_terms(self) -> Singles:
        return self.model.functions.mean(self.steps).T.copy()

    @cached_property
    def _mean_changes(self) -> Singles:
        return self.model.functions.mean(self.steps + 1).T.copy() - self._mean_terms

    @cached_property
    def _cycle_terms(self) -> Singles:
        return self.model.functions.cycle(self.steps).T.copy()

    @cached_property
    def _noise_terms(self) -> Singles:
        return np.hstack([self._cycle_terms, self.model.functions.slow(self.steps).T]).copy()

    def _of(self, name: str) -> Singles:
        return np.ascontiguousarray(self.model.coefficients(name)[..., self.cells])

    def _at_values(self, part: int, factor: float) -> Singles:
        curves, unused = self.model.curves, self._mean_terms
        terms = Terms(
            self._mean_terms,
            self._mean_changes if part == DRIFT else unused,
            self._cycle_terms,
            self._noise_terms if part == NOISE else unused,
        )
        shaped = curves.g.any(), curves.log_h.any(), curves.log_k.any()
        cells = Cells(*map(self._of, Cells._fields))
        return evaluate(part, self.x, terms, cells, curves.tables, shaped, np.float32(factor))

    def _where_valid(self, found: NDArray[np.floating]) -> Singles:
        return np.where(np.isfinite(self.x), found, np.float32(np.nan))

    def _unless_resting(self, free: Singles, resting: str | np.float32, factor: float = 1) -> Singles:
        if "bound" not in self.model.table:
            return free
        low, high = self._of("bound")
        there = (
            (factor * self._of(resting))[self.model.functions.season(self.steps, BOUND_SEASONS)]
            if isinstance(resting, str)
            else resting
        )
        return np.where((self.x >= low) & (self.x <= high), there, free)


def exponential(logarithm: Singles) -> Singles:
    return np.exp(logarithm.clip(-LARGEST_LOGARITHM, LARGEST_LOGARITHM, out=logarithm), out=logarithm)


def combine(terms: NDArray[np.floating], coefficients: Singles) -> Singles:
    """``terms @ coefficients``, but rounded alike for any selection of times and cells, which BLAS is not."""
    return product(np.ascontiguousarray(terms, np.float32), np.ascontiguousarray(coefficients))
