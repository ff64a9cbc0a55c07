"""Where an average, a trend or a difference is more than chance, with the false discovery rate controlled.

Days and neighbouring cells are correlated, so the sample is a few blocks of whole maps: years, where the
record has them. Each cell gets Student's statistic over the blocks. Its p-value is the larger of Student's
and that of a block bootstrap, which allows for skew. Benjamini and Hochberg's rule then picks the cells.
"""

from dataclasses import dataclass
from typing import Any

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
from driftmap.fields.views.maps import YEARS_FOR_A_SEASONAL_CYCLE, choose_times
from driftmap.stats.reductions import Blocks, add_valid, in_shards, ratio

BLOCKS_WITHOUT_YEARS = 12
YEARS_FOR_A_MEAN = 6
MOST_BLOCK_VALUES = 2**24
BLOCKS_TO_RESAMPLE = 8
SKEW_ALLOWANCE = 1.5  # on Student's p-value, where there are too few blocks to resample
RESAMPLED_STATISTICS = 2**21
RESAMPLED_CELLS = 4096
WHOLE_YEAR = 0.9  # of the steps in the fullest year


class TooFewBlocksError(InputError):
    """The record is too short to tell a map from chance."""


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
    """
    from scipy.stats import false_discovery_control

    if not 0 < rate <= 0.5:
        raise InputError(f"A false discovery rate of {rate:g} is not above 0 and at most 0.5.", "rate")
    fields = [readers.as_analysis_ready(each) for each in (field, minus) if each is not None]
    require_grid(fields[0])
    require_comparable(fields[0], fields[-1])
    part = day_of_year, month, season
    samples = [_block_means(each, part, trend, seasonal) for each in fields]
    if len(fields) == 2 and fields[0].indexes["time"].equals(fields[1].indexes["time"]):
        samples = [(samples[0][0] - samples[1][0], *samples[0][1:])]  # paired: shared weather cancels
    tested = np.logical_and.reduce([np.isfinite(_filled(values)).all(axis=0) for values, _, _ in samples])
    tests = [_Test.of(values[:, tested], times, trend, unit) for values, times, unit in samples]
    p_value, adjusted = np.full((2, tested.size), np.nan)
    if tested.any():
        p_value[tested] = _p_values(tests)
        adjusted[tested] = false_discovery_control(p_value[tested])
    shape, dims = fields[0].shape[1:], ("lat", "lon")
    found = adjusted <= rate
    return xr.Dataset(
        {
            "p_value": (dims, p_value.reshape(shape), {"long_name": "p-value", "units": "1"}),
            "significant": (dims, found.reshape(shape), {"long_name": "Significant", "units": "1"}),
        },
        {name: fields[0][name].variable for name in dims},
        {
            "rate": rate,
            "share": float(found.sum() / max(1, tested.sum())),
            "blocks": " and ".join(
                f"{test.size} {unit}" for test, (_, _, unit) in zip(tests, samples, strict=True)
            ),
        },
    )


def _filled(values: NDArray[Any]) -> NDArray[Any]:
    """The blocks that are not wholly missing."""
    return values[np.isfinite(values).any(axis=1)]


def _block_means(
    field: xr.DataArray, part: tuple[Any, ...], trend: bool, seasonal: bool
) -> tuple[NDArray[Any], Doubles, str]:
    """Each block's mean map as ``(block, cell)``, the blocks' positions in time, and what a block is."""
    time = field["time"]
    chosen, _ = choose_times(time, *part)
    in_part = any(choice is not None for choice in part)
    if trend and in_part:
        raise InputError("A trend is over all times. Leave out day_of_year, month and season.", "trend")
    span = dates.elapsed(time)[0][-1] if has_dates(time) else 0
    if in_part or span >= (YEARS_FOR_A_SEASONAL_CYCLE if trend else YEARS_FOR_A_MEAN - 0.1):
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
    means = _means(field, chosen, block, numbers)
    if seasonal:
        means -= _means(field, np.isin(block, numbers), block, numbers)
    return means, numbers.astype(float), unit


def _means(
    field: xr.DataArray, chosen: NDArray[np.bool_], block: NDArray[Any], numbers: NDArray[Any]
) -> NDArray[np.float32]:
    cells = field[0].size

    def add(shard: Blocks) -> dict[int, Doubles]:
        sums: dict[int, Doubles] = {}
        for rows, values in shard:
            for number, first, count in zip(
                *np.unique(block[rows], return_index=True, return_counts=True), strict=True
            ):
                add_valid(
                    values[first : first + count].reshape(-1, cells),
                    sums.setdefault(number, np.zeros((2, cells))),
                )
        return sums

    totals = np.zeros((2, numbers.size, cells), np.float32)
    for sums in in_shards(field, add, np.flatnonzero(chosen)) if numbers.size else []:
        for number, own in sums.items():
            totals[:, numbers.searchsorted(number)] += own
    return ratio(totals[1], totals[0])


@dataclass(frozen=True)
class _Test:
    """A least-squares mean or slope of each cell. It is the last row of ``basis``, which is orthonormal."""

    basis: Doubles
    scale: float
    estimate: Doubles
    residuals: Doubles
    memory: float

    @classmethod
    def of(cls, values: NDArray[Any], times: Doubles, trend: bool, unit: str) -> "_Test":
        filled = np.isfinite(values).all(axis=1)
        values, times = values[filled].astype(float), times[filled]
        size, needed = times.size, 4 if trend else 3
        if size < needed:
            raise TooFewBlocksError(
                f"Telling this map from chance takes at least {needed} whole {unit}, and there "
                f"{'is' if size == 1 else 'are'} {size}. Use a longer record.",
                "start",
            )
        design = np.array([np.ones(size), times - times.mean()][: 1 + trend])
        lengths = np.linalg.norm(design, axis=1)
        basis = design / lengths[:, None]
        fitted = basis @ values
        residuals = values - basis.T @ fitted
        return cls(
            basis, 1 / lengths[-1], fitted[-1] / lengths[-1], residuals, _memory(residuals, len(basis))
        )

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    @property
    def freedom(self) -> float:
        return max(1, self.size * (1 - self.memory**2) / (1 + self.memory**2) - len(self.basis))

    def variance(self, squares: Doubles) -> Doubles:
        """Of the estimate, from summed squared residuals, were the blocks independent."""
        return squares / (self.size - len(self.basis)) * self.scale**2

    def resample(self, draws: int, every: int, random: np.random.Generator) -> tuple[Doubles, Doubles]:
        """Estimates and variances under the null, from whole blocks of residuals drawn with replacement."""
        residuals = self.residuals[:, ::every]
        drawn = random.integers(self.size, size=(draws, self.size)) + self.size * np.arange(draws)[:, None]

        def by_block(weights: Doubles) -> NDArray[Any]:
            """For each draw, the total weight of the places that a block was drawn into."""
            return np.bincount(drawn.ravel(), np.tile(weights, draws), drawn.size).reshape(drawn.shape)

        fitted = np.stack([by_block(row) for row in self.basis], axis=1) @ residuals
        squares = by_block(np.ones(self.size)) @ residuals**2 - (fitted**2).sum(axis=1)
        return fitted[:, -1] * self.scale, self.variance(squares.clip(0))


def _memory(residuals: Doubles, fitted: int) -> float:
    """The lag-1 correlation between blocks, pooled over the cells and corrected for the fit's bias."""
    size, power = len(residuals), (residuals**2).sum(axis=0)
    if size < 6 or not power.any():
        return 0.0
    measured = np.mean((residuals[1:] * residuals[:-1]).sum(axis=0)[power > 0] / power[power > 0])
    return float(np.clip((size * measured + fitted) / (size - fitted - 3), 0, 0.85))


