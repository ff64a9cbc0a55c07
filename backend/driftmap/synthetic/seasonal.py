"""A process that meets the field methods' assumption and little else that is convenient."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from driftmap.synthetic.generator import Array
from driftmap.synthetic.grid import Coefficients, GridGenerator, season
from driftmap.synthetic.noise import heavy_tailed, smooth_noise


class Seasonal(GridGenerator):
    """Nonlinear coefficients that follow the seasons and the value, but not the place. The noise has heavy
    tails and is smoothed in space, as weather is."""

    title: ClassVar[str] = "Seasonal nonlinear process (synthetic)"

    generator: Literal["seasonal"] = "seasonal"
    days: int = Field(730, ge=2, le=40_000, title="Days", description="The length of the record.")
    smoothing: float = Field(
        8, ge=0, le=100, title="Smoothing", description="The noise's width in cells; 0 makes it independent."
    )
    tails: float = Field(
        0.06, ge=0, le=0.3, title="Tails", description="0 is normal noise; at 0.1 its kurtosis is 6.6."
    )

    @property
    def times(self) -> int:
        return self.days

    def coefficients(self, name: str, lat: Array, lon: Array) -> Coefficients:
        def at(day: Array | int, x: Array) -> tuple[Array, Array]:
            drift = -(0.25 + 0.08 * season(day)) * (x - season(day, 40)) - 0.2 * np.tanh(2 * x)
            return drift, (1 + 0.25 * season(day)) * np.sqrt(0.4 + 0.6 * x * x / (4 + x * x))

        return at

    def first_state(self, random: np.random.Generator) -> Array:
        return 0.5 + self.noise(random, 1)[0]

    def noise(self, random: np.random.Generator, days: int) -> list[Array]:
        normal = smooth_noise(random, (days, *self.shape[1:]), (self.smoothing, self.smoothing))
        return [heavy_tailed(normal, self.tails)]
