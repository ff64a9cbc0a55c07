"""Kramers-Moyal: a Markov model with ``F = E[d | x] / h`` and ``b^2 = Var[d | x] / h``.

See Friedrich, Peinke, Sahimi and Tabar (2011), Physics Reports 506.
"""

from pydantic import Field

from driftmap.core.arrays import Doubles
from driftmap.series.bands import BlockBootstrap
from driftmap.series.equation import Equation
from driftmap.series.models.base import Estimator
from driftmap.series.models.finite_time import correct, is_correctable, relaxation_per_step
from driftmap.series.moments import BinnedMoments
from driftmap.series.options import FitOptions

SHORT_STEP = 0.03  # of the relaxation time: below it the finite-time correction is lost in the noise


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

    @staticmethod
    def as_diffusion(equation: Equation, moments: BinnedMoments) -> Equation | None:
        """Uncorrected, a long step would give too narrow a density."""
        if relaxation_per_step(equation) < SHORT_STEP:
            return equation
        corrected = correct(equation, moments) if is_correctable(equation) else None
        return corrected if corrected and corrected.stable else None
