"""The two forms of a variable: a fragment as one file stores it, and a field of decoded frames."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import Grid
from driftmap.axes.mesh import Mesh
from driftmap.axes.places import Places
from driftmap.axes.step import scattered
from driftmap.axes.timeline import Timeline
from driftmap.core.lazy import BLOCK_VALUES, block_length, blocks
from driftmap.readers.sources.files import reading

Frames = NDArray[Any]  # float32, or float64 where ``LazyField.dtype`` says so
Load = Callable[[slice, slice, slice], NDArray[Any]]

# Small enough to stay in the processor's cache between one stage and the next.
CACHED_VALUES = 2**20
UNPACKED_VALUES = 2**16
LARGEST_VALUE = 1e30  # beyond it are only codes for missing values, declared or not


@dataclass(frozen=True, eq=False)
class LazyField:
    """A decoded variable. ``read(start, stop)`` returns a new ``(time, lat, lon)`` array, free to change.

    A series has no grid, and frames of one cell, or of one row of ``places``.
    ``resolution`` is the precision of its packed values.
    """

    name: str
    source: str
    attrs: Mapping[str, Any]
    time: Timeline
    grid: Grid | None
    read: Callable[[int, int], Frames]
    resolution: float = 0.0
    dtype: type[np.floating] = np.float32
    places: Places | None = None

    @property
    def frame(self) -> tuple[int, int]:
        return self.grid.shape if self.grid else (1, len(self.places.names) if self.places else 1)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.time), *self.frame

    def empty(self, length: int) -> Frames:
        return np.empty((length, *self.frame), self.dtype)

    def head(self, most: int = 48, values: int = BLOCK_VALUES) -> Frames:
        """The first frames, as many as so many values hold."""
        return self.read(0, min(len(self.time), most, block_length(self.shape, values)))

    def scattered(self) -> Frames:
        """A few frames from all over the record."""
        return self.take(np.unique(scattered(len(self.time), min(16, 4 * block_length(self.shape)))))

    def take(self, indices: NDArray[np.intp]) -> Frames:
        """The frames at any indices. Each run of neighbours is read at once."""
        runs = np.split(indices, np.flatnonzero(np.diff(indices) != 1) + 1)
        parts = [self.read(int(run[0]), int(run[-1]) + 1) for run in runs]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def between(self, first: float, last: float) -> "LazyField":
        """This field from one tick to another. Its times must be ascending."""
        ticks = self.time.ticks
        begin, end = int(np.searchsorted(ticks, first)), int(np.searchsorted(ticks, last, "right"))
        if (begin, end) == (0, len(ticks)):
            return self
        time = self.time.select(slice(begin, end))
        return replace(self, time=time, read=lambda start, stop: self.read(begin + start, begin + stop))

    def only(self, keep: NDArray[np.bool_]) -> "LazyField":
        """This field at the times that are marked."""
        if keep.all():
            return self
        kept = np.flatnonzero(keep)
        return replace(
            self, time=self.time.select(kept), read=lambda start, stop: self.take(kept[start:stop])
        )


@dataclass(frozen=True)
class Packing:
    """A value is ``stored * scale + offset``, unless it is one of the codes or outside the range."""

    scale: float = 1.0
    offset: float = 0.0
    codes: tuple[float, ...] = ()
    low: float = -LARGEST_VALUE
    high: float = LARGEST_VALUE
    resolution: float = 0.0
    stored_type: np.dtype[Any] = np.dtype(np.float32)  # noqa: RUF009

    @np.errstate(over="ignore", invalid="ignore")  # in codes, which are then overwritten
    def unpack(self, stored: NDArray[Any], factor: float, frames: Frames) -> None:
        """Fill ``frames`` with the values times a factor. Only codes within their range are looked for."""
        if abs(self.scale * factor) == 1 and not self.offset:  # exact in any precision
            np.multiply(stored, self.scale * factor, out=frames, dtype=frames.dtype)
        else:
            for block in blocks(stored.shape, UNPACKED_VALUES):
                values = stored[block].astype(np.float64, order="C")
                values *= self.scale * factor
                if self.offset:
                    values += self.offset * factor
                frames[block] = values
        least, most = float(np.fmin.reduce(stored, None)), float(np.fmax.reduce(stored, None))
        for code in self.codes:
            if least <= code <= most and float(held := stored.dtype.type(code)) == code:
                frames[stored == held] = np.nan
        if least <= self.low or most >= self.high:
            frames[(stored <= np.float64(self.low)) | (stored >= np.float64(self.high))] = np.nan


@dataclass(frozen=True)
class Origin:
    """What a file shows of how a variable was produced."""

    centre: str | None = None  # the GRIB code: ecmf for ECMWF, kwbc for NCEP
    stream: str | None = None  # ECMWF's MARS stream, such as oper (hourly) or moda (monthly means)
    mars_class: str | None = None  # ea for ERA5, l5 for ERA5-Land, rr for regional reanalyses
    history: str = ""
    members: int = 1
    spacing: float = np.nan  # of the grid in the file, in degrees, before any region or regridding
    is_download: bool = False  # as the archive wrote it, so that nobody has summed or converted it since
    is_retimed: bool = False  # its times were written anew, with no history of how, as by xarray's resample
    is_grib: bool = False
    is_table: bool = False

    @property
    def is_monthly(self) -> bool:
        return self.stream in ("moda", "edmo", "mnth", "edmm", "wamd", "wamo", "mdfa")


@dataclass(frozen=True, eq=False)
class Fragment:
    """One variable of one file, at one level and for one ensemble member.

    ``load(times, rows, columns)`` gives stored values. ``qualifiers`` are the GRIB keys that distinguish
    variables of one name. ``time`` is None for a fixed map. ``dtype`` is that of the decoded values.
    """

    name: str
    source: str
    attrs: Mapping[str, Any]
    time: Timeline | None
    grid: Grid | None
    load: Load
    packing: Packing = Packing()
    origin: Origin = Origin()
    level: float | None = None
    member: int | None = None
    qualifiers: Mapping[str, str] = field(default_factory=dict)
    dtype: type[np.floating] = np.float32
    mesh: Mesh | None = None  # in place of a grid, until it is regridded
    places: Places | None = None

    @property
    def times(self) -> Timeline:
        """``time``, or the single time of a fixed map."""
        return self.time or Timeline(np.zeros(1), None)

    @property
    def is_integer(self) -> bool:
        return self.packing.stored_type.kind in "iu"

    def decoded(self, factor: float = 1.0) -> LazyField:
        """The values times a factor, on the ascending grid."""
        rows, columns = self._cells()
        row_span, column_span = (slice(int(axis.min()), int(axis.max()) + 1) for axis in (rows, columns))
        rows, columns = rows - row_span.start, columns - column_span.start
        stored_frame = int(rows.max() + 1) * int(columns.max() + 1)
        row_order, column_order = _as_slice(rows), _as_slice(columns)
        packing = self.packing

        def read(start: int, stop: int) -> Frames:
            frames = np.empty((stop - start, rows.size, columns.size), self.dtype)
            for block in blocks((stop - start, stored_frame), CACHED_VALUES):
                with reading(self.source):
                    stored = self.load(slice(start + block.start, start + block.stop), row_span, column_span)
                    if stored.shape[0] != block.stop - block.start or stored[0].size != stored_frame:
                        raise ValueError("its values do not fill its axes")
                packing.unpack(stored[:, row_order][:, :, column_order], factor, frames[block])
            return frames

        time, resolution = self.times, packing.resolution * abs(factor)
        return LazyField(
            self.name, self.source, self.attrs, time, self.grid, read, resolution, self.dtype, self.places
        )

    def _cells(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The stored rows and columns to read, in the order to deliver them."""
        if self.grid:
            return self.grid.rows, self.grid.columns
        if self.mesh:
            return np.arange(self.mesh.shape[0]), np.arange(self.mesh.shape[1])
        return np.zeros(1, np.intp), self.places.columns if self.places else np.zeros(1, np.intp)


@dataclass
class Inventory:
    """What files hold. ``unusable`` gives, for each variable that cannot be read, the cause and the cure."""

    fragments: list[Fragment] = field(default_factory=list)
    unusable: dict[str, str] = field(default_factory=dict)


def _as_slice(order: NDArray[np.intp]) -> slice | NDArray[np.intp]:
    """An order of indices from 0, as a slice if it is one, which copies nothing."""
    steps = np.diff(order)
    return slice(None) if (steps == 1).all() else slice(None, None, -1) if (steps == -1).all() else order
