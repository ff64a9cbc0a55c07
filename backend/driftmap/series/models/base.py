"""What shared code knows of a series model. Each model overrides what is its own."""

from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

import numpy as np

from driftmap.core.arrays import Doubles
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation
from driftmap.series.moments import bin_moments
from driftmap.series.options import FitOptions
from driftmap.series.regular import RegularSeries

Options = TypeVar("Options", bound=FitOptions)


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
    noise_lag_noun: ClassVar[str] = "noise lag"

    finite_time = False
    """Whether the fitted equation is a process in continuous time, not a step between two values."""

    def __init__(self, series: RegularSeries, options: Options) -> None:
        self.series, self.options = series, options
        self.moments = bin_moments(series, options.bandwidth)
        self.markov = self.moments.equation(series.step, series.statistics.mean)
        self.equation = self.fit()

    @abstractmethod
    def fit(self) -> Equation: ...

    def resample(self, bootstrap: BlockBootstrap) -> tuple[Doubles, Doubles]:
        """The change in ``F`` and in ``log b``, on (state, resample)."""
        drift, log_diffusion = bootstrap.kernel_changes(self.moments)
        return drift, bootstrap.additive_change(self.equation) if self.additive else log_diffusion

    @staticmethod
    def mori_kernel(series: RegularSeries, markov: Equation, memory: int) -> Doubles:
        """The kernel of Mori's projection, for a model whose own kernel is to be compared with it."""
        return np.empty(0)
