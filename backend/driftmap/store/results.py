"""A succeeded job, opened for reading."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypeVar

import xarray as xr

from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.memo import Memo

Value = TypeVar("Value")

MEMOS_PER_JOB = 32


@dataclass(frozen=True, eq=False)
class FinishedJob:
    """Shared between requests and threads: nothing in it may be closed or changed."""

    id: str
    name: str
    flux: str
    kind: str
    dataset_id: str
    dataset_name: str
    input_checksum: str
    synthetic: bool
    analysis: Analysis
    """With omitted parameters as they were chosen."""
    dataset: xr.Dataset
    inputs: Inputs
    result: xr.Dataset
    _memo: Memo = field(default_factory=lambda: Memo(MEMOS_PER_JOB), repr=False)

    def cached(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What ``make`` returns, kept for as long as this job stays open."""
        return self._memo(key, make)
