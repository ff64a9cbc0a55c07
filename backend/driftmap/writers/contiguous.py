"""NetCDF-4 variables that are plain runs of bytes, which can be written and read without the library."""

from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path

import h5py
import netCDF4
import xarray as xr

from driftmap.core.netcdf import NETCDF_LOCK


def reserve(path: Path, variables: Mapping[Hashable, xr.Variable], missing: float | None = None) -> None:
    """Add variables to a file without their values. ``missing`` is declared as their fill value."""
    if not variables:
        return
    with NETCDF_LOCK, netCDF4.Dataset(path, "a") as file:
        file.set_fill_off()
        for name, variable in variables.items():
            dims = list(map(str, variable.dims))
            for dim, size in zip(dims, variable.shape, strict=True):
                if dim not in file.dimensions:
                    file.createDimension(dim, size)
            stored = file.createVariable(str(name), variable.dtype, dims, contiguous=True, fill_value=missing)
            stored[(-1,) * variable.ndim] = 0  # HDF5 gives a variable its place at the first write
            stored.setncatts({key: value for key, value in variable.attrs.items() if key != "_FillValue"})


def offsets(path: Path, names: Iterable[Hashable]) -> dict[Hashable, int]:
    """Where in the file each variable's values begin."""
    with NETCDF_LOCK, h5py.File(path, "r", locking=False) as file:
        return {name: file[name].id.get_offset() for name in names}