def _p_values(tests: list[_Test]) -> Doubles:
    from scipy.special import stdtr

    def statistic(estimates: list[Doubles], variances: list[Doubles]) -> Doubles:
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.nan_to_num(np.abs(estimates[0] - sum(estimates[1:])) / np.sqrt(sum(variances)))

    variances = [t.variance((t.residuals**2).sum(axis=0)) * (1 + t.memory) / (1 - t.memory) for t in tests]
    observed = statistic([test.estimate for test in tests], variances)
    with np.errstate(invalid="ignore", divide="ignore"):  # Welch and Satterthwaite
        freedom = sum(variances) ** 2 / sum(v**2 / t.freedom for v, t in zip(variances, tests, strict=True))
    p_values = 2 * stdtr(np.nan_to_num(freedom, nan=1, posinf=1), -observed)
    if min(test.size for test in tests) < BLOCKS_TO_RESAMPLE:
        return np.minimum(1, SKEW_ALLOWANCE * p_values)
    every, random = 1 + observed.size // RESAMPLED_CELLS, np.random.default_rng(0)
    draws = min(2000, RESAMPLED_STATISTICS // observed[::every].size)
    resampled = [test.resample(draws, every, random) for test in tests]
    null = np.sort(statistic([each[0] for each in resampled], [each[1] for each in resampled]), axis=None)
    return np.maximum(p_values, 1 - null.searchsorted(observed) / null.size)
