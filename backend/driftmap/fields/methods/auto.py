"""The default: the local or the pooled piecewise-linear method, whichever predicts held-out steps better."""

from collections.abc import Sequence
from math import prod, sqrt
from typing import ClassVar, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core import limits
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import Confidence, End, FieldMethod, SecondMoment, Start
from driftmap.fields.methods.local import Local
from driftmap.fields.methods.piecewise_linear import PiecewiseLinear
from driftmap.fields.methods.windowed import Window, states_field

TRIAL_VALUES = 2**18
SHORTEST_TRIAL = 1100  # steps, unless the record is shorter
HELD_OUT_EVERY, HELD_OUT_TIMES = 13, 2  # so 3 increments in 13; the odd period keeps step with no cycle
SHORTEST_WINDOW_OVER_A_HOLE = 9
CLEAR_GAIN = 0.01  # in log-likelihood per increment: more than the sample's few cells can cost pooling
# A cell's mean and trend see the values after a blank, which gains up to this over the record's length.
HINDSIGHT = 2
BATCHES = 16  # consecutive, for the standard error of the gain
TAILS = 5  # degrees of freedom of the Student likelihood, so that a few large increments decide nothing
QUIETEST = 1e-3  # of the increments' typical size: no forecast is taken as surer than this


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

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp] | None:
        return None if self.K or self.window else self._candidate(Local).times_read_by_cell(inputs)

    def resolve(self, inputs: Inputs) -> Analysis:
        """The chosen method, which runs in this one's place and whose name the result carries."""
        local = not (self.K or self.window) and _local_wins(
            FieldRecord.of(inputs[0], self.start, self.end).data
        )
        return self._candidate(Local if local else PiecewiseLinear).resolve(inputs)

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        return self.resolve(inputs).stages(inputs)

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        return self.resolve(inputs).finalize(inputs, state)

    def _candidate(self, method: type[FieldMethod]) -> FieldMethod:
        return method.parse(**self.model_dump(include=set(method.model_fields) - {"method"}))


def _local_wins(data: xr.DataArray) -> bool:
    """Fit both to a sample with some times blanked, and score the increments that those times took away."""
    sample = _sample(data)
    try:
        pooled = PiecewiseLinear().resolve((sample,))
    except InputError:  # the sample missed the few cells or times that have data
        return False
    blank = np.zeros(sample.shape, bool)
    blank[(np.arange(len(blank)) + HELD_OUT_EVERY // 2) % HELD_OUT_EVERY < HELD_OUT_TIMES] = True
    if sample.ndim > 1 and pooled.sizes[1] < SHORTEST_WINDOW_OVER_A_HOLE:  # it needs half of each map
        places = np.flatnonzero(np.isfinite(sample.values).any(axis=0))
        blank.reshape(len(blank), -1)[:, : places[places.size // 2]] = False
    training = sample.where(~blank)
    change = np.diff(sample.values.astype(float), axis=0)
    step = FieldRecord.of(sample).step
    tested = (
        (blank[1:] | blank[:-1]) & np.isfinite(change) & step.joined.reshape(-1, *[1] * (sample.ndim - 1))
    )
    if not tested.any():
        return False

    def log_likelihoods(method: FieldMethod) -> Doubles:
        maps = FittedField(method.trial_fit(training), sample).maps()
        drift, diffusion = (maps[name].values[:-1][tested].astype(float) for name in ("drift", "diffusion"))
        noise = np.maximum(diffusion * sqrt(step.size), QUIETEST * np.median(np.abs(change[tested])) + 1e-30)
        squares = ((change[tested] - drift * step.size) / noise) ** 2
        return -np.log(noise) - (TAILS + 1) / 2 * np.log1p(squares / (TAILS - 2))

    try:
        gain = log_likelihoods(Local()) - log_likelihoods(pooled)
    except InputError:  # too few steps are left for one of them
        return False
    # On a grid a near tie goes to the pooled method, which gains far more from the cells that were left out.
    batches = np.array([np.nansum(batch) for batch in np.array_split(gain, BATCHES)])
    margin = min(3 * batches.std() * sqrt(BATCHES), CLEAR_GAIN * gain.size) if data[0].size > 1 else 0
    return bool(batches.sum() > margin + HINDSIGHT / len(sample) * gain.size)


def _sample(data: xr.DataArray) -> xr.DataArray:
    """The middle of a long record, on a coarser grid."""
    cells = prod(data.shape[1:])
    length = min(data.shape[0], max(SHORTEST_TRIAL, TRIAL_VALUES // cells))
    first, wanted = (data.shape[0] - length) // 2, TRIAL_VALUES // length
    strides, left = {}, cells / wanted
    for count, dim in enumerate(sorted(data.dims[1:], key=data.sizes.__getitem__)):
        strides[dim] = min(data.sizes[dim], max(1, round(left ** (1 / (2 - count)))))
        left /= strides[dim]
    coarse = {dim: slice(stride // 2, None, stride) for dim, stride in strides.items()}
    return data.isel({"time": slice(first, first + length)} | coarse).compute()
