"""The curves that all cells share, as linear splines that are level beyond their outer knots."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from driftmap.core.analysis import Arrays
from driftmap.core.arrays import Doubles, Singles
from driftmap.core.kernel import VECTOR_MATH, kernel

ANOMALY_KNOTS = np.array([-4, -2.8, -2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 2.8, 4])
TABLE_SIZE = 1024


class Tabulated(NamedTuple):
    """A curve at evenly spaced points, which needs no search to look up."""

    values: Singles
    start: np.float32
    per_unit: np.float32

    @classmethod
    def of(cls, knots: Doubles, values: Doubles, exponential: bool = False) -> "Tabulated":
        dense = np.interp(np.linspace(knots[0], knots[-1], TABLE_SIZE + 1), knots, values)
        padded = np.append(dense, dense[-1])
        per_unit = TABLE_SIZE / (knots[-1] - knots[0]) if knots[-1] > knots[0] else 0
        table = np.exp(padded) if exponential else padded
        return cls(table.astype(np.float32), np.float32(knots[0]), np.float32(per_unit))

    def __call__(self, x: Singles) -> Singles:
        return _look_up_all(self, np.ascontiguousarray(x, np.float32).reshape(-1)).reshape(x.shape)


@dataclass(frozen=True)
class SharedCurves:
    """``g`` and ``log h`` at ``ANOMALY_KNOTS``, and ``log k`` at ``value_knots``."""

    g: Doubles
    log_h: Doubles
    log_k: Doubles
    value_knots: Doubles
    log_error: Doubles
    """The typical standard error of ``log h + log k``, as one number."""

    @classmethod
    def flat(cls, value_knots: Doubles) -> "SharedCurves":
        return cls(
            0 * ANOMALY_KNOTS, 0 * ANOMALY_KNOTS, np.zeros(value_knots.size), value_knots, np.zeros(())
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "SharedCurves":
        return cls(*(arrays[field.name] for field in fields(cls)))

    def as_arrays(self) -> Arrays:
        return asdict(self)

    @cached_property
    def tables(self) -> tuple[Tabulated, Tabulated, Tabulated]:
        """``g``, ``h`` and ``k``."""
        return (
            Tabulated.of(ANOMALY_KNOTS, self.g),
            Tabulated.of(ANOMALY_KNOTS, self.log_h, exponential=True),
            Tabulated.of(self.value_knots, self.log_k, exponential=True),
        )


@kernel(fastmath=VECTOR_MATH)
def look_up(curve: Tabulated, x: np.float32) -> np.float32:
    """A missing ``x`` gets the first value."""
    place = (x - curve.start) * curve.per_unit
    place = min(place, np.float32(TABLE_SIZE)) if place > 0 else np.float32(0)
    below = np.uint32(place)
    low = curve.values[below]
    return low + (place - np.float32(below)) * (curve.values[below + np.uint32(1)] - low)


@kernel(fastmath=VECTOR_MATH)
def nearest(curve: Tabulated, x: Singles, found: Singles) -> None:
    """Fill ``found`` with the nearest entries, close enough for a fit. A missing ``x`` gets the first."""
    # Two loops, because only the first can be vectorised.
    places, values = found.view(np.int32), curve.values
    for n in range(x.size):
        place = (x[n] - curve.start) * curve.per_unit + np.float32(0.5)
        places[n] = np.int32(min(place, np.float32(TABLE_SIZE)) if place > 0 else np.float32(0))
    for n in range(x.size):
        found[n] = values[np.uint32(places[n])]


@kernel(fastmath=VECTOR_MATH)
def _look_up_all(curve: Tabulated, x: Singles) -> Singles:
    found = np.empty_like(x)
    for n in range(x.size):
        found[n] = look_up(curve, x[n])
    return found
