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
        return self._quantity(name, rows, cells, _flat(x), _flat(y)).reshape(np.shape(x))

    def _quantity(self, name: str, *at: Any) -> Singles:
        kind, _, axis = name.partition("_")
        if kind == "drift":
            return self.drift(axis, *at)
        if kind == "diffusion":
            return np.sqrt(self.variances(axis, *at)[0])
        variances = self.variances("xy", *at)
        correlation = np.where((variances > 0).all(axis=0), self.correlation(*at), np.float32(np.nan))
        if name == "noise_correlation":
            return correlation
        covariance = np.nan_to_num(correlation) * np.sqrt(variances).prod(axis=0)
        if name == "noise_covariance":
            return covariance
        return leading_direction(variances[0], variances[1], covariance)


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
    return np.degrees(np.arctan2(2 * covariance, variance_x - variance_y)) / 2


def _flat(values: ArrayLike) -> Singles:
    frames = np.ascontiguousarray(values, np.float32)
    return frames.reshape(len(frames), -1)
