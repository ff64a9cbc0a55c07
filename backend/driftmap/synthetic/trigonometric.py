"""The field paper's test process (its section 3.4)."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from driftmap.synthetic.generator import Array
from driftmap.synthetic.grid import Coefficients, Columns, GridGenerator, Rows

FREQUENCIES = np.pi * np.array([1 / 2, 2 / 3, 4 / 3, 2])
WEIGHTS = (0.4, 0.3, 0.2, 0.1)


class Trigonometric(GridGenerator):
    """The field paper's test: a and b are proportional to the value, and swing with four harmonics in time.
    Every cell has its own noise."""

    title: ClassVar[str] = "The field paper's test (synthetic)"

    generator: Literal["trigonometric"] = "trigonometric"
    steps: int = Field(100, ge=1, le=1000, title="Steps", description="The process fades slowly towards 0.")
    lat_points: Rows = 100
    lon_points: Columns = 100
    alpha: float = Field(-0.3, ge=-0.5, le=0, title="Alpha", description="The drift per unit of the value.")
    beta: float = Field(0.01, ge=0, le=0.5, title="Beta", description="The diffusion per unit of the value.")

    @property
    def times(self) -> int:
        return self.steps + 1

    def coefficients(self, name: str, lat: Array, lon: Array) -> Coefficients:
        def at(day: Array | int, x: Array) -> tuple[Array, Array]:
            swing = np.cos(np.multiply.outer(day + 1, FREQUENCIES)) @ WEIGHTS
            return self.alpha * swing * x, self.beta * swing * x

        return at

    def first_state(self, random: np.random.Generator) -> Array:
        return random.normal(1, 1, (1, *self.shape[1:]))

    def noise(self, random: np.random.Generator, days: int) -> list[Array]:
        return [random.standard_normal((days, *self.shape[1:]), np.float32)]
