"""A field reduced to a few blocks of whole maps, which are the sample in a test of significance."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap.axes import dates
from driftmap.axes.step import has_dates
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.fields.views.maps import choose_times
from driftmap.stats.reductions import group_sums, ratio
from driftmap.stats.significance import BlockTest
from driftmap.stats.trend import fit_field

BLOCKS_WITHOUT_YEARS = 12
YEARS_FOR_A_MEAN = 5.9  # six whole years, less the last step
YEARS_FOR_A_TREND = 1.9
MOST_BLOCK_VALUES = 2**24
WHOLE_YEAR = 0.9  # of the steps in the fullest year
PARTS_OF_A_YEAR = {1: "years", 2: "half years", 3: "thirds of a year", 4: "quarters", 6: "pairs of months"}
# A step leaves residuals about a line however little noise there is, so a trend needs more blocks.
BLOCKS_FOR_A_MEAN, BLOCKS_FOR_A_TREND = 10, 20
STEPS_TO_DIVIDE = 72  # with fewer, the fitted climatology makes the years' residuals alike
ROUNDING = 1e-4


class UntestableError(InputError):
    """A map cannot be told from chance: its record is too short, or its sampling error is unknown."""


class Question(NamedTuple):
    part: tuple[Any, ...]
    """The day of the year, the month and the season."""
    trend: bool
    seasonal: bool


@dataclass(frozen=True)
class Sample:
    """The blocks' mean maps as ``(block, cell)``, their numbers, and what a block is.

    For a trend, the field's own ``slope``, and ``gain``: its standard error for blocks of unit spread.
    ``annual`` holds the same years' means, if a part of the year is set against them. Where a year has
    several ``parts``, their mean seasonal cycle has been taken out.
    """

    means: NDArray[Any]
    numbers: NDArray[Any]
    unit: str
    slope: Doubles | None = None
    gain: Doubles | None = None
    annual: NDArray[Any] | None = None
    parts: int = 1

    @property
    def level(self) -> Doubles:
        return level(self.means)

    @property
    def complete(self) -> NDArray[np.bool_]:
        """The cells that are in every block that any cell is in."""
        return np.isfinite(_filled(self.means)).all(axis=0)

    def less_annual(self) -> Self:
        return self if self.annual is None else replace(self, means=self.means - self.annual, annual=None)

    def less(self, other: "Sample") -> Self:
        slope = None if self.slope is None or other.slope is None else self.slope - other.slope
        return replace(self, means=self.means - other.means, slope=slope)

    def repeats(self, other: "Sample") -> bool:
        """Whether both come from the same data, in the cells that both have."""
        return not (np.abs(self.means - other.means) > ROUNDING * level(np.abs(self.means))).any()

    def rescaled(self, factor: Doubles | float) -> Self:
        """The same mean, with a multiple of the scatter."""
        return replace(self, means=self.level + factor * (self.means - self.level))

    def as_error(self) -> Self:
        """The scatter alone, with an estimate of zero."""
        slope = None if self.slope is None else np.zeros_like(self.slope)
        return replace(self, means=self.means - self.level, slope=slope)

    def test(self, cells: NDArray[np.bool_]) -> BlockTest:
        filled = np.isfinite(self.means[:, cells]).all(axis=1)
        size, needed = int(filled.sum()), 3 if self.slope is None else 4
        if size < needed + self.parts - 1:
            raise UntestableError(
                f"Telling this map from chance takes at least {needed + self.parts - 1} whole {self.unit}, "
                f"and there {'is' if size == 1 else 'are'} {size}. Use a longer record.",
                "start",
            )
        means, times = self.means[np.ix_(filled, cells)].astype(float), self.numbers[filled].astype(float)
        test = BlockTest.of(means, times, self.slope is not None, self.parts)
        if self.slope is None or self.gain is None:
            return test
        return replace(test, estimate=self.slope[cells], scale=1, residuals=test.residuals * self.gain[cells])


def level(means: NDArray[Any]) -> Doubles:
    """Each cell's mean over the blocks."""
    filled = _filled(means)
    return filled.sum(axis=0, dtype=float) / max(1, len(filled))


def sample_blocks(field: xr.DataArray, question: Question, divide_years: bool = False) -> Sample:
    """Years, or else equal blocks. With ``divide_years``, a few whole years are cut into parts."""
    (part, trend, seasonal), time, parts = question, field["time"], 1
    chosen, _ = choose_times(time, *part)
    in_part = any(choice is not None for choice in part)
    if trend and in_part:
        raise InputError("A trend is over all times. Leave out day_of_year, month and season.", "trend")
    span = dates.elapsed(time)[0][-1] if has_dates(time) else 0
    divide_years &= not in_part and span > 0 and time.size >= STEPS_TO_DIVIDE
    divide_years = divide_years and np.unique(time.dt.month).size == 12
    if in_part or span >= (YEARS_FOR_A_TREND if trend or divide_years else YEARS_FOR_A_MEAN):
        months = 12 * time.dt.year.values + time.dt.month.values - 1
        opens = 11 if str(part[2]).upper() == "DJF" else 0 if in_part else months[0]
        block = (months - opens) // 12
        block -= block[0]
        if seasonal or not in_part:  # part of a year would bring the seasonal cycle in
            lengths = np.bincount(block)
            chosen &= lengths[block] >= WHOLE_YEAR * lengths.max()
        if divide_years and 2 * BLOCKS_FOR_A_TREND * field[0].size < MOST_BLOCK_VALUES:
            wanted = (BLOCKS_FOR_A_TREND if trend else BLOCKS_FOR_A_MEAN) / np.unique(block[chosen]).size
            parts = next((each for each in PARTS_OF_A_YEAR if each >= wanted), max(PARTS_OF_A_YEAR))
            block = (months - opens) * parts // 12
        unit = PARTS_OF_A_YEAR[parts]
    else:
        block, unit = np.arange(time.size) * min(BLOCKS_WITHOUT_YEARS, time.size) // time.size, "blocks"
    joined = 1 + int(block[-1]) * field[0].size // MOST_BLOCK_VALUES if parts == 1 else 1
    block, unit = block // joined, unit if joined == 1 else f"blocks of {unit}"
    numbers = np.unique(block[chosen])
    if trend:
        # Each block is a run of chosen times, so one pass gives the blocks' means with the field's own fit.
        runs = np.where(chosen, block, -1)
        edges = np.flatnonzero(np.diff(runs, append=-2)) + 1
        fit = fit_field(field, edges=edges.tolist())
        kept = runs[edges - 1] >= 0
        length = fit.count / time.size * chosen.sum() / max(1, kept.sum())
        gain = np.sqrt(ratio(length, fit.leverage)) / fit.duration
        return Sample(
            _less_cycle(fit.means[kept], numbers, parts), numbers, unit, fit.slope, gain, None, parts
        )

    def means(times: NDArray[np.bool_]) -> NDArray[Any]:
        return ratio(*group_sums(field, np.flatnonzero(times), block, np.float32))

    annual = means(np.isin(block, numbers)) if seasonal else None
    return Sample(_less_cycle(means(chosen), numbers, parts), numbers, unit, annual=annual, parts=parts)


def _less_cycle(means: NDArray[Any], numbers: NDArray[Any], parts: int) -> NDArray[Any]:
    """Give every part of the year the same mean."""
    if parts > 1:
        overall = level(means)
        for part in range(parts):
            means[numbers % parts == part] += overall - level(means[numbers % parts == part])
    return means


def _filled(values: NDArray[Any]) -> NDArray[Any]:
    """The blocks that are not wholly missing."""
    return values[np.isfinite(values).any(axis=1)]
