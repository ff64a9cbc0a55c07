"""The field paper's test process (its section 3.4)."""

from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from driftmap.synthetic.generator import Array
from driftmap.synthetic.grid import Coefficients, Columns, GridGenerator, Rows

MOST_DECADES = 17

Harmonics = Annotated[tuple[Annotated[float, Field(ge=0, le=100)], ...], Field(min_length=1, max_length=8)]


class Trigonometric(GridGenerator):
    """The field paper's test: a and b are proportional to the value, and swing with four harmonics in time.
    Every cell has its own noise."""

    title: ClassVar[str] = "The field paper's test (synthetic)"

    generator: Literal["trigonometric"] = "trigonometric"
    steps: int = Field(100, ge=1, le=1000, title="Steps", description="The process fades slowly towards 0.")
    lat_points: Rows = 100
    lon_points: Columns = 100
    alpha: float = Field(-0.3, ge=-0.5, le=0.5, title="Alpha", description="The drift per unit of the value.")
    beta: float = Field(0.01, ge=0, le=0.5, title="Beta", description="The diffusion per unit of the value.")
    frequencies: Harmonics = Field(
        (1 / 2, 2 / 3, 4 / 3, 2), title="Frequencies", description="In multiples of pi per step."
    )
    weights: Harmonics = Field(
        (0.4, 0.3, 0.2, 0.1), title="Weights", description="One for each frequency. They add up to 1."
    )

    @model_validator(mode="after")
    def _is_a_test(self) -> Self:
        if len(self.weights) != len(self.frequencies) or abs(sum(self.weights) - 1) > 1e-3:
            raise ValueError("Give one weight for each frequency, and weights that add up to 1")
        swing = self._swing(np.arange(self.steps))
        growth = np.cumsum(np.log10(np.hypot(1 + self.alpha * swing, self.beta * swing)))
        if np.abs(growth).max() > MOST_DECADES:
            raise ValueError(
                "The values would leave the range of numbers. Choose fewer steps or a weaker alpha"
            )
        return self

    def _swing(self, day: Array | int) -> Array:
        return np.cos(np.pi * np.multiply.outer(day + 1, self.frequencies)) @ self.weights

    @property
    def times(self) -> int:
        return self.steps + 1

    def coefficients(self, name: str, lat: Array, lon: Array) -> Coefficients:
        def at(day: Array | int, x: Array) -> tuple[Array, Array]:
            swing = self._swing(day)
            return self.alpha * swing * x, self.beta * swing * x

        return at

    def first_state(self, random: np.random.Generator) -> Array:
        return random.normal(1, 1, (1, *self.shape[1:]))

    def noise(self, random: np.random.Generator, days: int) -> list[Array]:
        return [random.standard_normal((days, *self.shape[1:]), np.float32)]
