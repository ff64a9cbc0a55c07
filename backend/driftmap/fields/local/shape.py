"""The curves that all cells share, as linear splines that are level beyond their outer knots."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
        found = np.array(x, np.float32, order="C")
        look_up_in_place(self, found.reshape(-1), np.empty(x.size, np.uint32))
        return found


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
    below, share = _place(x, curve.start, curve.per_unit)
    return _between(curve.values[below], curve.values[below + np.uint32(1)], share)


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


@kernel(fastmath={"contract"}, _nrt=False)
def look_up_in_place(curve: Tabulated, x: Singles, below: NDArray[np.uint32]) -> None:
    """``look_up`` in two loops, of which the first vectorises. ``below`` is scratch."""
    lows, highs = curve.values, curve.values[1:]
    for n in range(x.size):
        below[n], x[n] = _place(x[n], curve.start, curve.per_unit)
    for n in range(x.size):
        x[n] = _between(lows[below[n]], highs[below[n]], x[n])


@kernel(inline="always")
def _place(x: np.float32, start: np.float32, per_unit: np.float32) -> tuple[np.uint32, np.float32]:
    place = (x - start) * per_unit
    place = place if place > np.float32(0) else np.float32(0)
    place = place if place < np.float32(TABLE_SIZE) else np.float32(TABLE_SIZE)
    return np.uint32(np.int32(place)), place - np.float32(np.int32(place))


@kernel(inline="always")
def _between(low: np.float32, high: np.float32, share: np.float32) -> np.float32:
    return low + share * (high - low)
