"""A succeeded job, opened for reading."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import xarray as xr

from driftmap.core.analysis import Analysis, Inputs
from driftmap.core.result import Result
from driftmap.registry import RESULTS


@dataclass(frozen=True, eq=False)
class FinishedJob:
    """Shared between requests and threads: nothing in it may be closed or changed."""

    id: str
    name: str
    computation_id: str
    flux: str
    kind: str
    dataset_id: str
    dataset_name: str
    input_checksum: str
    assumptions: str
    """The reader's, as JSON."""
    synthetic: bool
    analysis: Analysis
    """With omitted parameters as they were chosen."""
    inputs: Inputs
    table: xr.Dataset

    @cached_property
    def result(self) -> Result:
        result = RESULTS[self.kind](self.table, *self.inputs)
        result.origin = {
            "name": self.name,
            "dataset_id": self.dataset_id,
            "dataset": self.dataset_name,
            "input_checksum": self.input_checksum,
            "assumptions": self.assumptions,
        }
        return result

    @property
    def provenance(self) -> dict[str, Any]:
        """How the numbers were made, for a NetCDF file's attributes."""
        made = {
            name: self.table.attrs.get(name) for name in ("method", "parameters", "step", "driftmap_version")
        }
        source = {"dataset": self.dataset_name, "flux": self.flux, "input_checksum": self.input_checksum}
        return made | {"job": self.id} | source
