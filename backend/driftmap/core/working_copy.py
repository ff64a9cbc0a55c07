"""Running an analysis on files, whose frames would otherwise be decoded again at every pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import xarray as xr

from driftmap.core.analysis import LARGEST_SHARD, Analysis, Inputs, Progress, run
from driftmap.core.disk_copy import copy_to_disk

HELD_VALUES = 2**25
COPY_SHARE = 0.6  # of the progress bar


@contextmanager
def run_on_copy(
    analysis: Analysis, inputs: Inputs, progress: Progress | None = None, scratch: Path | None = None
) -> Iterator[tuple[xr.Dataset, Inputs]]:
    """Decode the inputs once, run the analysis, and yield its result with the decoded inputs.

    Large inputs go to a folder inside ``scratch``, or else the system's temporary folder.
    """
    # A check reads a series whole, and a lazy point of a grid costs a pass over its files each time.
    inputs = tuple(data.compute() if data.ndim == 1 else data for data in inputs)
    analysis.check(inputs)
    times = analysis.times_read_by_cell(inputs)
    held = HELD_VALUES if times is None else LARGEST_SHARD
    if sum(data.size for data in inputs if data.ndim > 1 and not data.variable._in_memory) <= held:
        inputs = tuple(data if data.variable._in_memory else data.compute() for data in inputs)
        yield run(analysis, inputs, progress), inputs
        return
    report = progress or (lambda fraction: None)
    with TemporaryDirectory(prefix=".driftmap-", dir=scratch) as folder:
        inputs = copy_to_disk(inputs, times, Path(folder), lambda done: report(COPY_SHARE * done))
        yield run(analysis, inputs, lambda done: report(COPY_SHARE + (1 - COPY_SHARE) * done)), inputs
