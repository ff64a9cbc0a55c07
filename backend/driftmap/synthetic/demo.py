"""The demo: invented heat fluxes over the North Atlantic, shaped like the real ones."""

from functools import lru_cache
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import Field

from driftmap.axes.geography import land_mask
from driftmap.synthetic.generator import Array
from driftmap.synthetic.grid import DAYS_PER_YEAR, Coefficients, GridGenerator, Readers, Simulation, season
from driftmap.synthetic.noise import heavy_tailed, smooth_noise


class Flux(NamedTuple):
    """``a = rate (mean - x)``; ``b`` rises from ``calm`` by ``stormy``, half of that at ``|x| = knee``."""

    rate: float
    calm: float
    stormy: float
    knee: float
    parts: tuple[float, float, float, float]
    """The mean's parts: everywhere, in the trade winds, over the warm current and in the subpolar seas."""


FLUXES = {
    "sensible": Flux(rate=0.35, calm=6, stormy=42, knee=100, parts=(7, 3, 52, 58)),
    "latent": Flux(rate=0.25, calm=13, stormy=62, knee=220, parts=(38, 92, 165, 30)),
}
# The warm current's axis from Florida to the Norwegian Sea: longitude, latitude, width in degrees, strength.
CURRENT = np.array(
    [
        (-80, 25, 1.6, 0.5),
        (-79, 31, 1.8, 0.8),
        (-74, 35.5, 2.0, 1.05),
        (-66, 38, 2.4, 1.15),
        (-56, 39.5, 2.8, 1.0),
        (-46, 41, 3.0, 0.85),
        (-41, 47, 3.4, 0.65),
        (-30, 52, 4.4, 0.42),
        (-16, 58, 5.0, 0.34),
        (0, 66, 5.0, 0.3),
    ]
)
# Where cold air leaves the ice and the land: longitude, latitude and the extent in each.
COLD_SEAS = ((-54, 59, 9, 5), (-33, 63, 11, 4), (-4, 73, 12, 5))
SYSTEM_WIDTHS = (3.0, 4.5)  # degrees of latitude and longitude
EDDY_WIDTH, EDDY_SHARE = 1.0, 0.08
TAILS = 0.06


class Demo(GridGenerator):
    """Sensible and latent heat flux over the North Atlantic, with a Gulf Stream, seasons and correlated,
    heavy-tailed weather. Each cell relaxes to its own mean, so the true drift also depends on the place."""

    title: ClassVar[str] = "North Atlantic demo (synthetic)"
    variables: ClassVar[dict[str, dict[str, str]]] = {
        name: {"long_name": f"{name.capitalize()} heat flux", "units": "W m-2"} for name in FLUXES
    }
    region: ClassVar[tuple[float, float, float, float]] = (0.0, 80.0, -90.0, 0.0)

    generator: Literal["demo"] = "demo"
    years: float = Field(3, ge=0.01, le=100, title="Years", description="The length of the record.")

    @property
    def times(self) -> int:
        return int(self.years * DAYS_PER_YEAR)

    def coefficients(self, name: str, lat: Array, lon: Array) -> Coefficients:
        flux = FLUXES[name]
        mean, swing = _climate(flux, lat, lon)

        def at(day: Array | int, x: Array) -> tuple[Array, Array]:
            winter, square = season(day), x * x
            drift = flux.rate * (1 + 0.15 * winter) * (mean + swing * winter - x)
            return drift, (1 + 0.2 * winter) * (flux.calm + flux.stormy * square / (square + flux.knee**2))

        return at

    @staticmethod
    def noise_correlation(lat: Array) -> Array:
        """The correlation between the two fluxes' noise, which rises towards the pole."""
        return (0.5 + 0.35 * lat / 80).astype(np.float32)

    def first_state(self, random: np.random.Generator) -> Array:
        lat, lon = self.axes
        state = []
        for (name, flux), noise in zip(FLUXES.items(), self.noise(random, 1), strict=True):
            mean, swing = _climate(flux, lat[:, None], lon)
            usual = mean + swing * season(0)
            state.append(usual + 1.3 * self.coefficients(name, lat[:, None], lon)(0, usual)[1] * noise[0])
        return np.where(land_mask(lat, lon), np.nan, state)

    def noise(self, random: np.random.Generator, days: int) -> list[Array]:
        shape = (days, *self.shape[1:])
        north, east = (self.lat_points - 1) / 80, (self.lon_points - 1) / 90  # cells per degree

        def weather() -> Array:
            systems = smooth_noise(random, shape, (SYSTEM_WIDTHS[0] * north, SYSTEM_WIDTHS[1] * east))
            eddies = smooth_noise(random, shape, (EDDY_WIDTH * north, EDDY_WIDTH * east))
            return heavy_tailed((1 - EDDY_SHARE) ** 0.5 * systems + EDDY_SHARE**0.5 * eddies, TAILS)

        shared, correlation = weather(), self.noise_correlation(self.axes[0][:, None])
        return [correlation * shared + np.sqrt(1 - correlation**2) * weather(), shared]

    def readers(self, simulation: Simulation) -> Readers:
        def total(start: int, stop: int) -> Array:
            return simulation.read(0, start, stop) + simulation.read(1, start, stop)

        attrs = {"long_name": "Total heat flux", "units": "W m-2", "synthetic": "true"}
        return super().readers(simulation) | {"total": (total, attrs)}


def _climate(flux: Flux, lat: Array, lon: Array) -> tuple[Array, Array]:
    """The annual mean, and how far above it midwinter lies."""
    lat, lon = np.broadcast_arrays(np.float32(lat), np.float32(lon))
    current, cold = _ocean(lat.tobytes(), lon.tobytes()).reshape(2, *lat.shape)
    trades = np.exp(-(((lat - 17) / 19) ** 2)) * (0.9 + 0.2 * np.cos(np.radians(3 * (lon + 62))))
    everywhere, *weights = flux.parts
    windy, warm, polar = (
        weight * part for weight, part in zip(weights, (trades, current, cold), strict=True)
    )
    swing = 0.4 * everywhere * lat / 60 + 0.2 * windy + 0.55 * warm + 0.9 * polar
    return (everywhere + windy + warm + polar).astype(np.float32), swing.astype(np.float32)


@lru_cache(maxsize=4)
def _ocean(lat_bytes: bytes, lon_bytes: bytes) -> Array:
    """The strength of the warm current and of the cold seas, each from 0 to about 1."""
    lat, lon = np.frombuffer(lat_bytes, np.float32), np.frombuffer(lon_bytes, np.float32)
    along = np.linspace(0, len(CURRENT) - 1, 110)
    east, north, width, strength = (np.interp(along, range(len(CURRENT)), column) for column in CURRENT.T)
    north += 0.7 * np.sin(east / 2.2) * np.clip((east + 74) / 15, 0, 1)  # meanders, once it leaves the coast
    current = np.zeros(lat.shape, np.float32)
    for x, y, reach, share in np.array([east, north, width, strength], np.float32).T:
        distance = ((0.75 * (lon - x)) ** 2 + (lat - y) ** 2) / reach**2
        np.maximum(current, share / (1 + distance / 3) ** 2, out=current)
    cold = sum(np.exp(-(((lon - x) / dx) ** 2 + ((lat - y) / dy) ** 2) / 2) for x, y, dx, dy in COLD_SEAS)
    return np.stack([current, cold])
