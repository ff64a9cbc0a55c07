"""The joint method's options, and its choice between the local and the pooled fit."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Literal, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import Field

from driftmap.core import citations, limits
from driftmap.core.analysis import Analysis, Arrays, Inputs, Stage, run, variable
from driftmap.core.errors import InputError
from driftmap.fields.binning.record import FieldRecord
from driftmap.fields.joint.base import JointFit, JointModel
from driftmap.fields.joint.local import LocalJoint
from driftmap.fields.joint.pooled import PooledJoint
from driftmap.fields.methods.base import End, Start, require_pair
from driftmap.fields.methods.trial import PredictedCoefficients, local_wins
from driftmap.fields.methods.windowed import Window, states_field
from driftmap.stats.cycle import Cycle, Harmonics

PARTNERS = {"latent": "sensible", "sensible": "latent"}
FITS: dict[str, type[JointFit]] = {"local": LocalJoint, "pooled": PooledJoint}
OWN_OPTIONS = {"local": ("harmonics", "cycle"), "pooled": ("K", "window")}


class Joint(Analysis):
    """Two variables together, such as sensible and latent flux: how each drifts given both, how strong each
    one's noise is, and how the two noises are correlated."""

    title: ClassVar[str] = "Joint fit"
    procedure: ClassVar[str] = (
        "The drift vector and the diffusion matrix of the two variables were estimated from their "
        "increments, as functions of both values: for each cell about its own climatology in a local fit, "
        "or for all cells together in a pooled one."
    )
    references: ClassVar[tuple[str, ...]] = (citations.FIELD_PAPER,)
    kind: ClassVar[str] = "joint"

    method: Literal["joint"] = "joint"
    partner: str | None = Field(
        None,
        max_length=200,
        title="Second variable",
        description="The variable to pair with the first. If omitted, it is the other heat flux, "
        "or the dataset's only other variable.",
    )
    fit: Literal["auto", "local", "pooled"] = Field(
        "auto",
        title="Fit",
        description="local gives every cell its own seasonal cycle, coupling and noise. pooled fits all "
        "places together, window by window. auto takes the one that predicts held-out steps better; "
        "K or a window asks for pooled, and harmonics or a cycle for local.",
    )
    start: Start = None
    end: End = None
    K: int | None = states_field(
        limits.MAX_JOINT_STATES, "For the pooled fit: how many groups each variable's values are sorted into."
    )
    window: Window = None
    harmonics: Harmonics = None
    cycle: Cycle = None

    def default_variable(self, dataset: xr.Dataset) -> str:
        names = list(map(str, dataset.data_vars))
        return names[0] if len(names) == 2 else super().default_variable(dataset)

    def select(self, dataset: xr.Dataset, flux: str) -> Inputs:
        first, others = variable(dataset, flux), [str(name) for name in dataset.data_vars if name != flux]
        partner = self.partner or (others[0] if len(others) == 1 else PARTNERS.get(flux))
        if not others:
            raise InputError("This data has one variable, and a joint fit needs two on one grid.", "partner")
        if partner == flux or (not self.partner and partner not in others):
            raise InputError(f"Name a second variable in partner: one of {', '.join(others)}.", "partner")
        return first, variable(dataset, str(partner), "partner")

    def check(self, inputs: Inputs) -> None:
        require_pair(inputs)
        self._candidate(self._asked_for() or "pooled").check(inputs)

    def expected_size(self, inputs: Inputs) -> int:
        return self._candidate(self._asked_for() or "local").expected_size(inputs)

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp] | None:
        return self._candidate(self._asked_for() or "local").times_read_by_cell(inputs)

    def resolve(self, inputs: Inputs) -> Self:
        fit = self._asked_for()
        if fit is None:
            pair = tuple(FieldRecord.of(data, self.start, self.end).data for data in inputs)
            fit = "local" if local_wins(pair, LocalJoint(), PooledJoint(), _coefficients) else "pooled"
        return self.model_copy(update=self._candidate(fit).resolve(inputs).model_dump())

    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        return self._candidate(self.fit).stages(inputs)

    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        return self._candidate(self.fit).assemble(inputs, state)

    def _asked_for(self) -> str | None:
        """The fit that the options name or imply."""
        asked: str | None = None if self.fit == "auto" else self.fit
        for fit, options in OWN_OPTIONS.items():
            for option in (each for each in options if getattr(self, each) is not None):
                if asked not in (None, fit):
                    raise InputError(
                        f"Only the {fit} fit takes {option}, and other options ask for the {asked} one. "
                        f"Leave {option} out, or those.",
                        option,
                    )
                asked = fit
        return asked

    def _candidate(self, fit: str) -> JointFit:
        return FITS[fit].parse(**self.model_dump(include={"start", "end", *OWN_OPTIONS[fit]}))


def model_of(table: xr.Dataset) -> JointModel:
    """The fitted model in a table. One that names no fit was stored when only the pooled fit existed."""
    return FITS[table.attrs.get("fit", "pooled")].read(table)


def _coefficients(fit: JointFit, training: Inputs, sample: Inputs) -> PredictedCoefficients:
    model, (x, y) = fit.read(run(fit, training)), (data.values for data in sample)
    at = partial(model.evaluate, rows=slice(None), cells=np.arange(x[0].size), x=x, y=y)
    drift, diffusion = ([at(f"{name}_{axis}") for axis in "xy"] for name in ("drift", "diffusion"))
    return PredictedCoefficients(drift, diffusion, at("noise_correlation"))
