"""Kramers-Moyal: a Markov model with ``F = E[d | x] / h`` and ``b^2 = Var[d | x] / h``.

See Friedrich, Peinke, Sahimi and Tabar (2011), Physics Reports 506.
"""

from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation
from driftmap.series.models.base import Estimator
from driftmap.series.models.finite_time import correct
from driftmap.series.options import FitOptions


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
        return correct(self.markov, self.moments) if self.finite_time else self.markov

    def resample(self, bootstrap: BlockBootstrap) -> tuple[Doubles, Doubles]:
        drift, log_diffusion = super().resample(bootstrap)
        # The correction, -log(r) / h for a lag-1 correlation r, magnifies an error by 1 / r.
        correlation = 1 + self.markov.step * self.markov.mean_slope if self.finite_time else 1
        return drift / correlation, log_diffusion / correlation
