"""Reconstruct ``dX = a(t, X) dt + b(t, X) dW`` from gridded fields and time series."""

import os

import lazy_loader

__version__ = "0.1.0"

# Many clusters' file systems have no locks, and HDF5 then opens nothing. It reads this as it loads. Driftmap
# needs none of its locks, because a file gets its name only once it is whole.
os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")

# The names in __init__.pyi load on first use, so the command line starts without the numeric stack.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
