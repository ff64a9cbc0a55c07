"""Series with known drift, diffusion and memory: those of the series paper, and some that mix its effects.

Each is ``x[n+1] - x[n] = h f(x[n - delay]) + 0.5 g(x[n]) sqrt(h) e[n]``, where ``e`` has unit variance.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar, Literal

import numpy as np
import xarray as xr
from numpy.polynomial.polynomial import polyval
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from driftmap.core import limits
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.synthetic.generator import Array, Generator

STEP = 0.01
SIGMA = 0.5
SETTLING_STEPS = 5000
LARGEST_MOVE = 0.1  # of 1 + |x|, for one substep's standard deviation
MOST_SUBSTEPS = 100_000

LINEAR, DOUBLE_WELL = (0.0, -1.0), (0.0, 1.0, 0.0, -1.0)


@dataclass(frozen=True)
class Process:
    """``f`` and ``g`` are polynomials, lowest power first, and the noise factor is ``g ** g_power``."""

    title: str
    description: str
    f: tuple[float, ...] = LINEAR
    g: tuple[float, ...] = (1.0,)
    g_power: float = 1.0
    colour: tuple[float, float] = (0.0, 0.0)
    """The autoregressive coefficients of ``e``."""
    delay: int = 0

    def drift(self, x: ArrayLike) -> NDArray[np.float64]:
        return polyval(np.asarray(x, dtype=float), self.f)

    def diffusion(self, x: ArrayLike) -> NDArray[np.float64]:
        return SIGMA * np.abs(polyval(np.asarray(x, dtype=float), self.g)) ** self.g_power

    def generate(self, steps: int = 1_000_000, seed: int = 0) -> xr.DataArray:
        """A stationary stretch of the process, 0.01 time units apart."""
        if not 2 <= steps <= limits.MAX_SYNTHETIC_STEPS:
            raise InputError(
                f"A process runs for 2 to {limits.MAX_SYNTHETIC_STEPS:,} steps, not {steps:,}.", "steps"
            )
        f, g = np.array(self.f[::-1]), np.array(self.g[::-1])
        random = np.random.default_rng(seed)
        values = _run(f, g, self.g_power, *self.colour, self.delay, SETTLING_STEPS + steps, random)
        return xr.DataArray(
            values[SETTLING_STEPS:],
            coords={"time": ("time", np.arange(steps) * STEP, {"units": "time unit"})},
            name="x",
            attrs={"long_name": f"{self.title} (synthetic)", "units": "1", "synthetic": "true"},
        )


PROCESSES = {
    "ou": Process("Ornstein-Uhlenbeck", "Drift -x and additive white noise."),
    "ou_symmetric": Process("OU, symmetric noise", "Drift -x; the noise grows as 1 + x².", g=(1.0, 0.0, 1.0)),
    "ou_asymmetric": Process("OU, asymmetric noise", "Drift -x; the noise grows as 1 + x.", g=(1.0, 1.0)),
    "ou_coloured": Process("OU, coloured noise", "Drift -x and AR(1) noise.", colour=(0.5, 0.0)),
    "ou_delayed": Process(
        "Delayed OU", "The drift -x acts two steps late, and the noise is AR(2).", colour=(0.5, 0.3), delay=2
    ),
    "double_well": Process("Double well", "Drift x - x³ and additive white noise.", DOUBLE_WELL),
    "double_well_multiplicative": Process(
        "Double well, multiplicative noise",
        "Drift x - x³; the noise grows as √(1 + x²).",
        DOUBLE_WELL,
        g=(1.0, 0.0, 1.0),
        g_power=0.5,
    ),
    "ou_coloured_asymmetric": Process(
        "OU, coloured asymmetric noise",
        "Drift -x; AR(1) noise that grows as 1 + x/2. Not in the paper.",
        g=(1.0, 0.5),
        colour=(0.5, 0.0),
    ),
    "double_well_coloured": Process(
        "Double well, coloured multiplicative noise",
        "Drift x - x³; AR(1) noise that grows as √(1 + x²). Not in the paper.",
        DOUBLE_WELL,
        g=(1.0, 0.0, 1.0),
        g_power=0.5,
        colour=(0.5, 0.0),
    ),
}


@kernel(inline="always")
def _horner(coefficients: NDArray[np.float64], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


@kernel()
def _run(
    f: NDArray[np.float64],
    g: NDArray[np.float64],
    g_power: float,
    first: float,
    second: float,
    delay: int,
    steps: int,
    random: np.random.Generator,
) -> NDArray[np.float64]:
    """Euler-Maruyama. A step whose noise would rival the value itself, and so blow up, is cut shorter."""
    fresh = np.sqrt((1 + second) * ((1 - second) ** 2 - first**2) / (1 - second))
    values = np.zeros(steps)
    noise = before = 0.0
    for n in range(delay, steps - 1):
        x, left = values[n], STEP
        while left > 0:
            factor = _horner(g, x)
            factor = SIGMA * (factor if g_power == 1 else factor**g_power)
            span = min(left, max((LARGEST_MOVE * (1 + abs(x)) / factor) ** 2, STEP / MOST_SUBSTEPS))
            noise, before = first * noise + second * before + fresh * random.standard_normal(), noise
            x += span * _horner(f, values[n - delay] if delay else x) + factor * np.sqrt(span) * noise
            left -= span
        values[n + 1] = x
    return values


ProcessName = StrEnum("ProcessName", list(PROCESSES))  # type: ignore[misc]


class Series(Generator):
    """One time series with known drift, diffusion and memory, from the series paper or close to it."""

    title: ClassVar[str] = "Time series of a known process (synthetic)"

    generator: Literal["series"] = "series"
    process: ProcessName = Field(
        ProcessName("double_well"),
        title="Process",
        description="ou is the Ornstein-Uhlenbeck process. The rest of a name says how the noise differs.",
    )
    steps: int = Field(100_000, ge=100, le=10_000_000, title="Steps", description="Each is 0.01 time units.")

    def generate(self) -> xr.Dataset:
        series = PROCESSES[self.process].generate(self.steps, self.seed)
        marked = series.astype("float32").assign_attrs(series.attrs | self.marks())
        return marked.to_dataset().assign_attrs(title=series.attrs["long_name"], synthetic="true")

    def truth(self, data: xr.DataArray) -> tuple[Array, Array]:
        process = PROCESSES[self.process]
        return process.drift(data.values), process.diffusion(data.values)
