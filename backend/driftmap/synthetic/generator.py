"""The base of every synthetic dataset, and how its known coefficients travel with it."""

from abc import abstractmethod
from typing import Any, ClassVar

import xarray as xr
from numpy.typing import NDArray

from driftmap.core.parameters import Parameters, Seed

Array = NDArray[Any]


class Generator(Parameters):
    """A subclass declares ``generator: Literal["its_name"] = "its_name"``."""

    title: ClassVar[str]
    variables: ClassVar[dict[str, dict[str, str]]] = {"x": {"long_name": "Synthetic process", "units": "1"}}
    """The attributes of each variable whose coefficients are known."""

    generator: str
    seed: Seed = 0

    @classmethod
    def name(cls) -> str:
        return cls.model_fields["generator"].default

    @abstractmethod
    def generate(self) -> xr.Dataset:
        """Simulate the dataset. A large one is lazy, and quickest to read in time order."""

    @abstractmethod
    def truth(self, data: xr.DataArray) -> tuple[Array, Array]:
        """The drift and diffusion at each value of a part of one of the dataset's variables."""

    def marks(self) -> dict[str, str]:
        """The attributes that label a variable as synthetic, and from which its truth is rebuilt."""
        return {"synthetic": "true", "generator": self.model_dump_json()}
