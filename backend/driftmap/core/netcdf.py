"""The lock around the NetCDF and HDF5 libraries, which crash when two threads enter them."""

from threading import RLock

# xarray's own lock covers reading values but not opening, metadata or closing. Hold this one for all of
# them, and pass it as ``lock=`` to ``xarray.open_dataset`` so that lazy reads take it too.
NETCDF_LOCK = RLock()
