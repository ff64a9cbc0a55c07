"""The default: the local or the pooled piecewise-linear method, whichever predicts held-out steps better."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import Confidence, End, FieldMethod, SecondMoment, Start
from driftmap.fields.methods.local import Local
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.fields.methods.trial import PredictedCoefficients, local_wins
from driftmap.fields.methods.windowed import Window, states_field


class Auto(Analysis):
    """Takes the local method, or the pooled piecewise-linear one where that predicts held-out steps better.
    Giving K or a window asks for the pooled one."""

    title: ClassVar[str] = "Automatic fit"
    kind: ClassVar[str] = "field"
    needs_grid: ClassVar[bool] = False

    method: Literal["auto"] = "auto"
    start: Start = None
    end: End = None
    confidence: Confidence = None
    moment: SecondMoment = "variance"
    K: int | None = states_field(
        limits.MAX_PIECEWISE_LINEAR_STATES,
        "For the pooled method: how many groups the values are sorted into.",
    )
    window: Window = None

    def check(self, inputs: Inputs) -> None:
        self._candidate(PiecewiseLinear).check(inputs)

    def expected_size(self, inputs: Inputs) -> int:
        return self._candidate(PiecewiseLinear if self.K or self.window else Local).expected_size(inputs)

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp] | None:
        return None if self.K or self.window else self._candidate(Local).times_read_by_cell(inputs)

    def resolve(self, inputs: Inputs) -> Analysis:
        """The chosen method, which runs in this one's place and whose name the result carries."""
        data = FieldRecord.of(inputs[0], self.start, self.end).data
        local = not (self.K or self.window) and local_wins((data,), Local(), PiecewiseLinear(), _coefficients)
        return self._candidate(Local if local else PiecewiseLinear).resolve(inputs)

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        return self.resolve(inputs).stages(inputs)

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        return self.resolve(inputs).finalize(inputs, state)

    def _candidate(self, method: type[FieldMethod]) -> FieldMethod:
        return method.parse(**self.model_dump(include=set(method.model_fields) - {"method"}))


def _coefficients(method: FieldMethod, training: Inputs, sample: Inputs) -> PredictedCoefficients:
    maps = FittedField(method.trial_fit(training[0]), sample[0]).maps()
    return PredictedCoefficients([maps["drift"].values], [maps["diffusion"].values])
