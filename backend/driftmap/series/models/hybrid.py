"""The hybrid model: the process behind a series as it was measured.

``preparation`` inspects the values, and ``selection`` chooses between a ``diffusion`` and a ``memory`` model.
"""

from dataclasses import replace

from pydantic import Field

from driftmap.core import limits
from driftmap.core.arrays import Doubles
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation
from driftmap.series.models.base import Estimator, Forecasts
from driftmap.series.models.memory import MemoryFit
from driftmap.series.models.mz import MzOptions
from driftmap.series.models.selection import Selection
from driftmap.series.moments import BinnedMoments, bin_moments
from driftmap.series.options import MeasurementOptions
from driftmap.series.preparation import Preparation
from driftmap.series.regular import RegularSeries


class HybridOptions(MeasurementOptions, MzOptions):
    noise_lags: int | None = Field(
        None,
        ge=0,
        le=limits.MAX_MODEL_ORDER,
        title="Noise lags",
        description="The order of the hybrid's autoregressive noise. Omit it to have it chosen.",
    )


class HybridEstimator(Estimator[HybridOptions]):
    colour = "var(--series-2)"
    options_type = HybridOptions
    lag_options = ("memory", "noise_lags")
    varying_noise = "state-dependent noise"

    def prepare(self, series: RegularSeries) -> tuple[RegularSeries, BinnedMoments]:
        self.prepared = found = Preparation(series.samples or series, self.options)
        return found.series, bin_moments(found.series, self.options.bandwidth, found.span, found.period)

    def fit(self) -> Equation:
        asked, seen, season = self.options, self.prepared.observation, self.prepared.season
        markov = replace(self.markov, period=self.prepared.period, season=season and season._replace(mean=()))
        self.chosen = Selection(self.series, markov, seen, asked).best(asked.memory, asked.noise_lags)
        if isinstance(self.chosen, MemoryFit):
            self.chosen.follow_season()
            self.chosen.simplify()
            self.observation = replace(seen, resolution=0.0)  # its noise holds the rounding errors
        else:
            self.chosen = self.chosen.simplified().balanced()
            self.observation = replace(seen, filter=self.chosen.likelihood.filter, noise=self.chosen.noise)
        self.of_anomaly = equation = self.chosen.equation()
        self.finite_time = equation.substeps > 1
        if season and equation.season:
            season = equation.season._replace(mean=season.mean)
        return replace(equation, season=season if season and season.parts else None)

    def forecasts(self, series: RegularSeries) -> Forecasts:
        series = self.prepared.applied(series.samples or series)
        if isinstance(self.chosen, MemoryFit):
            return Forecasts.of(self.of_anomaly, series)
        return self.chosen.forecasts(series)

    def resample(self) -> tuple[Doubles, Doubles]:
        count, seed = self.options.bootstrap, self.options.seed
        if isinstance(self.chosen, MemoryFit):
            return self.chosen.resample(BlockBootstrap(self.series, count, seed))
        return self.chosen.resample(count, seed)
