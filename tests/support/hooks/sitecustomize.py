"""Python loads this at start-up in every process that has this folder on its path."""

import os
import runpy
import sys
from pathlib import Path

runpy.run_path(str(Path(__file__).parents[1] / "old_sqlite/sitecustomize.py"))  # this file hides that one

if "resource_tracker" not in " ".join(sys.orig_argv):  # it needs no numeric stack
    import driftmap

    driftmap.__version__ = os.environ.get("DRIFTMAP_TEST_RELEASE", driftmap.__version__)
    import probe  # noqa: F401
