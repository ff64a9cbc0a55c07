"""What the files hold, by the reader of each format. Its library is imported only when needed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from numpy.typing import NDArray

from driftmap.axes.timeline import Timeline
from driftmap.core.arrays import precision_for
from driftmap.core.errors import InputError
from driftmap.readers import tables
from driftmap.readers.assembling.field import Fragment, Inventory, Origin
from driftmap.readers.assumptions import Notes, assumptions_of
from driftmap.readers.options import OpenOptions
from driftmap.readers.producers import oaflux
from driftmap.readers.sources.files import SourceFile, reading
from driftmap.readers.sources.workspace import Workspace
from driftmap.readers.tables.options import TableOptions


def take_inventory(
    sources: Sequence[SourceFile], options: OpenOptions, workspace: Workspace, notes: Notes
) -> Inventory:
    @cache
    def reader(kind: str) -> Callable[[SourceFile], Inventory]:
        if kind == "table":
            return partial(_read_table, options=options, notes=notes)
        if kind == "grib":
            from driftmap.readers.formats.grib import read_grib

            return partial(read_grib, workspace=workspace)
        if kind == "zarr":
            from driftmap.readers.formats.zarr import read_zarr

            return partial(read_zarr, workspace=workspace)
        from driftmap.readers.formats.netcdf import NetcdfReader

        return NetcdfReader(workspace)

    _refuse_idle_options(sources, options)
    inventory = Inventory()
    # By name, so that the order in which files are given never changes the result.
    for source in sorted(sources, key=lambda source: source.name):
        read = reader(source.kind)
        with reading(source.name):
            found = read(source)
        inventory.fragments += map(_with_spacing, oaflux.apply_conventions(found.fragments))
        inventory.unusable |= found.unusable
    return inventory


def _with_spacing(fragment: Fragment) -> Fragment:
    if fragment.grid is None or fragment.origin.spacing > 0:
        return fragment
    return replace(fragment, origin=replace(fragment.origin, spacing=fragment.grid.spacing))


def _refuse_idle_options(sources: Sequence[SourceFile], options: OpenOptions) -> None:
    """Refuse an option for tables, or for one form of them, that none of the files could use."""
    is_workbook = {tables.is_workbook(source.path) for source in sources if source.kind == "table"}
    for name, about in TableOptions.model_fields.items():
        if name == "missing" or getattr(options, name) == about.default:
            continue
        if name == "sheet":
            form, is_usable = "a workbook", True in is_workbook
        elif name in ("separator", "encoding"):
            form, is_usable = "a text table", False in is_workbook
        else:
            form, is_usable = "a table", bool(is_workbook)
        if not is_usable:
            raise InputError(f"{name} is for {form}, and none of the files is one. Leave it out.", name)


def _read_table(source: SourceFile, options: OpenOptions, notes: Notes) -> Inventory:
    table = tables.read_table(source.path, options, source.name)
    notes += assumptions_of(table)
    time = Timeline.of(table["time"])

    def load(values: NDArray[Any], times: slice, *_: slice) -> NDArray[Any]:
        return values[times, None, None]

    origin = Origin(is_table=True)
    fragments = [
        Fragment(
            str(name),
            source.name,
            array.attrs,
            time,
            None,
            partial(load, array.values),
            origin=origin,
            dtype=precision_for(array.values),
        )
        for name, array in table.data_vars.items()
    ]
    return Inventory(fragments)
