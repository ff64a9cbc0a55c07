"""GRIB 1 and 2, through ecCodes. Messages are grouped by what they hold and dated by their validity.

cfgrib wants one hypercube per file, drops what does not fit it and writes an index beside the input.
"""

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from itertools import islice
from math import prod
from pathlib import Path
from threading import RLock
from typing import Any, BinaryIO, Literal, NamedTuple

import eccodes
import numpy as np
from numpy.typing import NDArray

from driftmap.axes.grid import Grid
from driftmap.axes.mesh import Mesh
from driftmap.axes.timeline import SECOND, Timeline, ticks_of_digits
from driftmap.readers.assembling.field import LARGEST_VALUE, Fragment, Inventory, Origin
from driftmap.readers.formats.stored import require_grid_size
from driftmap.readers.sources.files import SourceFile
from driftmap.readers.sources.workspace import Workspace

# ecCodes keeps its place within a message of several fields in state that all threads share.
_LOCK = RLock()
# Parsing a message costs more than decoding this many values, so they are decoded while it is at hand.
SMALL_GRID = 2000
_STEP_SECONDS = {0: 60, 1: 3600, 2: 86_400, 10: 10_800, 11: 21_600, 12: 43_200, 13: 1}
_PARAMETER_KEYS = {
    1: ("table2Version", "indicatorOfParameter"),
    2: ("discipline", "parameterCategory", "parameterNumber"),
}
_SERIES_KEYS = {
    1: (
        *("centre", "indicatorOfTypeOfLevel", "level", "timeRangeIndicator"),
        *("number", "marsStream", "marsType"),
    ),
    2: (
        *("centre", "typeOfFirstFixedSurface", "scaledValueOfFirstFixedSurface", "number", "marsStream"),
        *("scaleFactorOfFirstFixedSurface", "scaledValueOfSecondFixedSurface", "typeOfStatisticalProcessing"),
        *("productDefinitionTemplateNumber", "marsType"),
    ),
}


class _Message(NamedTuple):
    offset: int
    field: int
    date: int
    clock: int
    seconds: int
    """How long a period the values cover; 0 for an instant."""


class _Layout(NamedTuple):
    """The shape and order of a message's values, and their grid or else their mesh."""

    shape: tuple[int, int]
    order: Literal["C", "F"]
    grid: Grid | None = None
    mesh: Mesh | None = None


def read_grib(source: SourceFile, workspace: Workspace) -> Inventory:
    inventory = Inventory()
    firsts: dict[tuple[Any, ...], dict[str, Any]] = {}
    series: dict[tuple[Any, ...], list[_Message]] = defaultdict(list)
    grids: dict[str, _Layout | None] = {}
    offset, field = -1, 0
    with _opened(source.path) as file:
        for handle in _handles(file):
            edition, grid = eccodes.codes_get_long(handle, "edition"), _text(handle, "md5GridSection") or ""
            parameter = [_integer(handle, key) for key in _PARAMETER_KEYS[edition]]
            key: tuple[Any, ...] = (grid, *parameter, *map(partial(_integer, handle), _SERIES_KEYS[edition]))
            if grid not in grids:
                grids[grid] = _layout(handle, source.name, partial(workspace.meshes, grid))
            if key not in firsts:
                firsts[key] = _describe(handle, "var_" + "_".join(map(str, parameter)))
            previous, offset = offset, eccodes.codes_get_long(handle, "offset")
            field = field + 1 if offset == previous else 0
            date, clock = (eccodes.codes_get_long(handle, key) for key in ("validityDate", "validityTime"))
            seconds = _seconds(handle) if firsts[key]["stepType"] != "instant" else 0
            series[key].append(_Message(offset, field, date, clock, seconds))
            if (layout := grids[grid]) and prod(layout.shape) <= SMALL_GRID:
                workspace.chunks((source.path, offset, field), partial(_values, handle, layout))
    for key, messages in series.items():
        first, layout = firsts[key], grids[key[0]]
        if layout is None:
            inventory.unusable[first["name"]] = (
                f"{first['name']} in {source.name} is on a grid ({first['gridType']}) whose points the file "
                "does not place. Regrid it first, for example with `cdo sp2gp` or `cdo remapnn`."
            )
        else:
            messages.sort(key=lambda message: (message.date, message.clock))
            inventory.fragments.append(_fragment(first, messages, layout, source, workspace))
    return inventory


