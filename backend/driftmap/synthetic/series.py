"""The series processes, as datasets."""

from enum import StrEnum
from typing import ClassVar, Literal

import xarray as xr
from pydantic import Field

from driftmap.synthetic.generator import Array, Generator
from driftmap.synthetic.processes import PROCESSES

ProcessName = StrEnum("ProcessName", list(PROCESSES))  # type: ignore[misc]


class Series(Generator):
    """One time series with known drift, diffusion and memory, from the series paper or close to it."""

    title: ClassVar[str] = "Time series of a known process (synthetic)"

    generator: Literal["series"] = "series"
    process: ProcessName = Field(
        ProcessName("double_well"),
        title="Process",
        description="ou is the Ornstein-Uhlenbeck process. The rest of a name says how the noise differs.",
    )
    steps: int = Field(100_000, ge=100, le=10_000_000, title="Steps", description="Each is 0.01 time units.")

    def generate(self) -> xr.Dataset:
        series = PROCESSES[self.process].generate(self.steps, self.seed)
        marked = series.astype("float32").assign_attrs(series.attrs | self.marks())
        return marked.to_dataset().assign_attrs(title=series.attrs["long_name"], synthetic="true")

    def truth(self, data: xr.DataArray) -> tuple[Array, Array]:
        process = PROCESSES[self.process]
        return process.drift(data.values), process.diffusion(data.values)
