"""What the local and the pooled joint fit both have: each makes a table, and reads it as a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from driftmap.core.analysis import Analysis, Arrays, Inputs
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.core.labels import describe_variable
from driftmap.fields.binning.curves import Rows

ROLES = {"x": "variable", "y": "partner"}
"""How the names of each variable's attributes start."""


class Scatter(NamedTuple):
    """The pairs of values behind one time's phase plane."""

    x: Singles
    y: Singles
    cell: int | None
    """The cell that the plane is for. None is an average place."""
    source: str
    """Whose values they are, in words."""


class JointModel(ABC):
    """A drift vector and a diffusion matrix at any time, cell and pair of values.

    ``x`` and ``y`` are ``(time, cell)``, for ``rows`` of the table and for ``cells`` of a flattened map.
    ``cells`` is None only for the average place of the model's own ``scatter``.
    """

    def __init__(self, table: xr.Dataset) -> None:
        self.table = table

    @property
    def own_quantities(self) -> Mapping[str, dict[str, str]]:
        """The attributes of what its ``evaluate`` gives besides the drift vector and the diffusion matrix."""
        return {}

    @property
    @abstractmethod
    def working_values(self) -> int:
        """About how many values it holds for each time that it evaluates."""

    @abstractmethod
    def summary(self) -> dict[str, str]:
        """Its settings and findings in words."""

    @abstractmethod
    def drift(self, axis: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles: ...

    @abstractmethod
    def variances(self, axes: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        """``(axis, time, cell)``: one or both terms of the matrix's diagonal."""

    @abstractmethod
    def correlation(self, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        """Within [-1, 1], which makes the matrix positive semidefinite."""

    @abstractmethod
    def scatter(self, first: xr.DataArray, second: xr.DataArray, index: int, cell: int | None) -> Scatter:
        """With no ``cell``, a model whose drift differs by place picks one."""

    def at_other_times(self, time: xr.DataArray) -> "JointModel":
        """The model whose ``rows`` are those of another time axis with the same step."""
        raise InputError('This fit holds only for its own times. To predict others, use fit="local".', "fit")

    def evaluate(self, name: str, rows: Rows, cells: Indices | None, x: ArrayLike, y: ArrayLike) -> Singles:
        """A quantity at values with time first, in their shape."""
        return JointValues(self, rows, cells, x, y)[name]

    def own_quantity(self, name: str, rows: Rows, cells: Indices | None, x: Singles, y: Singles) -> Singles:
        """One of ``own_quantities``."""
        raise KeyError(name)


class JointValues:
    """A model's quantities at some values, by name. Those of the noise share one diffusion matrix."""

    def __init__(
        self, model: JointModel, rows: Rows, cells: Indices | None, x: ArrayLike, y: ArrayLike
    ) -> None:
        self._model, self._at, self._shape = model, (rows, cells, _flat(x), _flat(y)), np.shape(x)
        self._noise: dict[str, Singles] = {}

    def __getitem__(self, name: str) -> Singles:
        kind, _, axis = name.partition("_")
        if kind == "drift":
            found = self._model.drift(axis, *self._at)
        elif kind == "diffusion":
            found = np.sqrt(self._noise[axis] if self._noise else self._model.variances(axis, *self._at)[0])
        elif kind == "noise":
            noise = self._noise = self._noise or self._matrix()
            matrix = noise["x"], noise["y"], noise["covariance"]
            found = leading_direction(*matrix) if axis == "direction" else noise[axis]
        else:
            found = self._model.own_quantity(name, *self._at)
        return found.reshape(self._shape)

    def _matrix(self) -> dict[str, Singles]:
        x, y = self._model.variances("xy", *self._at)
        correlation, covariance = _off_diagonal(x, y, self._model.correlation(*self._at))
        return {"x": x, "y": y, "correlation": correlation, "covariance": covariance}


class JointFit(Analysis):
    """A recipe that the method ``joint`` runs in its own place."""

    kind: ClassVar[str] = "joint"

    method: Literal["joint"] = "joint"
    fit: str

    @classmethod
    @abstractmethod
    def read(cls, table: xr.Dataset) -> JointModel: ...

    def assemble(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        return super().assemble(inputs, state).assign_attrs(fit=self.fit)


def describe_partner(data: xr.DataArray) -> dict[str, str]:
    return {name.replace("variable", "partner"): text for name, text in describe_variable(data, "y").items()}


def never_together() -> InputError:
    return InputError("The two variables are never valid together. Choose another pair.", "partner")


def leading_direction(variance_x: Any, variance_y: Any, covariance: Any) -> Any:
    """The angle from the x axis of the diffusion matrix's leading eigenvector, from -90 to 90 degrees."""
    return np.arctan2(2 * covariance, variance_x - variance_y) * (90 / np.pi)


@kernel()
def _off_diagonal(variance_x: Singles, variance_y: Singles, correlation: Singles) -> tuple[Singles, Singles]:
    """The correlation and the covariance. Where a variable has no noise, they are missing and zero."""
    defined, covariance = np.empty_like(variance_x), np.empty_like(variance_x)
    for time in range(len(defined)):
        for cell in range(defined.shape[1]):
            x, y, rho = variance_x[time, cell], variance_y[time, cell], correlation[time, cell]
            defined[time, cell] = rho = rho if (x > 0) & (y > 0) else np.float32(np.nan)
            covariance[time, cell] = (rho if rho == rho else np.float32(0)) * (np.sqrt(x) * np.sqrt(y))
    return defined, covariance


def _flat(values: ArrayLike) -> Singles:
    frames = np.ascontiguousarray(values, np.float32)
    return frames.reshape(len(frames), -1)