def _fragment(
    first: dict[str, Any],
    messages: list[_Message],
    layout: _Layout,
    source: SourceFile,
    workspace: Workspace,
) -> Fragment:
    _, _, dates, clocks, seconds = np.array(messages).T
    time = Timeline(ticks_of_digits(dates) + (clocks // 100 * 60 + clocks % 100) * 60 * SECOND)
    attrs = {
        "units": first["units"],
        "long_name": first["long_name"],
        "GRIB_stepType": first["stepType"],
        "GRIB_dataType": first["marsType"],
    }
    origin = Origin(first["centre"], first["marsStream"], first["marsClass"], is_grib=True, is_download=True)
    # ERA5-Land's headers give an hour for a sum since midnight, and monthly means' give one forecast's steps.
    if first["stepType"] != "instant" and origin.mars_class != "l5" and not origin.is_monthly:
        time = time.since(time.ticks - seconds * SECOND)
    qualifiers = {key: str(first[key]) for key in ("typeOfLevel", "bottomLevel", "stepType", "marsType")}
    load = partial(_load, source.path, [message[:2] for message in messages], layout, workspace)
    attrs = {key: value for key, value in attrs.items() if value}
    fragment = Fragment(
        first["name"], source.name, attrs, time, layout.grid, load, origin=origin, mesh=layout.mesh
    )
    return replace(fragment, level=first["level"], member=first["number"], qualifiers=qualifiers)


def _describe(handle: Any, code: str) -> dict[str, Any]:
    keys = ("centre", "units", "stepType", "typeOfLevel", "gridType", "marsStream", "marsClass", "marsType")
    bottom = f"{eccodes.codes_get_double(handle, 'bottomLevel'):g}" if _text(handle, "bottomLevel") else ""
    return {key: _text(handle, key) for key in keys} | {
        "name": _text(handle, "cfVarName") or _text(handle, "shortName") or code,
        "long_name": _text(handle, "name"),
        "level": eccodes.codes_get_double(handle, "level"),
        "bottomLevel": bottom,
        "number": _integer(handle, "number"),
    }


def _layout(handle: Any, name: str, shared: Callable[[Callable[[], Mesh]], Mesh]) -> _Layout | None:
    """None for spectral coefficients, and for points whose positions are in another file."""
    kind, count = _text(handle, "gridType") or "", _integer(handle, "numberOfPoints") or 0
    if kind in ("", "sh", "unstructured_grid") or _integer(handle, "alternativeRowScanning"):
        return None
    has_rows = _integer(handle, "Ni") is not None and not eccodes.codes_is_missing(handle, "Ni")
    shape = (_integer(handle, "Nj") or 0, _integer(handle, "Ni") or 0) if has_rows else (1, count)
    require_grid_size(max(count, prod(shape)), name)
    layout = _Layout(shape, "F" if _integer(handle, "jPointsAreConsecutive") else "C")

    def degrees(key: str) -> NDArray[np.float64]:
        return eccodes.codes_get_array(handle, key).reshape(shape, order=layout.order)

    try:
        if kind in ("regular_ll", "regular_gg"):
            return layout._replace(
                grid=Grid.from_file(degrees("latitudes")[:, 0], degrees("longitudes")[0], name)
            )
        kind = kind.partition("_")[0] if kind.startswith(("reduced", "rotated")) else "projected"
        mesh = shared(lambda: Mesh(degrees("latitudes"), degrees("longitudes"), kind))
        return layout._replace(mesh=mesh) if mesh.cells.size > 1 else None
    except (eccodes.KeyValueNotFoundError, eccodes.FunctionNotImplementedError):
        return None


def _load(
    path: Path,
    places: list[tuple[int, ...]],
    layout: _Layout,
    workspace: Workspace,
    times: slice,
    rows: slice,
    columns: slice,
) -> NDArray[np.float32]:
    frames = np.empty(
        (times.stop - times.start, rows.stop - rows.start, columns.stop - columns.start), np.float32
    )
    with _opened(path) as file:

        def decode(offset: int, field: int) -> NDArray[np.float32]:
            file.seek(offset)
            with closing(_handles(file)) as handles:
                return _values(next(islice(handles, field, None)), layout)

        for frame, place in zip(frames, places[times], strict=True):
            kept = workspace.chunks.peek((path, *place))
            frame[:] = (decode(*place) if kept is None else kept)[rows, columns]
    return frames


def _values(handle: Any, layout: _Layout) -> NDArray[np.float32]:
    eccodes.codes_set(handle, "missingValue", 10 * LARGEST_VALUE)
    return eccodes.codes_get_values(handle).astype(np.float32).reshape(layout.shape, order=layout.order)


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    with _LOCK, path.open("rb", buffering=0) as file:
        eccodes.codes_grib_multi_support_on()
        try:
            yield file
        finally:
            eccodes.codes_grib_multi_support_reset_file(file)
            eccodes.codes_grib_multi_support_off()


def _handles(file: BinaryIO) -> Generator[Any, None, None]:
    eccodes.codes_grib_multi_support_reset_file(file)
    while (handle := eccodes.codes_grib_new_from_file(file)) is not None:
        try:
            yield handle
        finally:
            eccodes.codes_release(handle)


def _seconds(handle: Any) -> int:
    unit = _STEP_SECONDS.get(eccodes.codes_get_long(handle, "stepUnits"), 0)
    return unit * (eccodes.codes_get_long(handle, "endStep") - eccodes.codes_get_long(handle, "startStep"))


def _integer(handle: Any, key: str) -> int | None:
    return eccodes.codes_get_long(handle, key) if eccodes.codes_is_defined(handle, key) else None


def _text(handle: Any, key: str) -> str | None:
    text = eccodes.codes_get_string(handle, key) if eccodes.codes_is_defined(handle, key) else None
    return None if text in ("unknown", "~") else text
