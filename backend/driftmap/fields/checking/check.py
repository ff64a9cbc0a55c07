"""The check of a fit: on the whole record when it is asked for, and on a sample as the fit ends."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from driftmap.core.analysis import Arrays, Stage, execute
from driftmap.core.arrays import Indices, Singles
from driftmap.core.errors import InputError
from driftmap.core.lazy import as_slice
from driftmap.core.tiles import Tile, drop_sparse, read_tile, tiles
from driftmap.fields.binning.curves import Evaluate, Rows
from driftmap.fields.checking.sample import take_sample
from driftmap.fields.checking.scores import as_scores, sentence
from driftmap.fields.checking.scoring import Scorer, times_to_train

if TYPE_CHECKING:
    from driftmap.fields.methods.base import FieldMethod


def check_in_full(method: "FieldMethod", model: Any, data: xr.DataArray) -> xr.Dataset:
    """``data`` is the record that ``model`` was fitted to."""
    with threadpool_limits(1, "blas"):  # as in ``run``
        scores = _score(data, partial(method.evaluate, model), partial(method.refitted, data))
    return scores.assign_attrs(check=sentence(scores))


def check_on_sample(method: "FieldMethod", model: Any, data: xr.DataArray) -> str:
    """The sentence alone, at a cost that is bounded whatever the record's size."""
    sample = take_sample(data)

    def fitted(name: str, rows: Rows, cells: Indices, values: NDArray[np.floating]) -> Singles:
        in_record = as_slice(np.arange(sample.first, data.shape[0])[rows])
        return method.evaluate(model, name, in_record, sample.cells[cells], values)

    scores = _score(sample.data, fitted, partial(method.refitted_quickly, model, sample))
    cells, parts = scores.attrs["cells"], []
    if sample.cells.size < prod(data.shape[1:]):
        parts.append(f"a sample of {cells:,} cell{'s' if cells != 1 else ''}")
    if sample.first:
        parts.append(f"the last {sample.data.shape[0]:,} times")
    return sentence(scores, f" (from {' and '.join(parts)})" if parts else "")


def _score(data: xr.DataArray, fitted: Evaluate, refit: Callable[[int], Evaluate]) -> xr.Dataset:
    held_out, times = None, np.arange(data.shape[0])
    if trained := times_to_train(data["time"]):
        with suppress(InputError):  # the first two thirds hold too little for the method
            held_out = refit(trained)
    scorer = Scorer(data, fitted, held_out, trained or times.size)

    def score(_: Arrays, tile: Tile) -> Arrays:
        return scorer.sums(*drop_sparse(*read_tile(data, tile, times), 2))

    shards = tiles(data, times.size)
    return as_scores(scorer, execute([Stage("Scoring cells", shards, score)]))
