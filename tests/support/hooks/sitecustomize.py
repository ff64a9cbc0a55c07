"""Python loads this at start-up in every process that has this folder on its path."""

import sys

if "resource_tracker" not in " ".join(sys.orig_argv):  # it needs no numeric stack
    import probe  # noqa: F401
