"""What people ask of a fitted series model. Every answer comes from the curves that the model shows."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import xarray as xr

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.series import stationary
from driftmap.series.options import Scheme, SimulateOptions
from driftmap.series.simulation import Simulator
from driftmap.series.storage import StoredModel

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
    def stable_states(self) -> Doubles: ...

    def stationary_density(
        self, steps: int = DENSITY_STEPS, seed: int = 0, scheme: Scheme = "euler"
    ) -> xr.DataArray:
        """The long-run density: by Fokker-Planck for ``km``, else from ``steps`` simulated values."""
        self._require_stable()
        asked = SimulateOptions.parse(steps=steps, seed=seed, scheme=scheme)
        x = stationary.density_points(self)
        # A long step of the fitted curves has a wider density than the diffusion with those curves.
        solved = self._has_fokker_planck(scheme) and -self.mean_slope * self.step / self.substeps < SHORT_STEP
        if solved:
            density = stationary.fokker_planck_density(self, x)
        else:
            density = stationary.simulated_density(
                Simulator(self, scheme), x, max(asked.steps, 1000), asked.seed
            )
        by = "fokker-planck" if solved else "simulation"
        attrs = {"long_name": "stationary density", "units": self.labels.unit(-1, 0), "by": by}
        return xr.DataArray(density, {"x": ("x", x, self.labels.attrs())}, "x", "density", attrs)

    def passage_time(self, start: float, target: float, **options: Any) -> stationary.Passage:
        """The mean time to first reach ``target`` from ``start``. ``PassageOptions`` lists the options."""
        asked = stationary.PassageOptions.parse(start=start, target=target, **options)
        self._require_stable()
        for name, value in (("start", asked.start), ("target", asked.target)):
            stationary.require_reachable(self, value, name)
        if asked.simulate or not self._has_fokker_planck(asked.scheme):
            return stationary.simulated_passage(Simulator(self, asked.scheme), asked)
        return stationary.fokker_planck_passage(self, asked.start, asked.target)

    def usual_passage(self) -> tuple[float, float]:
        """From the lowest stable state to the highest, or else from the median to the 95th percentile."""
        wells = self.stable_states()
        start, target = (wells[[0, -1]] if wells.size > 1 else self.quantiles([0.5, 0.95])).tolist()
        digits = 2 - int(np.floor(np.log10(np.ptp(self.states) / 2)))
        return round(start, digits), round(target, digits)

    def _has_fokker_planck(self, scheme: Scheme) -> bool:
        return self.is_diffusion and scheme != "stratonovich"

    def _require_stable(self) -> None:
        if not self.stable:
            raise InputError(UNSTABLE.format(self.method))
