"""Compiling every method's kernels while the machine is idle, so that no first job waits for that."""

import os
from contextlib import suppress

from driftmap.core.analysis import DEFAULT_FLUX, Progress, run
from driftmap.core.errors import InputError
from driftmap.registry import METHODS
from driftmap.synthetic import Demo

LOWEST_PRIORITY = 19


def precompile(progress: Progress) -> None:
    """Run each method on a tiny grid, which fills Numba's cache on disk. For a process of its own."""
    os.nice(LOWEST_PRIORITY)
    os.environ["DRIFTMAP_THREADS"] = "1"
    grid = Demo(years=3, lat_points=17, lon_points=19).generate().load()
    point = grid.sel(lat=30, lon=-45, method="nearest", drop=True)
    # The default comes last, because the demo's job is compiling it just now.
    default, *others = METHODS.values()
    for done, method in enumerate([*others, default]):
        with suppress(InputError):  # a parameter has no default
            analysis = method.parse()
            run(analysis, analysis.select(point if "lat" in method.model_fields else grid, DEFAULT_FLUX))
        progress(done / len(METHODS))
