"""A fitted series model, as users hold it."""

import os
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.analysis import split
from driftmap.core.arrays import Doubles, Indices
from driftmap.core.errors import InputError
from driftmap.core.threads import map_in_threads
from driftmap.figures.words import and_joined, count
from driftmap.series import stationary, storage
from driftmap.series.models import ESTIMATORS
from driftmap.series.models.base import Estimator
from driftmap.series.observation import wrap
from driftmap.series.options import Scheme, SimulateOptions
from driftmap.series.potential import find_wells
from driftmap.series.questions import UNSTABLE, Questions
from driftmap.series.simulation import Simulator, Trajectory

if TYPE_CHECKING:
    import plotly.graph_objects as go

    from driftmap.series.result import ModelResult

FEWEST_NEIGHBOURS = 5
CURVE_POINTS = 201


class UnstableModelWarning(UserWarning):
    """A fit is unstable, or some of its runs diverged."""


class Model(Questions):
    """What ``driftmap.fit`` returns."""

    def __repr__(self) -> str:
        return f"<{self.method} model of {self.labels.name}: {self.describe()}>"

    def plot(self, name: str | None = None, /, **options: Any) -> "go.Figure":
        """One of the dashboard's figures that need no ensemble. The default is the drift."""
        return self._result.plot(name, **options)

    def methods_paragraph(self) -> str:
        """For a paper: the data, what was assumed, the method, its parameters, the version and references."""
        return self._result.methods_paragraph()

    def _ipython_display_(self) -> None:
        self._result._ipython_display_()

    @cached_property
    def _result(self) -> "ModelResult":
        from driftmap.series.result import ModelResult  # results are built on models

        return ModelResult.of(self)

    @property
    def estimator(self) -> type[Estimator[Any]]:
        return ESTIMATORS[self.method]

    @property
    def levels(self) -> int:
        """The number of EMR levels, or the order of the hybrid's noise."""
        return self.noise_memory.size

    @property
    def is_diffusion(self) -> bool:
        extras = self.jumps, self.season, self.period
        return not (self.estimator.additive or self.kernel.size or self.levels or any(extras))

    @property
    def observation_noise(self) -> float:
        """The standard deviation of the white noise on each recorded value, or 0."""
        return self.observation.noise

    @property
    def filter_width(self) -> float:
        """The width of the record's filter in steps, 1 if each value is its step's mean, or 0."""
        return self.observation.filter.width if self.observation.filter else 0.0

    @property
    def set_aside(self) -> Indices:
        """The positions of the spikes that the fit left out."""
        return self.observation.set_aside

    @property
    def bounds(self) -> tuple[float | None, float | None] | None:
        """The lowest and highest value that can be recorded, if there is either."""
        return None if self.observation.bounds == (None, None) else self.observation.bounds

    def describe(self) -> str:
        """The model's ingredients, in words."""
        varies = np.ptp(self.diffusion_table) > 1e-9 * self.diffusion_table.max()
        parts = [self.estimator.varying_noise if varies else "additive noise"]
        if self.levels:
            parts.append(count(self.levels, self.estimator.noise_lag_noun))
        if self.memory or not self.levels:
            parts.append(f"a memory of {count(self.memory, 'step')}" if self.memory else "no memory")
        if self.season:
            parts.append(f"a seasonal {and_joined(self.season.parts)}")
        parts += self.measurement()
        if self.finite_time:
            parts.append("corrected for the finite step")
        return ", ".join(parts if self.stable else [*parts, "unstable"])

    def measurement(self) -> list[str]:
        """What the fit found that a clean diffusion lacks, in words."""
        seen, jumps, (low, high) = self.observation, self.jumps, self.observation.bounds
        unit = self.labels.time_unit
        shape = seen.filter.shape.replace("low-pass", "low-pass filter") if seen.filter else ""
        found = [
            jumps and f"{jumps.rate:.3g} jumps per {unit} of size {jumps.mean:.2g} ± {jumps.std:.3g}",
            seen.noise and f"observation noise of {seen.noise:.3g}",
            seen.resolution and f"rounding to {seen.resolution:.3g}",
            shape
            and (
                "means over each step"
                if shape == "time mean"
                else f"a {shape} {self.filter_width:.3g} steps wide"
            ),
            seen.set_aside.size and f"{count(seen.set_aside.size, 'spike')} set aside",
            self.period and f"a period of {self.period:.4g}",
            low is not None and f"a lower bound of {low:g}",
            high is not None and f"an upper bound of {high:g}",
        ]
        return [words for words in found if isinstance(words, str) and words]

    def curves(self, points: int | Doubles = CURVE_POINTS) -> xr.Dataset:
        """Drift, diffusion, potential and the measured ``D1`` to ``D6``. NaN where data is lacking.

        ``points`` are the states, or how many to spread over the data.
        """
        low, high = np.clip(self.states[self._supported][[0, -1]], *self.observation.limits)
        if self.period and self.observation.lowest_angle is not None:
            low, high = self.observation.lowest_angle, self.observation.lowest_angle + self.period
        x = points if isinstance(points, np.ndarray) else np.linspace(low, high, points)
        # Each is a table on the states, its name, and the powers of the series' unit and of time.
        tables = {
            "drift": (self.drift_table, "drift", (1, -1)),
            "diffusion": (self.diffusion_table, "diffusion", (1, -0.5)),
            "potential": (self._potential, "potential", (2, -1)),
            "pawula": (self.moments.pawula(), "conditional kurtosis over 3", (0, 0)),
        }
        for order, table in enumerate(self.moments.coefficients(self.step).T, 1):
            tables[f"D{order}"] = table, f"Kramers-Moyal coefficient {order}", (order, -1)
        for row, table in enumerate(self.bands if self.bands.size else []):
            name, side = ("drift", "diffusion")[row // 2], ("lower", "upper")[row % 2]
            tables[f"{name}_{side}"] = table, f"{name}, {side} end of the 90% band", tables[name][2]
        shown = self.on_states(x)
        shown = np.where(np.interp(shown, self.states, self._supported, 0, 0) > 0.5, shown, np.nan)
        return xr.Dataset(
            {
                name: self.labels.variable("x", np.interp(shown, self.states, table), title, *powers)
                for name, (table, title, powers) in tables.items()
            },
            coords={"x": ("x", x, self.labels.attrs())},
        )

    def stable_states(self) -> Doubles:
        """The minima of the potential ``-integral of F`` that are deep enough to hold the series."""
        first, last = np.flatnonzero(self._supported)[[0, -1]]
        ratio = self.drift_table / self.diffusion_table**2
        height = -stationary.running_integral(2 * ratio / self.noise_strength, self.states)
        within = slice(first, last + 1)
        wells, lowest = (
            self.states[within][find_wells(height[within], self.counts[within])],
            self.observation.lowest_angle,
        )
        return np.sort(wrap(wells, lowest, self.period)) if self.period and lowest is not None else wells

    def simulate(
        self,
        steps: int = 1000,
        members: int = 100,
        seed: int = 0,
        scheme: Scheme = "euler",
        start: float | None = None,
        observed: bool = True,
    ) -> xr.DataArray:
        """Simulate surrogate series.

        Args:
            steps: The length of each run.
            members: How many runs.
            seed: The same seed gives the same runs.
            scheme: The integration scheme. "euler" is Euler-Maruyama.
            start: The first value of every run.
            observed: Measure the runs as the record was measured. If False, they are the underlying process.

        Returns:
            Values on ``(member, step)``, in the series' units. The coordinate ``diverged`` marks runs that
                escaped.
        """
        asked = SimulateOptions.parse(
            steps=steps, members=members, seed=seed, scheme=scheme, start=start, observed=observed
        )
        cure = "Lower members or steps, or use compare, which keeps only each member's statistics."
        values = asked.steps * asked.members
        limits.require_at_most(values, limits.MAX_SIMULATED_VALUES, "Values in the ensemble", cure, "members")
        if asked.start is not None:
            stationary.require_reachable(self, asked.start, "start")
        simulator = Simulator(self, asked.scheme, self.observation if asked.observed else None)
        numbers = range(asked.members)
        paths, diverged = np.empty((asked.members, asked.steps)), np.zeros(asked.members, bool)

        def fill(shard: slice) -> None:
            for member in numbers[shard]:
                run = Trajectory(simulator, asked.seed, member, asked.start)
                run.fill(paths[member])
                diverged[member] = run.diverged

        list(map_in_threads(fill, split(asked.members, 8 * asked.steps)))
        if diverged.all():
            raise InputError(f"Every run diverged. {UNSTABLE.format(self.method)}")
        if diverged.any():
            message = f"{diverged.sum()} of {asked.members} runs diverged; each stays where it escaped."
            warnings.warn(message, UnstableModelWarning, stacklevel=2)
        attrs = {
            "method": self.method,
            "scheme": asked.scheme,
            "seed": asked.seed,
            "observed": str(asked.observed).lower(),
            "diverged": int(diverged.sum()),
        }
        return xr.DataArray(
            paths,
            dims=("member", "step"),
            coords={
                "diverged": ("member", diverged),
                "elapsed": ("step", np.arange(asked.steps) * self.step, {"units": self.labels.time_unit}),
            },
            name=self.labels.name,
            attrs=self.labels.attrs() | attrs | {"synthetic": "true"},
        )

    @cached_property
    def _supported(self) -> NDArray[np.bool_]:
        neighbours = self.moments.neighbours()
        return neighbours >= min(FEWEST_NEIGHBOURS, neighbours.max() / 2)

    @property
    def _potential(self) -> Doubles:
        potential = -stationary.running_integral(self.drift_table, self.states)
        return potential - potential[self._supported].min()


def load(source: str | os.PathLike[str] | xr.Dataset, method: str | None = None) -> Model:
    """Read a saved model, or take one from a comparison or its file: by default the recommended one.

    Args:
        source: A file that ``save`` or ``driftmap fit`` wrote, or the Dataset that ``compare`` gave.
        method: Which model to take, such as "km".
    """
    return Model.from_dataset(source if isinstance(source, xr.Dataset) else storage.read(source), method)
