"""All that a fit learns, and the fit itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.clock import make_clock
from driftmap.axes.grid import Grid, is_grid
from driftmap.core import limits
from driftmap.core.analysis import Inputs, variable
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError, listed
from driftmap.core.labels import is_synthetic, short_name
from driftmap.core.threads import one_blas_thread
from driftmap.readers import as_analysis_ready
from driftmap.systems.axis import Axis, Record
from driftmap.systems.dynamics import Dynamics
from driftmap.systems.options import SystemOptions
from driftmap.systems.reduction import reduce_field, reduce_series, truncate
from driftmap.systems.selection import (
    MODE_COUNTS,
    choose_modes,
    fit_dynamics,
    require_enough_steps,
    steps_needed,
)
from driftmap.systems.variables import Variable

Data = xr.Dataset | xr.DataArray | pd.DataFrame


@dataclass(frozen=True)
class Model:
    """``record`` holds the training scores, and ``period`` its first and last date.

    ``covariance`` is that of the drift's regression, ``(equation, term, term)``. ``refits`` are its
    coefficients without each block, ``(block, equation, term)``.
    """

    variables: tuple[Variable, ...]
    dynamics: Dynamics
    record: Record
    covariance: Doubles
    refits: Doubles
    options: SystemOptions
    period: tuple[str, str]
    synthetic: bool

    @property
    def axis(self) -> Axis:
        return self.dynamics.axis

    @property
    def names(self) -> list[str]:
        """Those of the state: each series, and each field's principal components."""
        return [name for each in self.variables for name in each.names]

    @property
    def titles(self) -> list[str]:
        """The same in a figure, where a logarithm says that it is one."""
        return [short_name(name, each.long_name) for each in self.variables for name in each.names]

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each variable's scores are in the state."""
        edges = pairwise(accumulate((len(each.patterns) for each in self.variables), initial=0))
        return {each.name: slice(*pair) for each, pair in zip(self.variables, edges, strict=True)}

    @cached_property
    def scales(self) -> Doubles:
        """The state's standard deviations in its own units. A component's is its pattern's area RMS."""
        return np.sqrt(np.concatenate([each.variances for each in self.variables]))

    @property
    def units(self) -> list[str]:
        return [each.units for each in self.variables for _ in each.patterns]

    @property
    def mark(self) -> dict[str, str]:
        """The attribute that all that is made from synthetic data carries."""
        return {"synthetic": "true"} if self.synthetic else {}

    def variable(self, name: str | None, field: str = "variable") -> Variable:
        """The one of this name, or else the first."""
        known = {each.name: each for each in self.variables}
        if name is not None and name not in known:
            raise InputError(
                f"The system has no variable {name!r}. Choose one of: {listed(known, 60)}.", field
            )
        return self.variables[0] if name is None else known[name]

    def inputs_from(self, data: Data) -> Inputs:
        """This system's variables in other data, which must have their grids and units."""
        dataset = as_dataset(data, self.variables[0].name)
        inputs = tuple(as_analysis_ready(variable(dataset, each.name, "data")) for each in self.variables)
        for each, given in zip(self.variables, inputs, strict=True):
            if is_grid(given) != each.is_field or (
                each.is_field and not Grid.of(given).matches(Grid.of(each.cells()))
            ):
                raise InputError(f"{each.name} is not on the grid that the system was fitted to.", "data")
            if each.units and given.attrs.get("units", "") not in ("", each.units):
                raise InputError(
                    f"The system has {each.name} in {each.units}, and this data in {given.attrs['units']}.",
                    "data",
                )
        return inputs

    def observe(self, inputs: Inputs) -> tuple[Record, NDArray[np.intp]]:
        """Data as a record of scores, and the slot of each of its times."""
        slots, steps = self.axis.place(inputs[0]["time"])
        pairs = zip(self.variables, inputs, strict=True)
        return _record(
            [each.scores(self.axis, data, steps[slots]) for each, data in pairs], slots, steps
        ), slots

    def without(self, names: Sequence[str]) -> "Model":
        """The same fit to the same times, with some variables left out."""
        gone = {self.variable(name, "without").name for name in names}
        kept = tuple(each for each in self.variables if each.name not in gone)
        if not kept:
            raise InputError("That leaves no variable. Switch fewer off.", "without")
        states = np.hstack([self.record.states[:, self.columns[each.name]] for each in kept])
        record = Record(states, self.record.steps)
        return _fitted(kept, record, self.axis, self.options, self.period, self.synthetic)


