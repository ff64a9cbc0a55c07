"""``driftmap.open``: find the files, list their variables, then choose, merge and prepare them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from driftmap.axes.coordinates import COORDINATE_ATTRS, axis_of
from driftmap.core import provenance
from driftmap.core.errors import InputError
from driftmap.core.interrupts import keeping_interrupts
from driftmap.core.labels import synthetic_mark
from driftmap.core.lazy import lazy_variable
from driftmap.readers.assembling.field import LazyField
from driftmap.readers.assembling.regrid import regridded
from driftmap.readers.assembling.variables import read_variables
from driftmap.readers.assumptions import Notes, with_assumptions
from driftmap.readers.formats.inventory import take_inventory
from driftmap.readers.options import OpenOptions, names_a_dataset
from driftmap.readers.preparing.pipeline import prepare
from driftmap.readers.sources.files import Paths, find_sources, source_of
from driftmap.readers.sources.workspace import Workspace

# A result this small, from input this small, is read at once, and then no longer needs its files.
EAGER_VALUES = 2**24


@keeping_interrupts()
def open(paths: Paths, mask: str = "auto", step: str | None = None, **options: Any) -> xr.Dataset:
    """Open NetCDF, GRIB, Zarr or tables, or folders and archives of them, as one analysis-ready dataset.

    Heat fluxes become ``latent``, ``sensible`` and ``total``, in W m-2, positive upward.
    ``readers.assumptions_of`` gives what was assumed.

    Args:
        paths: A file, a folder or a pattern such as "era5/*.nc", or a list of those.
        mask: Hide land in the heat fluxes ("auto"), in every variable ("land"), or nowhere ("none").
        step: Resample, such as to daily means with "1D".
        **options: Those of ``readers.OpenOptions``, such as ``region``, ``start``, ``end`` and ``regrid``,
            which takes degrees or another dataset.

    Returns:
        Variables on ascending ``(time, lat, lon)`` or ``(time,)``, with NaN for missing values. They are
            float32, or float64 where float32 would blur their changes. A large dataset is read from its files
            on request.
    """
    if "regrid" in options:
        options["regrid"] = as_regrid(options["regrid"])
    chosen = OpenOptions.parse(mask=mask, step=step, **options)
    workspace, notes = Workspace(), Notes()
    try:
        inventory = take_inventory(find_sources(paths, workspace, notes), chosen, workspace, notes)
        inventory.fragments = regridded(inventory.fragments, chosen, notes)
        variables = read_variables(inventory, chosen, notes)
        workspace.variables_sharing_chunks = len(variables.fields)
        stored = sum(prod(field.shape) for field in variables.fields)
        fields = prepare(variables, inventory.fragments, chosen, notes)
        is_small = max(stored, len(fields) * prod(fields[0].shape) // 2) <= EAGER_VALUES or not fields[0].grid
        dataset = with_assumptions(_dataset(fields, is_small), notes)
        source = source_of(paths, dataset.attrs["assumptions"])
        for array in dataset.values():
            array.encoding[provenance.KEY] = source
    except BaseException:
        workspace.close()
        raise
    if is_small:
        workspace.close()
    else:
        dataset.set_close(workspace.close)
    return dataset


def as_regrid(given: Any) -> Any:
    """The option ``regrid`` as JSON. An xarray object, or the path of gridded files, becomes its grid."""
    if isinstance(given, xr.Dataset | xr.DataArray):
        found = {
            axis_of(str(dim), given[dim].attrs): given[dim].values
            for dim in given.dims
            if dim in given.coords
        }
        if not ("lat" in found and "lon" in found):
            cure = "Give degrees, or a dataset that driftmap.open has read."
            raise InputError(f"The other data has no axes of latitude and longitude. {cure}", "regrid")
        return {axis: found[axis].astype(float).round(6).tolist() for axis in ("lat", "lon")}
    if not (isinstance(given, PathLike) or names_a_dataset(given)):
        return given
    with closing(Workspace()) as workspace:
        try:
            plain, notes = OpenOptions.parse(), Notes()
            fragments = take_inventory(
                find_sources(given, workspace, notes), plain, workspace, notes
            ).fragments
            grids = Counter(each.grid for each in regridded(fragments, plain, notes) if each.grid)
        except InputError as error:
            raise InputError(f"regrid takes degrees, or gridded data. {error}", "regrid") from None
    if not grids:
        raise InputError(f"{given} has no grid to take. Give degrees, or gridded data.", "regrid")
    grid = max(grids, key=lambda each: grids[each] * prod(each.shape))
    return {"name": Path(given).name[:200] or None, "lat": grid.lat.tolist(), "lon": grid.lon.tolist()}


def _dataset(fields: Sequence[LazyField], at_once: bool) -> xr.Dataset:
    grid = fields[0].grid
    coordinates = {"time": fields[0].time.coordinate().variable}
    if grid:
        for axis, centres in (("lat", grid.lat), ("lon", grid.lon)):
            coordinates[axis] = xr.Variable(axis, centres, COORDINATE_ATTRS[axis])

    def variable(field: LazyField) -> xr.Variable:
        if not at_once:
            return lazy_variable(list(coordinates), field.shape, field.read, attrs=dict(field.attrs))
        values = field.read(0, len(field.time))
        return xr.Variable(list(coordinates), values if grid else values.ravel(), dict(field.attrs))

    dataset = xr.Dataset({field.name: variable(field) for field in fields}, coordinates)
    return dataset.assign_attrs(synthetic_mark(dataset))
