"""Kramers-Moyal: a Markov model with ``F = E[d | x] / h`` and ``b^2 = Var[d | x] / h``.

See Friedrich, Peinke, Sahimi and Tabar (2011), Physics Reports 506.
"""

from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.series.equation import Equation
from driftmap.series.models.base import Estimator, Forecasts
from driftmap.series.models.diffusion import DiffusionFit, is_correctable
from driftmap.series.models.estimate import maximise
from driftmap.series.options import FitOptions
from driftmap.series.regular import RegularSeries


class KmOptions(FitOptions):
    finite_time: bool = Field(
        False,
        title="Finite-time correction",
        description="Correct km for a step that is not short beside the relaxation time.",
    )


class KmEstimator(Estimator[KmOptions]):
    title = "Kramers-Moyal"
    colour = "var(--series-1)"
    options_type = KmOptions

    def fit(self) -> Equation:
        self.finite_time = self.options.finite_time
        if not self.finite_time:
            return self.markov
        if not is_correctable(self.markov):
            correlation = 1 + self.markov.step * self.markov.mean_slope
            raise InputError(
                f"The lag-1 correlation is only {correlation:.2f}, so the step is too long to tell the drift "
                "between values. Use a finer series, or leave out the correction.",
                "finite_time",
            )
        likelihood = DiffusionFit(self.series, self.markov, self.observation, exact=True)
        self.corrected = maximise(likelihood, likelihood.first_guess()).balanced()
        return self.corrected.equation()

    def forecasts(self, series: RegularSeries) -> Forecasts:
        return self.corrected.forecasts(series) if self.finite_time else super().forecasts(series)

    def resample(self) -> tuple[Doubles, Doubles]:
        if self.finite_time:
            return self.corrected.resample(self.options.bootstrap, self.options.seed)
        return super().resample()
