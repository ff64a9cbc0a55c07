"""Reconstruct ``dX = a(t, X) dt + b(t, X) dW`` from gridded fields and time series."""

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so the command line starts without the numeric stack.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
