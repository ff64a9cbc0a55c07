"""Where an average, a trend or a difference is more than chance, with the false discovery rate controlled.

Days and neighbouring cells are correlated, so the sample is a few blocks of whole maps: years, where the
record has them. ``stats.significance`` gives each cell's p-value, and the Benjamini-Hochberg procedure picks
the cells (Benjamini and Hochberg 1995; Wilks 2016).
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from driftmap import readers
from driftmap.axes import dates
from driftmap.axes.grid import require_grid
from driftmap.axes.step import has_dates
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.fields.views.comparison import require_comparable
from driftmap.fields.views.maps import choose_times, trend_units
from driftmap.stats.reductions import group_sums, ratio
from driftmap.stats.significance import BlockTest, p_values
from driftmap.stats.trend import fit_field

BLOCKS_WITHOUT_YEARS = 12
YEARS_FOR_A_MEAN = 5.9  # six whole years, less the last step
YEARS_FOR_A_TREND = 1.9
MOST_BLOCK_VALUES = 2**24
WHOLE_YEAR = 0.9  # of the steps in the fullest year


class TooFewBlocksError(InputError):
    """The record is too short to tell a map from chance."""


class _Sample(NamedTuple):
    """The blocks' mean maps as ``(block, cell)``, their numbers, and what a block is.

    For a trend, the map's own ``slope``, and ``gain``: its standard error for blocks of unit spread.
    """

    means: NDArray[Any]
    numbers: NDArray[Any]
    unit: str
    slope: Doubles | None = None
    gain: Doubles | None = None

    def test(self, cells: NDArray[np.bool_]) -> BlockTest:
        filled = np.isfinite(self.means[:, cells]).all(axis=1)
        size, needed = int(filled.sum()), 3 if self.slope is None else 4
        if size < needed:
            raise TooFewBlocksError(
                f"Telling this map from chance takes at least {needed} whole {self.unit}, and there "
                f"{'is' if size == 1 else 'are'} {size}. Use a longer record.",
                "start",
            )
        means, times = self.means[np.ix_(filled, cells)].astype(float), self.numbers[filled].astype(float)
        if self.slope is None or self.gain is None:
            return BlockTest.of(means, times, trend=False)
        test = BlockTest.of(means, times, trend=True)
        return replace(test, estimate=self.slope[cells], scale=1, residuals=test.residuals * self.gain[cells])


def significance(
    field: xr.DataArray,
    minus: xr.DataArray | None = None,
    *,
    day_of_year: str | None = None,
    month: int | None = None,
    season: str | None = None,
    trend: bool = False,
    seasonal: bool = False,
    rate: float = 0.1,
) -> xr.Dataset:
    """``p_value`` and ``significant`` for each cell of the map that ``average`` or ``trend`` gives.

    The null hypothesis is that the map is zero, or equal to that of ``minus``. With ``seasonal`` it is that
    the part of the year equals the annual mean. On average at most ``rate`` of the cells found are false.
    With ``trend``, the slope that was tested comes too.
    """
    from scipy.stats import false_discovery_control

    if not 0 < rate <= 0.5:
        raise InputError(f"A false discovery rate of {rate:g} is not above 0 and at most 0.5.", "rate")
    fields = [readers.as_analysis_ready(each) for each in (field, minus) if each is not None]
    require_grid(fields[0])
    require_comparable(fields[0], fields[-1])
    part = day_of_year, month, season
    samples = [_sample(each, part, trend, seasonal) for each in fields]
    slopes = [sample.slope for sample in samples if sample.slope is not None]
    slope = slopes[0] - sum(slopes[1:]) if trend else None
    if len(fields) == 2 and fields[0].indexes["time"].equals(fields[1].indexes["time"]):
        # Paired: shared weather cancels.
        samples = [samples[0]._replace(means=samples[0].means - samples[1].means, slope=slope)]
    tested = np.logical_and.reduce([np.isfinite(_filled(sample.means)).all(axis=0) for sample in samples])
    tests = [sample.test(tested) for sample in samples]
    p_value, adjusted = np.full((2, tested.size), np.nan)
    if tested.any():
        p_value[tested] = p_values(tests)
        adjusted[tested] = false_discovery_control(p_value[tested])
    shape, dims = fields[0].shape[1:], ("lat", "lon")
    found = adjusted <= rate
    described = {"long_name": "Trend", "units": trend_units(fields[0])}
    return xr.Dataset(
        {
            **({} if slope is None else {"trend": (dims, slope.reshape(shape), described)}),
            "p_value": (dims, p_value.reshape(shape), {"long_name": "p-value", "units": "1"}),
            "significant": (dims, found.reshape(shape), {"long_name": "Significant", "units": "1"}),
        },
        {name: fields[0][name].variable for name in dims},
        {
            "rate": rate,
            "share": float(found.sum() / max(1, tested.sum())),
            "blocks": " and ".join(
                f"{test.size} {sample.unit}" for test, sample in zip(tests, samples, strict=True)
            ),
        },
    )


def _filled(values: NDArray[Any]) -> NDArray[Any]:
    """The blocks that are not wholly missing."""
    return values[np.isfinite(values).any(axis=1)]


def _sample(field: xr.DataArray, part: tuple[Any, ...], trend: bool, seasonal: bool) -> _Sample:
    time = field["time"]
    chosen, _ = choose_times(time, *part)
    in_part = any(choice is not None for choice in part)
    if trend and in_part:
        raise InputError("A trend is over all times. Leave out day_of_year, month and season.", "trend")
    span = dates.elapsed(time)[0][-1] if has_dates(time) else 0
    if in_part or span >= (YEARS_FOR_A_TREND if trend else YEARS_FOR_A_MEAN):
        months = 12 * time.dt.year.values + time.dt.month.values - 1
        opens = 11 if str(part[2]).upper() == "DJF" else 0 if in_part else months[0]
        block, unit = (months - opens) // 12, "years"
        block -= block[0]
        if seasonal or not in_part:  # part of a year would bring the seasonal cycle in
            lengths = np.bincount(block)
            chosen &= lengths[block] >= WHOLE_YEAR * lengths.max()
    else:
        block, unit = np.arange(time.size) * min(BLOCKS_WITHOUT_YEARS, time.size) // time.size, "blocks"
    joined = 1 + int(block[-1]) * field[0].size // MOST_BLOCK_VALUES
    block, unit = block // joined, unit if joined == 1 else f"blocks of {unit}"
    numbers = np.unique(block[chosen])
    if trend:
        # Each block is a run of chosen times, so one pass gives the blocks' means with the map's own fit.
        runs = np.where(chosen, block, -1)
        edges = np.flatnonzero(np.diff(runs, append=-2)) + 1
        fit = fit_field(field, edges=edges.tolist())
        kept = runs[edges - 1] >= 0
        length = fit.count / time.size * chosen.sum() / max(1, kept.sum())
        gain = np.sqrt(ratio(length, fit.leverage)) / fit.duration
        return _Sample(fit.means[kept], runs[edges - 1][kept], unit, fit.slope, gain)
    means = ratio(*group_sums(field, np.flatnonzero(chosen), block, np.float32))
    if seasonal:
        means -= ratio(*group_sums(field, np.flatnonzero(np.isin(block, numbers)), block, np.float32))
    return _Sample(means, numbers, unit)
