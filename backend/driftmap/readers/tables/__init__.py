"""Text tables and workbooks, as a dataset on ``time`` with one variable per column."""

import lazy_loader

# The options are needed for ``--help``, which must not wait for pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
