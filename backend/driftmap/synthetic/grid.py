"""Daily fields that follow ``x += a + b e``, simulated on request so that any length fits in memory."""

from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from math import prod
from threading import Lock
from typing import Annotated, ClassVar, Self

import numpy as np
import xarray as xr
from pydantic import Field, model_validator

from driftmap.core import limits
from driftmap.core.lazy import block_length, lazy_variable
from driftmap.synthetic.generator import Array, Generator

Rows = Annotated[int, Field(ge=1, le=1441, title="Latitudes", description="The number of grid rows.")]
Columns = Annotated[int, Field(ge=1, le=2880, title="Longitudes", description="The number of grid columns.")]
Coefficients = Callable[[Array | int, Array], tuple[Array, Array]]
Readers = dict[str, tuple[Callable[[int, int], Array], dict[str, str]]]

HELD_VALUES = 2**23
CHUNK_VALUES = 2**19
MOST_CHECKPOINTS_VALUES = 2**23
DAYS_PER_YEAR = 365.25
OPEN_OCEAN = (-55.0, -5.5, -150.0, -100.5)


class GridGenerator(Generator):
    """``variables`` are simulated together, and stacked in that order on the first axis of a state."""

    region: ClassVar[tuple[float, float, float, float]] = OPEN_OCEAN
    first_day: ClassVar[np.datetime64] = np.datetime64("2001-01-01")

    lat_points: Rows = 161
    lon_points: Columns = 181

    @property
    @abstractmethod
    def times(self) -> int:
        """The number of days."""

    @abstractmethod
    def coefficients(self, name: str, lat: Array, lon: Array) -> Coefficients:
        """A variable's ``a`` and ``b`` at those places, as a function of the day's number and the value."""

    @abstractmethod
    def first_state(self, random: np.random.Generator) -> Array:
        """The values on the first day, as ``(variable, lat, lon)``."""

    @abstractmethod
    def noise(self, random: np.random.Generator, days: int) -> list[Array]:
        """Each variable's ``e`` as ``(day, lat, lon)``."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if prod(self.shape) > limits.MAX_SYNTHETIC_VALUES:
            raise ValueError(
                f"That is over {limits.MAX_SYNTHETIC_VALUES:,} values. "
                "Choose a shorter record or a coarser grid"
            )
        return self

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.times, self.lat_points, self.lon_points

    @property
    def axes(self) -> tuple[Array, Array]:
        south, north, west, east = self.region
        return np.linspace(south, north, self.lat_points), np.linspace(west, east, self.lon_points)

    def readers(self, simulation: "Simulation") -> Readers:
        """Each variable's ``read(start, stop)`` and attributes."""
        return {
            name: (partial(simulation.read, position), attrs | self.marks())
            for position, (name, attrs) in enumerate(self.variables.items())
        }

    def generate(self) -> xr.Dataset:
        lat, lon = self.axes
        variables = {
            name: lazy_variable(("time", "lat", "lon"), self.shape, read, attrs=attrs)
            for name, (read, attrs) in self.readers(Simulation(self)).items()
        }
        coords = {
            "time": (self.first_day + np.arange(self.times)).astype("M8[ns]"),
            "lat": ("lat", lat, {"units": "degrees_north"}),
            "lon": ("lon", lon, {"units": "degrees_east"}),
        }
        dataset = xr.Dataset(variables, coords, {"title": self.title, "synthetic": "true"})
        return dataset.load() if prod(self.shape) <= HELD_VALUES else dataset

    def truth(self, data: xr.DataArray) -> tuple[Array, Array]:
        time, lat, lon = (data[name].variable.set_dims(data.dims).values for name in ("time", "lat", "lon"))
        day = (time - self.first_day) // np.timedelta64(1, "D")
        drift, diffusion = self.coefficients(str(data.name), lat, lon)(day, data.values)
        return drift, np.abs(diffusion)


def season(day: Array | int, peak: float = 15) -> Array:
    """1 on the day of the year given as ``peak``, and -1 half a year later."""
    return np.cos(2 * np.pi * (day - peak) / DAYS_PER_YEAR).astype(np.float32)


class Simulation:
    """Each chunk of days has its own random stream, so a read can resume from any chunk's first state."""

    def __init__(self, model: GridGenerator) -> None:
        lat, lon = model.axes
        self.model = model
        self.rules = [model.coefficients(name, lat[:, None], lon[None, :]) for name in model.variables]
        self.chunk = min(block_length(model.shape, CHUNK_VALUES), 256)
        self.checkpoint_every = 1 + prod(model.shape) // self.chunk // MOST_CHECKPOINTS_VALUES
        self.checkpoints = {0: model.first_state(self._random(0)).astype(np.float32)}
        self.latest: dict[int, Array] = {}
        self.lock = Lock()

    def read(self, variable: int, start: int, stop: int) -> Array:
        """One variable's days. The chunks are kept until the next read, which is often another variable's."""
        wanted = range(start // self.chunk, (stop - 1) // self.chunk + 1)
        with self.lock:
            known = self.checkpoints | {number + 1: days[:, -1] for number, days in self.latest.items()}
            self.latest = {number: days for number, days in self.latest.items() if number in wanted}
            for number in wanted:
                if number not in self.latest:
                    self.latest[number] = self._reach(number, known)
                    known[number + 1] = self.latest[number][:, -1]
            days = np.concatenate([self.latest[number][variable, :-1] for number in wanted])
        return days[start - wanted[0] * self.chunk :][: stop - start]

    def _reach(self, number: int, known: dict[int, Array]) -> Array:
        nearest = max(earlier for earlier in known if earlier <= number)
        days = self._simulate(nearest, known[nearest])
        for following in range(nearest + 1, number + 1):
            days = self._simulate(following, days[:, -1])
        return days

    def _simulate(self, number: int, state: Array) -> Array:
        """A chunk as ``(variable, day, lat, lon)``, with the next chunk's first day at its end."""
        if number % self.checkpoint_every == 0:
            self.checkpoints[number] = state.copy()
        days = np.empty((len(state), self.chunk + 1, *state.shape[1:]), np.float32)
        days[:, 0] = state
        noises = self.model.noise(self._random(number + 1), self.chunk)
        for values, rule, noise in zip(days, self.rules, noises, strict=True):
            for day in range(self.chunk):
                drift, diffusion = rule(number * self.chunk + day, values[day])
                values[day + 1] = values[day] + drift + diffusion * noise[day]
        return days

    def _random(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.model.seed, stream])