def as_dataset(data: Data, unnamed: str = "x") -> xr.Dataset:
    if isinstance(data, pd.DataFrame):
        columns = {str(name): ("time", column.to_numpy()) for name, column in data.items()}
        if len(columns) < data.shape[1] or data.index.nlevels > 1:
            raise InputError(
                "A table needs one time as its index, and a name of its own for each column.", "data"
            )
        return xr.Dataset(columns, {"time": data.index.rename("time")})
    if isinstance(data, xr.DataArray):
        return data.to_dataset(name=data.name or unnamed)
    if not isinstance(data, xr.Dataset):
        raise InputError(f"Give an xarray.Dataset or a DataFrame, not a {type(data).__name__}.", "data")
    return data


def training_part(inputs: Inputs, options: SystemOptions) -> Inputs:
    """The times that a fit may see, once they are known to be enough and not too many."""
    if options.train_until is not None:
        try:
            period = dates.period(inputs[0]["time"], None, options.train_until)
        except InputError as error:
            raise InputError(str(error), "train_until") from None
        inputs = tuple(data[period] for data in inputs)
    size = sum(options.modes or 1 if data.ndim > 1 else 1 for data in inputs)
    fewer = "Choose fewer variables or modes."
    limits.require_at_most(size, limits.MAX_SYSTEM_VARIABLES, "Series and modes", fewer, "variables")
    times = inputs[0].shape[0]
    limits.require_at_most(size * times, limits.MAX_SYSTEM_VALUES, "Times by variables", fewer, "variables")
    require_enough_steps(times - 1, size)
    return inputs


@one_blas_thread()
def fit_model(inputs: Inputs, options: SystemOptions) -> Model:
    """Everything, from the climatologies to the noise, is learnt from the training part alone."""
    inputs, options = training_part(inputs, options), options.spelled_out()
    time = inputs[0]["time"]
    clock = make_clock(time, options.cycle)
    axis = Axis.of(time, clock)
    slots, every_step = axis.place(time)
    timing = clock, axis, every_step[slots]
    series, fields = [data for data in inputs if data.ndim == 1], [data for data in inputs if data.ndim > 1]
    reduced = (
        {each.name: (each, scores) for each, scores in reduce_series(series, *timing, options)}
        if series
        else {}
    )
    if fields:
        room = min(limits.MAX_SYSTEM_VARIABLES, limits.MAX_SYSTEM_VALUES // time.size) - len(series)
        most = options.modes or min(MODE_COUNTS[-1], room // len(fields))
        reduced |= {str(data.name): reduce_field(data, *timing, options, most) for data in fields}
        modes = options.modes or _choose_modes(list(reduced.values()), slots, every_step, most)
        for data in fields:
            whole, scores = reduced[str(data.name)]
            reduced[whole.name] = truncate(whole, scores[:, :modes], data, *timing), scores[:, :modes]
    variables, scores_of_each = zip(*(reduced[str(data.name)] for data in inputs), strict=True)
    period = dates.label(time, 0), dates.label(time, time.size - 1)
    record = _record(scores_of_each, slots, every_step)
    return _fitted(variables, record, axis, options, period, any(map(is_synthetic, inputs)))


def _choose_modes(
    reduced: Sequence[tuple[Variable, Doubles]], slots: NDArray[np.intp], steps: Doubles, most: int
) -> int:
    record = _record([scores for _, scores in reduced], slots, steps)
    ranks = np.concatenate([np.arange(len(each.patterns)) for each, _ in reduced])
    rows = record.pairs().size
    require_enough_steps(rows, len(reduced))
    while steps_needed(int((ranks < most).sum())) > rows:
        most -= 1
    return choose_modes(record, ranks, np.concatenate([each.shares for each, _ in reduced]), most)


def _record(scores: Sequence[Doubles], slots: NDArray[np.intp], steps: Doubles) -> Record:
    states = np.full((steps.size, sum(each.shape[1] for each in scores)), np.nan)
    states[slots] = np.hstack(scores)
    return Record(states, steps)


@one_blas_thread()
def _fitted(
    variables: tuple[Variable, ...],
    record: Record,
    axis: Axis,
    options: SystemOptions,
    period: tuple[str, str],
    synthetic: bool,
) -> Model:
    dynamics, main = fit_dynamics(record, axis, [name for each in variables for name in each.names], options)
    refits = main.sums.without_each_block(main.penalties)
    return Model(variables, dynamics, record, main.posterior.covariance, refits, options, period, synthetic)
