"""The local joint fit as a recipe: each variable's shared curves, every tile's pairs, then shrinkage."""

import json
from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.core.analysis import Arrays, Inputs, Stage, merge
from driftmap.core.errors import InputError
from driftmap.core.labels import label
from driftmap.core.memo import Memo
from driftmap.core.tiles import Tile, drop_sparse, grid_shape, on_grid, read_tile, tiles
from driftmap.fields.joint.base import JointFit, describe_partner, never_together
from driftmap.fields.joint.coupling import PairFitter
from driftmap.fields.joint.local_model import CoupledModel, coupling_units, part_of
from driftmap.fields.joint.shrinking import shrink_cycle
from driftmap.fields.local.fitting import FEWEST_INCREMENTS, a_few_at_a_time, draws_for
from driftmap.fields.local.shape import SharedCurves
from driftmap.fields.methods.base import End, Start, describe_record, require_increments
from driftmap.fields.methods.local import FEWEST_STEPS, Local, curves_of_a_sample
from driftmap.stats.cycle import Cycle, Harmonics

LONG_RECORD = 2**20  # times: two variables' curves at once would take too much memory
FINDINGS = ("cells", "cells_with_bound", "values_set_aside", "nonlinear_drift", "state_dependent_noise")


class LocalJoint(JointFit):
    """A local model of each variable, with a coupling and a noise correlation by cell and season."""

    fit: Literal["local"] = "local"
    start: Start = None
    end: End = None
    harmonics: Harmonics = None
    cycle: Cycle = None

    @property
    def own(self) -> Local:
        """The method that fits each variable."""
        return Local(**self.model_dump(exclude={"method", "fit"}))

    @classmethod
    def read(cls, table: xr.Dataset) -> CoupledModel:
        parameters = json.loads(table.attrs["parameters"])
        return CoupledModel(
            table, Local.model_construct(**{n: parameters[n] for n in ("harmonics", "cycle")})
        )

    def check(self, inputs: Inputs) -> None:
        for data in inputs:
            require_increments(record := self.own.record((data,)))
        if (steps := record.step.joined.sum()) < FEWEST_STEPS:
            raise InputError(
                f"The local fit needs {FEWEST_STEPS} increments, and this period has {steps}. "
                "Choose a longer period, or the pooled fit.",
                "fit",
            )

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp]:
        return self.own.times_read_by_cell(inputs)

    def resolve(self, inputs: Inputs) -> Self:
        """Both variables get one cycle: the first's, or the second's if the first shows none."""
        own = self.own.resolve(inputs)
        own = own if own.cycle else self.own.resolve(inputs[::-1])
        return self.model_copy(update={"cycle": own.cycle, "harmonics": own.harmonics})

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        pair = {axis: self.own.record((data,)).data for axis, data in zip("xy", inputs, strict=True)}
        times, made = np.arange(pair["x"].shape[0]), Memo(1)

        def fitter() -> PairFitter:
            """One for all threads, because a long record's is large."""
            return made(None, lambda: PairFitter(self.own.design(pair["x"])))

        def fit_curves(state: Arrays, axis: str) -> Arrays:
            curves = curves_of_a_sample(fitter().own, pair[axis])
            return {f"{name}_{axis}": values for name, values in curves.as_arrays().items()}

        def fit_tile(state: Arrays, tile: Tile) -> Arrays:
            read = [
                drop_sparse(*read_tile(data, tile, times), FEWEST_INCREMENTS + 1) for data in pair.values()
            ]
            shared = np.intersect1d(read[0][0], read[1][0])
            series = [
                own if cells.size == shared.size else own[np.isin(cells, shared)] for cells, own in read
            ]
            curves = [SharedCurves.from_arrays(part_of(state, axis)) for axis in "xy"]
            draws = draws_for(fitter().design, prod(pair["x"].shape[1:]))
            return a_few_at_a_time(partial(fitter().fit, curves, draws), *series) | {"cell": shared}

        turns = [["x"], ["y"]] if times.size > LONG_RECORD else [["x", "y"]]
        return [
            *(Stage("Fitting the shared curves", axes, fit_curves, merge) for axes in turns),
            Stage("Fitting cells", tiles(pair["x"], 2 * times.size), fit_tile),
        ]

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        if not state["together"].any():
            raise never_together()
        record = self.own.record(inputs)
        data, cells, design = record.data, state["cell"], self.own.design(record.data)
        where = np.zeros(grid_shape(data), bool)
        where.flat[cells] = True
        attrs = describe_record(record) | describe_partner(inputs[1])

        def by_cell(values: Any, words: str, units: str) -> tuple[Any, ...]:
            about = label(f"Coefficients of the {words}", units)
            return ("cycle_term", *data.dims[1:]), on_grid(data, cells, values), about

        z = shrink_cycle(design, state, "correlation", where)
        table = xr.Dataset({"correlation": by_cell(z, "noise correlation's artanh", "1")})
        for axis, each in zip("xy", inputs, strict=True):
            arrays = part_of(state, axis) | {"cell": cells}
            coupling = shrink_cycle(design, arrays, "coupling", where)
            # The rate that goes with the shrunk coupling is then shrunk in its turn.
            arrays["rate"] = arrays["rate"] + (arrays["rate_per_coupling"] @ coupling[..., None])[..., 0]
            own = self.own.finalize(
                (each,), {name: a for name, a in arrays.items() if "coupling" not in name}
            )
            own["coupling"] = by_cell(
                coupling * arrays["coupling_unit"][:, None],
                "share of the other anomaly that one step adds",
                coupling_units(attrs, axis, per_time=False),
            )
            table = table.merge(
                own.rename({name: f"{name}_{axis}" for name in (*own, "value_knot")}),
                join="exact",
                compat="override",
            )
            attrs |= {f"{name}_{axis}": own.attrs[name] for name in FINDINGS}
        return table.drop_attrs(deep=False).assign_attrs(attrs)
