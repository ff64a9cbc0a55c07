"""A method is its parameters plus a recipe: stages of independent shards, then one final step.

``run`` executes a recipe on this process's threads. The job queue executes the same recipe on its
workers, so the two give the same numbers.
"""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import ceil, prod
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from driftmap import __version__
from driftmap.core.arrays import SAMPLED_FRAMES, require_single_precision
from driftmap.core.errors import InputError, no_such_variable
from driftmap.core.parameters import Parameters
from driftmap.core.provenance import recording
from driftmap.core.threads import map_in_threads

Arrays = dict[str, NDArray[Any]]
Inputs = tuple[xr.DataArray, ...]
Progress = Callable[[float], None]

DEFAULT_FLUX = "latent"
LARGEST_SHARD = 2**24
SMALLEST_SHARD = 2**20
SHARDS_TO_FILL_CORES = 8
USUAL_BYTES_PER_CELL = 256
USUAL_BYTES_PER_SERIES = 300_000


def split(length: int, values_each: float) -> list[slice]:
    """Cut ``range(length)`` into shards by the work in it, never by the machine, so results repeat."""
    work = length * values_each
    wanted = max(ceil(work / LARGEST_SHARD), min(SHARDS_TO_FILL_CORES, ceil(work / SMALLEST_SHARD)))
    return equal_parts(slice(0, length), max(1, min(wanted, length)))


def equal_parts(whole: slice, count: int) -> list[slice]:
    edges = np.linspace(whole.start, whole.stop, count + 1).astype(int).tolist()
    return [slice(*pair) for pair in pairwise(edges)]


def concatenate(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    """Join the shards' arrays along their first axis."""
    held = list(parts)
    return state | {name: np.concatenate([part.pop(name) for part in held]) for name in list(held[0])}


def merge(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    """Keep the shards' arrays side by side, under their own names."""
    return state | {name: values for part in parts for name, values in part.items()}


def add_up(state: Arrays, parts: Iterable[Arrays]) -> Arrays:
    """Sum the shards' arrays."""
    totals: Arrays = {}
    for part in parts:
        totals = {name: totals[name] + values for name, values in part.items()} if totals else part
    return state | totals


@dataclass(frozen=True)
class Stage:
    """Shards that may run in any order, in any process, more than once.

    ``compute(state, shard)`` gets the state that the stage before left, and one item of ``shards``.
    ``combine(state, parts)`` gets the parts in shard order and returns the next state. States and parts
    hold plain numeric or text arrays, because the queue stores them without pickle.
    """

    name: str
    shards: Sequence[Any]
    compute: Callable[[Arrays, Any], Arrays]
    combine: Callable[[Arrays, Iterable[Arrays]], Arrays] = concatenate


class Analysis(Parameters):
    """The base of every method. A subclass declares ``method: Literal["its_name"] = "its_name"``."""

    title: ClassVar[str]
    procedure: ClassVar[str] = ""
    """What the method does, in sentences for a paper."""
    references: ClassVar[tuple[str, ...]] = ()
    kind: ClassVar[str]
    """The form of the result, whose ``Result`` class decides the routes, the command and the page."""
    needs_grid: ClassVar[bool] = True

    method: str

    @classmethod
    def name(cls) -> str:
        return cls.model_fields["method"].default

    def default_variable(self, dataset: xr.Dataset) -> str:
        """The variable to analyse when the user names none: the only one, or else the latent heat flux."""
        names = list(map(str, dataset.data_vars))
        if len(names) == 1:
            return names[0]
        if DEFAULT_FLUX in names:
            return DEFAULT_FLUX
        raise InputError(f"Name the variable to analyse in flux. Choose one of: {', '.join(names)}.", "flux")

    def select(self, dataset: xr.Dataset, flux: str) -> Inputs:
        """Pick this method's inputs from a dataset."""
        return (variable(dataset, flux),)

    def admit(self, inputs: Inputs) -> None:
        """Refuse what no method can use, and then what this one cannot."""
        for data in inputs:
            if data.ndim > 1 and data.dtype == np.float64:
                require_single_precision(data.variable[:SAMPLED_FRAMES].values, data.name)
        self.check(inputs)

    def check(self, inputs: Inputs) -> None:
        """Raise ``InputError`` for what cannot work. Quick: it runs when a job is submitted."""

    def resolve(self, inputs: Inputs) -> "Analysis":
        """This method with omitted parameters chosen from the data, or the method that it stands for."""
        return self

    def expected_size(self, inputs: Inputs) -> int:
        """About how many bytes of arrays the result will hold. Quick, like ``check``, which has passed.

        This suits a result with some dozens of maps, or of curves. One that grows with time or with a
        parameter should say how.
        """
        return sum(
            USUAL_BYTES_PER_CELL * prod(data.shape[1:]) + 8 * len(data)
            if data.ndim > 1
            else USUAL_BYTES_PER_SERIES
            for data in inputs
        )

    def times_read_by_cell(self, inputs: Inputs) -> NDArray[np.intp] | None:
        """For a method that reads cells' whole series and not whole maps: the times that it reads."""
        return None

    @abstractmethod
    def stages(self, inputs: Inputs) -> Sequence[Stage]:
        """The recipe. Cheap, and the same on every call: each worker builds it for itself."""

    @abstractmethod
    def finalize(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        """The result, as a dataset that NetCDF can hold."""

    def assemble(self, inputs: Inputs, state: Arrays) -> xr.Dataset:
        """The result with a record of how it was made."""
        return self.finalize(inputs, state).assign_attrs(self.as_attributes())

    def as_attributes(self) -> dict[str, str]:
        parameters = json.dumps(self.model_dump(mode="json"))
        return {"method": self.method, "parameters": parameters, "driftmap_version": __version__}


def variable(dataset: xr.Dataset, name: str, field: str = "flux") -> xr.DataArray:
    """A dataset's variable, or an error that lists the ones it has."""
    if name not in dataset.data_vars:
        raise no_such_variable(name, dataset.data_vars, field)
    return dataset[name]


def run(analysis: Analysis, inputs: Inputs, progress: Progress | None = None) -> xr.Dataset:
    """Execute an analysis here, on every core. ``progress`` is called with the fraction done."""
    # Shards fill the cores, and BLAS's own threads would only spin.
    with threadpool_limits(1, "blas"), recording(inputs) as record:
        table = _run(analysis, inputs, progress)
    return table.assign_attrs(record)


def _run(analysis: Analysis, inputs: Inputs, progress: Progress | None) -> xr.Dataset:
    analysis.admit(inputs)
    analysis = analysis.resolve(inputs)
    return analysis.assemble(inputs, execute(analysis.stages(inputs), progress))


def execute(stages: Sequence[Stage], progress: Progress | None = None) -> Arrays:
    """The state that the last stage leaves."""
    total = sum(len(stage.shards) for stage in stages)
    done = 0

    def parts(stage: Stage, state: Arrays) -> Iterator[Arrays]:
        nonlocal done
        for part in map_in_threads(partial(stage.compute, state), stage.shards):
            done += 1
            if progress:
                progress(done / total)
            yield part

    state: Arrays = {}
    for stage in stages:
        state = stage.combine(state, parts(stage, state))
    return state
