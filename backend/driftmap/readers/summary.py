"""What a dataset holds, for the preview of an import and for ``driftmap inspect``."""

from math import ceil, isfinite, prod
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from pydantic import BaseModel, computed_field

from driftmap.axes.dates import step_ticks
from driftmap.axes.grid import Grid, is_grid
from driftmap.axes.step import find_step, scattered
from driftmap.axes.timeline import GREGORIAN, Timeline
from driftmap.core.errors import InputError
from driftmap.core.labels import is_synthetic
from driftmap.core.lazy import blocks
from driftmap.core.quantity import colour_limits
from driftmap.readers.assumptions import Assumption, assumptions_of

WHOLE_VALUES = 2**24
SAMPLED_FRAMES = 48
MAP_SIDE = 96
PLOT_POINTS = 500
LISTED_GAPS = 20
PREVIEWED_VARIABLES = 24


class VariableSummary(BaseModel):
    name: str
    long_name: str | None
    units: str | None
    minimum: float | None
    maximum: float | None
    mean: float | None
    missing: float
    """The share of values that are missing, hidden land included."""


class Gap(BaseModel):
    """Between two times that have data, ``missing`` steps have none."""

    after: str
    before: str
    missing: int


class TimeSummary(BaseModel):
    start: str
    end: str
    count: int
    step: str | None
    calendar: str | None
    units: str | None
    gap_count: int
    gaps: list[Gap]


class GridSummary(BaseModel):
    rows: int
    columns: int
    south: float
    north: float
    west: float
    east: float
    valid_cells: int


class MapPreview(BaseModel):
    """The mean over time, at every few cells."""

    lat: list[float]
    lon: list[float]
    values: list[list[float | None]]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def limits(self) -> tuple[float, float]:
        """Of the colour scale."""
        return colour_limits([xr.DataArray(np.array(self.values, float))])


class SeriesPreview(BaseModel):
    """The series, or a grid's unweighted mean, at every few times."""

    time: list[str]
    values: list[float | None]


class Preview(BaseModel):
    map: MapPreview | None
    series: SeriesPreview


class DatasetSummary(BaseModel):
    """``sampled`` says that the figures and previews come from some of the times, not all."""

    kind: Literal["grid", "series"]
    variables: list[VariableSummary]
    time: TimeSummary
    grid: GridSummary | None
    assumptions: list[Assumption]
    synthetic: bool
    sampled: bool
    previews: dict[str, Preview]


