"""The moving separation of mixtures: a normal mixture fitted to the increments in a sliding window.

The mixture is fitted by expectation-maximisation (Dempster, Laird and Rubin 1977). ``a h`` and ``b^2 h`` are
the increments' mean and variance in the window.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from pydantic import Field

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.step import find_step, scattered
from driftmap.core import citations, limits
from driftmap.core.analysis import Arrays, Inputs, Progress, Stage, split
from driftmap.core.errors import InputError
from driftmap.series.options import TimeStep
from driftmap.series.regular import as_regular
from driftmap.series.source import SeriesAnalysis
from driftmap.stats.mixture import fit_mixtures
from driftmap.stats.screening import Screen

INCREMENTS_PER_COMPONENT = 5
PRIOR = 2.0  # increments like the window's own in each component, so that none rests on one outlier
MOST_DEFAULT_WINDOWS = 20_000
EM_COST = 4  # of an increment in a window
SCREENED_VALUES = 2**17
LEAST_SHARE = 1e-9  # of a running sum, for a difference that keeps seven digits


class MovingMixture(SeriesAnalysis):
    """Drift and diffusion as they change with time, from a normal mixture fitted in a sliding window."""

    title: ClassVar[str] = "Moving mixture"
    procedure: ClassVar[str] = (
        "A normal mixture was fitted to the increments in a sliding window by expectation-maximisation, with "
        "a weak conjugate prior. The drift and the squared diffusion were the mean and the variance "
        "(with moment raw, the raw second moment) of the window's increments per unit of time."
    )
    references: ClassVar[tuple[str, ...]] = (citations.FIELD_PAPER, citations.EM_ALGORITHM)
    kind: ClassVar[str] = "mixture"
    method: Literal["moving_mixture"] = "moving_mixture"

    window: int | None = Field(
        None,
        ge=5,
        le=limits.MAX_WINDOW,
        title="Window",
        description="How many consecutive increments each fit pools. Omit it for 3 √N.",
    )
    components: int = Field(
        3,
        ge=1,
        le=limits.MAX_MIXTURE_COMPONENTS,
        title="Components",
        description="The number of normal components.",
    )
    stride: int | None = Field(
        None,
        ge=1,
        le=10**8,
        title="Stride",
        description="How many steps the window moves. Omit it for 1, or more past 20,000 values.",
    )
    moment: Literal["variance", "raw"] = Field(
        "variance",
        title="Moment",
        description="b² is the increments' variance, or their raw second moment as in the field paper.",
    )
    dt: TimeStep = None

    def check(self, inputs: Inputs) -> None:
        super().check(inputs)
        if "time" in inputs[0].coords:
            find_step(inputs[0]["time"])  # refuses uneven times now, and not in a worker
        increments = as_regular(self.series(inputs), self.dt).statistics.increments
        window, stride = self._window_and_stride(inputs)
        fewest = INCREMENTS_PER_COMPONENT * self.components
        if not fewest <= window <= increments:
            raise InputError(
                f"The window must hold at least {fewest} increments for {self.components} components, and at "
                f"most the series' {increments}. Change window or components.",
                "window",
            )
        windows = inputs[0].size / stride
        cure = "Raise stride."
        limits.require_at_most(windows, limits.MAX_MIXTURE_WINDOWS, "Windows", cure, "stride")
        limits.require_at_most(
            windows * window, limits.MAX_MIXTURE_INCREMENTS, "Increments fitted", cure, "stride"
        )

    def expected_size(self, inputs: Inputs) -> int:
        return inputs[0].size // self._window_and_stride(inputs)[1] * 8 * (5 + 3 * self.components)

    def resolve(self, inputs: Inputs) -> Self:
        window, stride = self._window_and_stride(inputs)
        return super().resolve(inputs).model_copy(update={"window": window, "stride": stride})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        window, stride = self._window_and_stride(inputs)
        times = range(0, inputs[0].size - 1, stride)
        shards = [times[shard] for shard in split(len(times), EM_COST * window)]
        return [Stage("Separating mixtures", shards, partial(self._separate, inputs))]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        data = self.series(inputs)
        series = as_regular(data, self.dt)
        labelled, step = series.labels.variable, series.step
        at = data.isel(time=slice(0, -1, self.stride))
        time = (
            at["time"].variable
            if "time" in at.coords
            else ("time", np.arange(at.size) * step * (self.stride or 1))
        )
        ends = {"first_time": 0, "last_time": data.size - 1} if "time" in data.coords else {}
        both = ("time", "component")
        return xr.Dataset(
            {
                "value": xr.Variable("time", at.values, series.labels.attrs()),
                "drift": labelled("time", state["move"] / step, "drift", 1, -1),
                "diffusion": labelled("time", np.sqrt(state["variance"] / step), "diffusion", 1, -0.5),
                "weight": labelled(both, state["weight"], "weight of the component"),
                "mean": labelled(both, state["mean"], "mean increment of the component", 1),
                "sigma": labelled(both, state["sigma"], "standard deviation of the component", 1),
                "count": labelled("time", state["count"], "increments in the window"),
                "converged": labelled("time", state["converged"].astype(np.int8), "whether EM converged"),
            },
            coords={"time": time, "component": np.arange(1, self.components + 1)},
            attrs=self.provenance(inputs)
            | series.description()
            | {name: dates.label(data["time"], index) for name, index in ends.items()}
            | {"window": self.window, "stride": self.stride},
        )

    def _window_and_stride(self, inputs: Inputs) -> tuple[int, int]:
        size = inputs[0].size
        window = max(round(3 * size**0.5), INCREMENTS_PER_COMPONENT * self.components)
        return self.window or window, self.stride or -(-size // MOST_DEFAULT_WINDOWS)

    def _separate(self, inputs: Inputs, _: Arrays, times: range) -> Arrays:
        """For time ``t``, the increments that start at ``t - (window - 1) // 2 ... t + window // 2``."""
        series, window = self.series(inputs), self._window_and_stride(inputs)[0]
        near = slice(max(times[0] - window, 0), times[-1] + window + 2)
        values = series.variable[near].values.astype(float)
        if (screen := Screen(series.values[scattered(series.size, SCREENED_VALUES)])).suspects(values):
            values = screen.cleaned(values[:, None])[:, 0]
        moves = np.diff(values)
        places = np.arange(moves.size + 1)
        if "time" in series.coords and not (step := find_step(series["time"])).joined.all():
            places = make_clock(series["time"], step=step).slots(window + 1)[near]
            moves[np.diff(places) > 1] = np.nan
        valid, centres = ~np.isnan(moves), np.array(times) - near.start
        moves, starts_at = moves[valid], places[:-1][valid]
        starts = np.searchsorted(starts_at, places[centres] - (window - 1) // 2)
        stops = np.searchsorted(starts_at, places[centres] + window // 2, "right")
        count = stops - starts
        fitted = valid[centres] & (count >= INCREMENTS_PER_COMPONENT * self.components)
        mixture = fit_mixtures(moves, starts, np.where(fitted, stops, starts), self.components, PRIOR)
        # From the narrowest, so that a component keeps its meaning from one window to the next.
        order = np.argsort(mixture.sigma, axis=1)
        found = {
            name: np.take_along_axis(getattr(mixture, name), order, 1) for name in ("weight", "mean", "sigma")
        }
        centre, size = moves.sum() / max(moves.size, 1), np.where(fitted, count, np.nan)
        first, second = (np.concatenate([[0], np.cumsum((moves - centre) ** power)]) for power in (1, 2))
        mean = (first[stops] - first[starts]) / size
        variance = np.maximum((second[stops] - second[starts]) / size - mean**2, 0)
        # Running sums that hold a huge increment have no digits left for the windows after it.
        for lost in np.flatnonzero(variance * size < LEAST_SHARE * second[stops]):
            own = moves[starts[lost] : stops[lost]]
            mean[lost], variance[lost] = own.mean() - centre, own.var()
        variance = variance + (mean + centre) ** 2 if self.moment == "raw" else variance * size / (size - 1)
        return found | {
            "move": mean + centre,
            "variance": variance,
            "count": count,
            "converged": mixture.converged,
        }


def moving_mixture(
    series: xr.DataArray | ArrayLike, progress: Progress | None = None, **options: Any
) -> xr.Dataset:
    """Fit a Gaussian mixture to the increments in a moving window: the moving separation of mixtures.

    Each mixture is fitted by the EM algorithm (Dempster, Laird and Rubin 1977).

    Args:
        series: As for ``fit``.
        progress: Called with the fraction done.
        **options: Such as ``window`` and ``components``.

    Returns:
        ``drift`` and ``diffusion`` on time, and the components' ``weight``, ``mean`` and ``sigma``.
    """
    return MovingMixture.parse(**options).run_on(series, progress)
