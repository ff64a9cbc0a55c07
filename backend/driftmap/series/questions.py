"""What people ask of a fitted series model. Every answer comes from the curves that the model shows."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.series import stationary
from driftmap.series.answers.arrivals import PassageOptions
from driftmap.series.answers.early_warning import WarningOptions, early_warning
from driftmap.series.answers.events import EventOptions, ReturnOptions, events, return_levels
from driftmap.series.answers.passage import Passage, markov_refits, passage
from driftmap.series.answers.polynomials import EquationOptions, equation
from driftmap.series.answers.sampling import Record, has_seasonal_mean
from driftmap.series.equation import Equation
from driftmap.series.observation import wrap
from driftmap.series.options import Scheme, SimulateOptions
from driftmap.series.simulation import Simulator
from driftmap.series.storage import StoredModel
from driftmap.stats.terms import Formula

SHORT_STEP = 0.03  # of the relaxation time
DENSITY_STEPS = 8_000_000
UNSTABLE = (
    "The fit of {} is unstable: far from the mean runs grow and do not come back. The series may have a "
    "trend. Remove it, or model the differences or log returns."
)


class Questions(StoredModel, ABC):
    """The methods of a ``Model`` that answer questions."""

    @property
    @abstractmethod
    def is_diffusion(self) -> bool:
        """Whether ``drift`` and ``diffusion`` are the whole process: no memory, jumps, seasons or period."""

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def curves(self) -> xr.Dataset: ...

    @abstractmethod
    def stable_states(self) -> Doubles: ...

    def stationary_density(
        self, steps: int = DENSITY_STEPS, seed: int = 0, scheme: Scheme = "euler"
    ) -> xr.DataArray:
        """The stationary probability density, per unit of the series.

        It solves the Fokker-Planck equation if the model is a plain diffusion with a short step. Otherwise it
        comes from ``steps`` simulated values. The attribute ``by`` says which.
        """
        self._require_stable()
        asked = SimulateOptions.parse(steps=steps, seed=seed, scheme=scheme)
        x = stationary.density_points(self)
        # A long step of the fitted curves has a wider density than the diffusion with those curves.
        solved = self.has_fokker_planck(scheme) and -self.mean_slope * self.step / self.substeps < SHORT_STEP
        if solved:
            density = stationary.fokker_planck_density(self, x)
        else:
            density = stationary.simulated_density(
                self.simulator(scheme), x, max(asked.steps, 1000), asked.seed
            )
        by = "fokker-planck" if solved else "simulation"
        attrs = {"long_name": "stationary density", "units": self.labels.unit(-1, 0), "by": by}
        return xr.DataArray(density, {"x": ("x", x, self.labels.attrs())}, "x", "density", attrs)

    def passage_time(self, start: float, target: float, **options: Any) -> Passage:
        """The mean first passage time from one value to another, in the model's unit of time.

        Args:
            start: In the series' units.
            target: The value to reach.
            **options: ``members``, ``seed`` and the others of ``PassageOptions``.

        Returns:
            The ``mean``, with its ``lower`` and ``upper`` limits, and what the ``record`` itself shows.
        """
        asked = PassageOptions.parse(start=start, target=target, **options)
        self._require_stable()
        for name, value in (("start", asked.start), ("target", asked.target)):
            stationary.require_reachable(self, value, name)
            low, high = self.observation.limits
            if not low <= value <= high:
                raise InputError(
                    f"The series stays between {low:g} and {high:g}. Choose a value there.", name
                )
        return passage(self, asked, self._refits)

    def passage_times(
        self, start: float | None = None, target: float | None = None, **options: Any
    ) -> tuple[Passage, Passage]:
        """The passage there and the passage back. An omitted end is that of ``usual_passage``."""
        usual = self.usual_passage()
        ends = (usual[0] if start is None else start, usual[1] if target is None else target)
        return self.passage_time(*ends, **options), self.passage_time(ends[1], ends[0], **options)

    def usual_passage(self) -> tuple[float, float]:
        """From the lowest stable state to the highest, or else from the median to the 95th percentile."""
        wells = self.stable_states()
        ends = wells[[0, -1]] if wells.size > 1 else self.quantiles([0.5, 0.95])
        if has_seasonal_mean(self):  # the states are those of the anomaly
            ends = np.quantile(Record.of(self).values, [0.5, 0.95])
        if self.period:
            ends = wrap(ends, self.observation.lowest_angle or 0, self.period)
        digits = 2 - int(np.floor(np.log10(np.ptp(self.states) / 2)))
        rounded = [round(end, digits) + 0.0 for end in ends.tolist()]  # with no negative zero
        start, target = np.clip(rounded, *self.observation.limits).tolist()
        return start, target

    def equation(self, **options: Any) -> Formula:
        """The few terms of the drift and the noise that the data supports, with standard errors.

        This is sparse polynomial regression, with terms selected by BIC (Boninsegna, Nueske and Clementi
        2018). It takes ``degree`` and ``centre``. The result prints as ``text``, and has ``latex`` and
        ``to_dict()``.
        """
        return equation(self, EquationOptions.parse(**options))

    def events(self, threshold: float | None = None, **options: Any) -> xr.Dataset:
        """How often, how long and how far the series passes a threshold, observed beside modelled.

        Args:
            threshold: In the series' units.
            **options: ``below``, ``shortest``, ``members`` and ``seed``.
        """
        self._require_stable()
        return events(self, EventOptions.parse(threshold=threshold, **options))

    def return_levels(self, periods: Iterable[float] = (), **options: Any) -> xr.Dataset:
        """The level that is passed once in each period, observed and modelled.

        The record's own come from peaks over a threshold (Coles 2001).

        Args:
            periods: In years if the series has dates, or else in its unit of time.
            **options: ``below``, ``members`` and ``seed``.
        """
        self._require_stable()
        return return_levels(self, ReturnOptions.parse(periods=periods, **options))

    def early_warning(self, **options: Any) -> xr.Dataset:
        """The restoring rate and the noise through time, and tests of their trends.

        It takes ``window``, ``detrend``, ``members`` and ``seed``.
        """
        return early_warning(self, WarningOptions.parse(**options))

    def has_fokker_planck(self, scheme: Scheme) -> bool:
        return self.is_diffusion and scheme != "stratonovich" and self.observation.bounds == (None, None)

    def simulator(self, scheme: Scheme = "euler", observed: bool = False) -> Simulator:
        """Runs as they would be recorded, or else the process: unblurred, but within the record's bounds."""
        seen = self.observation
        return Simulator(
            self, scheme, seen if observed else replace(seen, filter=None, noise=0, resolution=0)
        )

    @cached_property
    def _refits(self) -> list[Equation]:
        return markov_refits(self)

    def _require_stable(self) -> None:
        if not self.stable:
            raise InputError(UNSTABLE.format(self.method))