def summarize(dataset: xr.Dataset) -> DatasetSummary:
    """Describe an analysis-ready dataset. Of a large one, only a few dozen frames are read."""
    time = Timeline.of(dataset["time"])
    arrays = {
        str(name): array.variable for name, array in dataset.data_vars.items() if array.dims[:1] == ("time",)
    }
    grid = Grid.of(dataset) if is_grid(dataset) else None
    shape = next(iter(arrays.values())).shape
    frames = max(4, min(SAMPLED_FRAMES, 4 * WHOLE_VALUES // prod(shape[1:])))
    sampled = grid is not None and prod(shape) > WHOLE_VALUES and len(time) > frames
    chosen = np.unique(scattered(len(time), frames))
    parts = [slice(at, at + 1) for at in chosen.tolist()] if sampled else list(blocks(shape))
    times = time.at(np.concatenate([time.ticks[part] for part in parts]))
    variables, lead = [], None
    previews: dict[str, Preview] = {}
    for name, array in arrays.items():
        totals = _RunningTotals(prod(shape[1:]))
        for part in parts:
            totals.add(array[part].values)
        lead = lead if lead and lead.counts.any() else totals
        variables.append(totals.summary(name, array.attrs))
        if len(previews) < PREVIEWED_VARIABLES:
            previews[name] = Preview(map=totals.map(grid) if grid else None, series=totals.series(times))
    assert lead
    has_data = np.ones(len(time), bool) if sampled else np.isfinite(np.concatenate(lead.means))
    return DatasetSummary(
        kind="grid" if grid else "series",
        variables=variables,
        time=_time(dataset["time"], time, has_data),
        grid=lead.extent(grid) if grid else None,
        assumptions=assumptions_of(dataset),
        synthetic=is_synthetic(dataset),
        sampled=sampled,
        previews=previews,
    )


class _RunningTotals:
    def __init__(self, cells: int) -> None:
        self.sums, self.counts = np.zeros(cells), np.zeros(cells, np.int64)
        self.means: list[NDArray[np.float64]] = []
        self.low, self.high, self.size = np.nan, np.nan, 0
        self.more_digits = 0

    def add(self, block: NDArray[Any]) -> None:
        block = block.reshape(len(block), -1)
        valid = np.isfinite(block)
        values = np.where(valid, block, 0)
        self.sums += values.sum(axis=0, dtype=np.float64)
        self.counts += valid.sum(axis=0)
        self.means.append(_ratio(values.sum(axis=1, dtype=np.float64), valid.sum(axis=1)))
        self.low = np.fmin(self.low, np.fmin.reduce(block, axis=None))
        self.high = np.fmax(self.high, np.fmax.reduce(block, axis=None))
        self.size += block.size
        self.more_digits = 8 if block.dtype == np.float64 else 0

    def summary(self, name: str, attrs: dict[Any, Any]) -> VariableSummary:
        mean = _ratio(self.sums.sum(), self.counts.sum())
        low, high, average = _numbers(np.array([self.low, self.high, mean]), 7 + self.more_digits)
        return VariableSummary(
            name=name,
            long_name=attrs.get("long_name"),
            units=attrs.get("units"),
            minimum=low,
            maximum=high,
            mean=average,
            missing=1 - int(self.counts.sum()) / self.size,
        )

    def extent(self, grid: Grid) -> GridSummary:
        (rows, columns), valid = grid.shape, int(np.count_nonzero(self.counts))
        sides = {"south": grid.lat[0], "north": grid.lat[-1], "west": grid.lon[0], "east": grid.lon[-1]}
        return GridSummary(rows=rows, columns=columns, valid_cells=valid, **sides)

    def map(self, grid: Grid) -> MapPreview:
        lat, lon = grid.lat, grid.lon
        rows, columns = (slice(None, None, ceil(axis.size / MAP_SIDE)) for axis in (lat, lon))
        means = _ratio(self.sums, self.counts).reshape(lat.size, lon.size)[rows, columns]
        return MapPreview(
            lat=lat[rows].tolist(), lon=lon[columns].tolist(), values=[_numbers(row) for row in means]
        )

    def series(self, time: Timeline) -> SeriesPreview:
        every = ceil(len(time) / PLOT_POINTS)
        labels = [time.label(at) for at in range(0, len(time), every)]
        return SeriesPreview(
            time=labels, values=_numbers(np.concatenate(self.means)[::every], 5 + self.more_digits)
        )


def _ratio(sums: Any, counts: Any) -> NDArray[np.float64]:
    return sums / np.where(counts > 0, counts, np.nan)


def _numbers(values: NDArray[Any], digits: int = 5) -> list[float | None]:
    return [float(f"{value:.{digits}g}") if isfinite(value) else None for value in values.tolist()]


def _time(coordinate: xr.DataArray, time: Timeline, has_data: NDArray[np.bool_]) -> TimeSummary:
    try:
        step = find_step(coordinate)
    except InputError:
        step = None
    present = np.flatnonzero(has_data)
    gaps, breaks = [], np.empty(0, int)
    if step:
        breaks = np.flatnonzero((np.diff(present) > 1) | ~step.joined[present[:-1]])
        size = step_ticks(step, time.calendar)
        for at in breaks[:LISTED_GAPS]:
            after, before = present[at : at + 2]
            missing = max(0, round((time.ticks[before] - time.ticks[after]) / size) - 1)
            gaps.append(Gap(after=time.label(after), before=time.label(before), missing=missing))
    return TimeSummary(
        start=time.label(0),
        end=time.label(-1),
        count=len(time),
        step=step.label if step else None,
        calendar="standard" if time.calendar == GREGORIAN else time.calendar,
        units=time.attrs.get("units"),
        gap_count=breaks.size,
        gaps=gaps,
    )
