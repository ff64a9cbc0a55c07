"""Running an analysis that reads tiles on a file, whose frames would be decoded again for each tile."""

from pathlib import Path

import xarray as xr

from driftmap import readers
from driftmap.core.analysis import LARGEST_SHARD, Progress, run
from driftmap.core.disk_copy import copy_by_rows, scratch_folder
from driftmap.fields.cells.method import SeasonalAnalysis

COPY_SHARE = 0.6  # of the progress bar


def run_by_tiles(
    analysis: SeasonalAnalysis, data: xr.DataArray, progress: Progress | None, scratch: Path | None = None
) -> xr.Dataset:
    """Large lazy data is copied once, into a folder inside ``scratch`` or the system's temporary folder."""
    data = readers.as_analysis_ready(data)
    if data.ndim == 1 or data.variable._in_memory:
        return run(analysis, (data,), progress)
    analysis.check((data,))
    if data.size <= LARGEST_SHARD:
        return run(analysis, (data.compute(),), progress)
    report = progress or (lambda fraction: None)
    with scratch_folder(scratch) as folder:
        copy = copy_by_rows(data, analysis.times(data), Path(folder), lambda done: report(COPY_SHARE * done))
        return run(analysis, (copy,), lambda fraction: report(COPY_SHARE + (1 - COPY_SHARE) * fraction))
