"""The Lipschitz and linear growth conditions for a unique solution (the field paper's section 2)."""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import xarray as xr

from driftmap.core.analysis import LARGEST_SHARD
from driftmap.core.arrays import Doubles
from driftmap.core.errors import InputError
from driftmap.core.kernel import kernel
from driftmap.core.lazy import blocks
from driftmap.core.threads import map_in_threads
from driftmap.fields.binning.quantiles import Keys, merge_tallies
from driftmap.fields.fitted import FittedField
from driftmap.fields.methods.base import ESTIMATED
from driftmap.fields.views.catalogue import field
from driftmap.stats.reductions import Rows, read_blocks

PAPER_BLOCK = 1000
MOST_SHORT_BLOCKS = 500
# Values are tallied by their leading bits, which rounds them by at most 0.025%. That takes one pass and
# 4 MB for a block of any size.
DROPPED_BITS = 12
BUCKETS = 2 ** (32 - DROPPED_BITS)


def existence(
    result: FittedField, trim: float = 0.03, block: int = PAPER_BLOCK, separation: float = 0.1
) -> xr.Dataset:
    """Bounds of ``a`` and ``b`` without their outliers, and the constants that follow.

    Each ``block`` of steps gives its quantiles at ``trim`` and ``1 - trim``, and the bounds are the widest
    of those. With states taken to be at least ``separation`` apart,
    ``K1 = (a_up - a_low + b_up - b_low) / separation`` bounds the Lipschitz condition and
    ``K2 = max(|a_low|, |a_up|)^2 + b_up^2`` the growth condition.
    """
    for name, allowed, words in (
        ("trim", 0 <= trim < 0.5, "at least 0 and under 0.5"),
        ("block", block >= 1, "at least 1"),
        ("separation", separation > 0, "above 0"),
    ):
        if not allowed:
            raise InputError(f"{name} must be {words}.", name)
    steps = np.arange(result.time.size - 1)
    starts = steps[::block]
    if block < (least := min(PAPER_BLOCK, -(-steps.size // MOST_SHORT_BLOCKS))):
        raise InputError(f"That makes {starts.size:,} blocks. Give each at least {least} steps.", "block")
    variables, bounds = {}, {}
    for letter, name in zip("ab", ESTIMATED, strict=True):
        values = field(result, name)
        low, up = np.transpose(list(_quantiles(values, np.split(steps, starts[1:]), [trim, 1 - trim])))
        for side, words, quantiles, widest in (("low", "lower", low, np.fmin), ("up", "upper", up, np.fmax)):
            attrs = values.attrs | {"long_name": f"Trimmed {words} bound of {letter}"}
            variables[f"{name}_{words}"] = ("time", quantiles, attrs)
            bounds[f"{letter}_{side}"] = float(widest.reduce(quantiles))
    a_low, a_up, b_low, b_up = bounds.values()
    constants = {"K1": (a_up - a_low + b_up - b_low) / separation, "K2": max(a_low**2, a_up**2) + b_up**2}
    attrs = bounds | constants | {"trim": trim, "block": block, "separation": separation}
    return xr.Dataset(variables, result.time[starts].coords, attrs)


def _quantiles(values: xr.DataArray, groups: list[Rows], levels: list[float]) -> Iterator[Doubles]:
    """NumPy's default quantiles of the rounded values, in each group of times."""

    def tally(rows: Rows) -> tuple[Keys, Keys]:
        counts = np.zeros(BUCKETS, np.uint32)
        for _, part in read_blocks(values, rows):
            _count_rounded(part.reshape(-1).view(np.uint32), counts)
        filled = np.flatnonzero(counts != 0)
        return filled.astype(np.uint32), counts[filled]

    shards = [
        [rows[part] for part in blocks((rows.size, *values.shape[1:]), LARGEST_SHARD)] for rows in groups
    ]
    tallies = map_in_threads(tally, chain.from_iterable(shards))
    for own in shards:
        buckets, counts = merge_tallies(islice(tallies, len(own)))
        seen = (buckets << DROPPED_BITS).view(np.float32)
        order = np.argsort(seen)
        if not order.size:
            yield np.full(len(levels), np.nan)
            continue
        reached = np.cumsum(counts[order])
        ranks = (reached[-1] - 1) * np.array(levels)
        below, above = (
            seen[order[reached.searchsorted(rank, "right")]] for rank in (np.floor(ranks), np.ceil(ranks))
        )
        yield below + (above - below) * (ranks % 1)


@kernel()
def _count_rounded(bits: Keys, counts: Keys) -> None:
    for i in range(bits.size):
        if bits[i] & 0x7FFFFFFF <= 0x7F800000:  # not missing
            counts[(bits[i] + np.uint32(1 << DROPPED_BITS - 1)) >> np.uint32(DROPPED_BITS)] += 1
