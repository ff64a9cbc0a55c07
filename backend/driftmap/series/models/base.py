"""What shared code knows of a series model. Each model overrides what is its own."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation
from driftmap.series.moments import BinnedMoments, bin_moments
from driftmap.series.observation import Observation
from driftmap.series.options import FitOptions
from driftmap.series.regular import RegularSeries

Options = TypeVar("Options", bound=FitOptions)


class Forecasts(NamedTuple):
    """How a model foresaw every ``stride``-th value from those before it. NaN where it could not."""

    noise: Doubles
    innovation: Doubles
    square: Doubles
    """The squared innovation, or what stands for it where that is not normal. Its mean should be 1."""
    scale: Doubles
    """The standard deviation of the forecast."""
    loss: Doubles
    """``-log p(value | past)``."""
    stride: int = 1

    @classmethod
    def of(cls, equation: Equation, series: RegularSeries) -> "Forecasts":
        """Those of an equation that takes one step from each value to the next."""
        noise, innovation, scale = equation.invert(series.values, series.times)
        square, scale = innovation**2, scale * equation.innovation_scale
        return cls(noise, innovation, square, scale, square / 2 + np.log(np.sqrt(2 * np.pi) * scale))


class Estimator(ABC, Generic[Options]):
    """One model's fit to one series. It starts from ``markov``, the plain Kramers-Moyal estimate."""

    title: ClassVar[str] = ""
    """What its name stands for."""
    colour: ClassVar[str]
    dash: ClassVar[str] = "solid"
    options_type: ClassVar[type[FitOptions]]
    lag_options: ClassVar[tuple[str, ...]] = ()
    """The options that say how many steps it looks back. A Markov model has none."""
    additive: ClassVar[bool] = False
    """Whether ``b`` is one number."""
    varying_noise: ClassVar[str] = "noise free to vary with the state"
    """How a ``b`` that is not one number is described."""
    noise_lag_noun: ClassVar[str] = "noise lag"

    finite_time = False
    """Whether the fitted equation is a process in continuous time, not a step between two values."""
    observation = Observation()

    def __init__(self, series: RegularSeries, options: Options) -> None:
        self.options = options
        self.series, self.moments = self.prepare(series)
        self.markov = self.moments.equation(series.step, self.series.statistics.mean)
        self.equation = self.fit()

    def prepare(self, series: RegularSeries) -> tuple[RegularSeries, BinnedMoments]:
        """The values to fit, and their increments' moments."""
        series.require_even()
        return series, bin_moments(series, self.options.bandwidth)

    @abstractmethod
    def fit(self) -> Equation: ...

    def forecasts(self, series: RegularSeries) -> Forecasts:
        """Of the fitted series, or of another with the same times."""
        return Forecasts.of(self.equation, series)

    def resample(self) -> tuple[Doubles, Doubles]:
        """The change in ``F`` and in ``log b``, on (state, resample)."""
        bootstrap = BlockBootstrap(self.series, self.options.bootstrap, self.options.seed)
        drift, log_diffusion = bootstrap.kernel_changes(self.moments)
        return drift, bootstrap.additive_change(self.equation) if self.additive else log_diffusion

    @staticmethod
    def mori_kernel(series: RegularSeries, markov: Equation, memory: int) -> Doubles:
        """The kernel of Mori's projection, for a model whose own kernel is to be compared with it."""
        return np.empty(0)
